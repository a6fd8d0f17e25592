"""CollegeMsg (Panzarasa et al. 2009) with a planted feature shift."""

import numpy as np
from pydantic import Field

from ood_core.datasets.base import DatasetInfo, Settings
from ood_core.datasets.downloads import fetch
from ood_core.datasets.dynamic import LINK, LinkDataset, bin_times
from ood_core.datasets.feature_shift import TEST_SHARE, WIDTH, leaking_features
from ood_core.graphs.snapshots import SnapshotEncoder, Snapshots

FILE = "temporal/CollegeMsg.txt"
STEPS = 16


class Config(Settings):
    shift: float = Field(
        0.8, ge=0, le=1, description="Share of the next links that the planted features leak"
    )
    leak: bool = Field(True, description="Plant the leaking features at all")


def files(name: str) -> list[str]:
    return [FILE]


def messages() -> Snapshots:
    table = np.loadtxt(fetch(FILE), dtype=np.int64)
    ids, pairs = np.unique(table[:, :2], return_inverse=True)
    time = bin_times(table[:, 2], STEPS, "count")
    return Snapshots.merged(ids.astype(str).tolist(), pairs.reshape(-1, 2), time, STEPS)


def load(name: str, config: Config) -> LinkDataset:
    snapshots = messages()
    if config.leak:
        snapshots.features = leaking_features(snapshots, config.shift)
    info = DatasetInfo(
        name=name,
        title="CollegeMsg",
        level="dynamic",
        task=LINK,
        predicts="which students exchange a message in the next snapshot",
        shift=f"Planted node features leak {config.shift:.0%} of the next snapshot's links in training and "
        f"validation, and {TEST_SHARE:.0%} in the test."
        if config.leak
        else "The test snapshots come later; nothing is planted.",
        caveat="Non-links are uniform pairs, mostly of idle students, so recent activity alone scores well.",
        credit="Panzarasa et al. (2009), from SNAP; the shift follows Zhang et al. (NeurIPS 2022).",
        environment_name="snapshot",
        tags=["dynamic"],
        settings=config.model_dump(),
    )
    return LinkDataset(info, SnapshotEncoder(given=WIDTH * config.leak), snapshots)
