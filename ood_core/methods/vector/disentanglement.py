"""How well channels z [N,K,c] keep factors apart. For reports only: nothing here guides training."""

from collections.abc import Mapping

import numpy as np
import torch

from ood_core.nn.decorrelation import alignment, hsic_matrix, rbf_kernels

LEVELS = 8
CKA_GRAPHS = 500
# The kernel exp(-|a - b|^2), on vectors of unit length.
SIGMA = 0.5**0.5


def groups_of(values: np.ndarray) -> np.ndarray:
    """Group numbers: one per value, or quantile bins where there are many values."""
    values = np.nan_to_num(values)
    if len(np.unique(values)) > LEVELS:
        values = np.searchsorted(np.quantile(values, np.arange(1, LEVELS) / LEVELS), values)
    return np.unique(values, return_inverse=True)[1]


def variance_shares(z: np.ndarray, factors: Mapping[str, np.ndarray]) -> np.ndarray:
    """[K,F]: the part of each channel's variance that lies between a factor's groups."""
    centred = z.astype(np.float64) - z.mean(0, dtype=np.float64)
    between = []
    for values in factors.values():
        groups = groups_of(values)
        members = np.eye(groups.max() + 1)[groups]
        totals = np.einsum("ng,nkc->gkc", members, centred)
        between.append(((totals**2).sum(2) / members.sum(0)[:, None]).sum(0))
    return np.column_stack(between) / np.maximum((centred**2).sum((0, 2)), 1e-12)[:, None]


def probe_scores(z: np.ndarray, factors: Mapping[str, np.ndarray]) -> np.ndarray:
    """[K,F]: R² of a ridge fit of each factor on each channel, fitted on even rows and scored on odd."""
    targets = np.nan_to_num(np.column_stack(list(factors.values()))).astype(np.float64)
    if len(z) < 4:
        return np.zeros((z.shape[1], len(factors)))
    x, y = (z - z[::2].mean(0)).astype(np.float64).transpose(1, 0, 2), targets - targets[::2].mean(0)
    fitted = x[:, ::2].transpose(0, 2, 1)
    slopes = np.linalg.solve(fitted @ x[:, ::2] + 1e-3 * np.eye(x.shape[2]), fitted @ y[::2])
    errors = ((x[:, 1::2] @ slopes - y[1::2]) ** 2).mean(1)
    return (1 - (errors + 1e-12) / (y[1::2].var(0) + 1e-12)).clip(0)


def matching(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Channels and their factors, one to one, with the largest total share."""
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(shares, maximize=True)


def separation(shares: np.ndarray) -> dict[str, float]:
    matched = np.zeros(shares.shape, bool)
    matched[matching(shares)] = True
    return {
        "matched_share": float(shares[matched].mean()),
        # A factor that is left without a channel counts as 0.
        "weakest_share": float((shares * matched).max(0).min()),
        "other_share": float(shares[~matched].sum() / max((~matched).sum(), 1)),
    }


def cka(z: np.ndarray, shuffled: bool = False) -> np.ndarray:
    """[K,K]. With each channel's rows `shuffled` apart, it shows the estimator's floor."""
    rng = np.random.default_rng(0)
    blocks = z[rng.permutation(len(z))[:CKA_GRAPHS]].transpose(1, 0, 2)
    if shuffled:
        blocks = np.stack([rng.permutation(block) for block in blocks])
    return alignment(hsic_matrix(rbf_kernels(torch.from_numpy(blocks), SIGMA))).numpy()


def mean_cka(z: np.ndarray, shuffled: bool = False) -> float:
    pairs = cka(z, shuffled)[np.triu_indices(z.shape[1], 1)]
    return float(pairs.mean()) if len(pairs) else 0.0


def correlations(z: np.ndarray) -> np.ndarray:
    """[Kc,Kc]: absolute correlation of every two dimensions; 0 for a constant one."""
    centred = z.reshape(len(z), -1).astype(np.float64)
    centred -= centred.mean(0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-9
    return np.abs(centred.T @ centred)
