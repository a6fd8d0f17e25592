"""A node's ego-graph in rings, as two scenes that share their coordinates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ood_core.figures.marks import Part, rationale_marks
from ood_core.figures.palette import Theme, category
from ood_core.figures.scene import Frame, scene
from ood_core.graphs.explanation import Explanation

MOST_NODES = 70
MOST_NEIGHBOURS = 24
MOST_EDGES_PER_NODE = 1.6
# The palette's other hues come first, so that no class looks like an invariant edge or the truth.
_CLASS_HUES = (0, 3, 7, 4, 6, 9, 1, 8, 2, 5)


def class_colour(index: int) -> str:
    return category(_CLASS_HUES[index % len(_CLASS_HUES)])


def ring_frame(explanation: Explanation) -> Frame:
    """One ring per hop, each node beside the one it is reached through. A crowded ring is thinned evenly."""
    graph, hops = explanation.graph, explanation.views["hops"]
    links = graph.adjacency()
    centre = int(hops.argmin())
    children: dict[int, list[int]] = {centre: []}
    ring = [centre]
    while ring and len(children) < MOST_NODES:
        reached = {
            other: node
            for node in ring
            for other in links.indices[links.indptr[node] : links.indptr[node + 1]].tolist()
            if hops[other] > hops[node]
        }
        room = min(len(reached), MOST_NEIGHBOURS if ring == [centre] else MOST_NODES - len(children))
        candidates = list(reached)
        ring = [candidates[i] for i in np.linspace(0, len(candidates) - 1, room).round().astype(int)]
        for node in ring:
            children[reached[node]].append(node)
            children[node] = []
    angles, leaves = {}, 0
    parent = np.full(graph.num_nodes, -1)

    def place(node: int) -> None:
        nonlocal leaves
        first = leaves
        for child in children[node]:
            parent[child] = node
            place(child)
        leaves += 0 if children[node] else 1
        leaves += hops[node] == 1  # a gap between two neighbours' fans
        angles[node] = (first + leaves - (hops[node] == 1)) / 2

    place(centre)
    nodes = np.isin(np.arange(graph.num_nodes), list(children))
    turn = 2 * np.pi * np.array([angles[int(node)] for node in np.flatnonzero(nodes)]) / leaves
    points = hops[nodes, None] * np.column_stack([np.cos(turn), np.sin(turn)])
    edges = nodes[graph.edges].all(axis=1)
    u, v = graph.edges.T
    # No message along an edge within the outer ring reaches the centre.
    edges &= np.minimum(hops[u], hops[v]) < max(hops.max(), 2)
    if edges.sum() > MOST_EDGES_PER_NODE * nodes.sum() + 10:
        edges &= (parent[u] == v) | (parent[v] == u)
    return Frame(graph.subgraph(edges, nodes), points, edges, nodes)


def ego_scene(
    explanation: Explanation,
    frame: Frame,
    part: Part,
    classes: Sequence[int] | np.ndarray,
    names: Sequence[str],
    theme: Theme,
    size: tuple[int, int],
) -> dict[str, Any]:
    """Nodes take the colour of `classes` [n], and the explained node is the large one."""
    marks = rationale_marks(explanation, part=part)
    marks = replace(
        marks,
        node_colours=np.array([class_colour(index) for index in classes], object),
        node_strength=np.ones(len(classes)),
        edge_strength=explanation.edge_scores**2 * 0.7,
    )
    drawn = scene(frame, marks, theme, *size)
    shown, hops = np.asarray(classes)[frame.node_mask], explanation.views["hops"][frame.node_mask]
    for node in drawn["nodes"]:
        node["tooltip"] += f": {names[shown[node['id']]]}"
        node["radius"] = {0: 13, 1: 7.5}.get(hops[node["id"]], 5)
        if hops[node["id"]] == 0:
            node["colour"] = class_colour(shown[node["id"]])
    for edge, lit in zip(drawn["edges"], np.sort(marks.lit[frame.edge_mask]), strict=True):
        if part == "variant" and not lit and marks.shown[frame.edge_mask][edge["id"]]:
            edge |= {"colour": theme.muted, "width": 1.5}
    return drawn
