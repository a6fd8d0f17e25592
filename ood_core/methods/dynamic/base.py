"""The base of methods that read snapshots."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from ood_core.graphs.snapshot_batch import History, Questions
from ood_core.graphs.task import DataSpec
from ood_core.levels import Level
from ood_core.methods.base import Config, Method, Recipes, Stage
from ood_core.nn.losses import sample_losses

# Scalars such as a bias are this multiple of their parameter, so that they keep up with whole layers.
SCALAR_PACE = 5.0


class DynamicConfig(Config):
    epochs: int = Field(150, ge=1, le=100_000, description="Full-batch steps")
    batch_size: int = Field(128, ge=1, description="Unused: every step reads all training snapshots")
    lr: float = Field(0.01, gt=0, le=10, description="Adam's learning rate")
    hidden: int = Field(16, ge=1, le=4096, description="Width of the backbone")
    layers: int = Field(2, ge=1, le=32, description="Depth of the backbone")
    heads: int = Field(2, ge=1, le=64, description="Attention heads; for EAGLE, environments")
    window: int = Field(0, ge=0, description="Snapshots that a node looks back on; 0 is all")
    bias: bool = Field(False, description="Add a learned bias to each pair's score")
    validate_every: int = Field(10, ge=1, description="Epochs between two validations")

    @model_validator(mode="after")
    def _heads_divide_width(self) -> "DynamicConfig":
        if self.hidden % self.heads:
            raise ValueError(f"hidden ({self.hidden}) must be a multiple of heads ({self.heads})")
        return self


@dataclass
class Trace:
    """A forward pass, kept open for questions.

    `z` is [T,N,d], or [N,C] logits where nodes are classified. `weights(t)` names one or more tensors
    [S]: what each message counts for in its receiver's state at step t. The first ranks the edges.
    """

    z: Tensor
    weights: Callable[[int], dict[str, Tensor]]
    views: dict[str, Tensor] = field(default_factory=dict)


D = TypeVar("D", bound=DynamicConfig)


class DynamicMethod(Method[D]):
    level: ClassVar[Level] = "dynamic"
    tasks: ClassVar[tuple[str, ...]] = ("link",)
    recipes: ClassVar[Recipes] = {"own-dynamic": {"window": 16}}

    def __init__(self, config: D, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.bias = nn.Parameter(torch.zeros(()), requires_grad=config.bias)

    def forward(self, history: History) -> Trace:
        raise NotImplementedError

    def stages(self) -> list[Stage]:
        return [Stage("train", self.config.epochs, validate_every=self.config.validate_every)]

    def link_logits(self, first: Tensor, second: Tensor) -> Tensor:
        return (first * second).sum(-1) + SCALAR_PACE * self.bias

    def logits(self, z: Tensor, questions: Questions) -> Tensor:
        """[B] for pairs and [B,C] for nodes."""
        if self.task.type == "classes":
            return z.index_select(0, questions.u)
        return self.link_logits(*ends(z, questions))

    def losses(self, logits: Tensor, questions: Questions) -> Tensor:
        return sample_losses(logits, questions.y, self.task)


def ends(z: Tensor, questions: Questions) -> tuple[Tensor, Tensor]:
    """[B,d] twice: the states of each pair's nodes."""
    first, second = questions.rows
    return z.flatten(0, 1).index_select(0, first), z.flatten(0, 1).index_select(0, second)


def time_code(history: History, width: int) -> Tensor:
    """[T,1,width]: sinusoids of the step. Learned codes of test steps would never be trained."""
    column = torch.arange(width, device=history.device)
    angles = torch.arange(history.steps, device=history.device)[:, None] * 1e4 ** (-(column // 2 * 2) / width)
    return torch.where(column % 2 == 0, angles.sin(), angles.cos())[:, None] / width**0.5


def own_past_weights(history: History, weights: Tensor, time: int) -> Tensor:
    """[S]: for each message, the entry of `weights` over `own_past` that carries its step to `time`."""
    pattern = history.own_past
    now = pattern.rows // history.nodes == time
    by_state = weights.new_zeros(pattern.size).index_copy(0, pattern.columns[now], weights[now])
    return by_state[history.present.rows]
