"""SMILES, SDF and MOL. A bad entry is named and the others are kept."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rdkit import Chem, rdBase

from ood_core.errors import LensError
from ood_core.graphs.graph import Graph
from ood_core.graphs.molecules import graph_from_mol
from ood_core.readers import limits
from ood_core.readers.draft import shortened
from ood_core.readers.reading import Reading


def parse_smiles(smiles: str) -> Any:
    """The molecule. RDKit would accept an empty string, and quietly stop at a space."""
    if not smiles or re.search(r"[^!-~]", smiles):
        raise LensError("a SMILES cannot be empty or hold spaces or special letters")
    if len(smiles) > 5 * limits.MAX_ATOMS:
        raise LensError(f"it is longer than the limit of {5 * limits.MAX_ATOMS:,} characters")
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(smiles, sanitize=False)
        if mol is None:
            raise LensError("its syntax is wrong, such as an unclosed ring or bracket")
        if mol.GetNumAtoms() > limits.MAX_ATOMS:
            raise LensError(f"it has more than the limit of {limits.MAX_ATOMS:,} atoms")
        if (sane := Chem.MolFromSmiles(smiles)) is None:
            raise LensError(_chemistry_fault(mol))
    return sane


def is_smiles(text: str) -> bool:
    try:
        return parse_smiles(text) is not None
    except LensError:
        return False


def smiles_graph(smiles: str, name: str = "") -> Graph:
    return graph_from_mol(parse_smiles(smiles), name or smiles, smiles)


def read_smiles(name: str, entries: Iterable[tuple[int, str, str, Mapping[str, str]]]) -> Reading:
    """Each entry is a line number, a SMILES, the molecule's name and the row's other columns."""
    graphs, problems = [], []
    for line, smiles, title, columns in entries:
        try:
            # What follows a space is a CXSMILES extension.
            graphs.append(smiles_graph(re.sub(r" \|.*\|$", "", smiles), title))
            graphs[-1].meta |= {"columns": dict(columns), "line": line}
        except LensError as error:
            problems.append(
                f"{name}, line {line}: '{smiles[:60]}' is not a valid SMILES and was left out: {error}."
            )
    return _reading(name, "SMILES", graphs, problems)


def read_sdf(name: str, text: str) -> Reading:
    graphs, problems = [], []
    with rdBase.BlockLogs():
        for number, record in enumerate(_records(text), 1):
            counts = re.search(r"M  V30 COUNTS (\d+) (\d+)", record)
            limits.check(
                name, "atoms or bonds", max(map(int, counts.groups())) if counts else 0, 2 * limits.MAX_ATOMS
            )
            stream = io.BytesIO(_with_three_header_lines(record).encode() + b"\n$$$$\n")
            mol = next(Chem.ForwardSDMolSupplier(stream, removeHs=False), None)
            if mol is None or not mol.GetNumAtoms():
                problems.append(
                    f"{name}, record {number} is not a valid molecule and was left out: {_fault(record)}."
                )
                continue
            graphs.append(graph_from_mol(mol, mol.GetProp("_Name").strip() or f"{name} #{number}"))
            graphs[-1].meta["columns"] = {key: mol.GetProp(key).strip() for key in mol.GetPropNames()}
    return _reading(name, "SDF", graphs, problems)


def _records(text: str) -> Iterator[str]:
    for record in filter(str.strip, re.split(r"(?m)^\$\$\$\$[^\n]*\n?", text)):
        # MOL files joined end to end have no $$$$, and RDKit would read only the first.
        joined = len(re.findall(r"(?m)^M  END", record)) > 1
        parts = re.split(r"(?m)(?<=^M  END)[^\n]*\n", record) if joined else [record]
        yield from filter(str.strip, parts)


def _fault(record: str) -> str:
    mol = Chem.MolFromMolBlock(_with_three_header_lines(record), sanitize=False)
    if mol is None or not mol.GetNumAtoms():
        return "its atoms and bonds are missing or cannot be parsed"
    return _chemistry_fault(mol)


def _chemistry_fault(mol: Any) -> str:
    problems = Chem.DetectChemistryProblems(mol)
    return " ".join(problems[0].Message().split()) if problems else "its chemistry is impossible"


def _with_three_header_lines(record: str) -> str:
    """Editors and pasting add or drop blank lines above the counts line, and RDKit goes by position."""
    lines = record.split("\n")
    counts = next((number for number, line in enumerate(lines[:10]) if re.search(r"V[23]000\s*$", line)), 3)
    return "\n".join([""] * (3 - counts) + lines[max(0, counts - 3) :])


def _reading(name: str, form: str, graphs: list[Graph], problems: list[str]) -> Reading:
    if not graphs:
        raise LensError(
            problems[0].replace(" and was left out", "") if problems else f"{name} holds no molecule."
        )
    return Reading(graphs, form, shortened(problems, name, 50))
