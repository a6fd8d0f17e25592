"""Tables that hold plain graphs: edge lists, node tables and adjacency matrices."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from ood_core.errors import LensError
from ood_core.graphs.graph import Graph, numbered
from ood_core.readers.draft import Draft, column, gather, simple_graph
from ood_core.readers.reading import Reading, ReadOptions
from ood_core.readers.tables import Table, key
from ood_core.readers.text import counted
from ood_core.readers.values import is_missing, is_number, numbers

SOURCES = (
    "source",
    "src",
    "from",
    "sourceid",
    "sourcenode",
    "fromnode",
    "fromnodeid",
    "fromid",
    "srcnid",
    "node1",
    "nodea",
    "id1",
    "start",
    "startid",
    "head",
    "sender",
    "origin",
    "vertex1",
    "quelle",
)
TARGETS = (
    "target",
    "dst",
    "to",
    "targetid",
    "targetnode",
    "tonode",
    "tonodeid",
    "toid",
    "dstnid",
    "node2",
    "nodeb",
    "id2",
    "end",
    "endid",
    "tail",
    "receiver",
    "recipient",
    "destination",
    "dest",
    "vertex2",
    "ziel",
)
NODE_IDS = ("id", "node", "nodeid")
GRAPH_IDS = ("graph", "graphid", "graphname")


def names_two_ends(table: Table) -> bool:
    """Whether a first row without known names is still a header, like `gene_a,gene_b` or `u,v`."""
    if len(table.rows) < 2 or len(table.columns) < 2:
        return False
    first, second = (key(cell) for cell in table.rows[0][:2])
    others = (key(cell) for row in table.rows[1:] for cell in row[:2])
    stem = first[:-1]
    if (first, second) == ("u", "v"):
        return {first, second}.isdisjoint(others)
    paired = (
        (len(stem) > 2 or stem == "v")
        and stem == second[:-1]
        and first[-1] + second[-1] in ("12", "ab", "01")
    )
    return paired and not is_number(stem) and not any(other.startswith(stem) for other in others)


def end_columns(table: Table, options: ReadOptions) -> tuple[int, int]:
    source = table.position(options.source) if options.source else table.find(SOURCES)
    target = table.position(options.target) if options.target else table.find(TARGETS)
    # A first column without a name is a data frame's index.
    index = table.has_header and table.columns[0] == "column 1" and len(table.columns) > 2
    free = [
        c
        for c in range(index, len(table.columns))
        if c not in (source, target, _graph_column(table, options))
    ]
    if len(free) < (source is None) + (target is None):
        raise LensError(
            f"{table.name}, line {table.lines[0]}: an edge needs two ends, but there is only "
            f"'{table.rows[0][0][:40]}'. "
            "Separate them with a comma, a tab or a space."
        )
    source = free.pop(0) if source is None else source
    target = free.pop(0) if target is None else target
    if source == target:
        raise LensError(f"{table.name}: source and target are the same column, '{table.columns[source]}'.")
    return source, target


def _graph_column(table: Table, options: ReadOptions) -> int | None:
    if options.graph is None:
        return table.find(GRAPH_IDS)
    return table.position(options.graph) if options.graph else None


def align_whole_ids(table: Table, source: int, target: int) -> list[str]:
    """One gap in a column makes pandas write all its ids as 2.0, while the other column still has 2."""
    for floats, whole in ((source, target), (target, source)):
        if (
            all(re.fullmatch(r"(\d+\.0)?", row[floats]) for row in table.rows)
            and all(re.fullmatch(r"\d*", row[whole]) for row in table.rows)
            and any(row[floats] for row in table.rows)
        ):
            for row in table.rows:
                row[floats] = row[floats].removesuffix(".0")
            return [f"{table.name}: ids such as 2.0 in '{table.columns[floats]}' are read as 2."]
    return []


def with_cytoscape_ends(table: Table) -> Table:
    """Cytoscape's edge table has the ends only inside each edge's name, `a (pp) b`."""
    names = table.find(("sharedname", "name"))
    if names is None or table.find(("interaction",)) is None or table.find(SOURCES) is not None:
        return table
    matches = [re.fullmatch(r"(.+?) \([^()]*\) (.+)", cell) for cell in table.cells(names)]
    rows = [[match[1], match[2], *row] for match, row in zip(matches, table.rows, strict=True) if match]
    whole = len(rows) == len(table.rows)
    return replace(table, columns=["source", "target", *table.columns], rows=rows) if whole else table


def read_edges(table: Table, options: ReadOptions) -> Reading:
    source, target = end_columns(table, options)
    aligned = align_whole_ids(table, source, target)
    owner = _graph_column(table, options)
    others = {name: c for c, name in enumerate(table.columns) if c not in (source, target, owner)}
    if not table.has_header and len(others) == 1 and any(map(is_number, table.cells(len(table.columns) - 1))):
        others = {"weight": next(iter(others.values()))}
    groups: dict[str, list[list[str]]] = defaultdict(list)
    for row in table.rows:
        groups[table.name if owner is None else row[owner]].append(row)
    finished = []
    for name, rows in groups.items():
        draft = Draft(name)
        whole = [row for row in rows if row[source] and row[target]]
        for row in rows:
            ends = [draft.position(end) for end in (row[source], row[target]) if end]
            draft.ends += ends if len(ends) == 2 else []
        data = {attribute: column([row[c] for row in whole]) for attribute, c in others.items()}
        constant = {
            attribute: rows[0][c] for attribute, c in others.items() if all(r[c] == rows[0][c] for r in rows)
        }
        directed = any(value.lower() == "directed" for value in constant.values())
        pairs = np.array(draft.ends, np.int64).reshape(-1, 2)
        finished.append(simple_graph(name, list(draft.positions), pairs, None, data, constant, directed))
    graphs, notes = gather(finished, table.name)
    ends_named = f"'{table.columns[source]}' to '{table.columns[target]}'"
    notes.insert(
        0,
        f"{table.name}: read as an edge list from "
        f"{ends_named}{'' if table.has_header else ', with no header row'}.",
    )
    notes += aligned
    if not table.has_header and len(others) > 2:
        notes.append(
            f"{table.name}: only 2 of its {len(table.columns)} columns are ends. If a row lists a node's "
            "neighbours, name the file .adjlist; if each column is an edge, transpose it."
        )
    if lone := [
        line for line, row in zip(table.lines, table.rows, strict=True) if not (row[source] and row[target])
    ]:
        notes.append(
            f"{table.name}: {counted(len(lone), 'row')} with an end missing (first on line {lone[0]}) "
            "gave no edge; a lone id is kept as a node."
        )
    chosen = {"source": source, "target": target, "graph": owner}
    names = {option: None if c is None else table.columns[c] for option, c in chosen.items()}
    return Reading(graphs, "edge list", notes, options=ReadOptions("edges", table.has_header, **names))  # type: ignore[arg-type]


def read_nodes(table: Table) -> Reading:
    ids = table.find((*NODE_IDS, "name")) or 0
    draft = Draft(table.name)
    for row in table.rows:
        if row[ids]:
            draft.add_node(row[ids], {name: row[c] for c, name in enumerate(table.columns) if c != ids})
    graph, notes = draft.finish()
    if lost := len(table.rows) - graph.num_nodes:
        notes.append(
            f"{table.name}: left out {counted(lost, 'row')} whose '{table.columns[ids]}' is empty or "
            "comes again later."
        )
    notes.append(
        f"{table.name}: read as a node table. For edges, give it together with an edge table, or zip the two."
    )
    return Reading([graph], "node table", notes, options=ReadOptions("nodes", table.has_header))


def matrix_parts(table: Table) -> tuple[list[str], list[list[str]]] | None:
    """Node ids and cells, if this table (read without a header) is square apart from its labels."""
    rows, width = table.rows, len(table.columns)
    top, side = rows[0], [row[0] for row in rows[1:]]
    across, down = top[1:], side
    if sorted(across) != sorted(down):
        across, down = [cell.casefold() for cell in across], [cell.casefold() for cell in down]
    if (
        len(rows) == width > 1
        and sorted(across) == sorted(down)
        and len(set(down)) == len(down)
        and not is_number(top[0])
    ):
        order = [1 + across.index(node) for node in down]
        ids, cells = side, [[row[c] for c in order] for row in rows[1:]]
    elif len(rows) == width > 2 and top[:-1] == side and not top[-1]:  # R leaves the corner out
        ids, cells = side, [row[1:] for row in rows[1:]]
    elif (
        len(rows) == width + 1
        and len(set(top)) == width
        and (not any(map(is_number, top)) or (top == numbered(width) and width > 3))
    ):
        ids, cells = top, rows[1:]
    elif len(rows) == width - 1 > 2 and not any(is_number(row[0]) for row in rows):
        ids, cells = [row[0] for row in rows], [row[1:] for row in rows]
    elif len(rows) == width:
        ids, cells = numbered(width), rows
    else:
        return None
    return (
        (ids, cells)
        if all(is_number(cell) or is_missing(cell) for cell in {c for row in cells for c in row})
        else None
    )


def is_likely_matrix(table: Table) -> bool:
    """A small square of numbers may as well be edges with weights."""
    parts = matrix_parts(table)
    if parts is None or len(parts[0]) < 2 or key(table.rows[0][0]) in SOURCES:
        return False
    ids, cells = parts
    if len(ids) > 4 or (len(ids) > 2 and cells is not table.rows and not table.rows[0][0]):
        return True
    symmetric = cells == [list(row) for row in zip(*cells, strict=True)] and (
        len(ids) > 2 or cells[0][0] == "0"
    )
    return symmetric or all(re.fullmatch(r"[01]?([.,]\d*)?", cell) for row in cells for cell in row[:2])


def check_no_broken_matrix(table: Table) -> None:
    """The same labels across and down mean a matrix. Read as edges, its numbers would become nodes."""
    for at, top in enumerate(table.rows[:3]):
        labels = {cell.casefold() for cell in top if cell and not is_number(cell)}
        body = table.rows[at + 1 :]
        numeric = sum(is_number(cell) for row in body for cell in row)
        for side in ([row[c].casefold() for row in body] for c in {0, 1, len(top) - 1} if c < len(top)):
            if (
                len(labels & set(side)) >= max(2, 0.6 * len(labels))
                and numeric >= 0.4 * len(body) * len(top)
                and len(top) > 2
            ):
                raise LensError(
                    f"{table.name} looks like an adjacency matrix, but is not one row of labels, one "
                    "column of the same "
                    "labels and a square of numbers. Remove totals, extra rows or text cells, or "
                    "choose the layout 'edges'."
                )


def read_matrix(table: Table) -> Reading:
    parts = matrix_parts(table)
    if parts is None:
        raise LensError(
            f"{table.name} is no adjacency matrix: it must be a square of numbers, with or without labels, "
            f"but has {len(table.rows)} rows and {len(table.columns)} columns."
        )
    ids, cells = parts
    values = numbers([cell for row in cells for cell in row], table.name).reshape(len(ids), -1)
    graph, notes = matrix_graph(table.name, ids, values)
    notes.insert(
        0, f"{table.name}: read as an adjacency matrix. If its rows are edges, choose the layout 'edges'."
    )
    return Reading([graph], "adjacency matrix", notes, options=ReadOptions("matrix"))


def matrix_graph(name: str, ids: list[str], values: np.ndarray) -> tuple[Graph, list[str]]:
    gaps = int(np.isnan(values).sum())
    values = np.nan_to_num(values)
    symmetric = bool((values == values.T).all())
    pairs = np.argwhere(np.triu(values) if symmetric else values)
    graph, notes = simple_graph(
        name, ids, pairs, None, {"weight": values[tuple(pairs.T)]}, directed=not symmetric
    )
    return graph, notes + [f"{name}: {counted(gaps, 'empty or NaN cell')} count as no edge."] * bool(gaps)
