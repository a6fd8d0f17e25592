"""IDGCL: contrastive learning with one channel per latent factor, and a penalty on their dependence."""

from typing import ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.methods.base import Card, Config, Recipes
from ood_core.methods.graph_method import Output
from ood_core.methods.vector.pretraining import (
    PretrainingConfig,
    PretrainingMethod,
    instance_log_probabilities,
)


class IDGCLConfig(PretrainingConfig):
    restarts: int = Field(3, ge=1, le=20, description="Pre-trainings; the lowest validation loss wins")
    objective: Literal["joint", "mixture"] = Field(
        "joint", description="One contrast over all channels, or the paper's mixture of one per channel"
    )


class IDGCL(PretrainingMethod[IDGCLConfig]):
    """Two views give z and z' [B,K,c]; each graph must find its other view among the B."""

    card: ClassVar[Card] = Card(
        "IDGCL",
        "vector",
        "Without labels, learn one channel per latent factor, and push the channels towards independence.",
        r"\mathcal{L}_{\mathrm{con}} + \lambda \sum_{a<b} \mathrm{HSIC}(z_a, z_b)",
        "Li et al., Disentangled Graph Contrastive Learning With Independence Promotion, IEEE TKDE 2022",
        "factors",
        "Built from the authors' slides. By default one joint contrast stands in for the paper's mixture.",
    )
    config_class: ClassVar[type[Config]] = IDGCLConfig
    presets: ClassVar[Recipes] = {
        "no-independence": {"independence": 0.0},
        "paper": {"objective": "mixture", "augment": "nodes+edges+attributes+subgraph"},
        "dgcl": {"objective": "mixture", "augment": "nodes+edges+attributes+subgraph", "independence": 0.0},
    }

    def __init__(self, config: IDGCLConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        if config.objective == "mixture":
            self.prototypes = nn.Parameter(torch.randn(config.channels, config.channel_width))

    def log_prior(self, z: Tensor) -> Tensor:
        """[B,K]: log p(k | G)."""
        return (
            (z * functional.normalize(self.prototypes, dim=1)).sum(2) / self.config.temperature
        ).log_softmax(1)

    def log_joint(self, z: Tensor, other: Tensor) -> Tensor:
        """[B,K]: log p(k | G_i) + log p(i | G_i, k). Its softmax over k is the posterior q."""
        similarities = torch.einsum("ikc,jkc->kij", z, other) / self.config.temperature
        return self.log_prior(z) + instance_log_probabilities(similarities).T

    def contrast(self, z: Tensor, other: Tensor, batch: Batch) -> dict[str, Tensor]:
        config = self.config
        if config.objective == "joint":
            similarities = z.flatten(1) @ other.flatten(1).T / (config.channels * config.temperature)
            return {"contrast": -instance_log_probabilities(similarities).mean()}
        joint = self.log_joint(z, other)
        self.log(**{"busiest channel": joint.softmax(1).mean(0).max()})
        # With the exact posterior the paper's lower bound is tight, and equals this.
        return {"contrast": -joint.logsumexp(1).mean()}

    def add_views(self, output: Output, z: Tensor) -> None:
        if self.config.objective == "mixture":
            output.graph_views["channel_prior"] = self.log_prior(z).exp()
