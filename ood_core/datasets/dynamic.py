"""Datasets of snapshots: links of the next step to predict, or nodes to classify."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ood_core.datasets.base import Dataset, DatasetInfo
from ood_core.errors import LensError
from ood_core.graphs.snapshots import SnapshotEncoder, Snapshots, pair_keys
from ood_core.graphs.task import DataSpec, Task

LINK = Task(type="link", names=["link"], metric="roc_auc")
MIN_SNAPSHOTS = 5
MIN_HELD_OUT = 20
REDRAWS = 20
Binning = Literal["count", "duration"]


class DynamicDataset(Dataset):
    """Optional truth: `edge_data['role']` indexes `roles`, and `node_data['group']` names a node's kind."""

    encoder: SnapshotEncoder

    def __init__(self, info: DatasetInfo, encoder: SnapshotEncoder, snapshots: Snapshots) -> None:
        super().__init__(info, encoder)
        self.snapshots = snapshots
        self.roles: list[str] = []

    @property
    def spec(self) -> DataSpec:
        return super().spec.model_copy(update={"extra": {"steps": self.snapshots.steps}})

    def edge_truth(self, time: int) -> np.ndarray | None:
        """[E]: 1 for an edge that is invariant as seen from `time`, 0 for a spurious one, else -1."""
        return None


class NodeDataset(DynamicDataset):
    """Nodes are split, not times: `node_data` holds `y` and `split`, and every snapshot is visible."""

    def nodes(self, split: str) -> np.ndarray:
        return np.flatnonzero(self.snapshots.node_data["split"] == split)


@dataclass(frozen=True)
class Pool:
    """One end of a negative pair at step t is drawn from the first `sizes[t]` of `nodes`."""

    nodes: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, nodes: np.ndarray, steps: int) -> "Pool":
        return cls(nodes, np.full(steps, len(nodes)))

    @classmethod
    def seen_so_far(cls, nodes: np.ndarray, snapshots: Snapshots) -> "Pool":
        seen = snapshots.activity(1.0)[:, nodes] > 0
        before = np.r_[0, seen.sum(1)[:-1]]
        return cls(nodes[np.argsort(-seen.sum(0), kind="stable")], before.clip(1))

    def draw(self, time: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.nodes[rng.integers(self.sizes[time])]


@dataclass(frozen=True)
class Pairs:
    """Links and non-links [P,2], each of the step `time` and to be scored from the step before."""

    ends: np.ndarray
    time: np.ndarray
    y: np.ndarray


class LinkDataset(DynamicDataset):
    """Steps before `bounds[0]` train, those before `bounds[1]` validate, and the rest test.

    `links` are the targets, by default the snapshots' own edges. `held_out` links are never input and
    never trained on: with them, `test` scores those and `test_unshifted` the others.
    """

    def __init__(
        self,
        info: DatasetInfo,
        encoder: SnapshotEncoder,
        snapshots: Snapshots,
        links: Snapshots | None = None,
        held_out: Snapshots | None = None,
        pools: tuple[Pool, Pool] | None = None,
    ) -> None:
        super().__init__(info, encoder, snapshots)
        self.links = links or snapshots
        self.held_out = held_out
        self.bounds = split_steps(snapshots.steps)
        everyone = Pool.of(np.arange(snapshots.num_nodes), snapshots.steps)
        self.pools = pools or (everyone, everyone)

    @cached_property
    def pairs(self) -> Mapping[str, Pairs]:
        """Each split's links with one fixed non-link apiece."""
        first, second = self.bounds
        plans = {"train": (self.links, 1, first), "val": (self.links, first, second)}
        plans["test"] = (self.held_out or self.links, second, self.links.steps)
        if self.held_out is not None:
            plans["test_unshifted"] = (self.links, second, self.links.steps)
        taken = np.concatenate([part.keys() for part in (self.links, self.held_out) if part is not None])
        pairs = {}
        for number, (split, (source, start, end)) in enumerate(plans.items()):
            links = source.where((source.time >= start) & (source.time < end))
            ends, free = self.non_links(links.time, taken, np.random.default_rng(number))
            if not free.any():
                cause = (
                    "every pair is linked, so there is nothing to rank" if len(free) else "there is no link"
                )
                raise LensError(
                    f"{self.info.title}: in the {split} snapshots ({start} to {end - 1}) {cause}. "
                    "Change the number of snapshots, or cut by count."
                )
            y = np.repeat([1.0, 0.0], [len(free), free.sum()]).astype(np.float32)
            pairs[split] = Pairs(np.r_[links.edges, ends[free]], np.r_[links.time, links.time[free]], y)
        return pairs

    def non_links(
        self, time: np.ndarray, taken: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        return draw_non_links(self.pools, time, taken, self.snapshots.num_nodes, rng)


def draw_non_links(
    pools: tuple[Pool, Pool], time: np.ndarray, taken: np.ndarray, num_nodes: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A pair for each of `time` whose key is not `taken`, and whether one was found."""
    ends, free = np.zeros((len(time), 2), np.int64), np.zeros(len(time), bool)
    taken = np.append(np.sort(taken), np.iinfo(np.int64).max)
    for _ in range(REDRAWS):
        if not len(rows := np.flatnonzero(~free)):
            break
        ends[rows] = drawn = np.stack([pool.draw(time[rows], rng) for pool in pools], axis=1)
        keys = pair_keys(drawn, time[rows], num_nodes)
        free[rows] = (taken[np.searchsorted(taken, keys)] != keys) & (drawn[:, 0] != drawn[:, 1])
    return ends, free


def split_steps(steps: int) -> tuple[int, int]:
    """The first validation step and the first test step: 10/1/5 of 16, and the like of other lengths."""
    first = max(3, min(round(steps * 10 / 16), steps - 2))
    return first, first + max(1, round(steps / 16))


def bin_times(times: np.ndarray, steps: int, binning: Binning) -> np.ndarray:
    """The step of each event. Equal times share a step, so row order cannot matter."""
    distinct, rank, counts = np.unique(times, return_inverse=True, return_counts=True)
    if len(distinct) <= steps:
        return rank
    if binning == "duration":
        return np.minimum((times - distinct[0]) / (distinct[-1] - distinct[0]) * steps, steps - 1).astype(
            np.int64
        )
    by_count = (np.cumsum(counts) - counts) * steps // len(times)
    return np.unique(by_count, return_inverse=True)[1][rank]


def hold_out(
    ids: list[str], pairs: np.ndarray, time: np.ndarray, steps: int, chosen: np.ndarray, name: str
) -> tuple[Snapshots, Snapshots]:
    """The other events and the `chosen` ones. A pair with both kinds in one step counts with the others."""
    order = np.argsort(chosen, kind="stable")
    merged = Snapshots.merged(ids, pairs[order], time[order], steps, chosen=chosen[order])
    mask = merged.edge_data.pop("chosen")
    if (count := int((merged.time[mask] >= split_steps(steps)[1]).sum())) < MIN_HELD_OUT:
        raise LensError(
            f"{name}: the test snapshots hold {count} held-out edge(s), and a score needs {MIN_HELD_OUT}. "
            "Hold out a more common type."
        )
    return merged.where(~mask), merged.where(mask)
