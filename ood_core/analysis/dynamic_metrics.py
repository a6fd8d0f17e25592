"""Scores of link prediction over time, and of attention against planted truth."""

import numpy as np

from ood_core.analysis.metrics import finite, roc_auc
from ood_core.datasets.dynamic import Pairs
from ood_core.graphs.snapshots import Snapshots, pair_keys

ACTIVITY_DECAY = 0.5


def auc_by_step(pairs: Pairs, scores: np.ndarray, steps: int) -> np.ndarray:
    """[T], NaN for a step without pairs."""
    return np.array(
        [roc_auc(pairs.y[pairs.time == step], scores[pairs.time == step]) for step in range(steps)]
    )


def untrained_scores(snapshots: Snapshots, pairs: Pairs) -> dict[str, np.ndarray]:
    """Two rules that need no training: both nodes were active of late; the pair has linked before."""
    activity = np.log1p(snapshots.activity(ACTIVITY_DECAY))[pairs.time[:, None] - 1, pairs.ends]
    known, first = np.unique(
        pair_keys(snapshots.edges, 0 * snapshots.time, snapshots.num_nodes), return_index=True
    )
    keys = pair_keys(pairs.ends, 0 * pairs.time, snapshots.num_nodes)
    place = np.searchsorted(known, keys).clip(max=len(known) - 1)
    repeated = (known[place] == keys) & (snapshots.time[first[place]] < pairs.time)
    return {"activity": activity.sum(axis=1), "repeat": repeated.astype(float)}


def grouped_auc(group: np.ndarray, truth: np.ndarray, scores: np.ndarray, owner: np.ndarray) -> float:
    """Compare true with false entries within a group; pool each owner's groups, and average the owners."""
    order = np.lexsort((scores, group))
    group, truth, scores, owner = group[order], truth[order], scores[order], owner[order]
    new_group = np.r_[True, np.diff(group) != 0]
    false_before = np.r_[0, np.cumsum(~truth)]
    low, high = _spans(new_group | np.r_[True, np.diff(scores) != 0])
    start, end = _spans(new_group)
    wins = np.bincount(owner, truth * ((false_before[low] + false_before[high]) / 2 - false_before[start]))
    contests = np.bincount(owner, truth * (false_before[end] - false_before[start]))
    return float((wins[contests > 0] / contests[contests > 0]).mean()) if contests.any() else float("nan")


def attention_metrics(
    receiver: np.ndarray, age: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> dict[str, float]:
    """Per message; `truth` is 1 (invariant), 0 (spurious) or -1 (neither).

    `edge_auc` ranks invariant against spurious edges of one node and age, so that recency earns nothing.
    `precision` is the share of invariant edges in the top k of a node's newest, k being their number.
    """
    judged, newest = truth >= 0, age == 0
    group = receiver * (age.max() + 1) + age
    auc = grouped_auc(group[judged], truth[judged] == 1, weights[judged], receiver[judged])
    order = np.lexsort((-weights[newest], receiver[newest]))
    node, true, score = receiver[newest][order], truth[newest][order] == 1, weights[newest][order]
    new_node = np.r_[True, np.diff(node) != 0]
    low, high = _spans(new_node | np.r_[True, np.diff(score) != 0])
    # Tied edges share the places that are left within the top k.
    chance = np.clip((_spans(new_node)[0] + np.bincount(node, true)[node] - low) / (high - low), 0, 1)
    return finite({"edge_auc": auc, "precision": float((chance * true).sum() / max(true.sum(), 1))})


def _spans(starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each position, where its run begins and ends."""
    bounds, run = np.r_[np.flatnonzero(starts), len(starts)], np.cumsum(starts) - 1
    return bounds[run], bounds[run + 1]
