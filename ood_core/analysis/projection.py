"""2-D coordinates for a run's embeddings. UMAP is slow to import, so only training calls for it."""

import os
from collections.abc import Mapping

import numpy as np

from ood_core import paths
from ood_core.analysis.novelty import pairwise_distances

FEWEST_FOR_UMAP = 50


def pca(points: np.ndarray) -> np.ndarray:
    centred = points.astype(np.float64) - points.mean(0, dtype=np.float64)
    coordinates = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    return np.pad(coordinates, ((0, 0), (0, 2 - coordinates.shape[1])))


def umap(points: np.ndarray) -> np.ndarray:
    os.environ.setdefault("NUMBA_CACHE_DIR", str(paths.home() / "numba"))
    from umap import UMAP

    points = points.astype(np.float32)
    # Isomorphic graphs share one embedding, and exact repeats would leave UMAP without neighbours.
    noise = np.random.default_rng(0).normal(size=points.shape) * (0.01 * points.std(0).mean() + 1e-6)
    reducer = UMAP(
        n_neighbors=30, min_dist=0.4, init="pca", random_state=0, n_jobs=1, compatibility_layout=True
    )
    return reducer.fit_transform(points + noise.astype(np.float32))


def with_coordinates(arrays: Mapping[str, np.ndarray], use_umap: bool) -> dict[str, np.ndarray]:
    """Add coordinates for each `embedding/NAME` [rows,d] and `frames/NAME` [T,rows,d]."""
    result = dict(arrays)
    for key, points in arrays.items():
        group, _, name = key.partition("/")
        if group == "embedding":
            by_umap = use_umap and len(points) >= FEWEST_FOR_UMAP
            result[key] = points.clip(-6e4, 6e4).astype(np.float16)
            result[f"coords/{name}"] = (umap(points) if by_umap else pca(points)).astype(np.float16)
            result[f"projector/{name}"] = np.array("UMAP" if by_umap else "PCA")
        elif group == "frames":
            del result[key]
            result[f"frame_coords/{name}"] = _aligned_frames(points).astype(np.float16)
    return result


def _aligned_frames(frames: np.ndarray) -> np.ndarray:
    """PCA of each frame, turned to match the last. UMAP would show clusters before there are any."""
    flat = [pca(frame) for frame in frames]
    rotations = [np.linalg.svd(frame.T @ flat[-1]) for frame in flat]
    return np.stack([frame @ u @ vt for frame, (u, _, vt) in zip(flat, rotations, strict=True)])


def place(
    arrays: Mapping[str, np.ndarray], name: str, point: np.ndarray, count: int = 5
) -> tuple[np.ndarray, np.ndarray]:
    """A new point's coordinates among its nearest stored rows, and those rows, nearest first."""
    distances = pairwise_distances(point[None], arrays[f"embedding/{name}"])[0]
    rows = np.argsort(distances, kind="stable")[:count]
    # The median stays inside a cluster where a mean would fall between two.
    return np.median(arrays[f"coords/{name}"][rows].astype(np.float64), axis=0), rows
