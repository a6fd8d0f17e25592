"""An augmentation for bare graphs: hang a random graph on each, and keep the label."""

from collections.abc import Sequence

import numpy as np

from ood_core.datasets.shapes import FAMILIES
from ood_core.graphs.graph import Graph, numbered

CLUTTER_FAMILIES = ("random tree", "sparse random", "sparse random", "scale-free", "ring")
SIZES = (12, 28)


def with_clutter(graphs: Sequence[Graph], rng: np.random.Generator) -> list[Graph]:
    cluttered = []
    for graph in graphs:
        family = CLUTTER_FAMILIES[rng.integers(len(CLUTTER_FAMILIES))]
        size, edges = FAMILIES[family](int(rng.integers(*SIZES)), rng)
        start = graph.num_nodes
        bridge = [[rng.integers(start), start + rng.integers(size)]]
        joined = np.concatenate([graph.edges, edges + start, bridge])
        cluttered.append(Graph(numbered(start + size), joined, graph.name, meta=graph.meta))
    return cluttered
