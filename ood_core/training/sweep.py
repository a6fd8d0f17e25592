"""Run the grids of a sweep file, skipping what is already stored."""

import tempfile
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ood_core.analysis.projection import with_coordinates
from ood_core.datasets.registry import BENCHMARKS
from ood_core.errors import LensError
from ood_core.runs.run import ARRAYS, RECORD, Files, Run, array_bytes, record_bytes, replace_file, write_run
from ood_core.runs.store import RunStore
from ood_core.training.executors import run_locally, run_on_cluster
from ood_core.training.sweep_file import Group, read_sweep

# Training seeds the process's global generator, so a worker with several threads takes turns.
_ONE_AT_A_TIME = threading.Lock()


def sweep(
    path: Path,
    workers: int = 2,
    cluster: str | None = None,
    device: str = "auto",
    out: Path | None = None,
    on_run: Callable[[dict[str, Any], int], None] | None = None,
) -> list[dict[str, Any]]:
    """One entry per run, with a `status` of trained, skipped or failed.

    `on_run` gets each, and their number.
    """
    groups, file_out = read_sweep(path)
    root = out or file_out or RunStore().root
    members = {f"{group.id}/{seed}": (group, seed) for group in groups for seed in group.seeds}
    entries: dict[str, dict[str, Any]] = {}

    def report(name: str, status: str, **details: Any) -> None:
        entries[name] = {"id": name, **details, "status": status}
        if on_run is not None:
            on_run(entries[name], len(members))

    tasks = {}
    for name, (group, seed) in members.items():
        if (root / name / RECORD).is_file():
            report(name, "skipped", **Run(root / name).record.summary())
        else:
            data = None if group.dataset in BENCHMARKS else Path(group.dataset).read_bytes()
            tasks[name] = partial(_train, group, seed, device, data)
    for name, outcome in run_on_cluster(tasks, cluster) if cluster else run_locally(tasks, workers):
        try:
            if isinstance(outcome, BaseException):
                raise LensError(str(outcome) if isinstance(outcome, LensError) else repr(outcome))
            write_run(root / name, outcome)
            if members[name][0].keep == "metrics":
                _strip(Run(root / name))
            report(name, "trained", **Run(root / name).record.summary())
        except LensError as error:
            report(name, "failed", error=str(error))
    for group in groups:
        if group.keep not in ("all", "metrics") and all(
            (root / group.id / str(seed)).is_dir() for seed in group.seeds
        ):
            _keep_best(group, root)
    return [entries[name] for name in members]


def _train(group: Group, seed: int, device: str, data: bytes | None) -> Files:
    """Runs on a worker. A user's file comes along as `data`."""
    from ood_core.training.train import Request, train

    projection = group.projection and group.keep == "all"
    request = Request(group.dataset, group.method, seed, group.settings, group.variant, device, projection)
    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory() as folder:
        if data is not None:
            copy = Path(folder) / Path(group.dataset).name
            copy.write_bytes(data)
            request = replace(request, dataset=str(copy))
        return train(request)[1]


def _keep_best(group: Group, root: Path) -> None:
    """Keep the weights of the seeds that validate best, and finish only the very best for the pages."""
    runs = [run for seed in group.seeds if (run := Run(root / group.id / str(seed))).has_weights]
    if not runs:
        return
    runs.sort(key=lambda run: run.record.validation_key, reverse=True)
    for run in runs[group.keep if isinstance(group.keep, int) else 1 :]:
        _strip(run)
    best = runs[0]
    projectors = {str(value) for key, value in best.arrays.items() if key.startswith("projector/")}
    if group.projection and projectors == {"PCA"}:
        from ood_core.analysis.stress import stress_arrays

        arrays = with_coordinates(best.arrays, use_umap=True) | stress_arrays(best)
        replace_file(best.folder / ARRAYS, array_bytes(arrays))


def _strip(run: Run) -> None:
    for path in run.folder.iterdir():
        if path.name != RECORD:
            path.unlink()
    replace_file(run.folder / RECORD, record_bytes(run.record.model_copy(update={"history": []})))
