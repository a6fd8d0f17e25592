"""Explain graphs with a stored run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ood_core.analysis import metrics, novelty
from ood_core.analysis.inference import Inference, infer, logits_of
from ood_core.errors import LensError
from ood_core.graphs.batch import collate
from ood_core.graphs.explanation import TIE_TOLERANCE, Explanation, Target
from ood_core.graphs.graph import Graph
from ood_core.graphs.task import Task
from ood_core.methods.graph_method import GraphMethod, as_array
from ood_core.readers import ReadOptions, read_files
from ood_core.runs.run import Run

GRAPHS_AT_ONCE = 2048
_KINDS = {
    "plain": ("a plain graph", "spurious-motif/gil"),
    "molecule": ("a molecule", "ames/gil"),
    "sentence": ("a sentence", "sst2/gil"),
    "digit": ("a digit", "mnist-75sp/gil"),
}
UNUSUAL = "This graph is unlike the training data, so the prediction and its confidence mean little."


def graph_model(run: Run) -> GraphMethod[Any]:
    if not isinstance(run.model, GraphMethod):
        raise LensError(f"{run.id} is a {run.info.level} run; it does not predict for whole graphs.")
    return run.model


def run_model(run: Run, prepared: Sequence[Graph], column: int = 0) -> Inference:
    model = graph_model(run)
    return infer(model, collate(prepared, run.encoder, model.config.structure).to(run.device), column)


def predict(run: Run, prepared: Sequence[Graph]) -> np.ndarray:
    """Probabilities or values alone, which is several times quicker than explaining."""
    model = graph_model(run)
    logits = logits_of(model, collate(prepared, run.encoder, model.config.structure).to(run.device))
    return metrics.predictions(as_array(logits), run.info.task)


def explain(run: Run, graphs: Sequence[Graph], task: str | None = None) -> list[Explanation]:
    """One explanation per graph, in order. `task` picks one of several labels or targets."""
    for graph in graphs:
        check_fit(run, graph)
    column = task_column(run.info.task, task)
    explanations = []
    for start in range(0, len(graphs), GRAPHS_AT_ONCE):
        prepared = run.encoder.prepare(graphs[start : start + GRAPHS_AT_ONCE])
        inference = run_model(run, prepared, column)
        far = novelty.assess(run.arrays, inference.signature)
        explanations += [
            _assemble(run, graph, inference, far, row, column) for row, graph in enumerate(prepared)
        ]
    return explanations


def explain_files(
    run: Run, paths: Sequence[Path], target: Target, options: ReadOptions
) -> tuple[list[Explanation], list[str]]:
    if target.node is not None or target.time is not None:
        raise LensError(f"{run.id} predicts for whole graphs, so --node and --time do not apply.")
    explanations, notes = [], []
    for where, reading in read_files(paths, options.expecting(run.info.kind)):
        try:
            explanations += explain(run, reading.graphs, target.task)
        except LensError as error:
            raise LensError(f"{where}: {error}") from None
        notes += reading.notes
    return explanations, notes


def check_fit(run: Run, graph: Graph) -> None:
    if graph.num_nodes == 0:
        raise LensError(f"{graph.name} has no nodes.")
    if graph.kind != run.info.kind:
        given, fitting = _KINDS[graph.kind]
        raise LensError(
            f"'{graph.name}' is {given}, but {run.id} expects {_KINDS[run.info.kind][0]}. "
            f"Use a run that fits, such as {fitting}."
        )


def task_column(task: Task, name: str | None) -> int:
    if name is None:
        return 0
    if task.type == "classes":
        raise LensError("This run has a single task, so there is none to choose.")
    names = [known.casefold() for known in task.names]
    if name.casefold() in names:
        return names.index(name.casefold())
    if name.isdecimal() and int(name) < len(names):
        return int(name)
    raise LensError(
        f"There is no task '{name}'. Tasks: {', '.join(task.names[:30])}{', …' * (len(names) > 30)}."
    )


def outcome(task: Task, predicted: np.ndarray, column: int) -> tuple[str | float, dict[str, float]]:
    """The prediction, and the probabilities behind it."""
    if task.type == "regression":
        return float(predicted[column]), {}
    if task.type == "classes":
        probabilities = dict(zip(task.names, predicted.tolist(), strict=True))
    else:
        probabilities = {"no": 1 - float(predicted[column]), "yes": float(predicted[column])}
    return max(probabilities, key=probabilities.__getitem__), probabilities


def _assemble(
    run: Run, graph: Graph, inference: Inference, far: novelty.Novelty, row: int, column: int
) -> Explanation:
    task = run.info.task
    prediction, probabilities = outcome(task, inference.predicted[row], column)
    views = {name: values[row] for name, values in (inference.graph_views | inference.node_views).items()}
    views |= {f"space/{name}": values[row] for name, values in inference.spaces.items()}
    views |= {
        "signature": inference.signature[row],
        "distance": far.distance[row],
        "nearest": far.nearest[row],
    }
    return Explanation(
        graph=graph,
        prediction=prediction,
        probabilities=probabilities,
        edge_scores=inference.edge_scores[row],
        node_scores=inference.node_scores[row],
        invariant=inference.kept[row],
        post_hoc="rationale" not in run.record.views,
        edge_support=inference.edge_support[row],
        node_support=None if inference.node_support is None else inference.node_support[row],
        target=Target(task=None if task.type == "classes" else task.names[column]),
        views=views,
        warnings=run.encoder.warnings(graph) + [UNUSUAL] * bool(far.distance[row] > far.threshold),
        notes=[
            *graph.meta.get("notes", []),
            *_ranking_notes(run, inference.edge_scores[row], inference.kept[row]),
        ],
    )


def _ranking_notes(run: Run, scores: np.ndarray, kept: np.ndarray) -> list[str]:
    if not len(scores):
        return ["There is no edge to rank."]
    if len(scores) > 1 and np.ptp(scores) <= TIE_TOLERANCE * scores.max():
        return [f"All {len(scores)} edges tie, so none is preferred and all are kept."]
    config = run.model.config
    wanted = config.budget or max(1, int(np.ceil(len(scores) * config.keep - 1e-4)))
    if (extra := int(kept.sum()) - wanted) > 0:
        return [f"Scores tie at the cut, so {extra} more edge(s) than the usual {wanted} are kept."]
    return []
