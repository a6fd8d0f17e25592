"""The six candidate operations of a layer, over aggregates that they share."""

from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional

from ood_core.graphs.batch import Batch
from ood_core.nn.aggregate import neighbour_sum, weighted_degree

OPERATIONS = ("GCN", "GIN", "GAT", "SAGE", "GraphConv", "MLP")


class Links:
    """A batch's edges under their weights [E], with what every layer would otherwise derive again."""

    def __init__(self, batch: Batch, weight: Tensor | None = None) -> None:
        self.batch = batch
        self.weight = weight

    def sum(self, x: Tensor) -> Tensor:
        return neighbour_sum(x, self.batch, self.weight)

    @cached_property
    def degree(self) -> Tensor:
        return weighted_degree(self.batch, self.weight)[:, None]

    @cached_property
    def gcn_scale(self) -> Tensor:
        return (self.degree + 1).rsqrt()

    @cached_property
    def mean_scale(self) -> Tensor:
        # Degrees of 1 are common. Just under the kink, rounding cannot pick the side of the derivative.
        return 1 / self.degree.clamp_min(1 - 1e-4)

    @cached_property
    def arcs(self) -> tuple[Tensor, Tensor]:
        """Sources and targets [2E]."""
        return self.batch.edges.reshape(-1), self.batch.edges.flip(0).reshape(-1)


class Operations(nn.Module):
    """Each maps [N,d] to [N,d]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gcn = nn.Linear(width, width)
        self.gin = nn.Sequential(nn.Linear(width, width), nn.ReLU(inplace=True), nn.Linear(width, width))
        self.gat = nn.Linear(width, width)
        self.attention = nn.Linear(width, 2, bias=False)
        self.sage = nn.Linear(width, width)
        self.sage_others = nn.Linear(width, width, bias=False)
        self.conv = nn.Linear(width, width)
        self.conv_others = nn.Linear(width, width, bias=False)
        self.mlp = nn.Linear(width, width)

    def forward(self, x: Tensor, links: Links) -> list[Tensor]:
        total = links.sum(x)
        return [self.one(name, x, links, total) for name in OPERATIONS]

    def one(self, name: str, x: Tensor, links: Links, total: Tensor | None = None) -> Tensor:
        """`total` is the sum over neighbours, if it is already known."""
        if name == "MLP":
            return self.mlp(x)
        if name == "GAT":
            return self.gat(self._attend(x, links))
        if name == "GCN":
            scaled = x * links.gcn_scale
            return self.gcn((scaled + links.sum(scaled)) * links.gcn_scale)
        total = links.sum(x) if total is None else total
        if name == "GIN":
            return self.gin(x + total)
        if name == "SAGE":
            return torch.addmm(self.sage(x), total * links.mean_scale, self.sage_others.weight.T)
        return torch.addmm(self.conv(x), total, self.conv_others.weight.T)

    def _attend(self, x: Tensor, links: Links) -> Tensor:
        """One head of softmax attention over a node and its neighbours."""
        source, target = links.arcs
        as_source, as_target = self.attention(x).unbind(1)
        own = functional.leaky_relu(as_source + as_target, 0.2)
        other = functional.leaky_relu(
            as_source.index_select(0, source) + as_target.index_select(0, target), 0.2
        )
        # Relative to the node's own score, so an edge of weight 0 has no effect at all.
        shares = (other - own.index_select(0, target)).clamp_max(20).exp()
        if links.weight is not None:
            shares = shares * links.weight.repeat(2)
        mass = torch.ones_like(own).index_add(0, target, shares)
        return x.index_add(0, target, x.index_select(0, source) * shares[:, None]) / mass[:, None]
