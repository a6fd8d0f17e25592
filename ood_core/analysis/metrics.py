"""Metrics as plain functions of arrays."""

from collections.abc import Sequence

import numpy as np

from ood_core.graphs.task import Task


def roc_auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """Ties count half. NaN when a class is missing."""
    truth = np.asarray(truth, bool)
    positives, negatives = scores[truth], np.sort(scores[~truth])
    if not len(positives) or not len(negatives):
        return float("nan")
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(below.mean() / 2 / len(negatives))


def average_precision(truth: np.ndarray, scores: np.ndarray) -> float:
    truth = np.asarray(truth, bool)
    if not truth.any() or truth.all():
        return float("nan")
    positives = np.sort(scores[truth])
    hits = len(positives) - np.searchsorted(positives, positives)
    return float((hits / (len(scores) - np.searchsorted(np.sort(scores), positives))).mean())


def precision_at_k(truth: np.ndarray, scores: np.ndarray) -> float:
    """The share of true edges in the top k, k being their number: its expectation under random tie-breaks."""
    k = int(truth.sum())
    cut = np.partition(scores, -k)[-k]
    above, tied = scores > cut, scores == cut
    return float((truth[above].sum() + (k - above.sum()) * truth[tied].mean()) / k)


def contingency(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    table = np.zeros((rows.max() + 1, columns.max() + 1), np.int64)
    np.add.at(table, (rows, columns), 1)
    return table


def nmi(first: np.ndarray, second: np.ndarray) -> float:
    """Mutual information over the arithmetic mean of the two entropies."""

    def entropy(counts: np.ndarray) -> float:
        p = counts[counts > 0] / counts.sum()
        return float(-(p * np.log(p)).sum())

    table = contingency(first, second)
    total = entropy(table.sum(0)) + entropy(table.sum(1))
    return max(0.0, 2 * (total - entropy(table)) / total) if total > 0 else 0.0


def predictions(logits: np.ndarray, task: Task) -> np.ndarray:
    """Probabilities, or for a regression values in the target's own unit."""
    logits = logits.astype(np.float64)
    if task.type == "regression":
        return logits * task.scale + task.mean
    if task.type == "classes":
        powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return powers / powers.sum(axis=-1, keepdims=True)
    return np.exp(-np.logaddexp(0, -logits))


def task_metrics(predicted: np.ndarray, y: np.ndarray, task: Task) -> dict[str, float]:
    """Multi-label scores are means over the tasks that have both classes. Undefined figures are left out."""
    if task.type == "regression":
        return finite({"rmse": float(np.sqrt(np.nanmean((predicted - y) ** 2)))})
    figures = {}
    if task.type == "classes":
        figures["accuracy"] = float((predicted.argmax(1) == y).mean())
        if task.outputs > 2:
            return figures
        rare = int(y.mean() <= 0.5)
        columns = [(y == rare, predicted[:, rare])]
    else:
        known = ~np.isnan(y)
        columns = [(y[known[:, t], t] == 1, predicted[known[:, t], t]) for t in range(y.shape[1])]
    scored = [(truth, scores) for truth, scores in columns if truth.any() and not truth.all()]
    if scored:
        figures["roc_auc"] = float(np.mean([roc_auc(*column) for column in scored]))
        figures["pr_auc"] = float(np.mean([average_precision(*column) for column in scored]))
    return figures


def rationale_metrics(truths: Sequence[np.ndarray], scores: Sequence[np.ndarray]) -> dict[str, float]:
    """Over graphs that have true edges: AUC pooled over their edges, and mean precision."""
    pairs = [(truth.astype(bool), score) for truth, score in zip(truths, scores, strict=True) if truth.any()]
    if not pairs:
        return {}
    return finite(
        {
            "edge_auc": roc_auc(np.concatenate([p[0] for p in pairs]), np.concatenate([p[1] for p in pairs])),
            "precision": float(np.mean([precision_at_k(*pair) for pair in pairs])),
        }
    )


def finite(figures: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in figures.items() if np.isfinite(value)}
