"""The encoder of IDGCL and OOD-GCL: shared layers, then one small network per channel."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ood_core.graphs.batch import Batch
from ood_core.graphs.structure import STRUCTURE_DIM
from ood_core.graphs.task import DataSpec
from ood_core.methods.graph_method import EVAL_BATCH
from ood_core.methods.vector.augment import View
from ood_core.nn.aggregate import graph_sum, neighbour_sum
from ood_core.nn.layers import BatchNorm, GINLayer, InputEmbedding


class ChannelLinear(nn.Module):
    """K separate linear maps, [K,rows,inputs] to [K,rows,outputs]."""

    def __init__(self, channels: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(channels, inputs, outputs))
        self.bias = nn.Parameter(torch.empty(channels, 1, outputs))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = self.weight.shape[1] ** -0.5
        nn.init.uniform_(self.weight, -bound, bound)
        nn.init.uniform_(self.bias, -bound, bound)

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x, self.weight)


class ChannelEncoder(nn.Module):
    """z [B,K,c], each channel of unit length: shared GIN layers, then per channel a layer, sum and map."""

    def __init__(
        self, spec: DataSpec, hidden: int, layers: int, channels: int, width: int, structure: bool
    ) -> None:
        super().__init__()
        self.channels = channels
        self.embed = InputEmbedding(spec, hidden)
        self.structure = nn.Linear(STRUCTURE_DIM, hidden, bias=False) if structure else None
        self.shared = nn.ModuleList(GINLayer(hidden, hidden) for _ in range(layers - 1))
        self.first = ChannelLinear(channels, hidden, width)
        self.second = ChannelLinear(channels, width, width)
        self.pooled_norm = BatchNorm(channels * width)
        self.project = ChannelLinear(channels, width, width)
        # Without scale or shift a channel cannot shrink to a constant, which is independent of everything.
        self.final_norm = BatchNorm(channels * width, affine=False)

    def forward(self, batch: Batch, weight: Tensor | None = None, view: View | None = None) -> Tensor:
        weight = weight if view is None else view.edges
        h = self.embed(batch, weight)
        if self.structure is not None:
            h = h + self.structure(batch.structure)
        if view is not None:
            h = h * view.attributes[:, None]
        for layer in self.shared:
            h = layer(h, batch, weight).relu_()
        h = h + neighbour_sum(h, batch, weight)
        h = self.second(self.first(h.expand(self.channels, -1, -1)).relu_()).relu_()
        if view is not None:
            h = h * view.nodes[:, None]
        pooled = self.pooled_norm(torch.cat([graph_sum(part, batch) for part in h], dim=1))
        z = self.project(pooled.view(batch.num_graphs, self.channels, -1).transpose(0, 1))
        z = self.final_norm(z.transpose(0, 1).flatten(1))
        return functional.normalize(z.view(batch.num_graphs, self.channels, -1), dim=2, eps=1e-6)

    @torch.no_grad()
    def embed_all(self, graphs: Batch) -> Tensor:
        return torch.cat([self(batch) for batch in graphs.chunks(EVAL_BATCH)])

    @torch.no_grad()
    def calibrate(self, graphs: Batch) -> None:
        """Set the norms' statistics from whole `graphs`; training leaves those of augmented views."""
        norms = (self.pooled_norm, self.final_norm)
        for norm in norms:
            norm.momentum = 1.0
        self.train()(graphs)
        for norm in norms:
            norm.momentum = 0.1
        self.eval()
