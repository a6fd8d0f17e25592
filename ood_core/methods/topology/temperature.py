"""GOODFormer's test-time temperature: one per graph and head, fitted to keep the training entropy.

Queries and keys are padded, [b,2H,n,k]: the invariant branch's heads, then the variant branch's. The
derivative of a row's entropy by log T is the variance of its log-probabilities, so no autograd is needed.
"""

import math
from typing import Literal

import torch
from torch import Tensor

from ood_core.nn.attention import Block, probabilities

Adaptation = Literal["newton", "adam", "off"]
NEWTON_STEPS, LONGEST_STEP = 4, 1.0
ADAM_STEPS, ADAM_RATE = 10, 1e-3
# Symmetric nodes tie, so some entropies cannot be reached at any temperature.
COLDEST, HOTTEST = 1 / 8, 1.0


def entropy_and_slope(
    block: Block, queries: Tensor, keys: Tensor, temperature: Tensor
) -> tuple[Tensor, Tensor]:
    """S and dS/dlog T, [b,2,H] each, at `temperature` [b,H]."""
    log_p = block.logits(queries / temperature.repeat(1, 2)[:, :, None, None], keys).log_softmax(-1)
    weighted = probabilities(log_p).mul_(log_p)
    rows = -weighted.sum(-1)
    variance = weighted.mul_(log_p).sum(-1) - rows.square()
    return block.row_mean(rows).unflatten(1, (2, -1)), block.row_mean(variance).unflatten(1, (2, -1))


def fit_temperature(block: Block, queries: Tensor, keys: Tensor, level: Tensor, how: Adaptation) -> Tensor:
    """T [b,H] that brings both branches' entropies towards `level` [2,H]."""
    temperature = queries.new_ones(len(queries), level.shape[1])
    if how == "newton":
        for _ in range(NEWTON_STEPS):
            entropy, slope = entropy_and_slope(block, queries, keys, temperature)
            # Both gaps grow with T, so the root of their sum lies between their own two roots.
            step = (entropy - level).sum(1) / (slope.sum(1) + 0.01)
            temperature = (temperature * (-step.clamp(-LONGEST_STEP, LONGEST_STEP)).exp()).clamp(
                COLDEST, HOTTEST
            )
    elif how == "adam":
        mean, square = torch.zeros_like(temperature), torch.zeros_like(temperature)
        for count in range(1, ADAM_STEPS + 1):
            entropy, slope = entropy_and_slope(block, queries, keys, temperature)
            gradient = ((entropy - level).sign() * slope).sum(1) / temperature
            mean, square = mean.lerp(gradient, 0.1), square.lerp(gradient.square(), 0.001)
            rate = ADAM_RATE * math.sqrt(1 - 0.999**count) / (1 - 0.9**count)
            temperature = temperature - rate * mean / (square.sqrt() + 1e-8)
    return temperature
