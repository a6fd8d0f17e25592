"""AdamW as one call of PyTorch's fused kernel."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class Adam:
    """`torch.optim.AdamW(fused=True)` without its checks and hooks, which take a tenth of a small step.

    `parameters` may also be groups, as dictionaries of `params` and their own `lr` or `weight_decay`.
    """

    def __init__(self, parameters: Iterable[Any], lr: float, weight_decay: float = 0.0) -> None:
        given = list(parameters)
        groups = given if given and isinstance(given[0], dict) else [{"params": given}]
        self.param_groups: list[dict[str, Any]] = [
            {"lr": lr, "weight_decay": weight_decay, **group, "params": list(group["params"])}
            for group in groups
        ]
        self._states = [[_fresh_state(p) for p in group["params"]] for group in self.param_groups]

    def zero_grad(self) -> None:
        for group in self.param_groups:
            for parameter in group["params"]:
                parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        for group, states in zip(self.param_groups, self._states, strict=True):
            rows = [
                (parameter, grad, *state)
                for parameter, state in zip(group["params"], states, strict=True)
                if (grad := parameter.grad) is not None
            ]
            if not rows:
                continue
            parameters, grads, means, squares, steps = zip(*rows, strict=True)
            torch._foreach_add_(steps, torch.ones_like(steps[0]), alpha=1.0)
            torch._fused_adamw_(
                parameters,
                grads,
                means,
                squares,
                [],
                steps,
                lr=group["lr"],
                beta1=0.9,
                beta2=0.999,
                weight_decay=group["weight_decay"],
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )


def _fresh_state(parameter: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    step = torch.zeros((), dtype=torch.float32, device=parameter.device)
    return torch.zeros_like(parameter), torch.zeros_like(parameter), step
