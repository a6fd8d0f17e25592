"""A policy over discrete choices, trained by REINFORCE."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ood_core.nn.adam import Adam

ENTROPY_BONUS = 0.01
MOMENTUM = 0.9
# Rewards differ by a few hundredths, which the entropy bonus would drown. So they are scaled by
# their typical deviation, and this is the least that counts as typical.
LEAST_DEVIATION = 1e-3


class Controller:
    """One logit vector per choice. It lives on the host, as its draws decide which layers run."""

    def __init__(self, sizes: Sequence[int], lr: float) -> None:
        self.logits = [torch.zeros(size, device="cpu", requires_grad=True) for size in sizes]
        self.optimiser = Adam(self.logits, lr)
        self.baseline: float | None = None
        self.deviation = 0.0

    def probabilities(self) -> list[Tensor]:
        return [logits.detach().softmax(0) for logits in self.logits]

    def sample(self) -> list[int]:
        return [int(torch.multinomial(probabilities, 1)) for probabilities in self.probabilities()]

    def update(self, choices: Sequence[int], reward: float) -> bool:
        """Learn from one reward, and say whether it reached the baseline."""
        baseline = reward if self.baseline is None else self.baseline
        advantage = reward - baseline
        self.baseline = baseline + (1 - MOMENTUM) * advantage
        self.deviation = MOMENTUM * (self.deviation or abs(advantage)) + (1 - MOMENTUM) * abs(advantage)
        with torch.enable_grad():
            logs = [logits.log_softmax(0) for logits in self.logits]
            likelihood = torch.stack([log[choice] for log, choice in zip(logs, choices, strict=True)]).sum()
            entropy = -torch.stack([log.exp() @ log for log in logs]).sum()
            self.optimiser.zero_grad()
            (
                -advantage / max(self.deviation, LEAST_DEVIATION) * likelihood - ENTROPY_BONUS * entropy
            ).backward()
        self.optimiser.step()
        return advantage >= 0
