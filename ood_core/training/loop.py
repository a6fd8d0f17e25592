"""The one training loop. It knows no method and no kind of data."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from ood_core.errors import LensError
from ood_core.methods.base import Feed, Method
from ood_core.nn.adam import Adam

# Called with each epoch's record and the total number of epochs.
OnEpoch = Callable[[dict[str, Any], int], None]


@dataclass
class Fit:
    history: list[dict[str, Any]] = field(default_factory=list)
    step_seconds: list[float] = field(default_factory=list)
    kept_epoch: int = 0


def fit(method: Method[Any], feed: Feed, on_epoch: OnEpoch | None = None) -> Fit:
    """Train through every stage and leave the method in eval mode, with its best validated weights."""
    stages = [stage for stage in method.stages() if stage.epochs]
    total = sum(stage.epochs for stage in stages)
    result = Fit()
    best: tuple[tuple[float, float], dict[str, Tensor]] | None = None
    for stage in stages:
        method.stage, method.epoch = stage, 0
        method.eval().begin_stage(feed)
        optimisers = method.optimisers()
        rates = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]
        for epoch in range(stage.epochs):
            method.epoch = epoch
            if method.config.cosine:
                for group, rate in rates:
                    group["lr"] = rate * (1 + math.cos(math.pi * epoch / stage.epochs)) / 2
            started = time.perf_counter()
            method.eval().before_epoch(feed)
            terms = train_epoch(method, feed, optimisers)
            result.step_seconds.append(time.perf_counter() - started)
            record: dict[str, Any] = {"epoch": len(result.history) + 1, "stage": stage.name, **terms}
            due = (epoch + 1) % stage.validate_every == 0
            last = epoch == stage.epochs - 1
            if stage.select and (due or last):
                figures = method.eval().validate(feed)
                record |= {f"val_{name}": value for name, value in figures.items()}
                key = method.task.merit(figures)
                if (last or method.selectable()) and (best is None or key > best[0]):
                    best = key, {name: value.clone() for name, value in method.state_dict().items()}
                    result.kept_epoch = record["epoch"]
            _check_finite(record)
            result.history.append(record)
            if on_epoch is not None:
                on_epoch(record, total)
        if not stage.restart_follows:
            if best is not None:
                method.load_state_dict(best[1])
            best = None
            method.eval().end_stage(feed)
    return result


def train_epoch(method: Method[Any], feed: Feed, optimisers: Sequence[Adam]) -> dict[str, float]:
    """The mean of each term. They are read from the device once, after the last step."""
    method.train()
    steps: dict[str, list[Tensor]] = defaultdict(list)
    for batch in feed.training_batches():
        method.logged = {}
        terms = method.step(batch, optimisers)
        for name, value in (terms | method.logged).items():
            steps[name].append(value.detach())
    return {name: float(torch.stack(values).float().mean()) for name, values in steps.items()}


def _check_finite(record: dict[str, Any]) -> None:
    for name, value in record.items():
        if isinstance(value, float) and not math.isfinite(value):
            raise LensError(
                f"Training diverged in epoch {record['epoch']}: '{name}' is {value}. Lower lr or the penalty."
            )
