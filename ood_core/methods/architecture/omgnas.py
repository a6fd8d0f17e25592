"""OMGNAS: search a multimodal GNN under decorrelating sample weights, then customise it per graph."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from ood_core.errors import LensError
from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.methods.architecture import modalities
from ood_core.methods.architecture.branches import Branches, search_space
from ood_core.methods.architecture.controller import Controller
from ood_core.methods.architecture.customised import show_architecture
from ood_core.methods.architecture.customiser import (
    ENCODER_WIDTH,
    DisentangledEncoder,
    Prototypes,
    customisation,
)
from ood_core.methods.architecture.diagnostics import mix_figures
from ood_core.methods.architecture.operations import OPERATIONS
from ood_core.methods.architecture.supernet import Inputs
from ood_core.methods.base import Card, Config, Feed, Recipes, Stage
from ood_core.methods.graph_method import GraphConfig, GraphData, GraphMethod, Output, as_array
from ood_core.nn.decorrelation import effective_share, optimise_logits, weights_of
from ood_core.nn.losses import sample_losses

GLOBAL_MOMENTUM = 0.9
# The logit of a searched operation over the other five: it starts with about four fifths of its layer.
PRIOR = 3.0


class OMGNASConfig(GraphConfig):
    epochs: int = Field(
        12, ge=1, le=100_000, description="Epochs per finalist; the other stages scale with it"
    )
    batch_size: int = Field(256, ge=1, description="Graphs per step")
    lr: float = Field(0.01, gt=0, le=10, description="Adam's learning rate")
    hidden: int = Field(16, ge=1, le=512, description="Width of each modality's branch")
    layers: int = Field(3, ge=1, le=32, description="Depth of each modality's branch")
    keep: float = Field(0.4, gt=0, le=1, description="Share of a graph's edges in its rationale")
    first_modality: int = Field(
        1, ge=1, description="Node attributes in the first modality; the rest are the second"
    )
    warmup: float = Field(
        0.75, ge=0, description="Warm-up with random architectures, as a multiple of epochs"
    )
    rounds: float = Field(3.0, gt=0, description="Search rounds, as a multiple of epochs")
    finalists: int = Field(3, ge=1, description="Best architectures that are retrained from scratch")
    customise: float = Field(0.75, ge=0, description="Per-graph training, as a multiple of epochs; 0 is none")
    temperature: float = Field(
        2.0, gt=0, description="Higher keeps each graph nearer the searched operations"
    )
    controller_lr: float = Field(0.2, ge=0, description="The controller's learning rate; 0 is random search")
    inner_steps: int = Field(5, ge=0, description="Steps on each batch's weights; 0 is no decorrelation")
    inner_lr: float = Field(0.1, gt=0, description="Learning rate of the weights")
    features: int = Field(3, ge=1, le=64, description="Random Fourier features per dimension")
    evenness: float = Field(0.1, ge=0, description="Cost of uneven weights")
    across: float = Field(
        1.0, ge=0, description="Weight of dependence across modalities, against that within"
    )


class OMGNAS(GraphMethod[OMGNASConfig]):
    """Z [B,2d] holds both modalities. Global log-weights g [N] pass from good candidates to later ones."""

    card: ClassVar[Card] = Card(
        "OMGNAS",
        "architecture",
        "Search for an architecture under weights that decorrelate the modalities, then adapt it per graph.",
        r"\max_a R_{val}(a, \theta_a^{w}),\quad w = \arg\min_w D_{intra}(w) + \eta\, D_{inter}(w)",
        "Cai et al., Multimodal Graph Neural Architecture Search under Distribution Shifts, AAAI 2024",
        "architectures?data=multimodal&method=omgnas",
        "The sources give the idea only. All equations and options are this project's own, and so is the "
        "last stage, which gives each graph its own mix around the one searched architecture.",
    )
    config_class: ClassVar[type[Config]] = OMGNASConfig
    views: ClassVar[tuple[str, ...]] = ("architecture", "modalities", "search")
    presets: ClassVar[Recipes] = {
        "no-decorrelation": {"inner_steps": 0},
        "random-search": {"controller_lr": 0.0},
        "single": {"customise": 0.0},
    }

    def __init__(self, config: OMGNASConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        attributes, cut = spec.extra.get("attributes", []), config.first_modality
        if len(attributes) <= cut or config.structure:
            raise LensError(
                "OMGNAS needs two modalities, each made of node attributes, and no structural features. "
                f"These graphs have {len(attributes)} attribute(s), and the first modality takes {cut}."
            )
        groups = attributes[:cut], attributes[cut:]
        self.modalities = [group[0][0] + " …" * (len(group) > 1) for group in groups]
        self.space = search_space(self.modalities, config.layers)
        widths = [sum(width for _, width in group) for group in groups]
        self.branches = Branches(widths, config.hidden, config.layers, spec.task.outputs)
        self.encoder = DisentangledEncoder(Inputs(spec, ENCODER_WIDTH, 0.0, 0.0, False), "mean")
        self.prototypes = Prototypes(2 * config.layers, config.temperature)
        # The buffer travels with checkpoints; the list is its copy on the host.
        self.chosen: Tensor
        self.register_buffer("chosen", torch.zeros(len(self.space), dtype=torch.long))
        self.choices = [0] * len(self.space)
        self.register_load_state_dict_post_hook(_read_choices)
        self.per_graph = config.customise > 0
        self.controller: Controller | None = None
        self.global_logits: Tensor | None = None
        self.candidate_logits: Tensor | None = None
        self.trials: list[tuple[float, list[int], Tensor]] = []

    def stages(self) -> Sequence[Stage]:
        config = self.config
        count = config.finalists
        return [
            Stage("warm-up", round(config.warmup * config.epochs), select=False),
            Stage("search", max(1, round(config.rounds * config.epochs))),
            *(Stage(f"finalist {n}", config.epochs, restart_follows=n < count) for n in range(1, count + 1)),
            Stage("customise", int(np.ceil(config.customise * config.epochs))),
        ]

    def adopt(self, choices: Sequence[int]) -> None:
        self.choices = list(choices)
        self.chosen.copy_(torch.tensor(self.choices, device=self.device))

    def begin_stage(self, feed: Any) -> None:
        name = self.stage.name
        self.per_graph = name == "customise"
        if self.global_logits is None:
            self.global_logits = torch.zeros(feed.split("train").num_graphs, device=self.device)
            self.controller = Controller(
                [len(choice.options) for choice in self.space], self.config.controller_lr
            )
        if name.startswith("finalist"):
            ranked = sorted(self.trials, key=lambda trial: -trial[0])
            distinct = list(dict.fromkeys(tuple(choices) for _, choices, _ in ranked))
            self.adopt(distinct[(int(name.split()[1]) - 1) % len(distinct)])
            self.branches.reset()
        self.candidate_logits = self.global_logits.clone()

    def before_epoch(self, feed: Feed) -> None:
        if self.stage.name == "search" and self.controller is not None and self.global_logits is not None:
            self.adopt(self.controller.sample())
            self.candidate_logits = self.global_logits.clone()

    def validate(self, feed: Feed) -> dict[str, float]:
        figures = feed.validate(self)
        if self.stage.name == "search":
            self.reward(
                figures.get(self.task.metric, -figures["loss"]) * (-1 if self.task.metric == "rmse" else 1)
            )
        return figures

    def reward(self, value: float) -> None:
        assert (
            self.controller is not None
            and self.global_logits is not None
            and self.candidate_logits is not None
        )
        self.trials.append((value, self.choices, torch.cat(self.controller.probabilities())))
        if self.controller.update(self.choices, value):
            self.global_logits.lerp_(self.candidate_logits, 1 - GLOBAL_MOMENTUM)

    def mix_of(self, batch: Batch, weight: Tensor | None = None) -> Tensor:
        """p [B,2L,O]: the searched operations, shifted by the graph's own embedding once customised."""
        searched = functional.one_hot(self.chosen[: 2 * self.config.layers], len(OPERATIONS)).float()
        if not self.per_graph:
            return searched.expand(batch.num_graphs, -1, -1)
        return (
            PRIOR * searched + self.prototypes(self.prototypes.code(self.encoder(batch, weight)))
        ).softmax(-1)

    def forward(self, batch: Batch, weight: Tensor | None = None) -> Output:
        mix = self.mix_of(batch, weight) if self.per_graph else None
        if self.training and mix is not None:
            self.log(customisation=customisation(mix.detach()))
        z = self.branches.embed(batch, self.choices, weight, mix)
        return Output(self.branches.predict(z, self.choices), z)

    def describe(self, batch: Batch, weight: Tensor | None = None) -> Output:
        trace: list[Tensor] = []
        mix = self.mix_of(batch, weight)
        z = self.branches.embed(batch, self.choices, weight, mix, trace)
        return show_architecture(Output(self.branches.predict(z, self.choices), z), mix, trace)

    def logits_under(self, batch: Batch, mix: Tensor) -> Tensor:
        return self.branches.predict(self.branches.embed(batch, self.choices, None, mix), self.choices)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        config, warming = self.config, self.stage.name == "warm-up"
        if warming and self.controller is not None:
            self.choices = self.controller.sample()
        output = self(batch)
        losses = sample_losses(output.logits, batch.labels, self.task)
        if warming or not config.inner_steps or self.candidate_logits is None:
            return {"task": losses.mean()}
        dependence = modalities.dependence(output.embedding, config.features, config.across)
        start = self.candidate_logits.index_select(0, batch.index)
        weights = weights_of(
            optimise_logits(dependence, start, config.inner_steps, config.inner_lr, config.evenness)
        )
        self.candidate_logits.index_copy_(0, batch.index, weights.log())
        self.log(effective_share=effective_share(weights))
        return {"task": (weights * losses).mean()}

    def extra_metrics(self, feed: Any, split: str) -> dict[str, float]:
        figures = modalities.shuffle_figures(feed, split, self, self.modalities, self.branches.widths)
        if split == "val" and self.candidate_logits is not None:
            figures |= modalities.dependence_figures(
                self._dependence(feed), weights_of(self.candidate_logits)
            )
        if self.per_graph and split in ("val", "test"):
            figures |= mix_figures(feed, split, self.mix_of, self.logits_under)
        return figures

    @torch.no_grad()
    def _dependence(self, feed: GraphData) -> Tensor:
        assert self.candidate_logits is not None
        z = torch.cat([self(batch).embedding for batch in feed.batches("train")])
        return modalities.before_and_after(z, weights_of(self.candidate_logits))

    def summarise(self, feed: GraphData) -> dict[str, np.ndarray]:
        assert self.candidate_logits is not None
        train = feed.split("train")
        arrays = {
            "architecture/layers": np.array([choice.name for choice in self.space[: 2 * self.config.layers]]),
            "search/choice": np.array([choice.name for choice in self.space for _ in choice.options]),
            "search/option": np.array([option for choice in self.space for option in choice.options]),
            "search/chosen": np.array([c.options[i] for c, i in zip(self.space, self.choices, strict=True)]),
            "search/reward": np.array([reward for reward, _, _ in self.trials], np.float32),
            "search/probabilities": as_array(torch.stack([policy for _, _, policy in self.trials])),
            "modalities/names": np.array(self.modalities),
            "modalities/dependence": as_array(self._dependence(feed)),
            "modalities/weight": as_array(weights_of(self.candidate_logits)).astype(np.float16),
        }
        return (
            arrays if train.env is None else arrays | {"modalities/env": as_array(train.env).astype(np.int16)}
        )


def _read_choices(method: OMGNAS, _: Any) -> None:
    choices = method.chosen.tolist()
    if not all(0 <= index < len(choice.options) for index, choice in zip(choices, method.space, strict=True)):
        raise RuntimeError("its architecture lies outside the search space")
    method.choices = choices
