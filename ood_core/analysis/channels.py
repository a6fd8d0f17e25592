"""Reading the channels of a stored run."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ood_core.analysis.novelty import pairwise_distances
from ood_core.runs.run import Run

# The presets that switch a method's separating term off are named like `no-independence`.
ABLATION = "no-"


def rows_by_factor(shares: np.ndarray) -> np.ndarray:
    """An order of the channels that puts the large entries of `shares` [K,F] near the diagonal."""
    return np.lexsort((-shares.max(1), shares.argmax(1)))


@dataclass(frozen=True)
class Channels:
    run: Run

    @property
    def factors(self) -> list[str]:
        return self.run.arrays["factors/names"].tolist()

    @property
    def known(self) -> bool:
        """Whether the factors generated the graphs, or only describe them."""
        return bool(self.run.arrays["factors/known"])

    @property
    def shares(self) -> np.ndarray:
        return self.run.arrays["pretrained/shares"].astype(float)

    @property
    def order(self) -> list[int]:
        return rows_by_factor(self.shares).tolist()

    def space(self, channel: int) -> str:
        return f"channel {channel + 1}"

    def values(self, factor: str) -> np.ndarray:
        return self.run.arrays["factors/values"][:, self.factors.index(factor)]

    def lead(self, channel: int) -> tuple[str, float]:
        """The factor that explains most of a channel's variance, and how much."""
        return self.factors[self.shares[channel].argmax()], float(self.shares[channel].max())

    def homeless(self, least: float = 0.5) -> list[str]:
        """Factors that explain under `least` of every channel."""
        return [name for name, share in zip(self.factors, self.shares.max(0), strict=True) if share < least]

    def points(self, channel: int) -> np.ndarray:
        return self.run.arrays[f"embedding/{self.space(channel)}"]

    def neighbours(
        self, channel: int, point: np.ndarray, count: int, itself: int | None = None
    ) -> np.ndarray:
        """The atlas rows nearest to `point` in one channel, without the row `itself`."""
        rows = np.argsort(pairwise_distances(point[None], self.points(channel))[0], kind="stable")
        return rows[rows != itself][:count]

    def ablation(self, runs: Iterable[Run]) -> Run | None:
        """The same method on the same data, trained without its separating term."""
        own = self.run.record
        if own.config["preset"].startswith(ABLATION):
            return None
        alike = (run for run in runs if run.record.method == own.method and run.info == own.dataset)
        return next((run for run in alike if run.record.config["preset"].startswith(ABLATION)), None)
