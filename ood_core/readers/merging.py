"""Several files or sheets as one reading: a node table with its edge table, or just their graphs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ood_core.errors import LensError
from ood_core.readers.draft import shortened
from ood_core.readers.edge_tables import SOURCES
from ood_core.readers.reading import Reading, ReadOptions
from ood_core.readers.tables import key
from ood_core.readers.text import counted

Source = Callable[[ReadOptions], Reading]  # reads the same file again


def merge(parts: Sequence[tuple[Reading, Source]]) -> Reading:
    readings = [reading for reading, _ in parts]
    if len(readings) == 1:
        return readings[0]
    if (pair := as_one_graph(parts)) is not None:
        return pair
    graphs = [graph for reading in readings for graph in reading.graphs]
    formats = ", ".join(dict.fromkeys(reading.format for reading in readings))
    return Reading(graphs, formats, shortened([n for r in readings for n in r.notes], "The files", 20))


def as_one_graph(parts: Sequence[tuple[Reading, Source]]) -> Reading | None:
    """The two joined, if they are an edge table and its node table."""
    if len(parts) == 2:
        for (edges, _), (other, source) in zip(parts, parts[::-1], strict=True):
            if (nodes := _node_table(edges, other, source)) is not None:
                return _joined(edges, nodes)
    return None


def _node_table(edges: Reading, other: Reading, source: Source) -> Reading | None:
    """Alone, a table such as `name,team` passes for edges. Beside edges between those names, it is not."""
    if edges.format != "edge list" or len(edges.graphs) != 1:
        return None
    if other.format == "node table":
        return other
    if not other.columns or _names_its_ends(other) or not _names_its_ends(edges):
        return None
    try:
        nodes = source(ReadOptions("nodes", header=True))
    except LensError:
        return None
    ends = set(edges.graphs[0].ids)
    has_header = not ends.intersection(nodes.columns)
    return nodes if has_header and len(ends.intersection(nodes.graphs[0].ids)) >= 0.8 * len(ends) else None


def _names_its_ends(reading: Reading) -> bool:
    return key(reading.options.source or "") in SOURCES


def _joined(edge_table: Reading, node_table: Reading) -> Reading:
    edges, nodes = edge_table.graphs[0], node_table.graphs[0]
    ids = list(dict.fromkeys([*nodes.ids, *edges.ids]))
    positions = {node: position for position, node in enumerate(ids)}
    extra = ids[nodes.num_nodes :]
    if len(extra) == edges.num_nodes:
        raise LensError(
            f"No id in the edge table of {edges.name} (such as '{extra[0][:40]}') is in the node table of "
            f"{nodes.name} (such as '{ids[0][:40]}'). Spell them alike, in a column named 'id'."
        )
    graph = replace(
        edges,
        ids=ids,
        edges=np.array([positions[node] for node in edges.ids], np.int64)[edges.edges],
        labels=None if nodes.labels is None else [*nodes.labels, *extra],
        node_data={
            name: np.concatenate(
                [values, np.full(len(extra), np.nan if values.dtype.kind == "f" else "", values.dtype)]
            )
            for name, values in nodes.node_data.items()
        },
    )
    # The node table's last note asks for the edges, which are here now.
    notes = [*node_table.notes[:-1], *edge_table.notes]
    if extra:
        notes.append(
            f"{edges.name}: added {counted(len(extra), 'node')} that the node table lacks, "
            f"such as '{extra[0][:40]}'."
        )
    return Reading([graph], "node and edge tables", notes)
