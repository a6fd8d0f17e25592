"""The task loss, and its statistics over groups."""

import torch
from torch import Tensor
from torch.nn import functional

from ood_core.graphs.task import Task


def sample_losses(logits: Tensor, y: Tensor, task: Task) -> Tensor:
    """One loss per sample: logits [...,B,C] give [...,B]. Missing labels (NaN) count for nothing."""
    if task.type == "classes":
        picked = y.expand(logits.shape[:-1]).unsqueeze(-1)
        return logits.logsumexp(-1) - logits.gather(-1, picked).squeeze(-1)
    if task.type == "link":
        return functional.binary_cross_entropy_with_logits(logits, y.expand_as(logits), reduction="none")
    known = ~y.isnan()
    target = y.nan_to_num().expand_as(logits)
    if task.type == "regression":
        losses = (logits - (target - task.mean) / task.scale).square()
    else:
        losses = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
    # Every known label weighs the same, however many its sample has.
    return (losses * known).sum(-1) * (len(y) / known.sum().clamp_min(1))


def logit_gradients(logits: Tensor, y: Tensor, task: Task) -> Tensor:
    """The derivative of each sample's loss by its logits, in closed form and itself differentiable."""
    if task.type == "classes":
        return logits.softmax(-1) - torch.zeros_like(logits).scatter_(-1, y[:, None], 1.0)
    if task.type == "link":
        return logits.sigmoid() - y
    known = ~y.isnan()
    target = y.nan_to_num()
    is_regression = task.type == "regression"
    slope = 2 * (logits - (target - task.mean) / task.scale) if is_regression else logits.sigmoid() - target
    return slope * known * (len(y) / known.sum().clamp_min(1))


def group_means(
    values: Tensor, group: Tensor, groups: int, weight: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The (weighted) mean of `values` [B,...] in each group, [G,...], and 1 or 0 [G] for present or not."""
    weight = torch.ones_like(group, dtype=values.dtype) if weight is None else weight
    shape = (-1,) + (1,) * (values.dim() - 1)
    totals = values.new_zeros((groups, *values.shape[1:])).index_add(0, group, values * weight.view(shape))
    mass = weight.new_zeros(groups).index_add(0, group, weight)
    return totals / mass.clamp_min(1e-12).view(shape), (mass > 0).to(values.dtype)


def present_mean(values: Tensor, present: Tensor) -> Tensor:
    """The mean of `values` [G,...] over the groups that are present."""
    shape = (-1,) + (1,) * (values.dim() - 1)
    return (values * present.view(shape)).sum(0) / present.sum().clamp_min(1)


def present_variance(values: Tensor, present: Tensor) -> Tensor:
    """The population variance over present groups, summed over any further dimensions."""
    return present_mean((values - present_mean(values, present)).square(), present).sum()
