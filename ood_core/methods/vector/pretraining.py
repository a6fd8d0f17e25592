"""What IDGCL and OOD-GCL share: pre-train channels without labels, fit a probe, then fine-tune."""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from pydantic import Field, field_validator
from torch import Tensor, nn

from ood_core.datasets.descriptors import describe, has_known_factors
from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.methods.base import Recipes, Stage
from ood_core.methods.graph_method import GraphConfig, GraphData, GraphMethod, Output, as_array
from ood_core.methods.vector import disentanglement as scores
from ood_core.methods.vector.augment import Augmentation, draw_view
from ood_core.methods.vector.channels import ChannelEncoder
from ood_core.nn.adam import Adam
from ood_core.nn.decorrelation import alignment, hsic_matrix, off_diagonal_mean, rbf_kernels
from ood_core.nn.losses import sample_losses

PROBE, TUNE = "probe", "fine-tune"
CALIBRATION_GRAPHS = 1000


class PretrainingConfig(GraphConfig):
    epochs: int = Field(14, ge=1, le=100_000, description="Pre-training epochs of each restart")
    restarts: int = Field(1, ge=1, le=20, description="Pre-trainings; the lowest validation loss wins")
    probe_epochs: int = Field(10, ge=1, le=10_000, description="Epochs of the head on the frozen encoder")
    tune_epochs: int = Field(4, ge=0, le=10_000, description="Epochs of fine-tuning; 0 keeps the probe")
    head_lr: float = Field(
        0.01, gt=0, le=10, description="Learning rate of the head; the encoder gets a tenth"
    )
    label_share: float = Field(1.0, gt=0, le=1, description="Share of training labels that the head may use")
    channels: int = Field(4, ge=1, le=16, description="Channels, each meant for one factor")
    channel_width: int = Field(16, ge=2, le=512, description="Width of a channel")
    temperature: float = Field(1.0, gt=0, description="Temperature of the contrastive loss")
    independence: float = Field(2.0, ge=0, description="Weight of the CKA between channels")
    augment: str = Field(
        "nodes+edges+attributes", description="Any of nodes, edges, attributes, subgraph, with +"
    )
    augment_ratio: float = Field(0.2, ge=0, lt=1, description="Share of a graph that a view loses")

    @field_validator("augment")
    @classmethod
    def _known(cls, value: str) -> str:
        kinds = value.split("+")
        if not set(kinds) <= {"nodes", "edges", "attributes", "subgraph"} or len(set(kinds)) < len(kinds):
            raise ValueError("join any of nodes, edges, attributes and subgraph with +, each once")
        return value


def instance_log_probabilities(similarities: Tensor) -> Tensor:
    """[...,B]: log p(i | G_i), from `similarities` [...,B,B] between the first and the second views."""
    return similarities.diagonal(dim1=-2, dim2=-1) - similarities.logsumexp(-1)


P = TypeVar("P", bound=PretrainingConfig)


class PretrainingMethod(GraphMethod[P]):
    """Fine-tuning mixes channels again, so `pretrained` keeps the encoder as pre-training left it.

    The channels that pages draw come from that copy, and predictions from the fine-tuned one.
    """

    views: ClassVar[tuple[str, ...]] = ("factors",)
    recipes: ClassVar[Recipes] = {"molecule": {"epochs": 20, "tune_epochs": 15, "temperature": 0.5}}

    def __init__(self, config: P, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.encoder = self.new_encoder()
        self.pretrained = copy.deepcopy(self.encoder).requires_grad_(False)
        self.head = nn.Linear(config.channels * config.channel_width, spec.task.outputs)
        self.kinds: list[Augmentation] = config.augment.split("+")  # type: ignore[assignment]
        self.stage = self.stages()[0]
        self.labelled: Tensor | None = None
        self.frozen: Tensor | None = None
        self.probe_figures: dict[str, dict[str, float]] = {}

    def new_encoder(self) -> ChannelEncoder:
        c = self.config
        return ChannelEncoder(self.spec, c.hidden, c.layers, c.channels, c.channel_width, c.structure)

    @abstractmethod
    def contrast(self, z: Tensor, other: Tensor, batch: Batch) -> dict[str, Tensor]:
        """The self-supervised terms, from two views [B,K,c] of each graph."""

    def stages(self) -> Sequence[Stage]:
        config = self.config
        names = (
            [f"pre-train {n + 1}" for n in range(config.restarts)] if config.restarts > 1 else ["pre-train"]
        )
        return [
            *(
                Stage(name, config.epochs, restart_follows=name != names[-1], validate_every=2)
                for name in names
            ),
            Stage(PROBE, config.probe_epochs),
            Stage(TUNE, config.tune_epochs),
        ]

    @property
    def pretraining(self) -> bool:
        return self.stage.name not in (PROBE, TUNE)

    def begin_stage(self, feed: Any) -> None:
        if self.pretraining:
            with torch.device("cpu"):  # as at construction, so a seed gives the same start on any device
                self.encoder.load_state_dict(self.new_encoder().state_dict())
        elif self.stage.name == PROBE:
            train = feed.split("train")
            self.frozen = self.encoder.embed_all(train).flatten(1)
            if self.config.label_share < 1:
                rank = torch.randperm(train.num_graphs, device=self.device)
                self.labelled = rank < self.config.label_share * train.num_graphs

    def end_stage(self, feed: Any) -> None:
        if self.pretraining:
            self.calibrate(self.encoder, feed)
            self.pretrained.load_state_dict(self.encoder.state_dict())
        elif self.stage.name == PROBE:
            self.frozen = None
            self.probe_figures = feed.metrics(self)

    def calibrate(self, encoder: ChannelEncoder, feed: GraphData) -> None:
        train = feed.split("train")
        encoder.calibrate(
            train.select(torch.randperm(train.num_graphs, device=self.device)[:CALIBRATION_GRAPHS])
        )

    def optimisers(self) -> list[Adam]:
        if self.pretraining:
            return [self.adam([p for p in self.parameters() if p.requires_grad])]
        head = self.adam(self.head.parameters(), self.config.head_lr)
        return (
            [head]
            if self.stage.name == PROBE
            else [head, self.adam(self.encoder.parameters(), self.config.head_lr / 10)]
        )

    def forward(self, batch: Batch, weight: Tensor | None = None) -> Output:
        embedding = self.encoder(batch, weight).flatten(1)
        return Output(self.head(embedding), embedding)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        if self.pretraining:
            return self.pretraining_loss(batch)
        logits = self(batch).logits if self.frozen is None else self.head(self.frozen[batch.index])
        if self.labelled is None:
            return {"task": self.task_loss(logits, batch)}
        known = self.labelled[batch.index]
        return {
            "task": (sample_losses(logits, batch.labels, self.task) * known).sum() / known.sum().clamp_min(1)
        }

    def pretraining_loss(self, batch: Batch, generator: torch.Generator | None = None) -> dict[str, Tensor]:
        config = self.config
        views = [draw_view(batch, self.kinds, config.augment_ratio, generator) for _ in range(2)]
        z, other = (self.encoder(batch, view=view) for view in views)
        channels = (z if config.independence else z.detach()).transpose(0, 1)
        cka = off_diagonal_mean(alignment(hsic_matrix(rbf_kernels(channels, scores.SIGMA))))
        self.log(cka=cka)
        return self.contrast(z, other, batch) | {"independence": config.independence * cka}

    @torch.no_grad()
    def validate(self, feed: Any) -> dict[str, float]:
        """Pre-training is judged without labels, by its own loss on the same views each time."""
        if not self.pretraining:
            return feed.validate(self)
        generator = torch.Generator(self.device).manual_seed(0)
        val = feed.split("val")
        val = val.select(torch.randperm(val.num_graphs, device=self.device, generator=generator))
        size = -(-val.num_graphs // -(-val.num_graphs // self.config.batch_size))
        losses = [
            torch.stack(list(self.pretraining_loss(b, generator).values())).sum() for b in val.chunks(size)
        ]
        return {"loss": float(torch.stack(losses).mean())}

    def describe(self, batch: Batch, weight: Tensor | None = None) -> Output:
        output = self(batch, weight)
        with torch.no_grad():
            z = self.pretrained(batch)
            self.add_views(output, z)
        output.spaces = {f"channel {k + 1}": part for k, part in enumerate(z.unbind(1))}
        return output

    def add_views(self, output: Output, z: Tensor) -> None:
        """Views of a method's own, from the pre-trained channels `z` [B,K,c]."""

    def extra_metrics(self, feed: Any, split: str) -> dict[str, float]:
        graphs, metric = feed.dataset.split(split), self.task.metric
        figures = {
            f"probe_{name}": value for name, value in self.probe_figures[split].items() if name == metric
        }
        z = as_array(self.pretrained.embed_all(feed.split(split)))
        figures |= {"cka": scores.mean_cka(z), "cka_shuffled": scores.mean_cka(z, shuffled=True)}
        if has_known_factors(graphs):
            figures |= scores.separation(scores.variance_shares(z, describe(graphs, feed.dataset.info)))
        return figures

    def summarise(self, feed: GraphData) -> dict[str, np.ndarray]:
        """Descriptors of the atlas, and how three encoders spread them over channels on held-out graphs."""
        info = feed.dataset.info
        described = describe(feed.atlas_graphs(), info)
        arrays = {
            "factors/names": np.array(list(described)),
            "factors/values": np.column_stack(list(described.values())),
            "factors/known": np.array(has_known_factors(feed.atlas_graphs())),
        }
        untrained = self.new_encoder().to(self.device)
        self.calibrate(untrained, feed)
        factors = describe(feed.dataset.split("test"), info)
        for name, encoder in {
            "untrained": untrained,
            "pretrained": self.pretrained,
            "tuned": self.encoder,
        }.items():
            z = as_array(encoder.embed_all(feed.split("test")))
            matrices = {
                "shares": scores.variance_shares(z, factors),
                "probes": scores.probe_scores(z, factors),
                "cka": scores.cka(z),
                "correlations": scores.correlations(z).round(2),
            }
            arrays |= {f"{name}/{key}": values.astype(np.float16) for key, values in matrices.items()}
        return arrays
