"""Bitcoin-Alpha (Kumar et al. 2016) with one kind of rating held out."""

from typing import Literal

import numpy as np
from pydantic import Field

from ood_core.datasets.base import DatasetInfo, Settings
from ood_core.datasets.downloads import fetch
from ood_core.datasets.dynamic import LINK, LinkDataset, bin_times, hold_out
from ood_core.graphs.snapshots import SnapshotEncoder

FILE = "temporal/soc-sign-bitcoinalpha.csv.gz"
STEPS = 16
RATINGS = {"distrust": (-10, -1), "slight": (1, 1), "some": (2, 2), "strong": (3, 10)}


class Config(Settings):
    held_out: Literal["distrust", "slight", "some", "strong"] = Field(
        "strong", description="The ratings to hold out: below 0, 1, 2, or 3 and more"
    )


def files(name: str) -> list[str]:
    return [FILE]


def load(name: str, config: Config) -> LinkDataset:
    table = np.loadtxt(fetch(FILE), dtype=np.int64, delimiter=",")
    ids, pairs = np.unique(table[:, :2], return_inverse=True)
    low, high = RATINGS[config.held_out]
    chosen = (table[:, 2] >= low) & (table[:, 2] <= high)
    time = bin_times(table[:, 3], STEPS, "count")
    snapshots, held_out = hold_out(ids.astype(str).tolist(), pairs.reshape(-1, 2), time, STEPS, chosen, name)
    info = DatasetInfo(
        name=name,
        title="Bitcoin-Alpha",
        level="dynamic",
        task=LINK,
        predicts="which traders rate each other in the next snapshot",
        shift=f"Ratings {f'of {low}' if low == high else f'from {low} to {high}'} are never seen, "
        "and the test asks for exactly those.",
        caveat="Non-links are uniform pairs, mostly of idle traders, so recent activity alone scores well.",
        credit="Kumar et al. (2016), from SNAP.",
        environment_name="snapshot",
        tags=["dynamic"],
        settings=config.model_dump(),
    )
    return LinkDataset(info, SnapshotEncoder(), snapshots, held_out=held_out)
