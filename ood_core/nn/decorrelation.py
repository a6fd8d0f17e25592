"""Dependence between parts of an embedding, and sample weights that lower it.

Weights change how likely each row is; they never move a row. Slopes are in closed form, so the
inner loop builds no autograd graph and leaves no gradient on the encoder.
"""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor

EPS = 1e-12


def standardised(z: Tensor) -> Tensor:
    """`z` [B,d], detached, with zero mean and unit variance per column; a constant column stays 0."""
    centred = z.detach() - z.detach().mean(0)
    return centred * (centred.square().mean(0) + 1e-8).rsqrt()


def fourier_features(z: Tensor, count: int) -> Tensor:
    """[B,d,Q]: `count` freshly drawn random Fourier features of each column of `z` [B,d]."""
    omega = torch.randn(z.shape[1], count, device=z.device, dtype=z.dtype)
    phi = 2 * math.pi * torch.rand(z.shape[1], count, device=z.device, dtype=z.dtype)
    return math.sqrt(2) * torch.addcmul(phi, z[:, :, None], omega).cos()


def squared_distances(blocks: Tensor) -> Tensor:
    """[K,B,B] between the rows of each of `blocks` [K,B,c]."""
    lengths = blocks.square().sum(-1)
    return torch.baddbmm(lengths[:, :, None] + lengths[:, None, :], blocks, blocks.mT, alpha=-2).clamp_min(0)


def rbf_kernels(blocks: Tensor, sigma: float = 0.0) -> Tensor:
    """[K,B,B] from `blocks` [K,B,c]. A `sigma` of 0 takes each block's median distance."""
    squares = squared_distances(blocks - blocks.mean(1, keepdim=True))
    if sigma:
        return (squares * (-0.5 / sigma**2)).exp()
    # A few dozen rows fix the median well enough, and a full sort would cost more than the kernel.
    median = squares.detach()[:, :32].flatten(1).median(1).values
    # Where most rows coincide the median is 0, and would turn rounding errors into structure.
    width = torch.maximum(median, 0.05 * squares.detach().mean((1, 2))) + 1e-8
    return (squares * (-0.5 / width)[:, None, None]).exp()


def hsic_matrix(kernels: Tensor, p: Tensor | None = None) -> Tensor:
    """[K,K]: HSIC of every two of `kernels` [K,B,B], with row probabilities `p` [B] (uniform if None)."""
    if p is None:
        means = kernels.mean(2)
        centred = (kernels - means[:, :, None] - (means - means.mean(1, keepdim=True))[:, None, :]).flatten(1)
        return centred @ centred.T / centred.shape[1]
    means = kernels @ p
    centred = kernels - means[:, :, None] - (means - (means @ p)[:, None])[:, None, :]
    return (centred * torch.outer(p, p)).flatten(1) @ centred.flatten(1).T


def alignment(hsic: Tensor) -> Tensor:
    """[K,K] in [0,1]: each entry over the root of its two diagonal entries. Of HSIC, this is CKA."""
    return hsic * (torch.outer(hsic.diagonal(), hsic.diagonal()) + EPS).rsqrt()


def off_diagonal_mean(matrix: Tensor) -> Tensor:
    return (matrix.sum() - matrix.trace()) / max(len(matrix) * (len(matrix) - 1), 1)


class Dependence(ABC):
    """D(p): the dependence summed over all pairs of parts, when row n has probability p[n].

    `pair_weights` [parts,parts] is symmetric and says how much each pair counts; its diagonal is ignored.
    """

    def __init__(self, like: Tensor, rows: int, parts: int, pair_weights: Tensor | None) -> None:
        self.uniform = like.new_full((rows,), 1 / rows)
        pairs = 1 - torch.eye(parts, device=like.device, dtype=like.dtype)
        self.pairs = pairs if pair_weights is None else pairs * pair_weights

    @abstractmethod
    def matrix(self, p: Tensor) -> Tensor:
        """[parts,parts]: the dependence of every two parts."""

    @abstractmethod
    def slope(self, p: Tensor) -> Tensor:
        """[B]: dD/dp, up to a constant that a softmax ignores."""

    def __call__(self, weights: Tensor | None = None) -> Tensor:
        """D under positive row `weights` [B] of any sum; differentiable by them and by the inputs."""
        p = self.uniform if weights is None else weights / weights.sum()
        return (self.matrix(p) * self.pairs).sum() / 2


class FourierDependence(Dependence):
    """Parts are single dimensions: the squared cross-covariance of their `features` [B,d,Q]."""

    def __init__(self, features: Tensor, pair_weights: Tensor | None = None) -> None:
        rows, self.parts, self.count = features.shape
        super().__init__(features, rows, self.parts, pair_weights)
        self.features = features.flatten(1)
        blocks = self.pairs[:, None, :, None].expand(-1, self.count, -1, self.count)
        self.mask = blocks.reshape(self.parts * self.count, -1)

    def _covariance(self, p: Tensor) -> tuple[Tensor, Tensor]:
        centred = self.features - p @ self.features
        return centred, centred.T @ (centred * p[:, None])

    def matrix(self, p: Tensor) -> Tensor:
        return self._covariance(p)[1].square().view(self.parts, self.count, self.parts, -1).sum((1, 3))

    def slope(self, p: Tensor) -> Tensor:
        centred, covariance = self._covariance(p)
        return ((centred @ (covariance * self.mask)) * centred).sum(1)


class KernelDependence(Dependence):
    """Parts are blocks of dimensions: HSIC between their symmetric `kernels` [K,B,B]."""

    def __init__(self, kernels: Tensor, pair_weights: Tensor | None = None) -> None:
        super().__init__(kernels, kernels.shape[1], len(kernels), pair_weights)
        self.kernels = kernels
        self.products = (kernels * (self.pairs @ kernels.flatten(1)).view_as(kernels)).sum(0)

    def matrix(self, p: Tensor) -> Tensor:
        return hsic_matrix(self.kernels, p)

    def slope(self, p: Tensor) -> Tensor:
        # HSIC(a,b) = p'(Ka*Kb)p - 2 p'(Ka p * Kb p) + (p'Ka p)(p'Kb p), differentiated term by term.
        means = self.kernels @ p
        others = self.pairs @ means
        through = (others * p).flatten() @ self.kernels.flatten(0, 1)
        return self.products @ p - (means * others).sum(0) - 2 * through + 2 * (others @ p) @ means


def weights_of(logits: Tensor) -> Tensor:
    """[B]: positive, with a mean of 1."""
    return len(logits) * logits.softmax(0)


def effective_share(weights: Tensor) -> Tensor:
    """The effective sample size over the number of rows: 1 for equal weights."""
    return weights.mean().square() / weights.square().mean()


@torch.no_grad()
def optimise_logits(
    dependence: Dependence,
    logits: Tensor | None = None,
    steps: int = 20,
    lr: float = 0.1,
    penalty: float = 0.1,
    fixed: Tensor | None = None,
) -> Tensor:
    """Adam on J = D(w) / D(1) + penalty * mean((w - 1)^2), where w = weights_of([logits; fixed]).

    Starts from `logits` (zeros if None) and returns new ones. `fixed` holds the logits of the last
    rows of `dependence`, which take part in D but are not learned.
    """
    rows = len(dependence.uniform)
    free = rows if fixed is None else rows - len(fixed)
    logits = dependence.uniform.new_zeros(free) if logits is None else logits.clone()
    scale = 1 / (dependence().clamp_min(0) + 1e-9)
    first, second = torch.zeros_like(logits), torch.zeros_like(logits)
    for step in range(1, steps + 1):
        p = (logits if fixed is None else torch.cat([logits, fixed])).softmax(0)
        slope = dependence.slope(p).mul_(scale).add_(p, alpha=2 * penalty * rows)
        gradient = slope.sub_(p @ slope).mul_(p)[:free]
        first.lerp_(gradient, 0.1)
        second.lerp_(gradient.square(), 0.001)
        spread = (second / (1 - 0.999**step)).sqrt_().add_(1e-6)
        logits.addcdiv_(first, spread, value=-lr / (1 - 0.9**step))
    return logits
