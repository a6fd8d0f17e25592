"""A stack of batch-normalised GIN or GraphSAGE layers as one autograd node, with its backward pass by hand.

On small graphs autograd's bookkeeping and fresh buffers cost a third of a layer. The price here is that
the stack can be differentiated only once. `GNN`'s own loop is the definition; a test holds the two equal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from ood_core.graphs.batch import Batch
from ood_core.nn.aggregate import bag_sum
from ood_core.nn.layers import Dropout, GINLayer

_relu_backward_into = torch.ops.aten.threshold_backward.grad_input
_norm_backward = torch.ops.aten.native_batch_norm_backward.default


@dataclass
class _Messages:
    """What all layers share."""

    batch: Batch
    slot_weight: Tensor | None  # [2E]
    share: Tensor | None  # [N,1]: one over the degree, for GraphSAGE
    weight_grad: Tensor | None = None  # [2E]: both directions of each edge, summed over the layers

    def sum(self, x: Tensor) -> Tensor:
        return bag_sum(x, self.batch.neighbours, self.batch.offsets, self.slot_weight)

    def credit_edges(self, grad: Tensor, x: Tensor) -> None:
        if self.weight_grad is not None:
            ends = self.batch.edges
            self.weight_grad += (
                grad.index_select(0, ends.reshape(-1))
                .mul_(x.index_select(0, ends.flip(0).reshape(-1)))
                .sum(1)
            )


def _gin(h: Tensor, weights: Sequence[Tensor], messages: _Messages) -> tuple[Tensor, tuple[Tensor, ...]]:
    total = messages.sum(h).add_(h)
    hidden = functional.linear(total, weights[0], weights[1]).relu_()
    return functional.linear(hidden, weights[2], weights[3]), (h, total, hidden)


def _gin_backward(
    grad: Tensor, weights: Sequence[Tensor], messages: _Messages, h: Tensor, total: Tensor, hidden: Tensor
) -> list[Tensor]:
    second = [grad.T @ hidden, grad.sum(0)]
    grad = _relu_backward_into(grad @ weights[2], hidden, 0, grad_input=hidden)
    first = [grad.T @ total, grad.sum(0)]
    grad = torch.mm(grad, weights[0], out=total)
    messages.credit_edges(grad, h)
    return [messages.sum(grad).add_(grad), *first, *second]


def _sage(h: Tensor, weights: Sequence[Tensor], messages: _Messages) -> tuple[Tensor, tuple[Tensor, ...]]:
    mean = messages.sum(h).mul_(messages.share)  # type: ignore[arg-type]
    return functional.linear(h, weights[0], weights[1]).addmm_(mean, weights[2].T), (h, mean)


def _sage_backward(
    grad: Tensor, weights: Sequence[Tensor], messages: _Messages, h: Tensor, mean: Tensor
) -> list[Tensor]:
    own, others = [grad.T @ h, grad.sum(0)], grad.T @ mean
    spread = messages.sum(torch.mm(grad, weights[2], out=mean).mul_(messages.share))  # type: ignore[arg-type]
    return [spread.addmm_(grad, weights[0]), *own, others]


class FusedLayers:
    def __init__(self, convs: nn.ModuleList, norms: nn.ModuleList, dropout: Dropout, residual: bool) -> None:
        self.is_gin = isinstance(convs[0], GINLayer)
        self.norms: list[Any] = list(norms)
        self.dropout, self.residual = dropout, residual
        self.weights: list[list[Tensor]] = [
            [*conv.parameters(), *norm.parameters()] for conv, norm in zip(convs, norms, strict=True)
        ]

    def can_run(self, h: Tensor, weight: Tensor | None) -> bool:
        """Explanations differentiate in eval mode, maybe twice, so they take the ordinary path."""
        traced = h.requires_grad or (weight is not None and weight.requires_grad)
        return (self.dropout.training or not traced) and len(h) > 1 and (self.is_gin or weight is None)

    def __call__(self, h: Tensor, batch: Batch, weight: Tensor | None, copies: int) -> Tensor:
        return _Pass.apply(self, batch, copies, h, weight, *(w for layer in self.weights for w in layer))


class _Pass(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, stack: FusedLayers, batch: Batch, copies: int, h: Tensor, weight: Tensor | None, *_: Tensor
    ) -> Tensor:
        messages = _Messages(
            batch,
            None if weight is None else weight.index_select(0, batch.slot_edge),
            None if stack.is_gin else batch.degree.clamp_min(1).to(h.dtype).reciprocal_()[:, None],
        )
        ctx.stack, ctx.messages, ctx.copies, ctx.layers = stack, messages, copies, []
        training, rows = stack.dropout.training, len(h)
        for weights, norm in zip(stack.weights, stack.norms, strict=True):
            raw, inputs = (_gin if stack.is_gin else _sage)(h, weights, messages)
            if copies:
                raw = torch.cat([raw, raw[-1:].expand(copies, -1)])
            running = norm.running_mean, norm.running_var
            normed, *statistics = torch.native_batch_norm(
                raw, weights[-2], weights[-1], *running, training, norm.momentum, norm.eps
            )
            update, mask = normed[:rows].relu_(), stack.dropout.mask(h)
            if mask is not None:
                update.mul_(mask)
            h = h + update if stack.residual else update.clone()
            if training:
                ctx.layers.append((inputs, raw, normed, statistics, mask))
        return h

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        """Each layer's saved values are overwritten by gradients, as they fall out of use."""
        stack, messages, rows = ctx.stack, ctx.messages, len(grad)
        if ctx.needs_input_grad[4]:
            messages.weight_grad = grad.new_zeros(2 * messages.batch.num_edges)
        grads: list[Tensor] = []
        for weights, norm in zip(stack.weights[::-1], stack.norms[::-1], strict=True):
            inputs, raw, normed, statistics, mask = ctx.layers.pop()
            update = normed[:rows]
            _relu_backward_into(grad if mask is None else grad * mask, update, 0, grad_input=update)
            if ctx.copies:
                normed[rows:].zero_()
            raw_grad, *norm_grads = _norm_backward(
                normed, raw, weights[-2], None, None, *statistics, True, norm.eps, [True] * 3
            )
            if ctx.copies:
                raw_grad[rows - 1].add_(raw_grad[rows], alpha=ctx.copies)
            below, *conv_grads = (_gin_backward if stack.is_gin else _sage_backward)(
                raw_grad[:rows], weights, messages, *inputs
            )
            grad = below.add_(grad) if stack.residual else below
            grads = [*conv_grads, *norm_grads, *grads]
        edges = None if messages.weight_grad is None else messages.weight_grad.view(2, -1).sum(0)
        return None, None, None, grad, edges, *grads
