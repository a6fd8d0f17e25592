"""One graph layer, applied to every snapshot at once as a disjoint union."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from ood_core.graphs.snapshot_batch import History
from ood_core.nn import sparse_attention as sparse

Aggregator = Literal["attention", "mean"]


class SnapshotLayer(nn.Module):
    """GAT or a plain mean, with a linear residual. [T·N,in] gives [T·N,out] and weights [S]."""

    def __init__(self, inputs: int, outputs: int, heads: int, aggregator: Aggregator = "attention") -> None:
        super().__init__()
        self.heads = heads if aggregator == "attention" else 1
        self.message = nn.Linear(inputs, outputs, bias=False)
        self.own = nn.Linear(inputs, outputs)
        # GAT's two attention vectors act on a linear map of the input, so they fold into one such map.
        self.score = nn.Linear(inputs, 2 * heads, bias=False) if aggregator == "attention" else None

    def forward(self, x: Tensor, history: History) -> tuple[Tensor, Tensor]:
        pattern = history.present
        if self.score is None:
            weights = pattern.counts.reciprocal().index_select(0, pattern.rows)[None]
        else:
            receiver, sender = self.score(x).view(len(x), 2, self.heads).unbind(1)
            one = torch.ones_like(sender)
            scores = sparse.dots(pattern, torch.stack([receiver, one], 2), torch.stack([one, sender], 2))
            weights = sparse.softmax(pattern, functional.leaky_relu(scores, 0.2))
        gathered = sparse.sums(pattern, weights, self.message(x).view(len(x), self.heads, -1))
        return gathered.flatten(1) + self.own(x), weights.detach().mean(0)
