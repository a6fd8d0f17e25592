"""EAGLE: route edges among latent environments, and intervene on those that vary over time."""

import math
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from ood_core.graphs.snapshot_batch import History, Questions
from ood_core.graphs.task import DataSpec
from ood_core.methods.base import Card, Config, Recipes
from ood_core.methods.dynamic.base import SCALAR_PACE, DynamicConfig, DynamicMethod, Trace, ends
from ood_core.methods.graph_method import as_array
from ood_core.nn import sparse_attention as sparse
from ood_core.nn.layers import Dropout, mlp

LATENT = 8
VAE_SAMPLES = 2048


class EAGLEConfig(DynamicConfig):
    hidden: int = Field(16, ge=2, le=4096, description="Width of all channels together")
    heads: int = Field(4, ge=2, le=64, description="Environments, each a channel (K)")
    window: int = Field(0, ge=0, description="Snapshots that an explanation looks back on; 0 is all")
    bias: bool = Field(True, description="Learn a scale and a bias for each pair's score")
    rounds: int = Field(2, ge=1, le=32, description="Rounds of routing (R)")
    neighbours: int = Field(
        10, ge=1, description="A node with more neighbours scales their sum down to this many"
    )
    memory: float = Field(0.15, ge=0, lt=1, description="Weight of earlier snapshots in a state (γ)")
    dropout: float = Field(0.0, ge=0, le=0.9, description="Dropout between layers")
    predict_from: Literal["all", "invariant"] = Field("all", description="The channels that score a pair")
    interventions: int = Field(4, ge=2, le=1000, description="Interventions per step (S)")
    intervened: float = Field(0.5, gt=0, le=1, description="Share of the nodes in each intervention (r)")
    generated: float = Field(0.1, ge=0, le=1, description="Share of the donors that the VAE makes")
    penalty: float = Field(2.5, ge=0, description="Weight of the variance of the intervened losses (α)")
    vae_weight: float = Field(0.01, ge=0, description="Weight of the VAE's loss (β)")


class ChannelVAE(nn.Module):
    """Channel vectors [n,K,Δ], each conditioned on its channel's number."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.channels = channels
        self.encoder = mlp(width + channels, 4 * LATENT, 2 * LATENT)
        self.decoder = mlp(LATENT + channels, 4 * LATENT, width)

    def labelled(self, x: Tensor) -> Tensor:
        return torch.cat([x, torch.eye(self.channels, device=x.device).expand(len(x), -1, -1)], 2)

    def generate(self, noise: Tensor) -> Tensor:
        return self.decoder(self.labelled(noise))

    def loss(self, samples: Tensor) -> Tensor:
        mean, log_scale = self.encoder(self.labelled(samples)).chunk(2, 2)
        rebuilt = self.generate(mean + log_scale.exp() * torch.randn_like(mean))
        return ((rebuilt - samples).square().sum(2) + divergence(mean, log_scale)).mean()


def divergence(mean: Tensor, log_scale: Tensor) -> Tensor:
    """KL(N(mean, scale²) ‖ N(0, I)) over the last dimension."""
    return ((mean.square() + (2 * log_scale).expm1()) / 2 - log_scale).sum(-1)


def running_variances(z: Tensor) -> Tensor:
    """[T,N,K]: each channel's variance over the steps so far, averaged over its entries."""
    moved = z.detach() - z[:1].detach()
    count = torch.arange(1, len(z) + 1, device=z.device).view(-1, 1, 1, 1)
    return (moved.square().cumsum(0) / count - (moved.cumsum(0) / count).square()).mean(3).clamp_min(0)


def invariant_channels(variances: Tensor) -> Tensor:
    """[...,K] bool: the j steadiest channels, j being where the gap between the two groups stops growing."""
    ordered, order = variances.sort(dim=-1, stable=True)
    channels = ordered.shape[-1]
    j = torch.arange(1, channels, device=ordered.device)
    lower = ordered.cumsum(-1)[..., :-1]
    gaps = (ordered.sum(-1, keepdim=True) - lower) / (channels - j) - lower / j
    count = 1 + (gaps.diff(dim=-1) > 0).cumprod(-1).sum(-1, keepdim=True)
    kept = torch.arange(channels, device=ordered.device) < count
    return torch.zeros_like(kept).scatter_(-1, order, kept)


class EAGLE(DynamicMethod[EAGLEConfig]):
    """States z [T,N,K,Δ]; routing weights ρ [K,S] over the messages; invariant channels I [N,K]."""

    card: ClassVar[Card] = Card(
        "EAGLE",
        "topology",
        "Sort edges into latent environments, and trust those in which a node changes least over time.",
        r"L + \alpha\,\mathrm{Var}_i\,L\big(I \odot z + (1 - I) \odot \tilde z_i\big)"
        r" + \beta\,L_{\mathrm{VAE}}",
        "Yuan et al., Environment-Aware Dynamic Graph Learning for Out-of-Distribution Generalization, "
        "NeurIPS 2023",
        "dynamics?method=eagle",
        "Built from the authors' slides and code, without that code's use of future snapshots.",
    )
    config_class: ClassVar[type[Config]] = EAGLEConfig
    views: ClassVar[tuple[str, ...]] = ("neighbours", "channels")
    recipes: ClassVar[Recipes] = {
        "dynamic": {"epochs": 80, "lr": 0.03, "layers": 1},
        "planted-neighbours": {"memory": 0.5},
    }
    presets: ClassVar[Recipes] = {
        "no-penalty": {"penalty": 0.0},
        "paper": {
            "hidden": 100,
            "heads": 5,
            "layers": 2,
            "memory": 0.15,
            "dropout": 0.3,
            "bias": False,
            "interventions": 10,
            "generated": 0.01,
            "penalty": 3.0,
        },
    }

    def __init__(self, config: EAGLEConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.project = nn.Linear(spec.node_dim, config.hidden)
        self.dropout = Dropout(config.dropout)
        self.log_scale = nn.Parameter(torch.zeros(()), requires_grad=config.bias)
        self.vae = ChannelVAE(config.heads, config.hidden // config.heads)

    def link_logits(self, first: Tensor, second: Tensor) -> Tensor:
        scale = self.log_scale.exp() / self.config.hidden if self.config.bias else 1.0
        return scale * (first * second).sum(-1) + SCALAR_PACE * self.bias

    def route(self, x: Tensor, history: History) -> tuple[Tensor, Tensor]:
        """x [T·N,K,Δ] gives the routed sums c, alike, and ρ."""
        pattern, config = history.present, self.config
        x = unit(x)
        # The mean of what drawing a table of m neighbours would give.
        cap = (config.neighbours / pattern.counts.clamp_min(1)).clamp_max(1)[:, None, None]
        rho = x.new_full((config.heads, len(pattern.rows)), 1 / config.heads)
        c = torch.addcmul(x, cap, sparse.sums(pattern, rho, x))
        for _ in range(config.rounds - 1):
            rho = sparse.dots(pattern, unit(c), x).softmax(0)
            c = torch.addcmul(x, cap, sparse.sums(pattern, rho, x))
        return c, rho

    def mix(self, c: Tensor) -> Tensor:
        """Blend each step of c [T,...] with the mean of the states before it."""
        states, total = [], torch.zeros_like(c[0])
        for step, now in enumerate(c.unbind(0)):
            states.append(now.lerp(total / step, self.config.memory) if step else now)
            total = total.add(states[-1], alpha=1 / (1 + math.exp(-step)))
        return torch.stack(states)

    def forward(self, history: History) -> Trace:
        z = self.project(history.x).view(history.steps, history.nodes, self.config.heads, -1)
        for layer in range(self.config.layers):
            x = self.dropout(functional.leaky_relu(z)) if layer else z
            c, rho = self.route(x.flatten(0, 1), history)
            z = self.mix(c.view(z.shape))
        views = {"z": z, "routing": rho}
        if self.config.predict_from == "invariant" or not self.training:
            views["variances"] = running_variances(z)
            views["invariant"] = invariant_channels(views["variances"])
        if self.config.predict_from == "invariant":
            z = z * views["invariant"][..., None]

        def weights(time: int) -> dict[str, Tensor]:
            kept = (rho.T * views["invariant"][time, history.receiver]).sum(1)
            return {"invariant routing": kept} | {
                f"environment {k + 1}": share for k, share in enumerate(rho)
            }

        return Trace(z.flatten(2), weights, views)

    def intervene(self, z: Tensor, invariant: Tensor) -> Tensor:
        """z [T,N,K,Δ] with the variant channels of some nodes overwritten, each from its own channel."""
        config, (steps, nodes, channels, width), device = self.config, z.shape, z.device
        chosen = torch.rand(nodes, 1, device=device) < config.intervened
        with torch.no_grad():
            # Per channel, nodes for which it is variant come first; a donor is one of them, at any step.
            candidates = invariant.to(torch.uint8).argsort(dim=0, stable=True)
            picks = (
                (torch.rand(nodes, channels, device=device) * (~invariant).sum(0)).long().clamp_max(nodes - 1)
            )
            step = torch.randint(steps, (steps, nodes, 1), device=device)
            rows = (step * nodes + candidates.gather(0, picks)) * channels + torch.arange(
                channels, device=device
            )
            donors = z.reshape(-1, width).index_select(0, rows.flatten()).view(z.shape)
            made = self.vae.generate(torch.randn(nodes, channels, LATENT, device=device))
            donors = donors.lerp(
                made, (torch.rand(nodes, 1, 1, device=device) < config.generated).to(z.dtype)
            )
        replaced = (chosen & ~invariant)[..., None].to(z.dtype).expand(-1, -1, width).contiguous()
        return torch.addcmul(donors * replaced, z, 1 - replaced)

    def intervened_losses(self, z: Tensor, invariant: Tensor, batch: Questions) -> Tensor:
        """[S]. All score the same pairs, so that their variance is not the noise of sampling pairs."""
        logits = [
            self.link_logits(*ends(self.intervene(z, invariant).flatten(2), batch))
            for _ in range(self.config.interventions)
        ]
        return self.losses(torch.stack(logits), batch).mean(1)

    def loss(self, batch: Questions) -> dict[str, Tensor]:
        config, trace = self.config, self(batch.history)
        z = trace.views["z"]
        samples = z.detach().flatten(0, 1)
        samples = samples[torch.randint(len(samples), (VAE_SAMPLES,), device=z.device)]
        terms = {
            "task": self.losses(self.logits(trace.z, batch), batch).mean(),
            "vae": config.vae_weight * self.vae.loss(samples),
        }
        if config.penalty:
            invariant = invariant_channels(z.detach().var(0, correction=0).mean(2))
            terms["intervened variance"] = config.penalty * self.intervened_losses(z, invariant, batch).var()
        return terms

    def summarise(self, feed: Any) -> dict[str, np.ndarray]:
        with torch.no_grad():
            return {"invariant_share": as_array(self(feed.history()).views["invariant"][-1].float().mean(0))}


def unit(x: Tensor) -> Tensor:
    # A product with ones sums a short last dimension far quicker than `sum` does.
    return x * (x.square() @ x.new_ones(x.shape[-1], 1) + 1e-12).rsqrt()
