"""Stored figures over seeds, beside ERM's and beside published ones."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ood_core import paths
from ood_core.runs.record import RunRecord

METRIC_TITLES = {
    "accuracy": "accuracy",
    "roc_auc": "ROC-AUC",
    "pr_auc": "PR-AUC",
    "rmse": "RMSE",
    "edge_auc": "edge AUC",
    "node_auc": "node AUC",
    "precision": "precision at k",
    "env_nmi": "environment NMI",
}


@dataclass(frozen=True)
class Figure:
    mean: float
    spread: float  # the standard deviation over seeds
    seeds: int

    def __str__(self) -> str:
        return f"{self.mean:.3f}" + (f" ± {self.spread:.3f}" if self.seeds > 1 else "")


@dataclass
class Result:
    """The runs of one dataset, method and variant."""

    records: list[RunRecord]

    @property
    def first(self) -> RunRecord:
        return self.records[0]

    @property
    def title(self) -> str:
        return run_title(self.first)

    @property
    def condition(self) -> tuple[str, str]:
        """Results can be compared only if this is the same: the data and its settings."""
        return self.first.dataset.name, repr(sorted(self.first.dataset.settings.items()))

    def figure(self, metric: str | None = None, split: str = "test") -> Figure | None:
        metric = metric or self.first.dataset.task.metric
        values = [r.metrics[split][metric] for r in self.records if metric in r.metrics.get(split, {})]
        if not values:
            return None
        return Figure(
            float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else 0.0, len(values)
        )


def run_title(record: RunRecord) -> str:
    if record.title:
        return f"{record.title} ({record.method_title})"
    return record.method_title if record.variant == "default" else f"{record.method_title} ({record.variant})"


def results_of(records: Iterable[RunRecord]) -> list[Result]:
    groups = defaultdict(list)
    for record in records:
        groups[record.group].append(record)
    return [Result(members) for members in groups.values()]


def lead(first: Figure, second: Figure, metric: str) -> int | None:
    """1 or -1 if `first` is better or worse by more than the noise, 0 if not, None if one seed cannot tell.

    The noise is twice the standard error of the difference, and never less than half a point.
    """
    if min(first.seeds, second.seeds) < 2:
        return None
    gap = (first.mean - second.mean) * (-1 if metric == "rmse" else 1)
    noise = max(0.005, 2 * np.sqrt(first.spread**2 / first.seeds + second.spread**2 / second.seeds))
    return int(np.sign(gap)) if abs(gap) > noise else 0


def winner(results: Sequence[Result]) -> Result | None:
    """The result that leads every other beyond the noise, if there is one."""
    scored = [(result, figure) for result in results if (figure := result.figure())]
    for result, figure in scored if len(scored) > 1 else []:
        metric = result.first.dataset.task.metric
        if all(other is result or lead(figure, theirs, metric) == 1 for other, theirs in scored):
            return result
    return None


def versus_erm(record: RunRecord, records: Iterable[RunRecord]) -> str:
    """One sentence on how a run's group did, against each ERM on the same data."""
    results = results_of(r for r in records if r.dataset.name == record.dataset.name)
    own = next((result for result in results if result.first.group == record.group), Result([record]))
    metric, figure = record.dataset.task.metric, own.figure()
    if figure is None:
        return "The test split could not be scored."
    sentence = f"Test {METRIC_TITLES[metric]} {figure} ({figure.seeds} seed{'s' * (figure.seeds > 1)})"
    clauses = []
    for other in results:
        is_rival = other.first.method == "erm" and other is not own and other.condition == own.condition
        if is_rival and (theirs := other.figure()) and record.method != "erm":
            words = {
                1: "ahead of",
                -1: "behind",
                0: "within the noise of",
                None: "too few seeds to rank against",
            }
            clauses.append(f"{words[lead(figure, theirs, metric)]} {other.title} at {theirs}")
    return sentence + (": " + "; ".join(clauses) if clauses else "") + "."


@cache
def published() -> dict[tuple[str, str, str, str], tuple[str, str]]:
    """(dataset, variant, method, metric) to the figure as text, and its source."""
    figures = {}
    for path in sorted((paths.ASSETS / "published").glob("*.csv")):
        with path.open(encoding="utf-8", newline="") as table:
            for row in csv.DictReader(table):
                text = f"{float(row['mean']):.3f}" + (
                    f" ± {float(row['spread']):.3f}" if row["spread"] else ""
                )
                figures[row["dataset"], row["variant"], row["method"], row["metric"]] = text, row["source"]
    return figures
