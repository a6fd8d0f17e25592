"""Random views of graphs, as masks over a batch: nothing is copied or renumbered."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from ood_core.graphs.batch import Batch
from ood_core.nn.aggregate import edge_product, graph_sum, neighbour_sum

Augmentation = Literal["nodes", "edges", "attributes", "subgraph"]
SUBGRAPH_HOPS = 12


@dataclass
class View:
    """1 keeps and 0 drops. An undirected edge has one entry, so a view stays symmetric."""

    nodes: Tensor  # [N]
    edges: Tensor  # [E]
    attributes: Tensor  # [N]


def draw_view(
    batch: Batch, kinds: Sequence[Augmentation], ratio: float, generator: torch.Generator | None = None
) -> View:
    """Each graph gets one of `kinds`, which takes about `ratio` of it away and leaves at least one node."""

    def uniform(count: int) -> Tensor:
        return torch.rand(count, device=batch.device, generator=generator)

    choice = (uniform(batch.num_graphs) * len(kinds)).long()

    def gets(kind: Augmentation, graph: Tensor) -> Tensor:
        return choice.index_select(0, graph) == (kinds.index(kind) if kind in kinds else -1)

    hit = uniform(batch.num_nodes) < ratio
    anchor = torch.zeros_like(hit)
    anchor.index_fill_(
        0, batch.node_ptr[:-1] + (uniform(batch.num_graphs) * batch.node_ptr.diff()).long(), True
    )
    dropped = hit & gets("nodes", batch.node_graph) & ~anchor
    if "subgraph" in kinds:
        dropped |= gets("subgraph", batch.node_graph) & ~_ball(batch, anchor, 1 - ratio)
    nodes = (~dropped).float()
    cut = (uniform(batch.num_edges) < ratio) & gets("edges", batch.edge_graph)
    return View(
        nodes, edge_product(nodes, batch) * ~cut, (~(hit & gets("attributes", batch.node_graph))).float()
    )


def _ball(batch: Batch, centres: Tensor, share: float) -> Tensor:
    """[N]: the nodes around each graph's centre, hop by hop until they are `share` of the graph."""
    inside = centres.float()[:, None]
    wanted = share * batch.node_ptr.diff()[:, None]
    for _ in range(SUBGRAPH_HOPS):
        growing = (graph_sum(inside, batch) < wanted).index_select(0, batch.node_graph)
        inside = (inside + neighbour_sum(inside, batch) * growing).clamp_max(1)
    return inside[:, 0] > 0
