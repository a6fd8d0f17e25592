"""Readouts from nodes to graphs."""

from typing import Literal

import torch
from torch import Tensor, nn

from ood_core.graphs.batch import Batch
from ood_core.graphs.explanation import TIE_TOLERANCE
from ood_core.nn.aggregate import graph_sum

ReadoutName = Literal["mean", "sum", "max", "mean+max", "mean+sum"]


def mean_pool(x: Tensor, batch: Batch, weight: Tensor | None = None) -> Tensor:
    """[B,d]; with node `weight` [N] a weighted mean, which is 0 where no node has weight."""
    if weight is None:
        return graph_sum(x, batch) / batch.node_ptr.diff()[:, None]
    return graph_sum(x * weight[:, None], batch) / graph_sum(weight[:, None], batch).clamp_min(1e-3)


def max_pool(x: Tensor, batch: Batch, share_ties: bool = False) -> Tensor:
    """[B,d]. With `share_ties`, symmetric nodes share the gradient, so it cannot depend on their order."""
    with torch.no_grad():
        best, _, _, rows = torch.embedding_bag(
            x.detach().contiguous(), batch.node_range, batch.node_ptr[:-1], False, 2
        )
    if not share_ties:
        return x.gather(0, rows)
    tied = (x >= (best - TIE_TOLERANCE * best.abs())[batch.node_graph]).to(x.dtype)
    return graph_sum(x * tied, batch) / graph_sum(tied, batch)


class Readout(nn.Module):
    """Node weights restrict it to a subgraph; its `max` expects non-negative inputs then."""

    def __init__(self, name: ReadoutName) -> None:
        super().__init__()
        self.parts = name.split("+")

    def forward(self, x: Tensor, batch: Batch, weight: Tensor | None = None) -> Tensor:
        if batch.readout_gate is not None:
            x = x * batch.readout_gate[:, None]
        pooled = []
        for part in self.parts:
            if part == "mean":
                pooled.append(mean_pool(x, batch, weight))
                continue
            masked = x if weight is None else x * weight[:, None]
            # A tenth keeps a sum over a typical graph near the scale of the other readouts.
            pooled.append(
                0.1 * graph_sum(masked, batch)
                if part == "sum"
                else max_pool(masked, batch, not self.training)
            )
        return pooled[0] if len(pooled) == 1 else torch.cat(pooled, dim=1)
