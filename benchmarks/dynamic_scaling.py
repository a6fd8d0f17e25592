"""Time and memory of a training step on snapshots, as edges and as snapshots grow.

    python benchmarks/dynamic_scaling.py [--methods dida erm] [--scales 1 10]

Scale 1 is a generated network of CollegeMsg's size. Each case runs in a process of its own, on one thread.
"""

import argparse
import multiprocessing
import resource
import statistics
import sys
import time

import numpy as np
import psutil
import torch

from ood_core.datasets.base import DatasetInfo
from ood_core.datasets.dynamic import LINK, LinkDataset
from ood_core.graphs.graph import numbered
from ood_core.graphs.snapshots import SnapshotEncoder, Snapshots
from ood_core.methods.registry import method_class
from ood_core.training.dynamic_feed import DynamicFeed
from ood_core.training.loop import train_epoch

NODES, EDGES_PER_STEP, STEPS = 1899, 1215, 16
WINDOW, EPOCHS = 4, 4


def network(scale: int, steps: int) -> LinkDataset:
    rng = np.random.default_rng(0)
    popularity = rng.lognormal(0, 1.2, NODES * scale)
    step = np.repeat(np.arange(steps), EDGES_PER_STEP * scale)
    pairs = rng.choice(len(popularity), (len(step), 2), p=popularity / popularity.sum())
    info = DatasetInfo(
        name="scaling",
        title="Scaling",
        level="dynamic",
        task=LINK,
        predicts="links",
        shift="",
        tags=["dynamic"],
    )
    return LinkDataset(
        info, SnapshotEncoder(), Snapshots.merged(numbered(len(popularity)), pairs, step, steps)
    )


def measure(name: str, scale: int, steps: int, window: int) -> tuple[int, float, float]:
    """Edges, the median CPU seconds of an epoch, and the megabytes that training adds at its peak."""
    torch.set_num_threads(1)
    dataset, cls = network(scale, steps), method_class(name, "dynamic")
    config = cls.configure(dataset.info, {"window": window})
    method = cls(config, dataset.spec)
    optimisers, seconds = method.optimisers(), []
    before = psutil.Process().memory_info().rss
    feed = DynamicFeed(dataset, config, torch.device("cpu"))
    for _ in range(EPOCHS):
        started = time.process_time()
        train_epoch(method, feed, optimisers)
        seconds.append(time.process_time() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return len(dataset.snapshots.edges), statistics.median(seconds[1:]), (peak - before) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=["erm", "dida", "sild", "eagle"])
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    arguments = parser.parse_args()
    cases = [(name, scale, STEPS, 0) for name in arguments.methods for scale in arguments.scales]
    cases += [("dida", 1, 4 * STEPS, 0), ("dida", 1, STEPS, WINDOW), ("dida", 1, 4 * STEPS, WINDOW)]
    print(
        "| Method | Snapshots | Window | Edges | Seconds per epoch | Added memory (MB) |\n" + "|---" * 6 + "|"
    )
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["ood_core.training.dynamic_feed", "torch._dynamo"])
    with context.Pool(1, maxtasksperchild=1) as pool:
        for name, scale, steps, window in cases:
            edges, seconds, megabytes = pool.apply(measure, (name, scale, steps, window))
            print(
                f"| {name} | {steps} | {window or 'all'} | {edges:,} | {seconds:.3f} | {megabytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
