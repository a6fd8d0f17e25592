"""CARNAS: choose the architecture from a causal subgraph, and hold it still under interventions."""

from typing import Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor

from ood_core.graphs.batch import Batch
from ood_core.methods.architecture.customised import CustomisedConfig, CustomisedMethod, show_architecture
from ood_core.methods.architecture.customiser import customisation, total_variation
from ood_core.methods.architecture.diagnostics import CHUNK, fixed_permutation
from ood_core.methods.base import Card, Config, Recipes
from ood_core.methods.graph_method import Output
from ood_core.methods.topology.rationale import MOTIF_SELECTOR, PAPER_SELECTOR
from ood_core.methods.topology.selector import Selecting, Selection, SelectorConfig
from ood_core.nn.pooling import mean_pool

LEAST_VARIANCE = 0.01


class CARNASConfig(CustomisedConfig, SelectorConfig):  # type: ignore[misc]
    keep: float = Field(0.4, gt=0, le=1, description="Share of a graph's edges in its causal subgraph")
    soft: float = Field(
        0.0, ge=0, le=1, description="Share of the epochs with noisy soft masks, before the cut"
    )
    main_start: float = Field(
        0.1, ge=0, le=1, description="The supernet's share of the loss in the first epoch"
    )
    main_end: float = Field(0.7, ge=0, le=1, description="The same in the last epoch")
    diversity: float = Field(0.005, ge=0, description="Weight of the cosines between prototypes")
    strength: float = Field(0.6, ge=0, le=1, description="A donor's share of an intervened embedding")
    donors: int = Field(20, ge=1, description="Non-causal embeddings mixed into each causal one")
    penalty: float = Field(0.3, ge=0, description="Weight of the architecture's variance under interventions")
    anchored: bool = Field(True, description="Measure that variance about the graph's own mix, not the mean")
    relative: bool = Field(True, description="Divide it by the variance of the mixes between graphs")
    encoder_norm: bool = Field(True, description="Normalise each chunk per node, so hubs cannot dominate")
    prototype_lr: float = Field(0.02, gt=0, description="The prototypes' learning rate, as a multiple of lr")
    supernet_sees: Literal["causal", "whole"] = Field(
        "causal", description="The graph that the supernet runs on"
    )


class CARNAS(Selecting, CustomisedMethod[CARNASConfig]):
    """One encoder gives H_c and H_s [B,g]. Their blends [B,N_s,g] must all give the mix that H_c gives."""

    card: ClassVar[Card] = Card(
        "CARNAS",
        "architecture",
        "Choose each graph's architecture from its causal subgraph, so that the rest cannot move it.",
        r"L_{pred} + \theta\,\mathbb{E}_i \mathrm{Var}_j\,\alpha\big((1-\mu)H_{c,i} + \mu H_{s,j}\big)",
        "Li et al., Causal-aware Graph Neural Architecture Search under Distribution Shifts, KDD 2025",
        "architectures?data=spurious-motif&method=carnas",
        "The released selector gets no gradient; how this one learns is this project's own design.",
    )
    config_class: ClassVar[type[Config]] = CARNASConfig
    views: ClassVar[tuple[str, ...]] = ("rationale", "architecture", "interventions")
    predictor_sees_structure: ClassVar[bool] = False
    recipes: ClassVar[Recipes] = {
        "spurious-motif": {
            **MOTIF_SELECTOR,
            "norm": "batch",
            "residual": True,
            "lr": 0.01,
            "cosine": True,
            "budget": 6,
            "layers": 2,
            "epochs": 20,
            "narrowing": 0.3,
            "encoder_readout": "mean",
            "readout": "mean",
        },
        "molecule": {"keep": 0.8},
    }
    presets: ClassVar[Recipes] = {
        "no-penalty": {"penalty": 0.0},
        "paper": {
            **PAPER_SELECTOR,
            "scorer": "edge",
            "budget": 0,
            "keep": 0.4,
            "supernet_sees": "whole",
            "anchored": False,
            "relative": False,
            "penalty": 0.85,
            "encoder_norm": False,
            "standardise": False,
            "prune": True,
            "temperature": 4.0,
        },
    }

    def causal(self, batch: Batch, selection: Selection, weight: Tensor | None = None) -> Tensor:
        edges = selection.edge_weight if weight is None else selection.edge_weight * weight
        return self.encoder(batch, edges, selection.node_weight)

    def spurious_code(self, batch: Batch, selection: Selection, causal: Tensor | None = None) -> Tensor:
        """H_s on the scale of H_c, so that blending the codes is blending the embeddings."""
        return self.prototypes.code_like(self.encoder(batch, *selection.complement(batch)), causal)

    def intervene(self, causal: Tensor, donors: Tensor, strength: float) -> Tensor:
        """[B,N_s,L,O] from the codes `causal` [B,g] and `donors` [N_s,g]."""
        return self.mix((1 - strength) * causal[:, None] + strength * donors)

    def predict(
        self,
        batch: Batch,
        selection: Selection,
        mix: Tensor,
        weight: Tensor | None = None,
        trace: list[Tensor] | None = None,
    ) -> Output:
        nodes = None
        if self.config.supernet_sees == "causal":
            weight = selection.edge_weight if weight is None else selection.edge_weight * weight
            nodes = selection.node_weight
        logits, embedding = self.supernet(batch, mix, weight, nodes, trace)
        return Output(logits, embedding, selection.scores, selection.node_scores, selection.kept)

    def forward(self, batch: Batch, weight: Tensor | None = None) -> Output:
        selection = self.select(batch)
        code = self.prototypes.code(self.causal(batch, selection, weight))
        return self.predict(batch, selection, self.mix(code), weight)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        config, sigma = self.config, self.main_share
        selection = self.select(batch)
        h = self.causal(batch, selection)
        code = self.prototypes.code(h)
        mix = self.mix(code)
        self.log(customisation=customisation(mix.detach()))
        terms = {
            "task": sigma * self.task_loss(self.predict(batch, selection, mix).logits, batch),
            "encoder": (1 - sigma) * self.task_loss(self.encoder_head(h), batch),
            "prototypes": (1 - sigma) * config.diversity * self.prototypes.overlap(),
            **self.selector.loss(selection, batch, self.epoch / config.epochs),
        }
        if config.penalty:
            # Batches are shuffled, so their first graphs are a random draw of donors.
            donors = self.spurious_code(batch, selection, h)[: config.donors]
            moved = self.intervene(code, donors, config.strength)
            variance = architecture_variance(moved, mix if config.anchored else None)
            if config.relative:
                # Otherwise the cheapest way to hold a mix still is to give all graphs the same one.
                variance = variance / (architecture_variance(mix[None]) + LEAST_VARIANCE)
            terms["penalty"] = (1 - sigma) * config.penalty * variance
        return terms

    def describe(self, batch: Batch, weight: Tensor | None = None) -> Output:
        selection = self.select(batch)
        code = self.prototypes.code(self.causal(batch, selection, weight))
        mix = self.mix(code)
        trace: list[Tensor] = []
        output = show_architecture(self.predict(batch, selection, mix, weight, trace), mix, trace)
        with torch.no_grad():
            output.graph_views |= {"causal_code": code, "spurious_code": self.spurious_code(batch, selection)}
            seen = mean_pool(selection.z, batch, selection.node_weight)
            output.signature = torch.cat([output.embedding, seen], dim=1)
        return output

    def encode(self, batch: Batch) -> Tensor:
        return self.causal(batch, self.select(batch))

    def logits_under(self, batch: Batch, mix: Tensor) -> Tensor:
        return self.predict(batch, self.select(batch), mix).logits

    @torch.no_grad()
    def extra_metrics(self, feed: Any, split: str) -> dict[str, float]:
        selections = [(chunk, self.select(chunk)) for chunk in feed.split(split).chunks(CHUNK)]
        causal = torch.cat([self.prototypes.code(self.causal(*pair)) for pair in selections])
        spurious = torch.cat([self.spurious_code(*pair) for pair in selections])
        donors = spurious[fixed_permutation(len(spurious), spurious.device)[: self.config.donors]]
        moved = self.intervene(causal, donors, self.config.strength)
        return super().extra_metrics(feed, split) | {
            "intervention_shift": float(total_variation(moved, self.mix(causal)[:, None]).mean()),
            "intervention_spread": float(total_variation(moved, moved.mean(1, keepdim=True)).mean()),
        }


def architecture_variance(mixes: Tensor, anchor: Tensor | None = None) -> Tensor:
    """L_arch of `mixes` [B,N_s,L,O]: their population variance over donors, summed over the architecture.

    About an `anchor` [B,L,O] it also counts a move that all donors cause alike.
    """
    centre = mixes.mean(1) if anchor is None else anchor
    return (mixes - centre[:, None]).square().mean(1).sum((1, 2)).mean()
