"""The base of methods that give one prediction per graph."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from ood_core.datasets.base import GraphDataset
from ood_core.graphs.batch import Batch
from ood_core.graphs.graph import Graph
from ood_core.levels import Level
from ood_core.methods.base import Config, Feed, Method
from ood_core.nn.aggregate import incident_max, incident_sum
from ood_core.nn.losses import sample_losses
from ood_core.nn.topk import top_edges

EVAL_BATCH = 256


@dataclass
class Output:
    logits: Tensor  # [B,C]
    embedding: Tensor  # [B,d]: what the head reads
    edge_scores: Tensor | None = None  # [E] in [0,1]; None asks for a post-hoc ranking
    node_scores: Tensor | None = None  # [N]
    kept: Tensor | None = None  # [E] bool
    signature: Tensor | None = None  # [B,k]: what novelty compares, if not the embedding
    spaces: dict[str, Tensor] = field(default_factory=dict)  # [B,k] each: stored and projected to 2-D
    graph_views: dict[str, Tensor] = field(default_factory=dict)  # [B,...] each
    node_views: dict[str, Tensor] = field(default_factory=dict)  # [N,...] each
    edge_support: Tensor | None = None  # [E]
    node_support: Tensor | None = None  # [N]


class GraphConfig(Config):
    keep: float = Field(0.25, gt=0, le=1, description="Share of a graph's edges in its rationale")
    budget: int = Field(0, ge=0, description="Edges in the rationale, in place of the share; 0 is off")
    structure: bool = Field(False, description="Compute random-walk and degree features")
    clutter: float = Field(
        0.0, ge=0, le=1, description="Share of bare training graphs with a random graph attached"
    )


class GraphData(Feed):
    """What a graph method's hooks can ask of the training data."""

    dataset: GraphDataset

    @abstractmethod
    def split(self, name: str) -> Batch:
        """A whole split on the device, in order."""

    @abstractmethod
    def atlas(self) -> Batch:
        """A fixed sample of all splits: the rows of every stored `atlas/`, `embedding/` and `view/` array."""

    @abstractmethod
    def atlas_graphs(self) -> list[Graph]:
        """The atlas's graphs, in its order."""

    @abstractmethod
    def score(self, logits: Tensor, name: str) -> dict[str, float]:
        """The task's metric, if it is defined, for logits that follow a split's graphs."""

    def batches(self, name: str) -> Iterator[Batch]:
        return self.split(name).chunks(EVAL_BATCH)


G = TypeVar("G", bound=GraphConfig)


class GraphMethod(Method[G]):
    level: ClassVar[Level] = "graph"
    # A method that scores its edges and pools through `Readout` can be explained without their derivatives.
    needs_slopes: ClassVar[bool] = True

    def forward(self, batch: Batch, weight: Tensor | None = None) -> Output:
        """`weight` [E] scales the messages behind the prediction, so that edges can be credited."""
        raise NotImplementedError

    def task_loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return sample_losses(logits, batch.labels, self.task).mean()

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        return {"task": self.task_loss(self(batch).logits, batch)}

    def describe(self, batch: Batch, weight: Tensor | None = None) -> Output:
        """`forward`, plus any views too costly to make in every training step."""
        return self(batch, weight)

    def explain(self, batch: Batch, column: int = 0) -> Output:
        """A complete, detached output. `column` is the task to credit where there are several.

        A node's support is its share of the prediction's margin at the readout, and an edge's is drawn from
        its two ends. A method without scores of its own is ranked by the margin's derivative by each edge's
        weight.
        """
        with torch.enable_grad():
            weight = torch.ones(batch.num_edges, device=batch.device, requires_grad=True)
            gate = torch.ones(batch.num_nodes, device=batch.device, requires_grad=True)
            output = self.describe(replace(batch, readout_gate=gate), weight if self.needs_slopes else None)
            margin = self._margin(output.logits, column).sum()
            (shares,) = torch.autograd.grad(margin, gate, retain_graph=True, allow_unused=True)
            slopes = weight.detach()
            if shares is None or output.edge_scores is None:
                (slopes,) = torch.autograd.grad(margin, weight, materialize_grads=True)
        output = Output(**{name: _detached(value) for name, value in vars(output).items()})
        if output.edge_scores is None:
            size = slopes.abs()
            largest = size.new_zeros(batch.num_graphs).scatter_reduce(0, batch.edge_graph, size, "amax")
            output.edge_scores = size / largest.clamp_min(1e-20)[batch.edge_graph]
        output.node_support, output.edge_support = shares, slopes
        if shares is not None:
            # Each node hands its share to its edges, in proportion to their scores.
            per_score = shares / incident_sum(output.edge_scores, batch).clamp_min(1e-12)
            output.edge_support = output.edge_scores * per_score[batch.edges].sum(0)
        if output.node_scores is None:
            output.node_scores = incident_max(output.edge_scores, batch)
        if output.kept is None:
            output.kept = top_edges(output.edge_scores, batch, self.config.keep, self.config.budget)
        return output

    def _margin(self, logits: Tensor, column: int) -> Tensor:
        if self.task.type == "classes":
            best, second = logits.topk(2, dim=1).values.unbind(1)
            return best - second
        return logits[:, column] if self.task.type == "regression" else logits[:, column].abs()


def as_array(values: Tensor) -> np.ndarray:
    return values.detach().cpu().numpy()


def _detached(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: tensor.detach() for name, tensor in value.items()}
    return None if value is None else value.detach()
