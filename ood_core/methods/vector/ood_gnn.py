"""OOD-GNN: weight the training graphs until the embedding's dimensions are independent."""

from typing import ClassVar

import torch
from pydantic import Field
from torch import Tensor

from ood_core.graphs.task import DataSpec
from ood_core.methods.base import Card, Config, Recipes
from ood_core.methods.vector.reweighting import ReweightingConfig, ReweightingMethod
from ood_core.nn.decorrelation import Dependence, FourierDependence, fourier_features, standardised

CHECK_FEATURES = 5


class OODGNNConfig(ReweightingConfig):
    features: int = Field(2, ge=1, le=32, description="Random Fourier features per dimension")
    memory: bool = Field(False, description="Also decorrelate against a running memory of past batches")
    momentum: float = Field(0.9, ge=0, lt=1, description="How slowly that memory changes")


class OODGNN(ReweightingMethod[OODGNNConfig]):
    """Z [B,d] becomes random Fourier features U [B,d,Q], whose weighted cross-covariances must vanish."""

    card: ClassVar[Card] = Card(
        "OOD-GNN",
        "vector",
        "Weight the training graphs so that no embedding dimension predicts another, and train on that.",
        r"\min_\theta \sum_n w_n \ell_n,\quad w = \arg\min_w \sum_{i<j} \lVert \hat C^{w}_{ij} \rVert_F^2",
        "Li et al., OOD-GNN: Out-of-Distribution Generalized Graph Neural Network, IEEE TKDE 2022",
        "factors?view=weights",
        "Built from the authors' slides; the weighted covariance and the memory follow StableNet's code.",
    )
    config_class: ClassVar[type[Config]] = OODGNNConfig
    recipes: ClassVar[Recipes] = {
        # Wide embeddings: the cost of a step grows with the square of dimensions times features.
        "molecule": {"features": 1, "inner_steps": 10, "inner_lr": 0.2},
        "bace": {"features": 2, "inner_steps": 12, "inner_lr": 0.3, "weight_penalty": 0.05, "warmup": 0.6},
    }
    presets: ClassVar[Recipes] = {"paper": {"features": 1, "memory": True}}

    def __init__(self, config: OODGNNConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.memory: tuple[Tensor, Tensor] | None = None

    def dependence(self, embedding: Tensor) -> Dependence:
        return FourierDependence(fourier_features(standardised(embedding), self.config.features))

    def check(self, embedding: Tensor) -> Dependence:
        """A fresh draw, so that weights get no credit for fitting their own random features."""
        return FourierDependence(fourier_features(standardised(embedding), CHECK_FEATURES))

    def weight_logits(self, embedding: Tensor) -> Tensor:
        if not self.config.memory:
            return super().weight_logits(embedding)
        past, past_logits = self.memory or (embedding.clone(), embedding.new_zeros(len(embedding)))
        dependence = self.dependence(torch.cat([embedding, past]))
        logits = self.solve(dependence, past_logits)
        self.log_progress(dependence, torch.cat([logits, past_logits]))
        # A batch of another length updates the slots that both have.
        shared = min(len(embedding), len(past))
        past[:shared].lerp_(embedding[:shared], 1 - self.config.momentum)
        past_logits[:shared].lerp_(logits[:shared], 1 - self.config.momentum)
        self.memory = past, past_logits
        return logits
