"""OMGNAS's search space: a GNN per modality, a fusion and a head, with weights for every option."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ood_core.graphs.batch import Batch
from ood_core.methods.architecture.operations import OPERATIONS, Links, Operations
from ood_core.methods.architecture.supernet import contributions, mixed
from ood_core.nn.layers import mlp
from ood_core.nn.pooling import max_pool, mean_pool

READOUTS = ("mean", "max")
FUSIONS = ("sum", "product", "max", "concat", "gate")
HEADS = ("linear", "MLP")
# One index per choice: each modality's layers, then the two readouts, the fusion and the head.
Choices = Sequence[int]


@dataclass(frozen=True)
class Choice:
    name: str
    options: Sequence[str]


def search_space(modalities: Sequence[str], layers: int) -> list[Choice]:
    return [
        *(Choice(f"{name} {layer + 1}", OPERATIONS) for name in modalities for layer in range(layers)),
        *(Choice(f"{name} readout", READOUTS) for name in modalities),
        Choice("fusion", FUSIONS),
        Choice("head", HEADS),
    ]


class Branches(nn.Module):
    def __init__(self, widths: Sequence[int], hidden: int, layers: int, outputs: int) -> None:
        super().__init__()
        self.widths = list(widths)
        self.depth = layers
        self.inputs = nn.ModuleList(nn.Linear(width, hidden) for width in widths)
        self.layers = [Operations(hidden) for _ in range(2 * layers)]
        self.operations = nn.ModuleList(self.layers)
        self.concat = nn.Linear(2 * hidden, hidden)
        self.gate = nn.Linear(2 * hidden, hidden)
        self.heads = nn.ModuleList([nn.Linear(hidden, outputs), mlp(hidden, hidden, outputs)])

    def reset(self) -> None:
        for module in self.modules():
            if isinstance(module, nn.Linear):
                module.reset_parameters()

    def embed(
        self,
        batch: Batch,
        choices: Choices,
        weight: Tensor | None = None,
        mix: Tensor | None = None,
        trace: list[Tensor] | None = None,
    ) -> Tensor:
        """[B,2d], a modality after the other. A `mix` [B,2L,O] takes the place of the chosen operations."""
        links = Links(batch, weight)
        pooled = []
        for modality, features in enumerate(batch.x.split(self.widths, dim=1)):
            x = self.inputs[modality](features)
            for row in range(modality * self.depth, (modality + 1) * self.depth):
                if mix is None:
                    x = self.layers[row].one(OPERATIONS[choices[row]], x, links).relu()
                    continue
                outputs = self.layers[row](x, links)
                if trace is not None:
                    trace.append(contributions(outputs, mix[:, row], batch))
                x = mixed(outputs, mix[:, row], batch).relu()
            by_mean = READOUTS[choices[2 * self.depth + modality]] == "mean"
            pooled.append(mean_pool(x, batch) if by_mean else max_pool(x, batch, not self.training))
        return torch.cat(pooled, dim=1)

    def predict(self, z: Tensor, choices: Choices) -> Tensor:
        return self.heads[choices[-1]](self._fuse(z, FUSIONS[choices[-2]]))

    def _fuse(self, z: Tensor, fusion: str) -> Tensor:
        first, second = z.chunk(2, dim=1)
        if fusion == "concat":
            return self.concat(z)
        if fusion == "gate":
            return torch.lerp(second, first, self.gate(z).sigmoid())
        if fusion == "max":
            return torch.maximum(first, second)
        return first + second if fusion == "sum" else first * second
