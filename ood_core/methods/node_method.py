"""The base of methods that give one prediction per node."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from pydantic import Field
from torch import Tensor, nn

from ood_core.datasets.nodes import NodeDataset
from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.levels import Level
from ood_core.methods.base import Config, Feed, Method, Recipes
from ood_core.nn.gnn import GNN
from ood_core.nn.layers import ConvName


@dataclass
class NodeBatch:
    """One whole graph of N nodes, and the n of them whose labels may be read."""

    graph: Batch
    nodes: Tensor  # [n]
    y: Tensor  # [n]
    env: Tensor | None = None  # [n]: true environments, for the baselines that need them


@dataclass
class NodeOutput:
    logits: Tensor  # [N,C]
    embedding: Tensor  # [N,d]: what the head reads
    edge_scores: Tensor | None = None  # [E] in [0,1]; None asks for a post-hoc ranking
    feature_scores: Tensor | None = None  # [F] in [0,1]


class NodeConfig(Config):
    epochs: int = Field(100, ge=1, le=100_000, description="Steps, each on the whole graph")
    batch_size: int = Field(1, ge=1, le=1, description="Always 1: a step takes the whole graph")
    lr: float = Field(0.01, gt=0, le=10, description="Adam's learning rate")
    layers: int = Field(2, ge=1, le=32, description="Depth of the backbone, and radius of an ego-graph")
    conv: ConvName = Field("sage", description="Kind of layer")
    dropout: float = Field(0.0, ge=0, le=0.9, description="Dropout after each layer")
    input_dropout: float = Field(0.0, ge=0, le=0.9, description="Dropout on the node features")


class NodeData(Feed):
    """What a node method's hooks can ask of the data."""

    dataset: NodeDataset

    @abstractmethod
    def split(self, name: str) -> NodeBatch:
        """A split on the device."""


N = TypeVar("N", bound=NodeConfig)


class NodeMethod(Method[N]):
    """A GNN and a linear head: the network that ERM trains and NIL builds on."""

    level: ClassVar[Level] = "node"
    tasks: ClassVar[tuple[str, ...]] = ("classes",)
    recipes: ClassVar[Recipes] = {"citation": {"conv": "gcn", "dropout": 0.3}}

    def __init__(self, config: N, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.gnn = self.make_gnn()
        self.head = nn.Linear(config.hidden, spec.task.outputs)
        self.train_env: Tensor | None = (
            None  # [N]: the training graph's environments, where a method infers them
        )

    def make_gnn(self, **changes: Any) -> GNN:
        shared = self.config.model_dump(include={"hidden", "layers", "conv", "dropout", "input_dropout"})
        return GNN(self.spec, **{**shared, **changes})

    def forward(self, graph: Batch, weight: Tensor | None = None) -> NodeOutput:
        """`weight` [E] scales the messages behind the prediction, so that edges can be credited."""
        embedding = self.gnn(graph, weight)
        return NodeOutput(self.head(embedding), embedding)
