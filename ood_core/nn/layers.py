"""Message-passing layers. Edge weights [E] are an explicit argument; None means all ones."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.nn.aggregate import incident_sum, neighbour_sum, weighted_degree

ConvName = Literal["gin", "gcn", "sage"]
NormName = Literal["none", "batch", "layer"]


class GINLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, outputs)
        self.second = nn.Linear(outputs, outputs)

    def forward(self, x: Tensor, batch: Batch, weight: Tensor | None = None) -> Tensor:
        return self.second(self.first(neighbour_sum(x, batch, weight, with_self=True)).relu_())


class GCNLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)

    def forward(self, x: Tensor, batch: Batch, weight: Tensor | None = None) -> Tensor:
        scale = (weighted_degree(batch, weight) + 1).rsqrt()[:, None]
        return self.linear(neighbour_sum(x * scale, batch, weight, with_self=True) * scale)


class SAGELayer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.own = nn.Linear(inputs, outputs)
        self.others = nn.Linear(inputs, outputs, bias=False)

    def forward(self, x: Tensor, batch: Batch, weight: Tensor | None = None) -> Tensor:
        share = weighted_degree(batch, weight).clamp_min(1).reciprocal()[:, None]
        return self.own(x).addmm_(neighbour_sum(x, batch, weight) * share, self.others.weight.T)


CONVS: dict[str, type[GINLayer | GCNLayer | SAGELayer]] = {
    "gin": GINLayer,
    "gcn": GCNLayer,
    "sage": SAGELayer,
}


class BatchNorm(nn.BatchNorm1d):
    """Falls back on its running statistics for a single row, where PyTorch's would raise."""

    def forward(self, input: Tensor) -> Tensor:
        if len(input) > 1:
            return super().forward(input)
        return functional.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias)


def make_norm(name: NormName, width: int) -> nn.Module:
    return {"none": nn.Identity, "batch": BatchNorm, "layer": nn.LayerNorm}[name](width)


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Dropout(nn.Module):
    """Dropout that draws one byte per value: on a CPU the usual draw costs more than a layer."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropped = round(256 * rate)

    def forward(self, x: Tensor) -> Tensor:
        mask = self.mask(x)
        return x if mask is None else x * mask

    def mask(self, x: Tensor) -> Tensor | None:
        if not (self.training and self.dropped):
            return None
        words = torch.empty(x.numel() // 8 + 1, dtype=torch.int64, device=x.device).random_(-(2**63), None)
        keep = words.view(torch.uint8)[: x.numel()].view(x.shape) >= self.dropped
        return keep.to(x.dtype).mul_(256 / (256 - self.dropped))


class InputEmbedding(nn.Module):
    """[N,width] from node features, plus the features of each node's edges under their weights."""

    def __init__(self, spec: DataSpec, width: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.nodes = nn.Linear(spec.node_dim, width)
        self.edges = nn.Linear(spec.edge_dim, width, bias=False) if spec.edge_dim else None
        self.dropout = Dropout(dropout)
        self.starts: Tensor | None
        starts = torch.tensor([0, *spec.node_categories[:-1]]).cumsum(0) if spec.node_categories else None
        self.register_buffer("starts", starts, persistent=False)

    def forward(self, batch: Batch, weight: Tensor | None = None) -> Tensor:
        h = (
            self.nodes(self.dropout(batch.x))
            if self.starts is None
            else self._categories(batch.x + self.starts)
        )
        if self.edges is not None and batch.edge_x is not None:
            edge_x = batch.edge_x if weight is None else batch.edge_x * weight[:, None]
            h = h + self.edges(incident_sum(edge_x, batch))
        return h

    def _categories(self, columns: Tensor) -> Tensor:
        """Looking rows up is quicker than multiplying by one-hot vectors, except in the backward pass."""
        table = self.nodes.weight
        if self.dropout.training:
            return self.nodes(
                self.dropout(table.new_zeros(len(columns), table.shape[1]).scatter_(1, columns, 1.0))
            )
        return functional.embedding_bag(columns, table.T.contiguous(), mode="sum") + self.nodes.bias
