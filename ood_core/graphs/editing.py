"""Single edits to a plain graph. Each gives a new graph and leaves the old one as it was."""

from dataclasses import replace
from itertools import count

import numpy as np

from ood_core.graphs.graph import Graph


def toggle_edge(graph: Graph, first: str, second: str) -> Graph:
    """Edge attributes are dropped: a known truth no longer holds for an edited graph."""
    pair = sorted([list(graph.ids).index(first), list(graph.ids).index(second)])
    same = (np.sort(graph.edges, axis=1) == pair).all(axis=1)
    edges = graph.edges[~same] if same.any() else np.concatenate([graph.edges, [pair]])
    return replace(graph, edges=edges, edge_data={}, meta={})


def add_node(graph: Graph) -> Graph:
    """It gets the first free number as its id, and no attribute values."""
    node = next(str(number) for number in count() if str(number) not in graph.ids)
    return replace(
        graph,
        ids=[*graph.ids, node],
        labels=None if graph.labels is None else [*graph.labels, node],
        node_data={
            name: np.concatenate(
                [values, np.full((1, *values.shape[1:]), np.nan if values.dtype.kind == "f" else "")]
            )
            for name, values in graph.node_data.items()
            if name != "truth"
        },
        meta={},
    )


def remove_node(graph: Graph, node: str) -> Graph:
    others = np.array([other != node for other in graph.ids])
    return replace(graph.subgraph(np.ones(graph.num_edges, bool), others), edge_data={}, meta={})
