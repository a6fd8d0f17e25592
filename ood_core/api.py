"""The public Python API. Everything here is also importable from `ood_core`."""

import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from ood_core.errors import LensError
from ood_core.graphs.explanation import Explanation, Target
from ood_core.graphs.graph import Graph
from ood_core.lazy import resolve
from ood_core.levels import LEVELS
from ood_core.readers import ReadOptions, read_file
from ood_core.readers.objects import as_graph
from ood_core.runs.run import Run, check_free, write_run
from ood_core.runs.store import RunStore


def read_graphs(path: str | PathLike[str]) -> list[Graph]:
    """The graphs in a file.

    Notes on how it was read are issued as warnings only if something was left out.
    """
    reading = read_file(Path(path).expanduser())
    _warn_of_losses(reading.notes)
    return reading.graphs


def _warn_of_losses(notes: Iterable[str]) -> None:
    for note in notes:
        if "left out" in note.lower():
            warnings.warn(note, stacklevel=3)


class TrainedRun:
    """A stored run, as `train` and `load_run` give it."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.id = run.id
        self.path = run.folder
        self.metrics = run.record.metrics

    def __repr__(self) -> str:
        return f"TrainedRun({self.id!r})"

    def explain(
        self,
        graphs: Any,
        *,
        task: str | int | None = None,
        node: str | int | None = None,
        time: int | None = None,
    ) -> list[Explanation]:
        """One explanation per graph, for one or many paths, networkx graphs, PyG `Data`, RDKit molecules or
        `Graph`s.
        """
        from ood_core.training.devices import memory_advice

        run, level = self._run, self._run.info.level
        target = Target(None if task is None else str(task), None if node is None else str(node), time)
        with memory_advice():
            if paths := _as_paths(graphs):
                explanations, notes = resolve(LEVELS[level].explain_files)(run, paths, target, ReadOptions())
                _warn_of_losses(notes)
                return explanations
            if level == "graph":
                if node is not None or time is not None:
                    raise LensError(f"{self.id} predicts for whole graphs, so node and time do not apply.")
                return resolve("analysis.explain:explain")(run, _as_graphs(graphs), target.task)
            if level == "node" and node is not None:
                explain_node = resolve("analysis.explain_nodes:explain_node")
                return [explain_node(run, graph, target.node) for graph in _as_graphs(graphs)]
            advice = "pass a path, or name the node" if level == "node" else "pass a path"
            raise LensError(f"{self.id} is a {level} run: {advice}.")


def _as_paths(given: Any) -> list[Path]:
    items = given if isinstance(given, list | tuple) else [given]
    return (
        [Path(item).expanduser() for item in items]
        if all(isinstance(i, str | PathLike) for i in items)
        else []
    )


def _as_graphs(given: Any) -> list[Graph]:
    if hasattr(given, "to_data_list"):
        given = given.to_data_list()
    single = (
        hasattr(given, "is_multigraph")
        or hasattr(given, "to_dict")
        or (not hasattr(given, "__getitem__") and not isinstance(given, Iterable))
    )
    return [as_graph(item, f"graph {number}") for number, item in enumerate([given] if single else given, 1)]


def load_run(reference: str | PathLike[str], *, device: str = "auto") -> TrainedRun:
    """A run by its id, such as `spurious-motif/gil`, or by its folder."""
    from ood_core.training.devices import choose_device

    return TrainedRun(
        RunStore(device=str(choose_device(device))).find(Path(reference).expanduser().as_posix())
    )


def train(
    dataset: str | PathLike[str],
    method: str,
    *,
    seed: int = 0,
    device: str = "auto",
    out: str | PathLike[str] | None = None,
    projection: bool = True,
    **settings: Any,
) -> TrainedRun:
    """Train on a benchmark or a file, and store the run. `settings` are the command line's `--set` keys."""
    from ood_core.training.train import Request, train_with_bar

    if not isinstance(dataset, str | PathLike):
        raise LensError(
            f"train takes a benchmark's name or a path, not a {type(dataset).__name__}. "
            "Save the data first, such as a table as CSV, or graphs as JSON Lines."
        )
    if isinstance(labels := settings.get("label"), list | tuple):
        settings["label"] = "|".join(labels)
    if out is not None:
        check_free(out := Path(out).expanduser())
    files = train_with_bar(
        Request(
            str(Path(dataset).expanduser()), method, int(seed), settings, device=device, projection=projection
        )
    )[1]
    if out is None:
        return load_run(RunStore().add(files).folder, device=device)
    write_run(Path(out), files)
    return load_run(out, device=device)
