"""Feature columns that agree with the label at a chosen rate: the shortcut of the node benchmarks."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from ood_core.datasets.base import Settings
from ood_core.graphs.encoders import AttributeEncoder, Column

ENVIRONMENTS = 3
SPURIOUS_NOISE = 0.3
# Further test splits, named `bias=0.6` and so on, which trace accuracy against the test's bias.
BIAS_CURVE = (0.0, 0.6, 0.9)


class BiasSettings(Settings):
    bias: float = Field(
        0.8, ge=0, le=1, description="How often a training node's spurious columns show its label"
    )
    spread: float = Field(
        0.15, ge=0, le=0.5, description="How far the outer environments' biases lie from that"
    )
    data_seed: int = Field(0, ge=0, description="Seed of the generator")

    @model_validator(mode="after")
    def _biases_are_rates(self) -> Self:
        if not self.spread - 1e-9 <= self.bias <= 1 - self.spread + 1e-9:
            raise ValueError(f"bias ± spread must lie between 0 and 1, but spread is {self.spread}")
        return self

    @property
    def biases(self) -> np.ndarray:
        return self.bias + self.spread * np.linspace(1, -1, ENVIRONMENTS)

    @property
    def environment_names(self) -> list[str]:
        return [f"{letter} (bias {bias:.2f})" for letter, bias in zip("ABC", self.biases, strict=True)]

    def shift(self, regions: str, classes: int) -> str:
        high, middle, low = (f"{bias:.0%}" for bias in self.biases)
        return (
            f"The spurious columns show the label for {high}, {middle} and {low} of the nodes "
            f"in three training {regions}, and only by chance ({1 / classes:.0%}) in the test."
        )

    def plans(self, classes: int) -> dict[str, np.ndarray]:
        """Each split's bias in each environment."""
        tests = {"val": 1 / classes, "test": 1 / classes, **{f"bias={bias}": bias for bias in BIAS_CURVE}}
        return {"train": self.biases, **{name: np.full(ENVIRONMENTS, bias) for name, bias in tests.items()}}


def class_patterns(classes: int, columns: int) -> np.ndarray:
    """[classes,columns] with mean 0 and variance 1 down each column: every column is equally telling."""
    marked = np.arange(columns) % classes == np.arange(classes)[:, None]
    return (marked - marked.mean(0)) / marked.std(0)


def noisy(signal: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    """Add Gaussian noise and scale back to unit variance, so that no mask can go by a column's size."""
    return (signal + noise * rng.normal(size=signal.shape)) / np.hypot(1, noise)


def spurious_columns(
    y: np.ndarray, bias: np.ndarray, classes: int, columns: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """[N,columns], and the class [N] that they show: the label with probability `bias` [N], else another."""
    shown = np.where(rng.random(len(y)) < bias, y, (y + rng.integers(1, classes, len(y))) % classes)
    return noisy(class_patterns(classes, columns)[shown], SPURIOUS_NOISE, rng), shown


def column_names(widths: Mapping[str, int]) -> list[str]:
    return [f"{role}_{number + 1}" for role, width in widths.items() for number in range(width)]


def column_roles(widths: Mapping[str, int]) -> list[str]:
    return [role for role, width in widths.items() for _ in range(width)]


def column_encoder(widths: Mapping[str, int]) -> AttributeEncoder:
    return AttributeEncoder(columns=[Column(name=name) for name in column_names(widths)])


def as_node_data(blocks: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    names = column_names({role: block.shape[1] for role, block in blocks.items()})
    return dict(zip(names, np.hstack(list(blocks.values())).astype(np.float32).T, strict=True))
