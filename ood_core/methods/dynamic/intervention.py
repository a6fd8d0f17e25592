"""The penalty that DIDA and SILD share: gate the prediction by other samples' variant predictions."""

import torch
from pydantic import BaseModel, Field
from torch import Tensor
from torch.nn import functional


class InterventionConfig(BaseModel):
    interventions: int = Field(100, ge=2, le=10_000, description="Interventions per step (S)")
    penalty: float = Field(0.1, ge=0, description="Weight of the mean intervened loss (λ)")
    variance: float = Field(1e5, ge=0, description="Weight of its variance (κ; the papers' λS²)")


def gated_link_losses(logits: Tensor, gates: Tensor) -> Tensor:
    """[S]: the cross-entropy of gate·σ(logit), for `logits` [B] of links and then as many non-links.

    `gates` is [S,1] or [S,B], below 1. For links the logarithm splits, so only non-links are broadcast.
    """
    half = len(logits) // 2
    of_links, of_others = (gates, gates) if gates.shape[1] == 1 else (gates[:, :half], gates[:, half:])
    links = -of_links.log().mean(1) - functional.logsigmoid(logits[:half]).mean()
    others = -torch.addcmul(logits.new_ones(()), of_others, logits[half:].sigmoid(), value=-1).log().mean(1)
    return (links + others) / 2


def donors_within(group: Tensor, groups: int, count: int) -> Tensor:
    """[count,B]: per intervention, one sample of each group, repeated for all of that group's samples."""
    ordered, order = group.sort()
    bounds = torch.searchsorted(ordered, torch.arange(groups + 1, device=group.device))
    picks = bounds[:-1] + (torch.rand(count, groups, device=group.device) * bounds.diff()).long()
    return order[picks[:, group].clamp_max(len(group) - 1)]


def penalty_terms(losses: Tensor, config: InterventionConfig) -> dict[str, Tensor]:
    return {
        "intervened mean": config.penalty * losses.mean(),
        "intervened variance": config.variance * losses.var(),
    }
