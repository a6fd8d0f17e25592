"""Per-graph ranking without a loop over graphs."""

import torch
from torch import Tensor

from ood_core.graphs.batch import Batch
from ood_core.graphs.explanation import TIE_TOLERANCE


def descending_order(scores: Tensor, group: Tensor) -> Tensor:
    """Indices that sort by group, and inside a group from best to worst, stably, in one integer sort."""
    bits = scores.detach().float().contiguous().view(torch.int32).long()
    # Float bits sort like the floats once the negative ones are mirrored.
    key = torch.where(bits < 0, -(bits & 0x7FFFFFFF), bits)
    return ((group << 32) - key).argsort(stable=True)


def top_mask(scores: Tensor, group: Tensor, ptr: Tensor, counts: Tensor) -> Tensor:
    """Each group's `counts` best rows, and every row tied with the last of them.

    Cutting through a tie would make the result depend on the order of a file's lines.
    """
    if not len(scores):
        return torch.zeros_like(scores, dtype=torch.bool)
    scores = scores.detach()
    last = (ptr[:-1] + torch.minimum(counts, ptr.diff()) - 1).clamp_min(0)
    cut = scores[descending_order(scores, group)[last]]
    return scores >= (cut - TIE_TOLERANCE * cut.abs()).index_select(0, group)


def top_edges(scores: Tensor, batch: Batch, share: float, budget: int = 0) -> Tensor:
    """[E] mask of each graph's `budget` best edges or, with no budget, its best `share`; at least one."""
    sizes = batch.edge_ptr.diff()
    counts = torch.full_like(sizes, budget) if budget else (sizes * share - 1e-4).ceil().long().clamp_min(1)
    return top_mask(scores, batch.edge_graph, batch.edge_ptr, counts)
