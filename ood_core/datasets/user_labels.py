"""Labels for a user's graphs, and what becomes of salts, duplicates and conflicts."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ood_core.errors import LensError
from ood_core.graphs.encoders import number_name
from ood_core.graphs.graph import Graph
from ood_core.graphs.task import Task
from ood_core.readers.tables import key
from ood_core.readers.text import counted
from ood_core.readers.values import Place, folded, is_missing, is_number, numbers, one_spelling

LABEL_NAMES = ("label", "y", "class", "target", "activity", "active", "sentiment", "value")
MAX_CLASSES = 100
_FEW = 10  # distinct numbers that are still taken for classes
_YES_NO = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_MEASURED = re.compile(r"[<>≤≥~=\s]*[+\-−]?[.,]?\d")


def column_names(graphs: Sequence[Graph]) -> list[str]:
    return list(dict.fromkeys(name for graph in graphs for name in graph.meta.get("columns", {})))


def find_column(name: str, graphs: Sequence[Graph], wanted: str) -> str:
    names = column_names(graphs)
    for candidates in (
        [n for n in names if n == wanted],
        [n for n in names if key(n) in (key(wanted), f"column{wanted}")],
    ):
        if candidates:
            return candidates[0]
    raise LensError(
        f"{name} has no column or graph attribute '{wanted}'. It has: {', '.join(names[:30]) or 'none'}."
    )


def cells_of(graphs: Sequence[Graph], column: str) -> list[str]:
    return [graph.meta.get("columns", {}).get(column, "").strip() for graph in graphs]


def place_of(graphs: Sequence[Graph]) -> Place:
    return lambda row: f"line {graphs[row].meta['line']}" if "line" in graphs[row].meta else graphs[row].name


def class_cells(cells: Sequence[str]) -> list[str]:
    """Each class in one spelling, and a gap as nothing."""
    distinct = set(cells)
    words = {cell for cell in distinct if not (is_missing(cell) or is_number(cell))}
    # Among words, "none" is a class like any other, and so is "-" beside "+".
    classes = {"none"} if words else set()
    classes |= {"-", "–"} if "+" in words else set()
    gaps = {cell for cell in distinct if is_missing(cell) and cell.lower() not in classes}
    return one_spelling(["" if cell in gaps else cell for cell in cells])


def _are_numbers(present: list[str], kind: str) -> bool:
    """Measurements stay numbers when some read '>100' or 'ND': as text, each value would become a class."""
    if kind == "classes":
        return all(map(is_number, present))
    measured = [cell for cell in present if _MEASURED.match(cell)]
    many = len(set(measured)) > _FEW and len(measured) > len(present) / 2
    return many or sum(map(is_number, present)) > 0.8 * len(present)


def _label_numbers(name: str, graphs: list[Graph], column: str, cells: list[str]) -> np.ndarray:
    try:
        return numbers(cells, f"{name}, column '{column}'", place_of(graphs))
    except LensError as error:
        if not str(error).endswith("not a number."):
            raise
        raise LensError(
            f"{error} Write a plain number, empty the cell, or choose the task 'classes'."
        ) from None


def guess_label(graphs: Sequence[Graph]) -> str | None:
    names = [name for name in column_names(graphs) if key(name) not in ("name", "id", "unnamed0")]
    if names[:1] == ["column 1"] and cells_of(graphs[:3], names[0]) in (["0", "1", "2"], ["1", "2", "3"]):
        names = names[1:]  # a data frame's index
    known = [name for wanted in LABEL_NAMES for name in names if key(name) == wanted]
    return known[0] if known else names[0] if len(names) == 1 else None


def label_columns(name: str, graphs: Sequence[Graph], wanted: str) -> list[str]:
    if wanted:
        # Names may hold commas themselves, so a bar takes precedence as the separator.
        parts = [wanted] if wanted in column_names(graphs) else wanted.split("|" if "|" in wanted else ",")
        return [find_column(name, graphs, part.strip()) for part in parts]
    if (guess := guess_label(graphs)) is None:
        found = ", ".join(column_names(graphs)[:30])
        raise LensError(
            f"{name}: say which column holds the label (--label). It has: {found}."
            if found
            else f"{name} has no label: give each graph a column or graph attribute, such as 'label'."
        )
    return [guess]


def with_labels(
    name: str, graphs: list[Graph], columns: list[str], kind: str
) -> tuple[list[Graph], Task, list[str]]:
    """The graphs that have a label, with `meta["y"]` set. `kind` is auto, classes or regression."""
    table = [cells_of(graphs, column) for column in columns]
    if len(columns) > 1 or any(map(is_number, table[0])):
        table = [[_YES_NO.get(cell.lower(), cell) for cell in cells] for cells in table]
    present = [cell for cells in table for cell in cells if not is_missing(cell)]
    ys: list[int | list[float] | None]
    if kind != "regression" and len(columns) == 1 and not _are_numbers(present, kind):
        cells = class_cells(table[0])
        task = _classes(name, columns[0], sorted(set(cells) - {""}, key=folded))
        index = {spelling: number for number, spelling in enumerate(task.names)}
        ys = [index.get(cell) for cell in cells]
    else:
        values = np.column_stack(
            [_label_numbers(name, graphs, c, cells) for c, cells in zip(columns, table, strict=True)]
        )
        values[np.isinf(values)] = np.nan
        distinct = np.unique(values[~np.isnan(values)])
        discrete = kind == "classes" or (
            kind == "auto" and len(distinct) <= _FEW and (distinct % 1 == 0).all()
        )
        if discrete and len(columns) == 1:
            task = _classes(name, columns[0], [number_name(value) for value in distinct])
            ys = [
                None if np.isnan(value) else int(np.searchsorted(distinct, value)) for value in values[:, 0]
            ]
        else:
            if len(distinct) == 1:
                raise LensError(f"{name}: every label is {distinct[0]:g}, so there is nothing to learn.")
            if discrete and not set(distinct) <= {0, 1}:
                raise LensError(
                    f"{name}: several class columns must each hold 0, 1 or nothing. For numbers, "
                    "choose regression."
                )
            task = Task(
                type="multilabel" if discrete else "regression",
                names=columns,
                metric="roc_auc" if discrete else "rmse",
            )
            ys = [None if np.isnan(row).all() else row.tolist() for row in values]
    labelled = [replace(g, meta={**g.meta, "y": y}) for g, y in zip(graphs, ys, strict=True) if y is not None]
    unlabelled = len(graphs) - len(labelled)
    read_as = (
        f"{len(task.names)} classes"
        if task.type == "classes"
        else "yes or no"
        if task.type == "multilabel"
        else "numbers"
    )
    notes = [f"Label: '{', '.join(columns[:6])}{', …' * (len(columns) > 6)}', as {read_as}."]
    return (
        labelled,
        task,
        notes + [f"Left out {counted(unlabelled, 'graph')} without a label."] * bool(unlabelled),
    )


def _classes(name: str, column: str, names: list[str]) -> Task:
    if len(names) < 2:
        raise LensError(
            f"{name}: '{column}' holds {'only the class ' + repr(names[0]) if names else 'no label'}; "
            "training needs two."
        )
    if len(names) > MAX_CLASSES:
        raise LensError(
            f"{name}: '{column}' has {len(names):,} different values, too many for classes. Is it the label?"
        )
    return Task(type="classes", names=names, metric="roc_auc" if len(names) == 2 else "accuracy")


def without_salts(graphs: list[Graph]) -> tuple[list[Graph], list[str]]:
    """Each molecule as its largest fragment, and in canonical form under `meta["canonical"]`."""
    from rdkit import Chem

    from ood_core.graphs.molecules import graph_from_mol, molecule_of

    result, stripped = [], 0
    for graph in graphs:
        mol = molecule_of(graph)
        if "." in graph.meta["smiles"]:
            fragments = Chem.GetMolFrags(mol, asMols=True, sanitizeFrags=False)
            mol = max(fragments, key=lambda part: (part.GetNumHeavyAtoms(), Chem.MolToSmiles(part)))
            parent = graph_from_mol(mol, graph.name)
            graph = replace(parent, meta=graph.meta | parent.meta)
            stripped += 1
        result.append(
            replace(
                graph, meta={**graph.meta, "canonical": Chem.MolToSmiles(Chem.RemoveHs(mol, sanitize=False))}
            )
        )
    return result, [f"Salts and mixtures: {stripped:,} reduced to their largest fragment."]


def without_duplicates(graphs: list[Graph], task: Task) -> tuple[list[Graph], list[str]]:
    """One copy of each molecule or sentence, so that none is in two splits."""
    copies = defaultdict(list)
    for graph in graphs:
        copies[graph.meta.get("canonical") or " ".join(graph.node_labels).casefold()].append(graph)
    kept, merged, conflicts = [], 0, 0
    for group in copies.values():
        ys = np.ma.masked_invalid(
            np.array([graph.meta["y"] for graph in group], np.float64).reshape(len(group), -1)
        )
        disagree = bool((ys.max(0) != ys.min(0)).any())
        conflicts += disagree
        if disagree and task.type != "regression":
            continue
        merged += len(group) - 1
        y = group[0].meta["y"] if task.type == "classes" else ys.mean(0).filled(np.nan).tolist()
        kept.append(replace(group[0], meta={**group[0].meta, "y": y}))
    fate = "averaged" if task.type == "regression" else "left out with all their copies"
    conflicting = f"{conflicts:,} {fate}" if conflicts else "none"
    return kept, [f"Duplicates: {merged:,} merged.", f"Conflicting labels: {conflicting}."]
