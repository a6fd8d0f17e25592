"""Does a rationale hold up? Every figure comes from real subgraphs passed through the whole model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ood_core.analysis.explain import predict, task_column
from ood_core.graphs.explanation import Explanation, percent
from ood_core.runs.run import Run

MAX_EDGES = 5_000
# How much better than random subgraphs, in probability, counts as better.
MARGIN = 0.1
_EDGES_IN_ALL = 24_000


@dataclass
class Evidence:
    """Curves over `sizes` of the predicted class's probability or, for a regression, of the value."""

    sizes: np.ndarray
    kept: int  # the position in `sizes` of the rationale's own size
    whole: float
    alone: np.ndarray  # sufficiency: the best edges only
    without: np.ndarray  # necessity: all but those
    random_alone: np.ndarray  # [sizes, draws]
    random_without: np.ndarray
    scale: float | None  # a regression target's spread; None for probabilities

    def _shortfall(self, values: np.ndarray) -> np.ndarray:
        return self.whole - values if self.scale is None else np.abs(self.whole - values) / self.scale

    @property
    def sufficient(self) -> bool:
        return bool(
            self._shortfall(self.random_alone[self.kept]).mean() - self._shortfall(self.alone)[self.kept]
            > MARGIN
        )

    @property
    def necessary(self) -> bool:
        return bool(
            self._shortfall(self.without)[self.kept] - self._shortfall(self.random_without[self.kept]).mean()
            > MARGIN
        )

    def summary(self) -> str:
        def shown(values: np.ndarray) -> str:
            value = float(values[self.kept].mean())
            return percent(value) if self.scale is None else f"{value:.3g}"

        verdict = {
            (True, True): "The rationale holds up: it is both more sufficient and more necessary than chance",
            (
                True,
                False,
            ): "The rationale is enough for the prediction, but removing it matters no more than chance",
            (False, True): "The prediction needs the rationale, but alone it does no better than chance",
            (False, False): "This rationale is no better than chance",
        }[self.sufficient, self.necessary]
        return (
            f"{verdict} (its {self.sizes[self.kept]} edges alone give {shown(self.alone)} and the rest "
            f"{shown(self.without)}; random edges give {shown(self.random_alone)} and "
            f"{shown(self.random_without)})."
        )


def gather_evidence(run: Run, explanation: Explanation) -> Evidence | None:
    """None where there is nothing to compare (under two edges), or too much to do it live."""
    graph = explanation.graph
    count = graph.num_edges
    if not 2 <= count <= MAX_EDGES:
        return None
    own = int(np.clip(explanation.invariant.sum(), 1, count - 1))
    sizes = np.unique([own, *np.geomspace(1, count - 1, 6).round().astype(int)])
    draws = int(np.clip(_EDGES_IN_ALL // (len(sizes) * count), 2, 12))
    rng = np.random.default_rng(0)
    ranks = [
        (-explanation.edge_scores).argsort(kind="stable").argsort(),
        *(rng.permutation(count) for _ in range(draws)),
    ]
    parts = [
        graph.subgraph((rank < size) == inside)
        for inside in (True, False)
        for size in sizes
        for rank in ranks
    ]
    values = quantity(run, explanation, predict(run, [graph, *parts]))
    alone, without = values[1:].reshape(2, len(sizes), len(ranks))
    scale = run.info.task.scale if run.info.task.type == "regression" else None
    return Evidence(
        sizes,
        int(np.searchsorted(sizes, own)),
        values[0],
        alone[:, 0],
        without[:, 0],
        alone[:, 1:],
        without[:, 1:],
        scale,
    )


def quantity(run: Run, explanation: Explanation, predicted: np.ndarray) -> np.ndarray:
    """From each row of `predicted`, the probability of the explanation's own prediction, or the value."""
    task = run.info.task
    if task.type == "classes":
        return predicted[:, task.names.index(str(explanation.prediction))]
    values = predicted[:, task_column(task, explanation.target.task)]
    return 1 - values if explanation.prediction == "no" else values


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Jaccard's index of two edge masks."""
    either = (first | second).sum()
    return float((first & second).sum() / either) if either else 1.0


def seed_agreement(explanation: Explanation, others: Sequence[Explanation]) -> str:
    if not others:
        return "Only one seed of this run has weights, so agreement between seeds is unknown."
    size, count = int(explanation.invariant.sum()), max(explanation.graph.num_edges, 1)
    shared = np.mean([(other.top(size) & explanation.invariant).sum() for other in others]) / max(size, 1)
    if explanation.probabilities:
        same = sum(other.prediction == explanation.prediction for other in others)
        verdicts = f"Other seeds with the same prediction: {same} of {len(others)}"
    else:
        verdicts = f"Other seeds' values: {', '.join(f'{float(other.prediction):.3g}' for other in others)}"
    return f"{verdicts}. Edges that they also keep: {shared:.0%} (chance: {size / count:.0%})."
