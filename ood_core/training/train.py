"""From a request to the files of a finished run."""

import statistics
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from tqdm import tqdm

from ood_core.analysis.projection import with_coordinates
from ood_core.datasets import registry as datasets
from ood_core.datasets.base import Dataset
from ood_core.errors import LensError
from ood_core.lazy import resolve
from ood_core.levels import LEVELS, Level
from ood_core.methods.base import Method
from ood_core.methods.registry import method_class, method_levels
from ood_core.runs.record import RunRecord, variant_name
from ood_core.runs.run import ARRAYS, RECORD, WEIGHTS, Files, array_bytes, record_bytes
from ood_core.training.devices import choose_device, describe_device, memory_advice
from ood_core.training.loop import OnEpoch, fit


@dataclass(frozen=True)
class Request:
    """`dataset` is a benchmark's name or a file. `settings` holds the keys of both dataset and method."""

    dataset: str
    method: str
    seed: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    variant: str = ""
    device: str = "auto"
    projection: bool = True


def plan(request: Request) -> tuple[Dataset, type[Method[Any]], Any]:
    """The dataset, method and config of a request. A bad pairing or key fails before any data is loaded."""
    settings = dict(request.settings)
    if not 0 <= request.seed < 2**32:
        raise LensError(f"The seed must lie between 0 and {2**32 - 1}, not {request.seed}.")
    from_file = request.dataset not in datasets.BENCHMARKS and Path(request.dataset).exists()
    if from_file:
        level = _level_of_file(request.method, settings.pop("level", None))
        data_keys = resolve(LEVELS[level].user_dataset.replace(":load", ":Config")).model_fields
    else:
        level = datasets.benchmark(request.dataset).level
        data_keys = datasets.config_class(request.dataset).model_fields
    cls = method_class(request.method, level)
    method_keys = cls.config_class.model_fields
    if unknown := [key for key in settings if key not in data_keys and key not in method_keys]:
        raise LensError(
            f"There is no setting '{unknown[0]}'. {cls.card.title} takes: {', '.join(method_keys)}. "
            f"{request.dataset} takes: {', '.join(data_keys) or 'none'}."
        )
    data_settings = {key: settings.pop(key) for key in list(settings) if key in data_keys}
    if from_file:
        dataset = resolve(LEVELS[level].user_dataset)(Path(request.dataset), data_settings)
    else:
        dataset = datasets.load_benchmark(request.dataset, data_settings)
    return dataset, cls, cls.configure(dataset.info, settings)


def _level_of_file(method: str, asked: Any) -> Level:
    if asked is not None and asked not in LEVELS:
        raise LensError(f"level must be one of {', '.join(LEVELS)}, not '{asked}'.")
    return asked or method_levels(method)[0]


def train(request: Request, on_epoch: OnEpoch | None = None) -> tuple[RunRecord, Files]:
    started = time.perf_counter()
    device = choose_device(request.device)
    dataset, cls, config = plan(request)
    with memory_advice(), torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(request.seed)
        method = cls(config, dataset.spec).to(device)
        feed = resolve(LEVELS[dataset.info.level].feed)(dataset, config, device)
        result = fit(method, feed, on_epoch)
        method.epoch = config.epochs
        metrics = {
            split: figures | method.extra_metrics(feed, split)
            for split, figures in feed.metrics(method).items()
        }
        arrays = feed.arrays(method) | method.summarise(feed)
    record = RunRecord(
        dataset=dataset.info,
        method=request.method,
        variant=variant_name(request.variant, request.settings),
        seed=request.seed,
        method_title=cls.card.title,
        views=list(cls.views),
        config=config.model_dump(),
        encoder=dataset.encoder.model_dump(),
        spec=dataset.spec,
        metrics={split: _rounded(figures) for split, figures in metrics.items()},
        notes=dataset.notes,
        history=[_rounded(epoch) for epoch in result.history],
        kept_epoch=result.kept_epoch,
        seconds=round(time.perf_counter() - started, 2),
        seconds_per_epoch=round(statistics.median(result.step_seconds), 4),
        device=describe_device(device),
        versions={name: _version(name) for name in ("ood-lens", "torch", "numpy")},
    )
    weights = {name: value.detach().cpu().contiguous().clone() for name, value in method.state_dict().items()}
    return record, {
        RECORD: record_bytes(record),
        WEIGHTS: save(weights),
        ARRAYS: array_bytes(with_coordinates(arrays, request.projection)),
        **dataset.files(),
    }


def train_with_bar(request: Request) -> tuple[RunRecord, Files]:
    """Train, with a progress bar on stderr from the first epoch on."""
    with ExitStack() as stack:
        bars: list[Any] = []

        def on_epoch(record: dict[str, Any], total: int) -> None:
            if not bars:
                bars.append(stack.enter_context(tqdm(desc=request.method, total=total, unit="epoch")))
            bars[0].set_postfix({k: v for k, v in record.items() if k.startswith("val_")}, refresh=False)
            bars[0].update()
            if record["epoch"] == total and request.projection:
                bars[0].set_description("projecting (UMAP compiles on first use)")

        return train(request, on_epoch)


def _rounded(figures: Mapping[str, Any]) -> dict[str, Any]:
    return {name: float(f"{v:.5g}") if isinstance(v, float) else v for name, v in figures.items()}


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "checkout"
