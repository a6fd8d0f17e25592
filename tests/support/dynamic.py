"""Small dynamic graphs, and methods set up on them."""

import numpy as np
import torch

from ood_core.datasets.base import DatasetInfo
from ood_core.datasets.dynamic import LINK, LinkDataset
from ood_core.graphs.graph import numbered
from ood_core.graphs.snapshot_batch import History
from ood_core.graphs.snapshots import SnapshotEncoder, Snapshots
from ood_core.methods.registry import method_class
from ood_core.training.dynamic_feed import DynamicFeed

CPU = torch.device("cpu")
ENCODER = SnapshotEncoder(given=3)
INFO = DatasetInfo(name="toy", title="Toy", level="dynamic", task=LINK, predicts="links", shift="none")
NODES = 20


def snapshots(steps=8, seed=0, same_until=None):
    """The last node has no edge. Two of these with different seeds agree up to the step `same_until`."""
    pairs, features = [], []
    for step in range(steps):
        rng = np.random.default_rng([step, 0 if same_until is not None and step <= same_until else seed])
        pairs.append(rng.integers(NODES - 1, size=(25, 2)))
        features.append(rng.normal(size=(NODES, 3)))
    made = Snapshots.merged(numbered(NODES), np.concatenate(pairs), np.repeat(np.arange(steps), 25), steps)
    made.features = np.stack(features).astype(np.float32)
    return made


def history(data=None, window=0):
    return History(data or snapshots(), ENCODER, window, CPU)


def set_up(name, data=None, **settings):
    """An untrained method in eval mode, and its feed."""
    dataset = data if hasattr(data, "info") else LinkDataset(INFO, ENCODER, data or snapshots())
    cls = method_class(name, "dynamic")
    config = cls.configure(dataset.info, settings)
    torch.manual_seed(0)
    return cls(config, dataset.spec).eval(), DynamicFeed(dataset, config, CPU)


def training_batch(feed):
    return next(iter(feed.training_batches()))


def edge_rows(count=600, seed=0):
    """Rows of (source, target, Unix time, type) over 60 days."""
    rng = np.random.default_rng(seed)
    popularity = 1 / np.arange(2, 42)
    ends = [rng.choice(40, 2, replace=False, p=popularity / popularity.sum()) for _ in range(count)]
    days = rng.integers(60, size=count)
    return [
        (f"n{u}", f"n{v}", 1_704_067_200 + 86_400 * int(day), "call" if rng.random() < 0.3 else "mail")
        for (u, v), day in zip(ends, days, strict=True)
    ]


def as_csv(rows, header="source,target,time,type"):
    return "\n".join([*filter(None, [header]), *(",".join(map(str, row)) for row in rows)]) + "\n"
