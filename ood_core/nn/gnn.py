"""The backbone that most methods share."""

import torch
from torch import Tensor, nn

from ood_core.graphs.batch import Batch
from ood_core.graphs.structure import STRUCTURE_DIM
from ood_core.graphs.task import DataSpec
from ood_core.nn.fused import FusedLayers
from ood_core.nn.layers import CONVS, ConvName, Dropout, InputEmbedding, NormName, make_norm


class GNN(nn.Module):
    """Node embeddings [N,hidden], all non-negative. With `structure` it also reads `batch.structure`."""

    def __init__(
        self,
        spec: DataSpec,
        hidden: int,
        layers: int,
        conv: ConvName = "gin",
        norm: NormName = "none",
        dropout: float = 0.0,
        input_dropout: float = 0.0,
        residual: bool = False,
        structure: bool = False,
    ) -> None:
        super().__init__()
        self.embed = InputEmbedding(spec, hidden, input_dropout)
        self.structure = nn.Linear(STRUCTURE_DIM, hidden, bias=False) if structure else None
        self.convs = nn.ModuleList(CONVS[conv](hidden, hidden) for _ in range(layers))
        self.norms = nn.ModuleList(make_norm(norm, hidden) for _ in range(layers))
        self.dropout = Dropout(dropout)
        self.residual = residual
        self.can_fuse = layers > 0 and norm == "batch" and conv != "gcn"
        self.fused: FusedLayers | None = None

    def forward(self, batch: Batch, weight: Tensor | None = None, copies: int = 0) -> Tensor:
        """The last node may stand for `copies` further identical ones, which only batch statistics can
        notice.
        """
        h = self.embed(batch, weight)
        if self.structure is not None and batch.structure is not None:
            h = h.addmm_(batch.structure, self.structure.weight.T)
        if self.residual or self.structure is not None or not self.convs:
            h = h.relu_()
        if self.fused is not None and self.fused.can_run(h, weight):
            return self.fused(h, batch, weight, copies)
        for conv, norm in zip(self.convs, self.norms, strict=True):
            update = conv(h, batch, weight)
            update = (
                norm(torch.cat([update, update[-1:].expand(copies, -1)]))[: len(h)]
                if copies
                else norm(update)
            )
            update = self.dropout(update.relu() if copies else update.relu_())
            h = h + update if self.residual else update
        return h

    @torch.no_grad()
    def frozen(self, batch: Batch, weight: Tensor) -> Tensor:
        """Node embeddings as in eval mode: no dropout, and the batch-norm statistics stay where they are."""
        modal = (self.dropout, self.embed.dropout, *self.norms)
        try:
            for module in modal:
                module.training = False
            return self(batch, weight)
        finally:
            for module in modal:
                module.training = self.training


def fuse(model: nn.Module) -> None:
    """Speed up the training of every GNN in a model whose loss needs one backward pass and no more."""
    for gnn in model.modules():
        if isinstance(gnn, GNN) and gnn.can_fuse:
            gnn.fused = FusedLayers(gnn.convs, gnn.norms, gnn.dropout, gnn.residual)
