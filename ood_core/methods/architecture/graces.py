"""GRACES: a mix of operations for each graph, over one shared supernet."""

from typing import Any, ClassVar, TypeVar

import torch
from pydantic import Field
from torch import Tensor, nn

from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.methods.architecture.customised import CustomisedConfig, CustomisedMethod, show_architecture
from ood_core.methods.architecture.customiser import (
    CHUNKS,
    CODE,
    DEGREES,
    ChunkedLinear,
    customisation,
    degree_shares,
)
from ood_core.methods.architecture.operations import OPERATIONS
from ood_core.methods.base import Card, Config, Recipes
from ood_core.methods.graph_method import Output
from ood_core.nn.losses import sample_losses


class GRACESConfig(CustomisedConfig):
    shared: bool = Field(False, description="Learn one mix for all graphs, as DARTS does")
    degree_loss: float = Field(0.05, ge=0, description="Weight of predicting the shares of degrees 1 to 3")


C = TypeVar("C", bound=GRACESConfig)


class GRACES(CustomisedMethod[C]):
    """h [B,g] meets prototypes q [L,O,g] to give p [B,L,O], which weights each layer's operations."""

    card: ClassVar[Card] = Card(
        "GRACES",
        "architecture",
        "Give each graph its own mix of GNN operations, chosen from an embedding of that graph.",
        r"x^{l+1} = \sum_o p^l_o(G)\, o(x^l),\quad p^l(G) = \mathrm{softmax}_o\, h(G)^\top \hat q^l_o / T",
        "Qin et al., Graph Neural Architecture Search Under Distribution Shifts, ICML 2022",
        "architectures",
    )
    config_class: ClassVar[type[Config]] = GRACESConfig
    recipes: ClassVar[Recipes] = {
        "spurious-motif": {
            "epochs": 20,
            "lr": 5e-3,
            "cosine": True,
            "prototype_lr": 0.3,
            "noise": 1.0,
            "budget": 6,
        }
    }
    presets: ClassVar[Recipes] = {
        "shared": {"shared": True},
        "paper": {
            "standardise": False,
            "prune": True,
            "temperature": 4.0,
            "readout": "mean+max",
            "lr": 2e-3,
            "encoder_lr": 0.075,
            "prototype_lr": 0.05,
        },
    }

    def __init__(self, config: C, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.degree_head = ChunkedLinear(DEGREES * CODE // CHUNKS, DEGREES, DEGREES)
        self.shared_logits = (
            nn.Parameter(torch.zeros(config.layers, len(OPERATIONS))) if config.shared else None
        )

    def customise(self, batch: Batch, weight: Tensor | None = None) -> tuple[Tensor | None, Tensor]:
        """h and p. With one shared mix the encoder never runs."""
        if self.shared_logits is not None:
            return None, self.shared_logits.softmax(-1).expand(batch.num_graphs, -1, -1)
        h = self.encoder(batch, weight)
        return h, self.mix(self.prototypes.code(h))

    def mix_of(self, batch: Batch) -> Tensor:
        return self.customise(batch)[1]

    def forward(self, batch: Batch, weight: Tensor | None = None) -> Output:
        return Output(*self.supernet(batch, self.customise(batch, weight)[1], weight))

    def describe(self, batch: Batch, weight: Tensor | None = None) -> Output:
        trace: list[Tensor] = []
        mix = self.customise(batch, weight)[1]
        return show_architecture(Output(*self.supernet(batch, mix, weight, trace=trace)), mix, trace)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        return self.weighted_loss(batch, None)

    def weighted_loss(self, batch: Batch, sample_weight: Tensor | None) -> dict[str, Tensor]:
        """`sample_weight` [B] sums to 1 and applies to the supernet's loss."""
        h, mix = self.customise(batch)
        losses = sample_losses(self.supernet(batch, mix)[0], batch.labels, self.task)
        task = losses.mean() if sample_weight is None else losses @ sample_weight
        self.log(customisation=customisation(mix.detach()))
        if h is None:
            return {"task": task}
        # The last chunk of h has no degree to predict, and stays free.
        degrees = self.degree_head(h[:, : DEGREES * CODE // CHUNKS]).sigmoid()
        gamma = self.main_share
        return {
            "task": gamma * task,
            "encoder": (1 - gamma) * self.task_loss(self.encoder_head(h), batch),
            "degrees": (1 - gamma) * self.config.degree_loss * (degrees - degree_shares(batch)).abs().mean(),
            "prototypes": (1 - gamma) * self.config.diversity * self.prototypes.overlap(),
        }

    def extra_metrics(self, feed: Any, split: str) -> dict[str, float]:
        return {"mix_distance": 0.0} if self.config.shared else super().extra_metrics(feed, split)
