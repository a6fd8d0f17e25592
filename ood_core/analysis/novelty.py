"""How far a graph is from the training data, in the model's own terms.

The measure is the mean distance from a graph's signature to its nearest stored training graphs.
Validation graphs set the threshold.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

NEIGHBOURS = 3
QUANTILE = 0.99
# Covers the stored signatures' half precision, where validation graphs repeat training ones.
MARGIN = 0.05
# Longer signatures are cut to their principal directions, to keep runs small.
DIRECTIONS = 32


@dataclass
class Novelty:
    distance: np.ndarray  # [B]
    nearest: np.ndarray  # [B,k]: atlas rows of training graphs, nearest first
    threshold: float
    reference: np.ndarray  # distances of validation graphs

    @property
    def unusual(self) -> np.ndarray:
        return self.distance > self.threshold


def fit(signature: np.ndarray, splits: np.ndarray) -> dict[str, np.ndarray]:
    train = signature[splits == "train"].astype(np.float64)
    mean, spread = train.mean(0), train.std(0)
    # Without the floor, a nearly constant channel would drown the rest.
    scale = spread + 0.25 * spread.mean() + 1e-6
    basis = np.linalg.svd((train - mean) / scale, full_matrices=False)[2][:DIRECTIONS]
    arrays = {
        "novelty/mean": mean.astype(np.float32),
        "novelty/scale": scale.astype(np.float32),
        "novelty/basis": basis.astype(np.float32),
        "atlas/split": splits,
    }
    arrays["embedding/signature"] = reduced(arrays, signature).astype(np.float16)
    arrays["novelty/reference"] = _nearest(arrays, signature[splits == "val"])[0].astype(np.float32)
    return arrays


def reduced(arrays: Mapping[str, np.ndarray], signature: np.ndarray) -> np.ndarray:
    """Principal coordinates, and last the length of what they leave out."""
    standard = (signature - arrays["novelty/mean"]) / arrays["novelty/scale"]
    inside = standard @ arrays["novelty/basis"].T
    rest = np.linalg.norm(standard - inside @ arrays["novelty/basis"], axis=1)
    return np.column_stack([inside, rest]).clip(-6e4, 6e4)


def assess(arrays: Mapping[str, np.ndarray], signature: np.ndarray) -> Novelty:
    reference = arrays["novelty/reference"]
    threshold = float(np.quantile(reference, QUANTILE)) + MARGIN
    return Novelty(*_nearest(arrays, signature), threshold, reference)


def _nearest(
    arrays: Mapping[str, np.ndarray], signature: np.ndarray, count: int = 6
) -> tuple[np.ndarray, np.ndarray]:
    rows = np.flatnonzero(arrays["atlas/split"] == "train")
    distances = pairwise_distances(reduced(arrays, signature), arrays["embedding/signature"][rows])
    count = min(count, len(rows))
    near = np.argpartition(distances, count - 1, axis=1)[:, :count]
    near = np.take_along_axis(near, np.take_along_axis(distances, near, 1).argsort(axis=1, kind="stable"), 1)
    return np.take_along_axis(distances, near[:, :NEIGHBOURS], 1).mean(1), rows[near]


def pairwise_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    points, others = points.astype(np.float64), others.astype(np.float64)
    squares = (points**2).sum(1)[:, None] + (others**2).sum(1) - 2 * points @ others.T
    return np.sqrt(squares.clip(0))
