"""What a table holds: edges, a matrix, nodes, molecules or sentences."""

import re
from collections.abc import Callable
from dataclasses import replace

from ood_core.errors import LensError
from ood_core.readers import edge_tables
from ood_core.readers.edge_tables import GRAPH_IDS, NODE_IDS, SOURCES, TARGETS
from ood_core.readers.reading import Reading, ReadOptions, TableLayout
from ood_core.readers.sentences import read_sentences
from ood_core.readers.tables import Table, key

SMILES_COLUMNS = (
    "smiles",
    "canonicalsmiles",
    "isomericsmiles",
    "smile",
    "smi",
    "mol",
    "molecule",
    "structure",
)
TEXT_COLUMNS = ("sentence", "text", "review", "phrase", "tweet", "comment", "utterance")
NAME_COLUMNS = (
    "name",
    "compoundname",
    "moleculename",
    "title",
    "compound",
    "compoundid",
    "molid",
    "id",
    "iupac",
)
KNOWN_COLUMNS = (*SOURCES, *TARGETS, *NODE_IDS, *GRAPH_IDS, *SMILES_COLUMNS, *TEXT_COLUMNS, "label", "weight")
_SAMPLE = 40
_SMILES_LETTERS = re.compile(r"(\[[^\]]+\]|Br|Cl|[BCNOPSFIbcnops\d()=#$:/\\.%@+\-*])+")


def read_layout(load: Callable[[bool | None], Table], options: ReadOptions) -> Reading:
    """`load` gives the table with a header, without one, or (for None) as it appears to be."""
    table = load(options.header)
    small = len(table.rows) <= len(table.columns) + 3
    if options.layout == "matrix" or (options.layout is None and small and _is_matrix(load(False), options)):
        table = load(False)
        return _with_table(edge_tables.read_matrix(table), table)
    if options.header is None and not table.has_header and edge_tables.names_two_ends(table):
        table = load(True)
    if not table.rows:
        raise LensError(f"{table.name} has a header ({', '.join(table.columns[:6])}) but no rows.")
    table = edge_tables.with_cytoscape_ends(table)
    layout, column = _choose(table, options)
    if layout == "edges":
        if small and options.layout is None and not options.source:
            edge_tables.check_no_broken_matrix(load(False))
        reading = edge_tables.read_edges(table, options)
        if small and edge_tables.matrix_parts(load(False)) is not None:
            reading.notes.append(
                f"{table.name} is square. If it is an adjacency matrix, choose the layout 'matrix'."
            )
    elif layout == "nodes":
        reading = edge_tables.read_nodes(table)
    else:
        table = table.without_overlong_rows()
        reading = _read_texts(table, layout, column)
    return _with_table(reading, table)


def _is_matrix(table: Table, options: ReadOptions) -> bool:
    return not (options.source or options.target or options.text) and edge_tables.is_likely_matrix(table)


def _with_table(reading: Reading, table: Table) -> Reading:
    return replace(
        reading, notes=table.all_notes() + reading.notes, columns=table.columns, preview=table.rows[:8]
    )


def _choose(table: Table, options: ReadOptions) -> tuple[TableLayout, int]:
    if options.layout in ("edges", "nodes"):
        return options.layout, 0
    given = table.position(options.text) if options.text else None
    if options.layout is None and given is None:
        named_ends = table.find(SOURCES) is not None and table.find(TARGETS) is not None
        # Beside molecules or sentences, these words mean a data source and a protein or a label.
        texts = ("sentence", *TEXT_COLUMNS * (options.expected == "sentence"), *SMILES_COLUMNS[:3])
        of_texts = options.expected != "plain" and table.find(texts) is not None
        if (named_ends and not of_texts) or options.source or options.target:
            return "edges", 0
    if options.layout != "sentences":
        column = _smiles_column(table, options) if given is None else given
        if options.layout == "smiles" or (column is not None and _smiles_share(table.cells(column)) > 0):
            return "smiles", column or 0
    column = table.find(TEXT_COLUMNS) if given is None else given
    words = [sum(len(row[c].split()) for row in table.rows[:_SAMPLE]) for c in range(len(table.columns))]
    wordiest = words.index(max(words))
    prose = max(words) >= 4 * min(len(table.rows), _SAMPLE) and sorted(words)[:-1] <= [2 * _SAMPLE] * (
        len(words) - 1
    )
    if (
        column is not None
        or options.layout == "sentences"
        or (prose and (len(words) == 1 or max(words) > 3 * sorted(words)[-2]))
    ):
        return "sentences", wordiest if column is None else column
    if options.expected == "molecule" and len(table.columns) == 1:
        return "smiles", 0
    ids = table.find(NODE_IDS)
    if ids is not None and table.find(SOURCES) is None and len(set(table.cells(ids))) == len(table.rows):
        return "nodes", 0
    return "edges", 0


def _smiles_column(table: Table, options: ReadOptions) -> int | None:
    named = [c for c, name in enumerate(table.columns) if table.has_header and "smiles" in key(name)]
    if (exact := table.find(SMILES_COLUMNS[:3])) is not None or named:
        return named[0] if exact is None else exact
    for column in range(min(len(table.columns), 12)):
        cells = table.cells(column)[:_SAMPLE]
        # Ids such as B, C, N and O are valid SMILES too.
        telling = (
            options.expected == "molecule" or len(table.columns) == 1 or any(len(cell) > 2 for cell in cells)
        )
        if telling and _smiles_share(cells) >= (
            0.5 if options.expected == "molecule" or len(table.columns) == 1 else 0.6
        ):
            return column
    return None


def _smiles_share(cells: list[str]) -> float:
    candidates = [
        cell for cell in cells[:_SAMPLE] if _SMILES_LETTERS.fullmatch(cell) and not cell[0].isdigit()
    ]
    if not candidates:
        return 0.0
    from ood_core.readers.molecules import is_smiles  # RDKit loads only for text that may be chemistry

    return sum(map(is_smiles, candidates)) / len(cells[:_SAMPLE])


def _read_texts(table: Table, layout: TableLayout, column: int) -> Reading:
    others = [{name: row[c] for c, name in enumerate(table.columns) if c != column} for row in table.rows]
    if layout == "sentences":
        reading = read_sentences(table.name, zip(table.lines, table.cells(column), others, strict=True))
    else:
        from ood_core.readers.molecules import read_smiles

        title = table.find(NAME_COLUMNS)
        if not table.has_header and len(table.columns) > 1:
            title = next(
                (
                    c
                    for c in range(len(table.columns))
                    if c != column and re.search("[A-Za-z]", table.rows[0][c])
                ),
                None,
            )
        titles = [""] * len(others) if title is None or title == column else table.cells(title)
        reading = read_smiles(table.name, zip(table.lines, table.cells(column), titles, others, strict=True))
    if len(table.columns) > 1:
        reading.notes.insert(0, f"{table.name}: {reading.format} read from '{table.columns[column]}'.")
    return replace(reading, options=ReadOptions(layout, table.has_header, text=table.columns[column]))


def read_smiles_lines(name: str, lines: list[tuple[int, str]]) -> Reading:
    """The `.smi` form: a SMILES, then white space and a name."""
    from ood_core.readers.molecules import is_smiles, read_smiles

    entries = []
    notes = []
    for line, content in lines:
        smiles, title = [*re.sub(r" \|\S*\|", "", content).split(None, 1), ""][:2]
        entries.append((line, smiles, title, {"name": title}))
        if len(lines) <= _SAMPLE and is_smiles(title):
            notes.append(
                f"{name}, line {line}: '{smiles}' is the molecule and '{title}' its name, as a space "
                "ends a SMILES."
            )
    reading = read_smiles(name, entries)
    return replace(reading, notes=notes + reading.notes)


def are_smiles_lines(lines: list[tuple[int, str]], sure: bool) -> bool:
    """Whether lines start with a SMILES and are no table. `sure`: the extension or the run says molecules."""
    firsts = [content.split()[0] for _, content in lines[:_SAMPLE]]
    if any(
        key(word) in SMILES_COLUMNS[:3] for _, content in lines[:5] for word in re.split(r"[\s,;]+", content)
    ):
        return False
    if any(re.search("[,;]", first) for first in firsts) or all(
        content.count("\t") > 1 for _, content in lines[:_SAMPLE]
    ):
        return False
    if sure:
        return any(_SMILES_LETTERS.fullmatch(first) and not first[0].isdigit() for first in firsts)
    lone = all(len(content.split()) == 1 for _, content in lines[:_SAMPLE])
    return (lone or any(len(first) > 2 for first in firsts)) and _smiles_share(firsts) >= 0.5


def are_sentence_lines(lines: list[tuple[int, str]], sure: bool) -> bool:
    """Whether lines are prose and no table. `sure`: the run says sentences."""
    sample = [content for _, content in lines[:_SAMPLE]]
    if (
        any(key(cell) in TEXT_COLUMNS for content in sample[:5] for cell in re.split(r"[\t,;]", content)[:8])
        and len(sample) > 1
    ):
        return False
    if all(
        "\t" in content
        or (re.search(r"[,;]\S*$", content.rstrip(".!?")) and not re.search(r", \S*$", content))
        for content in sample
    ):
        return False
    if sure:
        return any(re.search(r"[^\W\d]", content) for content in sample)
    if all(re.fullmatch(r"[^\W\d][^\t]* \S*[^\W\d][.!?]+[\"']?", content) for content in sample):
        return True
    wordy = [
        len(re.findall(r"(?<!\S)[^\W\d_]{2,}[.,!?]?(?!\S)", content)) >= 3
        and content.count(",") < content.count(" ") - 1
        for content in sample
    ]
    return sum(wordy) > 0.6 * len(sample) and not (
        len(sample) > 2 and {len(content.split()) for content in sample} == {3}
    )
