"""Sums over neighbours and over graphs, each in one kernel and differentiable to any order."""

from typing import Any

import torch
from torch import Tensor

from ood_core.graphs.batch import Batch


def bag_sum(x: Tensor, rows: Tensor, offsets: Tensor, weight: Tensor | None = None) -> Tensor:
    # Detached inputs take the kernel's fast path, which records nothing for a backward pass.
    weight = None if weight is None else weight.detach().contiguous()
    return torch.embedding_bag(x.detach().contiguous(), rows, offsets, False, 0, False, weight, True)[0]


class _NeighbourSum(torch.autograd.Function):
    """The adjacency is symmetric, so the backward pass is the forward pass again."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor | None, batch: Batch, with_self: bool) -> Tensor:
        ctx.batch, ctx.with_self = batch, with_self
        ctx.save_for_backward(x, weight)
        slot_weight = None if weight is None else weight.index_select(0, batch.slot_edge)
        total = bag_sum(x, batch.neighbours, batch.offsets, slot_weight)
        return total.add_(x) if with_self else total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, None, None]:  # type: ignore[override]
        x, weight = ctx.saved_tensors
        grad_x = neighbour_sum(grad, ctx.batch, weight, ctx.with_self) if ctx.needs_input_grad[0] else None
        grad_weight = None
        if ctx.needs_input_grad[1]:
            u, v = ctx.batch.edges
            one_way = grad.index_select(0, u) * x.index_select(0, v)
            grad_weight = one_way.addcmul(grad.index_select(0, v), x.index_select(0, u)).sum(1)
        return grad_x, grad_weight, None, None


class _GraphSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, batch: Batch) -> Tensor:
        ctx.batch = batch
        return bag_sum(x, batch.node_range, batch.node_ptr)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        return grad.index_select(0, ctx.batch.node_graph), None


def neighbour_sum(x: Tensor, batch: Batch, weight: Tensor | None = None, with_self: bool = False) -> Tensor:
    """[N,d]: the sum of each node's neighbours' rows of `x`, times the edge's `weight` [E], and maybe its
    own.
    """
    return _NeighbourSum.apply(x, weight, batch, with_self)


def graph_sum(x: Tensor, batch: Batch) -> Tensor:
    """[B,d]: the sum of each graph's rows of `x` [N,d]."""
    return _GraphSum.apply(x, batch)


def incident_sum(values: Tensor, batch: Batch) -> Tensor:
    """[N,...]: the sum of `values` [E,...] over each node's edges."""
    total = values.new_zeros((batch.num_nodes, *values.shape[1:]))
    return total.index_add(0, batch.edges[0], values).index_add(0, batch.edges[1], values)


def incident_max(values: Tensor, batch: Batch) -> Tensor:
    """[N]: the largest of the non-negative `values` [E] on each node's edges; 0 without edges."""
    return values.new_zeros(batch.num_nodes).scatter_reduce(
        0, batch.edges.reshape(-1), values.repeat(2), "amax"
    )


def weighted_degree(batch: Batch, weight: Tensor | None) -> Tensor:
    return batch.degree.float() if weight is None else incident_sum(weight, batch)


def edge_product(values: Tensor, batch: Batch) -> Tensor:
    """[E,...]: the product of `values` [N,...] at each edge's two ends."""
    return values.index_select(0, batch.edges[0]) * values.index_select(0, batch.edges[1])
