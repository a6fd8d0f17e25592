"""Attention over a sparse pattern, without a vector per entry.

`dots` and `sums` are each other's derivatives, so memory is one number per entry and head.
Node tensors are [R,H,d] and entry tensors [H,M].
"""

import warnings
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ood_core.graphs.pattern import Pattern

warnings.filterwarnings("ignore", message="Sparse CSR tensor support is in beta")


def _by_head(x: Tensor) -> Tensor:
    return x.detach().transpose(0, 1).contiguous()


def _dots(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    if left.device.type != "cpu":
        return (left[pattern.rows] * right[pattern.columns]).sum(2).T
    zeros = left.new_zeros(len(pattern.rows))
    places = torch.sparse_csr_tensor(
        pattern.offsets,
        pattern.columns,
        zeros,
        (pattern.size,) * 2,
        device=left.device,
        check_invariants=False,
    )
    heads = zip(_by_head(left), _by_head(right), strict=True)
    return torch.stack([torch.sparse.sampled_addmm(places, a, b.T).values() for a, b in heads])


def _sums(pattern: Pattern, weights: Tensor, values: Tensor) -> Tensor:
    heads = [
        functional.embedding_bag(
            pattern.columns, x, pattern.offsets, mode="sum", per_sample_weights=w, include_last_offset=True
        )
        for w, x in zip(weights.detach().contiguous(), _by_head(values), strict=True)
    ]
    return torch.stack(heads, 1)


def _column_sums(pattern: Pattern, weights: Tensor, values: Tensor) -> Tensor:
    transposed, order = pattern.transposed
    return _sums(transposed, _pick(weights, order), values)


def _pick(values: Tensor, index: Tensor) -> Tensor:
    # Selecting from one head at a time is several times quicker on a CPU.
    return torch.stack([head.index_select(0, index) for head in values])


def _row_totals(pattern: Pattern, values: Tensor) -> Tensor:
    return torch.stack([head.new_zeros(pattern.size).scatter_add_(0, pattern.rows, head) for head in values])


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(left, right)
        return _dots(pattern, left, right)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor]:  # type: ignore[override]
        left, right = ctx.saved_tensors
        return None, _sums(ctx.pattern, grad, right), _column_sums(ctx.pattern, grad, left)


class _Sums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: Pattern, weights: Tensor, values: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(weights, values)
        return _sums(pattern, weights, values)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor | None, Tensor | None]:  # type: ignore[override]
        weights, values = ctx.saved_tensors
        by_weights = _dots(ctx.pattern, grad, values) if ctx.needs_input_grad[1] else None
        return None, by_weights, _column_sums(ctx.pattern, weights, grad) if ctx.needs_input_grad[2] else None


class _Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: Pattern, scores: Tensor) -> Tensor:
        largest = [torch.segment_reduce(head, "max", offsets=pattern.offsets, unsafe=True) for head in scores]
        powers = (scores - _pick(torch.stack(largest), pattern.rows)).exp_()
        weights = powers.div_(_pick(_row_totals(pattern, powers), pattern.rows))
        ctx.pattern = pattern
        ctx.save_for_backward(weights)
        return weights

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:  # type: ignore[override]
        (weights,) = ctx.saved_tensors
        scaled = grad * weights
        return None, scaled.addcmul_(
            weights, _pick(_row_totals(ctx.pattern, scaled), ctx.pattern.rows), value=-1
        )


def dots(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    """[H,M]: the inner product of each entry's row of `left` with its column's row of `right`."""
    return _Dots.apply(pattern, left, right)


def sums(pattern: Pattern, weights: Tensor, values: Tensor) -> Tensor:
    """[R,H,d]: for each row, the weighted sum of its columns' `values`."""
    return _Sums.apply(pattern, weights, values)


def softmax(pattern: Pattern, scores: Tensor) -> Tensor:
    """[H,M]: normalised over each row's entries."""
    return _Softmax.apply(pattern, scores) if scores.shape[1] else scores
