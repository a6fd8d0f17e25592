"""ERM, IRM, V-REx and GroupDRO, written once for any backbone.

A backbone subclasses `Objective`, gives `samples`, and is combined with one of the four.
"""

from typing import Any, ClassVar, Literal

import torch
from pydantic import BaseModel, Field
from torch import Tensor

from ood_core.methods.base import Card, Method
from ood_core.nn.losses import group_means, logit_gradients, present_mean, present_variance, sample_losses

MAX_GROUPS = 256


class PenaltyConfig(BaseModel):
    penalty: float = Field(1.0, ge=0, description="Weight of the penalty; for GroupDRO, the step size")
    warmup: float = Field(0.2, ge=0, le=1, description="Share of the epochs before it applies")
    groups: Literal["true", "random"] = Field("true", description="The data's environments, or random groups")


class Objective(Method[Any]):
    def samples(self, batch: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, labels, and each training sample's group (below `MAX_GROUPS`)."""
        raise NotImplementedError

    @property
    def strength(self) -> float:
        return self.config.penalty if self.epoch >= self.config.warmup * self.config.epochs else 0.0


class ERMObjective(Objective):
    card: ClassVar[Card] = Card(
        "ERM",
        "baseline",
        "Fit the average, using whatever predicts the training labels.",
        r"\min\ \mathbb{E}\,\ell(f(G), y)",
        "Vapnik, Principles of Risk Minimization for Learning Theory, NeurIPS 1991",
        "compare",
    )

    def loss(self, batch: Any) -> dict[str, Tensor]:
        logits, y, _ = self.samples(batch)
        return {"task": sample_losses(logits, y, self.task).mean()}


class IRMObjective(Objective):
    card: ClassVar[Card] = Card(
        "IRM",
        "baseline",
        "Ask that one classifier be optimal in every given environment.",
        r"R + \lambda\,\mathbb{E}_e\big(\partial_w R^e(w\hat y)|_{w=1}\big)^2",
        "Arjovsky et al., Invariant Risk Minimization, 2019",
        "compare",
    )

    def loss(self, batch: Any) -> dict[str, Tensor]:
        logits, y, group = self.samples(batch)
        slopes = (logit_gradients(logits, y, self.task) * logits).reshape(len(group), -1).sum(1)
        derivatives, present = group_means(slopes, group, MAX_GROUPS)
        return {
            "task": sample_losses(logits, y, self.task).mean(),
            "penalty": self.strength * present_mean(derivatives.square(), present),
        }


class VRExObjective(Objective):
    card: ClassVar[Card] = Card(
        "V-REx",
        "baseline",
        "Ask for the same risk in every given environment.",
        r"R + \lambda\,\mathrm{Var}_e\,R^e",
        "Krueger et al., Out-of-Distribution Generalization via Risk Extrapolation, ICML 2021",
        "compare",
    )

    def loss(self, batch: Any) -> dict[str, Tensor]:
        logits, y, group = self.samples(batch)
        losses = sample_losses(logits, y, self.task)
        variance = present_variance(*group_means(losses, group, MAX_GROUPS))
        return {"task": losses.mean(), "penalty": self.strength * variance}


class GroupDROObjective(Objective):
    card: ClassVar[Card] = Card(
        "GroupDRO",
        "baseline",
        "Shift weight to whichever given group does worst.",
        r"\textstyle\sum_e q_e R^e,\quad q_e \propto q_e\,e^{\eta R^e}",
        "Sagawa et al., Distributionally Robust Neural Networks for Group Shifts, ICLR 2020",
        "compare",
    )

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.log_q: Tensor
        self.register_buffer("log_q", torch.zeros(MAX_GROUPS))

    def loss(self, batch: Any) -> dict[str, Tensor]:
        logits, y, group = self.samples(batch)
        risks, present = group_means(sample_losses(logits, y, self.task), group, MAX_GROUPS)
        self.log_q += self.strength * risks.detach()
        q = self.log_q.masked_fill(present == 0, -torch.inf).softmax(0)
        self.log(largest_q=q.max())
        return {"task": (q * risks).sum()}
