"""The planted leak of Zhang et al. (NeurIPS 2022): features that give away part of the next snapshot."""

import numpy as np
from scipy import sparse, special

from ood_core.datasets.dynamic import Pool, draw_non_links, split_steps
from ood_core.graphs.snapshots import Snapshots

WIDTH = 32
SWING, TEST_SHARE = 0.05, 0.1
FIT_STEPS, RATE, DECAY = 100, 0.1, 1e-5


def leaking_features(snapshots: Snapshots, share: float, seed: int = 0) -> np.ndarray:
    """[T,N,32]. Inner products at step t rebuild a set of pairs, of which `share` are links of step t+1."""
    rng = np.random.default_rng(seed)
    count, keys = snapshots.num_nodes, snapshots.keys()
    pool = Pool.of(np.arange(count), snapshots.steps)
    features = np.zeros((snapshots.steps, count, WIDTH), np.float32)
    for step in range(snapshots.steps - 1):
        tested = step + 1 >= split_steps(snapshots.steps)[1]
        true_share = TEST_SHARE if tested else np.clip(share + SWING * np.cos(step), 0, 1)
        links = rng.permutation(snapshots.edges[snapshots.time == step + 1])
        kept = round(true_share * len(links))
        others, free = draw_non_links((pool, pool), np.full(len(links) - kept, step + 1), keys, count, rng)
        features[step] = _embed(np.r_[links[:kept], others[free]], count, rng)
    return features


def _embed(pairs: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Adam on the cross-entropy of `pairs` against fresh uniform ones."""
    x = rng.normal(0, 0.1, (count, WIDTH)).astype(np.float32)
    y = np.repeat(np.array([1, 0], np.float32), len(pairs))
    mean, square = np.zeros_like(x), np.zeros_like(x)
    for step in range(1, FIT_STEPS + 1):
        u, v = np.r_[pairs, rng.integers(count, size=pairs.shape)].T
        errors = (special.expit(np.einsum("ij,ij->i", x.take(u, 0), x.take(v, 0))) - y) / max(len(y), 1)
        gradient = sparse.coo_array((np.r_[errors, errors], (np.r_[u, v], np.r_[v, u])), (count, count)) @ x
        gradient += DECAY * x
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient * gradient - square)
        x -= RATE / (1 - 0.9**step) * mean / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    return x
