"""A block model whose groups pulse, after Zhang et al. (NeurIPS 2023): the class is a fast rhythm."""

import numpy as np
from pydantic import Field

from ood_core.datasets.base import DatasetInfo, Settings
from ood_core.datasets.dynamic import NodeDataset
from ood_core.graphs.graph import numbered
from ood_core.graphs.snapshots import SnapshotEncoder, Snapshots
from ood_core.graphs.task import Task

STEPS, FEATURES = 50, 4
# Cycles in the whole series, by group.
INVARIANT_BINS = np.array([11, 12, 14, 15, 16])
VARIANT_BINS = np.array([1, 2, 4, 5, 6])
# Edge probabilities times the number of nodes, which keeps degrees the same at any size.
INVARIANT_RATE, VARIANT_RATE, BETWEEN_RATE, NOISE_RATE = 25.0, 50.0, 5.0, 1.0
ROLES = ["invariant", "variant", "noise"]


class Config(Settings):
    shift: float = Field(
        0.8, ge=0, le=1, description="How often the slow rhythm follows the class before the test"
    )
    nodes: int = Field(500, ge=50, le=3000, description="Number of nodes")
    data_seed: int = Field(0, ge=0, description="Seed of the generator")


def load(name: str, config: Config) -> NodeDataset:
    rng = np.random.default_rng(config.data_seed)
    count, classes = config.nodes, len(INVARIANT_BINS)
    y = rng.permutation(count) % classes
    split = np.array(["train"] * 5 + ["val"] * 2 + ["test"] * 3)[rng.permutation(count) % 10]
    follows = (rng.random(count) < config.shift) & (split != "test")
    variant = np.where(follows, y, rng.integers(classes, size=count))
    pairs = np.stack(np.triu_indices(count, 1), axis=1)
    events = []
    for role, (group, bins, rate) in enumerate(
        [(y, INVARIANT_BINS, INVARIANT_RATE), (variant, VARIANT_BINS, VARIANT_RATE)]
    ):
        first, second = group[pairs.T]
        events.append(
            _draw(pairs[first != second], np.full(STEPS, BETWEEN_RATE / count), ROLES.index("noise"), rng)
        )
        for number, cycles in enumerate(bins):
            pulse = rate / count * (2 + np.cos(2 * np.pi * cycles * np.arange(STEPS) / STEPS))
            events.append(_draw(pairs[(first == number) & (second == number)], pulse, role, rng))
    events.append(_draw(pairs, np.full(STEPS, NOISE_RATE / count), ROLES.index("noise"), rng))
    table = np.concatenate(events)
    table = table[np.argsort(table[:, 3], kind="stable")]
    snapshots = Snapshots.merged(numbered(count), table[:, :2], table[:, 2], STEPS, role=table[:, 3])
    snapshots.features = rng.normal(size=(count, FEATURES)).astype(np.float32)
    names = [f"{cycles} cycles" for cycles in INVARIANT_BINS]
    snapshots.node_data = {
        "y": y,
        "split": split,
        "group": np.array(names)[y],
        "invariant_bin": INVARIANT_BINS[y],
        "variant_bin": VARIANT_BINS[variant],
    }
    info = DatasetInfo(
        name=name,
        title="Frequency SBM",
        level="dynamic",
        task=Task(type="classes", names=names),
        predicts="a node's class, which sets how fast its links to that class pulse",
        shift=f"A second, slower and stronger rhythm follows the class for {config.shift:.0%} of the "
        "training and validation nodes, and is random for test nodes.",
        credit="A small reconstruction of the generator of Zhang et al. (NeurIPS 2023).",
        tags=["dynamic"],
        settings=config.model_dump(),
    )
    # It is the degree that pulses, and attention averages it away, so every method gets it as a feature.
    encoder = SnapshotEncoder(given=FEATURES, decays=(0.0,)).standardised(snapshots, split == "train")
    dataset = NodeDataset(info, encoder, snapshots)
    dataset.roles = ROLES
    return dataset


def _draw(pairs: np.ndarray, chances: np.ndarray, role: int, rng: np.random.Generator) -> np.ndarray:
    """Rows of (u, v, step, role): each pair is present at a step with that step's chance."""
    counts = rng.binomial(len(pairs), chances.clip(max=1))
    picks = np.concatenate([rng.choice(len(pairs), count, replace=False) for count in counts])
    return np.c_[pairs[picks], np.repeat(np.arange(STEPS), counts), np.full(len(picks), role)]
