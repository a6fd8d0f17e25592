"""What a method is: a module with a config, named losses, and hooks for the one training loop."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, TypeVar

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from ood_core.datasets.base import DatasetInfo
from ood_core.errors import LensError, validated
from ood_core.graphs.task import DataSpec
from ood_core.levels import Level
from ood_core.nn.adam import Adam

Recipes = Mapping[str, Mapping[str, Any]]
Family = Literal["baseline", "topology", "vector", "architecture"]


class Config(BaseModel):
    """Base of a method's `--set` keys. Descriptions become the help of the Train page's form."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    preset: str = Field("default", description="A named bundle of settings")
    epochs: int = Field(30, ge=1, le=100_000, description="Passes over the training data")
    batch_size: int = Field(128, ge=1, description="Graphs per step")
    lr: float = Field(3e-3, gt=0, le=10, description="Adam's learning rate")
    cosine: bool = Field(False, description="Lower the learning rate along a cosine")
    weight_decay: float = Field(0.0, ge=0, description="Decoupled weight decay")
    hidden: int = Field(32, ge=1, le=4096, description="Width of the backbone")
    layers: int = Field(3, ge=1, le=32, description="Depth of the backbone")


@dataclass(frozen=True)
class Card:
    """How the dashboard introduces a method."""

    title: str
    family: Family
    idea: str
    equation: str  # LaTeX
    paper: str
    page: str = "showcases"  # where its best picture is, as a page name with an optional query
    reconstruction: str = ""  # which parts no source confirmed


@dataclass(frozen=True)
class Stage:
    """A stretch of epochs. The loop restores the best checkpoint when the stage ends."""

    name: str
    epochs: int
    select: bool = True  # False: no validation, and the last weights stand
    restart_follows: bool = False  # the next stage competes with this one's best checkpoint
    validate_every: int = 1


class Feed(ABC):
    """A dataset on a device, as the loop and a method's hooks see it. There is one per level of task."""

    dataset: Any
    device: torch.device

    @abstractmethod
    def training_batches(self) -> Iterator[Any]:
        """One epoch of batches."""

    @abstractmethod
    def validate(self, method: "Method[Any]") -> dict[str, float]:
        """The task's metric and `loss` on validation data. Known truth has no part in it."""

    @abstractmethod
    def metrics(self, method: "Method[Any]") -> dict[str, dict[str, float]]:
        """Final figures by split, for `val`, `test` and any further test split."""

    def arrays(self, method: "Method[Any]") -> dict[str, np.ndarray]:
        """What pages need of every run of this level."""
        return {}


C = TypeVar("C", bound=Config)


class Method(nn.Module, Generic[C]):
    card: ClassVar[Card]
    config_class: ClassVar[type[Config]]
    level: ClassVar[Level]
    tasks: ClassVar[tuple[str, ...]] = ("classes", "multilabel", "regression")
    # Pages pick their panels from these: rationale, environments, factors, architecture, weights, ...
    views: ClassVar[tuple[str, ...]] = ()
    # Settings by dataset tag or name, and by preset. A subclass adds to those of its parents.
    recipes: ClassVar[Recipes] = {}
    presets: ClassVar[Recipes] = {}

    def __init__(self, config: C, spec: DataSpec) -> None:
        super().__init__()
        self.config = config
        self.spec = spec
        self.task = spec.task
        self.stage = Stage("train", config.epochs)
        self.epoch = 0
        self.logged: dict[str, Tensor] = {}

    @classmethod
    def preset_names(cls) -> list[str]:
        return list(
            dict.fromkeys(
                ["default", *(name for table in cls._tables("presets") for name in table if ":" not in name)]
            )
        )

    @classmethod
    def configure(cls, info: DatasetInfo, settings: Mapping[str, Any]) -> Any:
        """The config for a dataset: defaults, then recipes, then the preset, then `settings`."""
        if info.task.type not in cls.tasks:
            raise LensError(f"{cls.card.title} cannot learn {info.title}, whose task is '{info.task.type}'.")
        preset = settings.get("preset", "default")
        if preset not in cls.preset_names():
            raise LensError(
                f"{cls.card.title} has no preset '{preset}', only {', '.join(cls.preset_names())}."
            )
        values: dict[str, Any] = {}
        keys = [*info.tags] if info.own_data else [*info.tags, info.name]
        for attribute, names in (
            ("recipes", keys),
            ("presets", [preset, *(f"{preset}:{key}" for key in keys)]),
        ):
            for table in cls._tables(attribute):
                for name in names:
                    values |= table.get(name, {})
        return validated(cls.config_class, {**values, **settings}, cls.card.title)

    @classmethod
    def _tables(cls, attribute: str) -> list[Recipes]:
        return [vars(parent)[attribute] for parent in reversed(cls.__mro__) if attribute in vars(parent)]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def loss(self, batch: Any) -> dict[str, Tensor]:
        """Named, already weighted terms; the loop minimises their sum and plots each."""
        raise NotImplementedError

    def log(self, **values: Tensor) -> None:
        """Add scalars to this step's record without adding them to the loss."""
        self.logged |= {name: value.detach() for name, value in values.items()}

    def stages(self) -> Sequence[Stage]:
        return [Stage("train", self.config.epochs)]

    def begin_stage(self, feed: Feed) -> None:
        """Called with `self.stage` set, before its optimisers are made."""

    def end_stage(self, feed: Feed) -> None:
        """Called in eval mode once the stage's best checkpoint is restored."""

    def before_epoch(self, feed: Feed) -> None:
        """Called in eval mode with `self.epoch` set, counted from 0 in each stage."""

    def optimisers(self) -> list[Adam]:
        return [self.adam(self.parameters())]

    def adam(self, parameters: Any, lr: float | None = None) -> Adam:
        return Adam(parameters, lr or self.config.lr, self.config.weight_decay)

    def step(self, batch: Any, optimisers: Sequence[Adam]) -> dict[str, Tensor]:
        terms = self.loss(batch)
        for optimiser in optimisers:
            optimiser.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        for optimiser in optimisers:
            optimiser.step()
        return terms

    def validate(self, feed: Feed) -> dict[str, float]:
        """Called in eval mode. Checkpoints rank by the task's metric, if present, and then by `loss`."""
        return feed.validate(self)

    def selectable(self) -> bool:
        """Whether this epoch's weights may be kept; the last epoch always may."""
        return True

    def summarise(self, feed: Any) -> dict[str, np.ndarray]:
        """Arrays to store with the run, made after training, in eval mode. Truth may be read here.

        One named `embedding/NAME` [rows,d] gets 2-D coordinates, stored as `coords/NAME`.
        """
        return {}

    def extra_metrics(self, feed: Any, split: str) -> dict[str, float]:
        """This method's own final figures on a split. Truth may be read here."""
        return {}
