"""A GNN, a readout and a linear head: the network that ERM trains and other methods build on.

Its recipes are shared, so each method meets ERM on the same backbone and training budget.
"""

from typing import Any, ClassVar, TypeVar

from pydantic import Field
from torch import Tensor, nn

from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.methods.base import Recipes
from ood_core.methods.graph_method import GraphConfig, GraphMethod, Output
from ood_core.nn.gnn import GNN
from ood_core.nn.layers import ConvName, NormName
from ood_core.nn.pooling import Readout, ReadoutName


class BackboneConfig(GraphConfig):
    conv: ConvName = Field("gin", description="Kind of layer")
    norm: NormName = Field("none", description="Normalisation after each layer")
    readout: ReadoutName = Field("mean", description="How nodes are pooled")
    residual: bool = Field(False, description="Add each layer's input to its output")
    dropout: float = Field(0.0, ge=0, le=0.9, description="Dropout after each layer")
    input_dropout: float = Field(0.0, ge=0, le=0.9, description="Dropout on the node features")


def make_gnn(config: BackboneConfig, spec: DataSpec, **changes: Any) -> GNN:
    shared = {"hidden", "layers", "conv", "norm", "dropout", "input_dropout", "residual", "structure"}
    return GNN(spec, **{**config.model_dump(include=shared), **changes})


B = TypeVar("B", bound=BackboneConfig)


class BackboneMethod(GraphMethod[B]):
    # Rationale methods show structural features to their selector only.
    predictor_sees_structure: ClassVar[bool] = True
    recipes: ClassVar[Recipes] = {
        "spurious-motif": {
            "epochs": 20,
            "lr": 0.01,
            "cosine": True,
            "norm": "batch",
            "residual": True,
            "budget": 6,
        },
        "triangles": {
            "epochs": 25,
            "lr": 0.01,
            "cosine": True,
            "norm": "batch",
            "residual": True,
            "readout": "sum",
        },
        "factors": {"epochs": 8, "norm": "batch", "readout": "sum"},
        "molecule": {
            "hidden": 64,
            "norm": "batch",
            "residual": True,
            "dropout": 0.2,
            "readout": "mean+sum",
            "batch_size": 64,
            "epochs": 30,
            "lr": 2e-3,
            "cosine": True,
        },
        "substructure": {
            "layers": 2,
            "dropout": 0.0,
            "epochs": 16,
            "batch_size": 128,
            "lr": 3e-3,
            "keep": 0.2,
        },
        "benzene": {"layers": 3, "epochs": 5, "keep": 0.3},
        **{name: {"epochs": 80} for name in ("esol", "freesolv")},
        **{name: {"epochs": 60, "batch_size": 128, "lr": 3e-3} for name in ("tox21", "toxcast")},
        "ames": {"epochs": 50, "batch_size": 128, "lr": 3e-3},
        "hiv": {"epochs": 30, "batch_size": 256, "lr": 3e-3},
        "digit": {
            "conv": "sage",
            "hidden": 48,
            "layers": 2,
            "norm": "batch",
            "readout": "mean+max",
            "batch_size": 64,
            "lr": 0.01,
            "epochs": 10,
            "cosine": True,
        },
        "plain": {"norm": "batch", "residual": True, "readout": "mean+max", "batch_size": 64, "cosine": True},
        "bare": {"structure": True},
        "sentence": {
            "hidden": 64,
            "layers": 2,
            "conv": "sage",
            "residual": True,
            "input_dropout": 0.35,
            "weight_decay": 0.05,
            "epochs": 5,
            "cosine": True,
            "keep": 0.5,
        },
    }

    def __init__(self, config: B, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.gnn = make_gnn(config, spec, structure=config.structure and self.predictor_sees_structure)
        self.readout = Readout(config.readout)
        self.width = config.hidden * len(self.readout.parts)
        self.head = nn.Linear(self.width, spec.task.outputs)

    def embed(self, batch: Batch, weight: Tensor | None = None, node_weight: Tensor | None = None) -> Tensor:
        """[B,width] of the subgraph that the edge and node weights leave."""
        return self.readout(self.gnn(batch, weight), batch, node_weight)

    def forward(self, batch: Batch, weight: Tensor | None = None) -> Output:
        embedding = self.embed(batch, weight)
        return Output(self.head(embedding), embedding)
