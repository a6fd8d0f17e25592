"""OOD-GCL: the clusters of each channel are environments, in all of which the other channels must do well."""

from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.methods.base import Card, Config, Recipes
from ood_core.methods.graph_method import GraphData, Output, as_array
from ood_core.methods.vector.disentanglement import variance_shares
from ood_core.methods.vector.pretraining import (
    PretrainingConfig,
    PretrainingMethod,
    instance_log_probabilities,
)
from ood_core.nn.kmeans import kmeans, nearest_centre

FEWEST = 8
LEFT_OUT = -1e4


class OODGCLConfig(PretrainingConfig):
    channels: int = Field(4, ge=2, le=16, description="Channels; each is judged by the others, so at least 2")
    independence: float = Field(0.0, ge=0, description="Weight of IDGCL's CKA between channels")
    environments: int = Field(2, ge=1, le=16, description="Clusters in each channel")
    within: float = Field(1.0, ge=0, description="Weight of the contrast inside each environment")
    penalty: float = Field(1.0, ge=0, description="Weight of its variance over environments")
    joint: bool = Field(True, description="One contrast over all channels, in place of one per channel")
    warmup: float = Field(0.2, ge=0, lt=1, description="Share of pre-training before the first clustering")
    recluster: int = Field(2, ge=1, description="Epochs between two clusterings")


def environment_risks(similarities: Tensor, env: Tensor, environments: int) -> tuple[Tensor, Tensor]:
    """R [K,E] and which of its entries count, from per-channel `similarities` [K,B,B] and `env` [B,K].

    R[k,e] is the contrast, among the graphs of environment e, of all channels but k. It grows with the
    number of rivals, so a channel's environments are cut to one size; batches come shuffled.
    """
    channels = len(similarities)
    others = 1 - torch.eye(channels, device=env.device)
    complement = (others @ similarities.flatten(1)).view_as(similarities) / (channels - 1)
    members = env.T[:, None, :] == torch.arange(environments, device=env.device)[:, None]  # [K,E,B]
    sizes = members.sum(2)
    present = sizes >= FEWEST
    size = sizes.masked_fill(~present, len(env)).amin(1, keepdim=True)
    members = (members & present[:, :, None] & (members.cumsum(2) <= size[:, :, None])).to(similarities.dtype)
    losses = -instance_log_probabilities(complement + LEFT_OUT * (1 - members.mT @ members))
    return (members * losses[:, None, :]).sum(2) / size, present.to(similarities.dtype)


def risk_moments(risks: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and the variance of R over environments, each averaged over channels."""
    counts = present.sum(1)
    means = (risks * present).sum(1) / counts.clamp_min(1)
    variances = ((risks - means[:, None]).square() * present).sum(1) / counts.clamp_min(1)
    return means.sum() / (counts > 0).sum().clamp_min(1), variances.sum() / (counts > 1).sum().clamp_min(1)


class OODGCL(PretrainingMethod[OODGCLConfig]):
    """Each of the K channels of z [B,K,c] has E centres, which give environments [B,K]."""

    card: ClassVar[Card] = Card(
        "OOD-GCL",
        "vector",
        "Without labels, cluster graphs by each channel, and make the other channels work in every cluster.",
        r"\mathcal{L}_{\mathrm{con}} + \alpha\,\mathbb{E}_{k,e} R_{k,e} + "
        r"\lambda\,\mathbb{E}_k \mathrm{Var}_e R_{k,e}",
        "Li et al., Disentangled Graph Self-supervised Learning for Out-of-Distribution Generalization, "
        "ICML 2024",
        "factors?method=ood-gcl",
        "Only the idea is the paper's: its text and code were not available, so every equation is ours.",
    )
    config_class: ClassVar[type[Config]] = OODGCLConfig
    presets: ClassVar[Recipes] = {
        "no-invariance": {"within": 0.0, "penalty": 0.0},
        "per-channel": {"joint": False},
    }

    def __init__(self, config: OODGCLConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.centres: Tensor
        self.register_buffer(
            "centres", torch.zeros(config.channels, config.environments, config.channel_width)
        )
        self.train_env: Tensor | None = None

    @property
    def first_clustering(self) -> int:
        return int(self.config.warmup * self.config.epochs)

    def environments_of(self, z: Tensor) -> Tensor:
        return nearest_centre(z.transpose(0, 1), self.centres).T

    def begin_stage(self, feed: Any) -> None:
        self.train_env = None
        super().begin_stage(feed)

    def before_epoch(self, feed: Any) -> None:
        since = self.epoch - self.first_clustering
        if self.pretraining and since >= 0 and since % self.config.recluster == 0:
            self.infer_environments(feed)

    def infer_environments(self, feed: GraphData) -> None:
        z = self.encoder.embed_all(feed.split("train"))
        for points, centres in zip(z.unbind(1), self.centres, strict=True):
            previous = None if self.train_env is None else centres
            centres.copy_(kmeans(points, self.config.environments, previous, restarts=2))
        self.train_env = self.environments_of(z)

    def selectable(self) -> bool:
        """The loss of the warm-up has fewer terms, so it cannot compete."""
        return not self.pretraining or self.train_env is not None

    def contrast(self, z: Tensor, other: Tensor, batch: Batch) -> dict[str, Tensor]:
        config = self.config
        similarities = torch.einsum("ikc,jkc->kij", z, other) / config.temperature
        contrasted = similarities.mean(0) if config.joint else similarities
        terms = {"contrast": -instance_log_probabilities(contrasted).mean()}
        if self.train_env is None or not (config.within or config.penalty):
            return terms
        env = self.train_env[batch.index] if self.training else self.environments_of(z)
        mean, variance = risk_moments(*environment_risks(similarities, env, config.environments))
        ramp = min(1.0, (self.epoch - self.first_clustering + 1) / max(self.first_clustering, 1))
        penalty = config.penalty * (ramp if self.training else 1.0)
        return terms | {"within": config.within * mean, "invariance": penalty * variance}

    def end_stage(self, feed: Any) -> None:
        """The stored centres must belong to the pre-trained weights that were kept."""
        super().end_stage(feed)
        if self.pretraining:
            self.infer_environments(feed)

    def add_views(self, output: Output, z: Tensor) -> None:
        output.graph_views["channel_environments"] = self.environments_of(z)

    def summarise(self, feed: GraphData) -> dict[str, np.ndarray]:
        """Adds the leakage [K,K]: the share of each channel's variance that each partition explains."""
        z = self.pretrained.embed_all(feed.split("test"))
        partitions = {str(k): env for k, env in enumerate(as_array(self.environments_of(z)).T)}
        return super().summarise(feed) | {"pretrained/leakage": variance_shares(as_array(z), partitions)}
