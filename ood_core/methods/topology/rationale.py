"""The base of methods that predict from a selected subgraph alone."""

from typing import ClassVar, TypeVar

import torch
from torch import Tensor

from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.methods.backbone import BackboneMethod
from ood_core.methods.base import Recipes
from ood_core.methods.graph_method import Output
from ood_core.methods.topology.selector import Selection, Selector, SelectorConfig
from ood_core.nn.pooling import mean_pool

S = TypeVar("S", bound=SelectorConfig)

MOTIF_SELECTOR = {
    "structure": True,
    "selector_conv": "sage",
    "selector_layers": 2,
    "evidence": 1.0,
    "binary": True,
    "soft": 0.0,
    "clutter": 0.5,
}
# What the papers describe: no structural features, soft start, evidence loss or clutter.
PAPER_SELECTOR = {"structure": False, "selector_conv": "gin", "evidence": 0.0, "binary": False, "soft": 0.0, "clutter": 0.0}


class RationaleMethod(BackboneMethod[S]):
    """The predictor gets raw features and the kept edges, and pools over kept nodes only."""

    predictor_sees_structure: ClassVar[bool] = False
    recipes: ClassVar[Recipes] = {
        "spurious-motif": MOTIF_SELECTOR,
        "molecule": {"keep": 0.8, "soft": 0.3},
        "substructure": {"keep": 0.2, "soft": 0.8, "sparsity": 0.2},
        "benzene": {"keep": 0.4},
        "sentence": {"selector_layers": 1, "selector_conv": "sage"},
        "digit": {"selector_layers": 1, "selector_conv": "sage", "keep": 0.5},
        "bare": {"selector_conv": "sage", "evidence": 1.0, "soft": 0.0},
    }
    presets: ClassVar[Recipes] = {
        "paper": {**PAPER_SELECTOR, "budget": 0},
        "paper:spurious-motif": {"keep": 0.25},
        "paper:sentence": {"keep": 0.6},
        "paper:digit": {"keep": 0.8},
        "no-penalty": {"penalty": 0.0},
    }

    def __init__(self, config: S, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.selector = Selector(config, spec)

    @property
    def soft(self) -> bool:
        return self.epoch < int(self.config.soft * (self.config.epochs - 1))

    def selectable(self) -> bool:
        return not self.soft

    def select(self, batch: Batch) -> Selection:
        return self.selector(batch, self.training and self.soft)

    def predict(self, batch: Batch, selection: Selection, weight: Tensor | None = None) -> Output:
        edges = selection.edge_weight if weight is None else selection.edge_weight * weight
        embedding = self.embed(batch, edges, selection.node_weight)
        return Output(self.head(embedding), embedding, selection.scores, selection.node_scores, selection.kept)

    @torch.no_grad()
    def frozen_nodes(self, batch: Batch, weight: Tensor) -> Tensor:
        """The predictor's node embeddings of a complement, which must not move its batch-norm statistics."""
        if not self.training:
            return self.gnn(batch, weight)
        try:
            return self.gnn.eval()(batch, weight)
        finally:
            self.gnn.train()

    def forward(self, batch: Batch, weight: Tensor | None = None) -> Output:
        return self.predict(batch, self.select(batch), weight)

    def describe(self, batch: Batch, weight: Tensor | None = None) -> Output:
        selection = self.select(batch)
        output = self.predict(batch, selection, weight)
        with torch.no_grad():
            # What was picked, and how it looked to the selector: a forced pick differs in the second.
            seen = mean_pool(selection.z, batch, selection.node_weight)
            output.signature = torch.cat([output.embedding, seen], dim=1)
            self.add_views(output, batch, selection)
        return output

    def add_views(self, output: Output, batch: Batch, selection: Selection) -> None:
        raise NotImplementedError
