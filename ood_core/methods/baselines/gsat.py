"""GSAT: stochastic attention under an information bottleneck."""

import math
from typing import ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor

from ood_core.graphs.batch import Batch
from ood_core.graphs.structure import STRUCTURE_DIM
from ood_core.graphs.task import DataSpec
from ood_core.methods.backbone import BackboneConfig, BackboneMethod
from ood_core.methods.base import Card, Config, Recipes
from ood_core.methods.graph_method import Output
from ood_core.methods.topology.selector import logistic_noise, score_edges
from ood_core.nn.aggregate import edge_product
from ood_core.nn.layers import mlp


class GSATConfig(BackboneConfig):
    scorer: Literal["node", "edge"] = Field("node", description="Score nodes and multiply, or score edges")
    penalty: float = Field(1.0, ge=0, description="Weight of the KL term")
    final_r: float = Field(0.5, gt=0, le=0.9, description="Where the prior keep-probability ends")


def bernoulli_kl(p: Tensor, r: float) -> Tensor:
    p = p.clamp(1e-6, 1 - 1e-6)
    return p * (p.log() - math.log(r)) + (1 - p) * ((1 - p).log() - math.log(1 - r))


class GSAT(BackboneMethod[GSATConfig]):
    """One GNN runs twice: Z [N,d] gives keep-probabilities, and their samples weight the second pass."""

    card: ClassVar[Card] = Card(
        "GSAT",
        "baseline",
        "Drop edges at random; only those the label needs earn a high keep-probability.",
        r"\ell(f(\alpha\odot G), y) + \beta\,\mathrm{KL}(\alpha\,\|\,r)",
        "Miao, Liu and Li, Interpretable and Generalizable Graph Learning via Stochastic Attention, "
        "ICML 2022",
        "showcases?data=mutagenicity&method=gsat",
    )
    config_class: ClassVar[type[Config]] = GSATConfig
    views: ClassVar[tuple[str, ...]] = ("rationale",)
    predictor_sees_structure: ClassVar[bool] = False
    recipes: ClassVar[Recipes] = {
        "spurious-motif": {
            "structure": True,
            "clutter": 0.5,
            "norm": "layer",
            "readout": "max",
            "penalty": 0.1,
        },
        # Batch norm would mix the statistics of the two passes, which costs accuracy on diffuse tasks.
        "molecule": {"norm": "none", "final_r": 0.7, "penalty": 0.1},
        "substructure": {"norm": "batch", "final_r": 0.5, "penalty": 1.0},
        "sentence": {"final_r": 0.7},
        "digit": {"final_r": 0.7, "norm": "layer"},
    }
    presets: ClassVar[Recipes] = {
        "paper": {
            "structure": False,
            "clutter": 0.0,
            "readout": "sum",
            "layers": 2,
            "hidden": 64,
            "dropout": 0.3,
        },
        "paper:spurious-motif": {"scorer": "edge", "penalty": 1.0, "final_r": 0.7},
        "paper:sentence": {"scorer": "edge"},
        "no-penalty": {"penalty": 0.0},
    }

    def __init__(self, config: GSATConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        width = (config.hidden + STRUCTURE_DIM * config.structure) * (2 if config.scorer == "edge" else 1)
        self.scorer = mlp(width, 2 * config.hidden, 1)

    @property
    def r(self) -> float:
        """Falls from 0.9 in steps of 0.1, a step for each tenth of the epochs."""
        return max(self.config.final_r, 0.9 - 0.1 * (10 * self.epoch // self.config.epochs))

    def selectable(self) -> bool:
        return self.r <= self.config.final_r + 1e-9

    def keep_logits(self, batch: Batch) -> Tensor:
        """[N] or [E], by the kind of scorer."""
        z = self.gnn(batch)
        if self.config.structure and batch.structure is not None:
            z = torch.cat([z, batch.structure], dim=1)
        return (
            self.scorer(z).squeeze(1) if self.config.scorer == "node" else score_edges(self.scorer, z, batch)
        )

    def attend(self, batch: Batch, alpha: Tensor, weight: Tensor | None = None) -> Output:
        nodes = alpha if self.config.scorer == "node" else None
        scores = alpha if nodes is None else edge_product(nodes, batch)
        embedding = self.embed(batch, scores if weight is None else scores * weight, nodes)
        return Output(self.head(embedding), embedding, scores, nodes)

    def forward(self, batch: Batch, weight: Tensor | None = None) -> Output:
        return self.attend(batch, self.keep_logits(batch).sigmoid(), weight)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        logits = self.keep_logits(batch)
        output = self.attend(batch, (logits + logistic_noise(logits)).sigmoid())
        kl = bernoulli_kl(logits.sigmoid(), self.r).sum() / max(len(logits), 1)
        return {"task": self.task_loss(output.logits, batch), "penalty": self.config.penalty * kl}
