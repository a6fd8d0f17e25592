"""SILD: learn, per node, which frequencies of its trajectory to keep."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from ood_core.graphs.snapshot_batch import History, Questions
from ood_core.graphs.task import DataSpec
from ood_core.methods.base import Card, Config, Recipes
from ood_core.methods.dynamic.base import DynamicConfig, DynamicMethod, Trace, own_past_weights
from ood_core.methods.dynamic.intervention import InterventionConfig, gated_link_losses, penalty_terms
from ood_core.methods.dynamic.structural import Aggregator, SnapshotLayer
from ood_core.methods.graph_method import as_array
from ood_core.nn import sparse_attention as sparse
from ood_core.nn.layers import mlp


class SILDConfig(DynamicConfig, InterventionConfig):
    penalty: float = Field(0.01, ge=0, description="Weight of the mean intervened loss (λ)")
    variance: float = Field(100.0, ge=0, description="Weight of its variance (κ; the paper's λS²)")
    aggregator: Aggregator = Field("attention", description="How a snapshot's neighbours are weighed")
    layer_norm: bool = Field(True, description="Normalise between the graph layers")
    temperature: float = Field(0.5, gt=0, description="Softness of the masks (τ)")
    energy_cost: float = Field(
        0.0, ge=0, description="Cost of the share of a node's amplitude that its mask keeps"
    )


class SILD(DynamicMethod[SILDConfig]):
    """Trajectories h [T,N,d] have spectra Φ [K,N,d], K = L/2 + 1, which masks M_I and 1 - M_I split.

    L is the window or else the length of the training data's series. Nodes are classified from the
    masked spectrum; links are scored from its inverse, with one mask [N,K] for every prefix.
    """

    card: ClassVar[Card] = Card(
        "SILD",
        "topology",
        "Split each node's history by frequency, and predict from the frequencies that stay reliable.",
        r"\Phi_I = M_I \odot \mathcal{F}h,\quad "
        r"L_I + \lambda\,\mathbb{E}_i L_i + \kappa\,\mathrm{Var}_i\,L_i",
        "Zhang et al., Spectral Invariant Learning for Dynamic Graphs under Distribution Shifts, "
        "NeurIPS 2023",
        "dynamics?data=frequency-sbm",
        "Built from the authors' poster and code. The cost on kept amplitude is ours.",
    )
    config_class: ClassVar[type[Config]] = SILDConfig
    tasks: ClassVar[tuple[str, ...]] = ("link", "classes")
    views: ClassVar[tuple[str, ...]] = ("spectrum",)
    recipes: ClassVar[Recipes] = {
        "dynamic": {"epochs": 60, "layers": 1, "bias": True, "lr": 0.02},
        "frequency-sbm": {
            "epochs": 100,
            "lr": 0.01,
            "aggregator": "mean",
            "temperature": 1.0,
            "variance": 10.0,
            "energy_cost": 0.3,
            "validate_every": 5,
        },
    }
    presets: ClassVar[Recipes] = {
        "no-penalty": {"penalty": 0.0, "variance": 0.0, "energy_cost": 0.0},
        "intervention": {"energy_cost": 0.0},
        "paper": {"layers": 2, "heads": 2, "aggregator": "attention", "variance": 100.0, "energy_cost": 0.0},
    }

    def __init__(self, config: SILDConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        width = config.hidden
        self.length = min(config.window or spec.extra["steps"], spec.extra["steps"])
        self.bins = self.length // 2 + 1
        inputs = [spec.node_dim, *[width] * (config.layers - 1)]
        self.structure = nn.ModuleList(
            SnapshotLayer(size, width, config.heads, config.aggregator) for size in inputs
        )
        self.norm = nn.LayerNorm(width) if config.layer_norm else nn.Identity()
        self.mask_input = nn.Linear(2 * self.bins * width, 2 * width)
        self.mask_output = nn.Linear(2 * width, self.bins)
        if spec.task.type == "classes":
            self.summary = mlp(2 * self.bins * width, self.bins, width)
            self.invariant_head = mlp(width, width, spec.task.outputs)
            self.variant_head = mlp(width, width, spec.task.outputs)

    def trajectories(self, history: History) -> tuple[Tensor, Tensor]:
        h = history.x.flatten(0, 1)
        for number, layer in enumerate(self.structure):
            h, neighbours = layer(self.norm(h).relu() if number else h, history)
        return h.view(history.steps, history.nodes, -1), neighbours

    def basis(self, steps: int, device: torch.device) -> Tensor:
        """[steps,2,K]: the real and imaginary weights of each step in the orthonormal transform."""
        turns = (
            torch.arange(steps, device=device)[:, None] * torch.arange(self.bins, device=device) % self.length
        )
        angles = turns * (2 * math.pi / self.length)
        return torch.stack([angles.cos(), -angles.sin()], 1) / self.length**0.5

    def spectrum(self, h: Tensor) -> Tensor:
        """[N,2,K,d], of the last L steps of h."""
        basis = self.basis(len(h), h.device)
        return torch.einsum("tpk,tnd->npkd", basis[-self.length :], h[-self.length :])

    def mask(self, hidden: Tensor) -> Tensor:
        return (self.mask_output(hidden.relu()) / self.config.temperature).sigmoid()

    def prefix_masks(self, h: Tensor) -> Tensor:
        """[T,N,K]: the mask of each zero-padded prefix.

        The transform and the mask's first layer are both linear, so they fold into a running sum over steps.
        """
        weight = self.mask_input.weight.view(-1, 2, self.bins, h.shape[2])
        running = torch.bmm(h, torch.einsum("tpk,opkd->tdo", self.basis(len(h), h.device), weight)).cumsum(0)
        if len(h) > self.length:
            running = torch.cat([running[: self.length], running[self.length :] - running[: -self.length]])
        return self.mask(running + self.mask_input.bias)

    def filters(self, masks: Tensor, history: History) -> Tensor:
        """[M] over `own_past`: masking a prefix and reading its last step is a weighted sum over ages."""
        twice = 2 - (torch.arange(self.bins, device=masks.device) * 2 % self.length == 0).to(masks.dtype)
        inverse = self.basis(self.length, masks.device)[:, 0] * twice / self.length**0.5
        by_age = (masks @ inverse.T).flatten()
        ages = history.own_ages.long()
        return by_age.index_select(0, history.own_past.rows * self.length + ages % self.length) * (
            ages < self.length
        )

    def classify(self, spectrum: Tensor, mask: Tensor) -> Tensor:
        return self.summary((spectrum * mask[:, None, :, None]).flatten(1))

    def forward(self, history: History) -> Trace:
        h, neighbours = self.trajectories(history)
        if self.task.type == "classes":
            spectrum = self.spectrum(h)
            mask = self.mask(self.mask_input(spectrum.flatten(1)))
            with torch.no_grad():
                z_v = self.classify(spectrum, 1 - mask)
            views = {"h": h, "mask": mask[None], "spectrum": spectrum, "variant": self.variant_head(z_v)}
            logits = self.invariant_head(self.classify(spectrum, mask))
            return Trace(logits, lambda time: {"weight within a snapshot": neighbours}, views)
        masks = self.prefix_masks(h)
        filters = self.filters(masks, history)
        z_i = sparse.sums(history.own_past, filters[None], h.flatten(0, 1)[:, None]).view(h.shape)

        def weights(time: int) -> dict[str, Tensor]:
            return {"attention × filter": neighbours * own_past_weights(history, filters.abs(), time)}

        return Trace(z_i, weights, {"h": h, "mask": masks, "variant": h - z_i})

    def loss(self, batch: Questions) -> dict[str, Tensor]:
        config, trace = self.config, self(batch.history)
        logits = self.logits(trace.z, batch)
        terms = {"task": self.losses(logits, batch).mean()}
        donors = torch.randint(len(batch.y), (config.interventions, 1), device=logits.device)
        if self.task.type == "classes":
            variant = self.logits(trace.views["variant"], batch)
            terms["variant head"] = self.losses(variant, batch).mean()
            terms |= penalty_terms(
                self.losses(logits * variant.detach()[donors].sigmoid(), batch).mean(1), config
            )
        elif config.penalty or config.variance:
            gates = self.logits(trace.views["variant"].detach(), batch).detach().sigmoid().sigmoid()
            terms |= penalty_terms(gated_link_losses(logits, gates[donors]), config)
        if config.energy_cost:
            amplitude = self.spectrum(trace.views["h"].detach()).square().sum((1, 3)).sqrt()
            kept = (trace.views["mask"][-1] * amplitude).sum(1) / amplitude.sum(1).clamp_min(1e-6)
            terms["kept amplitude"] = config.energy_cost * kept.mean()
        return terms

    @torch.no_grad()
    def extra_metrics(self, feed: Any, split: str) -> dict[str, float]:
        """How often a node's planted invariant bin outranks its variant one, and what each bin is worth."""
        planted = feed.dataset.snapshots.node_data
        if "invariant_bin" not in planted or self.length != feed.dataset.snapshots.steps:
            return {}
        questions = feed.questions(split)
        views, nodes = self(questions.history).views, questions.u
        mask, spectrum = views["mask"][0, nodes], views["spectrum"][nodes]
        figures = {"variant_accuracy": (views["variant"][nodes].argmax(1) == questions.y).float().mean()}
        heights = []
        for kind in ("invariant", "variant"):
            bins = torch.as_tensor(planted[f"{kind}_bin"], device=mask.device)
            heights.append(mask.gather(1, bins[nodes, None]))
            logits = self.invariant_head(self.classify(spectrum, mask.index_fill(1, bins.unique(), 0)))
            figures[f"accuracy_without_{kind}_bins"] = (logits.argmax(1) == questions.y).float().mean()
        figures["mask_auc"] = ((heights[0] - heights[1].T).sign().mean() + 1) / 2
        return {name: float(value) for name, value in figures.items()}

    def summarise(self, feed: Any) -> dict[str, np.ndarray]:
        with torch.no_grad():
            return {"mean_mask": as_array(self(feed.history()).views["mask"][-1].mean(0))}
