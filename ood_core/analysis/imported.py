"""Edge scores from another tool, as an explanation that Compare can draw."""

import numpy as np

from ood_core.errors import LensError
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph
from ood_core.readers import ReadOptions
from ood_core.readers.edge_tables import SOURCES, TARGETS, end_columns
from ood_core.readers.tables import read_table
from ood_core.readers.values import numbers

SCORES = ("score", "importance", "mask", "edgemask", "attribution", "weight", "value")


def imported_scores(name: str, content: bytes, graph: Graph, kept: int) -> Explanation:
    """From a table of source, target and score under the graph's ids.

    Two directions of an edge are averaged.
    """
    table = read_table(name, content, (*SOURCES, *TARGETS, *SCORES))
    if len(table.columns) < 3 or not table.rows:
        raise LensError(f"{name} needs rows of three columns: source, target and score.")
    source, target = end_columns(table, ReadOptions())
    column = table.find(SCORES)
    column = next(c for c in range(3) if c not in (source, target)) if column is None else column
    values = numbers(table.cells(column), f"{name}, column '{table.columns[column]}'")
    edge_of = {
        frozenset((graph.ids[u], graph.ids[v])): edge for edge, (u, v) in enumerate(graph.edges.tolist())
    }
    edges = np.array([edge_of.get(frozenset((row[source], row[target])), -1) for row in table.rows])
    usable = (edges >= 0) & np.isfinite(values)
    if not usable.any():
        raise LensError(
            f"{name}: none of its rows scores an edge of {graph.name}. Use the ids in this graph's "
            "score table."
        )
    counts = np.bincount(edges[usable], minlength=graph.num_edges)
    means = np.bincount(edges[usable], values[usable], graph.num_edges) / counts.clip(1)
    scores = np.where(counts > 0, means, min(0.0, values[usable].min()))
    node_scores = np.full(graph.num_nodes, scores.min())
    np.maximum.at(node_scores, graph.edges.ravel(), scores.repeat(2))
    explanation = Explanation(graph, "no prediction", {}, scores, node_scores, counts < 0, post_hoc=True)
    explanation.invariant = explanation.top(kept)
    explanation.notes = [
        f"{name}: {(~usable).sum()} row(s) score no edge here; {(counts == 0).sum()} edge(s) have no row."
    ]
    return explanation
