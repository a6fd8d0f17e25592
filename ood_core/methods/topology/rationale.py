"""The base of methods that predict from a selected subgraph alone."""

from typing import ClassVar, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from ood_core.graphs.batch import Batch
from ood_core.methods.backbone import BackboneMethod
from ood_core.methods.base import Recipes
from ood_core.methods.graph_method import Output
from ood_core.methods.topology.selector import Selecting, Selection, SelectorConfig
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
PAPER_SELECTOR = {
    "structure": False,
    "selector_conv": "gin",
    "evidence": 0.0,
    "binary": False,
    "soft": 0.0,
    "clutter": 0.0,
}


class RationaleMethod(Selecting, BackboneMethod[S]):
    """The predictor gets raw features and the kept edges, and pools over kept nodes only."""

    predictor_sees_structure: ClassVar[bool] = False
    needs_slopes: ClassVar[bool] = False
    recipes: ClassVar[Recipes] = {
        "spurious-motif": MOTIF_SELECTOR,
        "molecule": {"keep": 0.5, "soft": 0.6, "sparsity": 0.1},
        # Properties of a whole molecule lose too much to a deep cut.
        "moleculenet": {"keep": 0.9, "soft": 0.0, "selector_layers": 1},
        "substructure": {"keep": 0.2, "soft": 0.8, "sparsity": 0.2},
        "benzene": {"keep": 0.4},
        "sentence": {"selector_layers": 1, "selector_conv": "sage"},
        "digit": {"selector_layers": 1, "selector_conv": "sage", "keep": 0.3, "soft": 0.7, "sparsity": 0.3},
        "bare": {"selector_conv": "sage", "evidence": 1.0, "soft": 0.0},
    }
    presets: ClassVar[Recipes] = {
        "paper": {**PAPER_SELECTOR, "budget": 0},
        "paper:spurious-motif": {"keep": 0.25},
        "paper:sentence": {"keep": 0.6},
        "paper:digit": {"keep": 0.8},
        "no-penalty": {"penalty": 0.0},
    }

    def predict(self, batch: Batch, selection: Selection, weight: Tensor | None = None) -> Output:
        edges = selection.edge_weight if weight is None else selection.edge_weight * weight
        # Picking rows out needs their number on the host, which on a GPU would be a sync.
        if (
            selection.kept is not None
            and self.training
            and batch.device.type == "cpu"
            and self._nodes_are_alike(batch)
        ):
            embedding = self._embed_kept(batch, selection.kept, edges, selection.node_weight)
        else:
            embedding = self.embed(batch, edges, selection.node_weight)
        return Output(
            self.head(embedding), embedding, selection.scores, selection.node_scores, selection.kept
        )

    def _nodes_are_alike(self, batch: Batch) -> bool:
        noiseless = not (self.config.dropout or self.config.input_dropout)
        return (
            noiseless
            and batch.edge_x is None
            and batch.x.shape[1] == 1
            and bool((batch.x == batch.x[0]).all())
        )

    def _embed_kept(self, batch: Batch, kept: Tensor, edges: Tensor, nodes: Tensor) -> Tensor:
        """What `embed` gives, from the rationale's rows alone: one spare node stands for all the isolated
        rest.
        """
        inside = nodes > 0
        rows, edge_rows = inside.nonzero().squeeze(1), kept.nonzero().squeeze(1)
        if len(rows) == batch.num_nodes:
            return self.embed(batch, edges, nodes)
        counts = torch.bincount(batch.node_graph.index_select(0, rows), minlength=batch.num_graphs)
        counts[-1] += 1
        small = Batch.build(
            batch.x[: len(rows) + 1], (inside.cumsum(0) - 1)[batch.edges.index_select(1, edge_rows)], counts
        )
        h = self.gnn(small, edges.index_select(0, edge_rows), copies=batch.num_nodes - len(rows) - 1)
        return self.readout(h, small, functional.pad(nodes.index_select(0, rows), (0, 1)))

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
