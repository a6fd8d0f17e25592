"""DIDA: disentangled attention over all past neighbours, with spatio-temporal intervention."""

from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from ood_core.graphs.snapshot_batch import History, Questions
from ood_core.graphs.task import DataSpec
from ood_core.methods.base import Card, Config, Recipes
from ood_core.methods.dynamic.base import SCALAR_PACE, DynamicConfig, DynamicMethod, Trace, ends, time_code
from ood_core.methods.dynamic.intervention import (
    InterventionConfig,
    donors_within,
    gated_link_losses,
    penalty_terms,
)
from ood_core.methods.graph_method import as_array
from ood_core.nn import sparse_attention as sparse
from ood_core.nn.layers import mlp
from ood_core.nn.losses import group_means, present_variance

GATE_MARGIN = 1e-4


class DIDAConfig(DynamicConfig, InterventionConfig):
    gated: bool = Field(True, description="Blend the feed-forward block in by a learned gate")
    age_slope: bool = Field(False, description="Learn to discount old edges, in place of a time code")
    full_mask: bool = Field(False, description="Scale the feature mask to a mean of 1, not a sum of 1")
    negate: Literal["scores", "weights"] = Field("scores", description="What the variant attention negates")
    train_variant_head: bool = Field(False, description="Train the variant head, and apply one sigmoid to it")
    donors: Literal["anywhere", "snapshot", "node"] = Field("anywhere", description="Where a swap comes from")
    snapshot_variance: float = Field(0.0, ge=0, description="Weight of the variance over snapshots (V-REx)")
    warmup: float = Field(0.25, ge=0, le=1, description="Share of the epochs before that variance applies")


class DisentangledLayer(nn.Module):
    """h [T,N,d] gives z_I and z_V [T,N,d], and the attentions m_I and m_V [H,M] over `history.past`."""

    def __init__(self, config: DIDAConfig) -> None:
        super().__init__()
        self.config, width = config, config.hidden
        self.time = None if config.age_slope else nn.Linear(width, width)
        self.slope = nn.Parameter(torch.zeros(())) if config.age_slope else None
        self.qkv = nn.Linear(width, 3 * width)
        self.mask = nn.Parameter(torch.ones(width))
        self.block = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.gate = nn.Parameter(torch.ones(())) if config.gated else None

    def feature_mask(self) -> Tensor:
        return self.mask.softmax(0) * (len(self.mask) if self.config.full_mask else 1)

    def feed_forward(self, x: Tensor) -> Tensor:
        return x + self.block(x) if self.gate is None else x.lerp(self.block(x), self.gate.sigmoid())

    def forward(
        self, h: Tensor, history: History, variant: bool
    ) -> tuple[Tensor, Tensor | None, Tensor, Tensor | None]:
        pattern = history.past[0]
        g = h if self.time is None else h + self.time(time_code(history, h.shape[2]))
        q, k, v = self.qkv(g).view(pattern.size, 3, self.config.heads, -1).unbind(1)
        scores = sparse.dots(pattern, q / q.shape[2] ** 0.5, k)
        discount = 0.0 if self.slope is None else SCALAR_PACE * self.slope * history.past_ages
        m_i = sparse.softmax(pattern, scores - discount)
        z_i = self.feed_forward(self.feature_mask() * sparse.sums(pattern, m_i, v).reshape(h.shape) + h)
        if not variant:
            return z_i, None, m_i, None
        m_v = sparse.softmax(pattern, -scores - discount if self.config.negate == "scores" else -m_i)
        return z_i, self.feed_forward(sparse.sums(pattern, m_v, v).reshape(h.shape)), m_i, m_v


class DIDA(DynamicMethod[DIDAConfig]):
    card: ClassVar[Card] = Card(
        "DIDA",
        "topology",
        "Attend to invariant and variant past neighbours apart, and predict from the invariant ones alone.",
        r"L_I + \lambda\,\mathbb{E}_i L_i + \kappa\,\mathrm{Var}_i\,L_i",
        "Zhang et al., Dynamic Graph Neural Networks Under Spatio-Temporal Distribution Shift, NeurIPS 2022",
        "dynamics",
        "Built from the authors' slides and code. "
        "The one-layer backbone and the variance over snapshots are ours.",
    )
    config_class: ClassVar[type[Config]] = DIDAConfig
    views: ClassVar[tuple[str, ...]] = ("neighbours", "feature mask")
    recipes: ClassVar[Recipes] = {
        "dynamic": {"epochs": 100, "lr": 0.02, "layers": 1, "bias": True},
        "collegemsg": {"epochs": 150, "lr": 0.01, "bias": False, "variance": 1e7},
        "planted-neighbours": {
            "epochs": 200,
            "lr": 0.01,
            "heads": 1,
            "age_slope": True,
            "full_mask": True,
            "penalty": 0.0,
            "variance": 0.0,
            "snapshot_variance": 300.0,
        },
    }
    presets: ClassVar[Recipes] = {
        "no-penalty": {"penalty": 0.0, "variance": 0.0, "snapshot_variance": 0.0},
        "intervention": {"penalty": 0.1, "variance": 1e5, "snapshot_variance": 0.0},
        "snapshot-variance": {"penalty": 0.0, "variance": 0.0, "snapshot_variance": 300.0},
        "paper": {
            "lr": 0.01,
            "layers": 2,
            "heads": 2,
            "bias": False,
            "age_slope": False,
            "full_mask": False,
            "penalty": 0.1,
            "variance": 1e5,
            "snapshot_variance": 0.0,
        },
    }

    def __init__(self, config: DIDAConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.project = nn.Linear(spec.node_dim, config.hidden, bias=False)
        self.layers = nn.ModuleList(DisentangledLayer(config) for _ in range(config.layers))
        self.variant_head = mlp(2 * config.hidden, config.hidden, 1)

    @property
    def intervenes(self) -> bool:
        return bool(self.config.penalty or self.config.variance)

    def forward(self, history: History) -> Trace:
        h, views = self.project(history.x), {}
        for number, layer in enumerate(self.layers, 1):
            last = number == len(self.layers)
            z_i, z_v, m_i, m_v = layer(h, history, not last or self.intervenes or not self.training)
            views[f"m_I/{number}"] = m_i
            if z_v is not None:
                views |= {f"m_V/{number}": m_v, "z_V": z_v.detach()}
            if not last:
                h = (z_i + z_v).relu()

        def weights(time: int) -> dict[str, Tensor]:
            pattern, message = history.past
            now = slice(*pattern.offsets[[time * history.nodes, (time + 1) * history.nodes]].tolist())
            invariant, variant = (
                torch.stack([m[:, now] for name, m in views.items() if name.startswith(kind)])
                for kind in ("m_I", "m_V")
            )
            named = {"invariant attention": invariant.mean((0, 1)), "variant attention": variant.mean((0, 1))}
            if invariant.shape[:2] != (1, 1):
                for layer, head in np.ndindex(*invariant.shape[:2]):
                    named[f"layer {layer + 1}, head {head + 1}"] = invariant[layer, head]
            return {
                name: m.new_zeros(len(history.time)).index_copy(0, message[now], m)
                for name, m in named.items()
            }

        return Trace(z_i, weights, views)

    def loss(self, batch: Questions) -> dict[str, Tensor]:
        config, trace = self.config, self(batch.history)
        logits = self.logits(trace.z, batch)
        losses = self.losses(logits, batch)
        terms = {"task": losses.mean()}
        if self.intervenes:
            variant = self.variant_head(torch.cat(ends(trace.views["z_V"], batch), 1))[:, 0]
            p_v = variant.detach().sigmoid()
            if config.train_variant_head:
                terms["variant head"] = functional.binary_cross_entropy_with_logits(variant, batch.y)
            # The released code applies a second sigmoid, which confines a gate to (0.5, 0.731).
            gates = p_v.clamp(GATE_MARGIN, 1 - GATE_MARGIN) if config.train_variant_head else p_v.sigmoid()
            terms |= penalty_terms(gated_link_losses(logits, gates[self.donors(batch)]), config)
        if config.snapshot_variance:
            assert batch.time is not None
            weight = config.snapshot_variance * (self.epoch >= config.warmup * config.epochs)
            terms["snapshot variance"] = weight * present_variance(
                *group_means(losses, batch.time, batch.history.steps)
            )
        return terms

    def donors(self, batch: Questions) -> Tensor:
        """[S,1] or [S,B]: the pair whose variant prediction gates each pair, in each intervention."""
        count, history = self.config.interventions, batch.history
        if self.config.donors == "snapshot" and batch.time is not None:
            return donors_within(batch.time, history.steps, count)
        if self.config.donors == "node":
            return donors_within(batch.u, history.nodes, count)
        return torch.randint(len(batch.y), (count, 1), device=history.device)

    def summarise(self, feed: Any) -> dict[str, np.ndarray]:
        masks = [layer.feature_mask() for layer in self.layers if isinstance(layer, DisentangledLayer)]
        return {
            "feature_mask": as_array(torch.stack(masks)),
            "input_norm": as_array(self.project.weight.norm(dim=0)),
        }
