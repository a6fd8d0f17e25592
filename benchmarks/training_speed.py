"""Seconds per training epoch, ours against the ordinary way: `python -m benchmarks.training_speed`."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch_geometric.loader import DataLoader

from benchmarks.ordinary import ORDINARY, as_data_list
from ood_core.training.graph_feed import GraphFeed
from ood_core.training.loop import train_epoch
from ood_core.training.train import Request, plan

EPOCHS = 15
BATCH = 125


def seconds(work: Callable[[], object]) -> float:
    """CPU time on one thread, which other load on the machine disturbs least."""
    started = time.process_time()
    work()
    return time.process_time() - started


def ordinary_epoch(network: Any, loader: Any, optimiser: torch.optim.Optimizer) -> None:
    for data in loader:
        optimiser.zero_grad()
        network(data)[1].backward()
        optimiser.step()


def check_equal(ours: Any, theirs: Any, batch: Any, data: Any) -> None:
    logits, loss = theirs.train()(data)
    total = torch.stack(list(ours.train().loss(batch).values())).sum()
    torch.testing.assert_close(total, loss, atol=1e-3, rtol=1e-3)
    gradients = (
        torch.autograd.grad(total, ours.head.weight)[0],
        torch.autograd.grad(loss, theirs.head.weight)[0],
    )
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(ours(batch).logits, logits, atol=1e-3, rtol=1e-3)


def matrix_share(epoch: Callable[[], object]) -> float:
    with torch.profiler.profile() as profile:
        epoch()
    times = {event.key: event.self_cpu_time_total for event in profile.key_averages()}
    return sum(times.get(f"aten::{name}", 0) for name in ("mm", "addmm", "addmm_", "bmm")) / sum(
        times.values()
    )


def main() -> None:
    torch.set_num_threads(1)
    print("method  ordinary    ours  speed-up  in matrix products")
    for name, ordinary in ORDINARY.items():
        torch.manual_seed(0)
        dataset: Any
        dataset, cls, config = plan(
            Request("spurious-motif", name, settings={"clutter": 0, "batch_size": BATCH})
        )
        ours, feed = cls(config, dataset.spec), GraphFeed(dataset, config, torch.device("cpu"))
        ours.eval().before_epoch(feed)
        theirs, graphs = ordinary(ours), as_data_list(feed.split("train"))
        check_equal(
            ours, theirs, next(feed.split("train").chunks(BATCH)), next(iter(DataLoader(graphs, BATCH)))
        )
        slow = partial(
            ordinary_epoch,
            theirs,
            DataLoader(graphs, BATCH, shuffle=True),
            torch.optim.Adam(theirs.parameters(), config.lr),
        )
        fast = partial(train_epoch, ours, feed, ours.optimisers())
        before, after = map(
            statistics.median, zip(*((seconds(slow), seconds(fast)) for _ in range(EPOCHS)), strict=True)
        )
        print(
            f"{name:<6} {before:8.3f}s {after:6.3f}s {before / after:8.1f}x {matrix_share(fast):12.0%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
