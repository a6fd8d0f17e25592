"""The selector that splits a graph into a rationale and its complement."""

from dataclasses import dataclass
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.methods.backbone import BackboneConfig, make_gnn
from ood_core.methods.base import Method
from ood_core.nn.aggregate import edge_product, incident_max, incident_sum
from ood_core.nn.layers import ConvName, mlp
from ood_core.nn.topk import descending_order, top_edges

# Evidence logits grow large. Dividing by this keeps their order visible in float32 scores.
EVIDENCE_TEMPERATURE = 3.0


class SelectorConfig(BackboneConfig):
    scorer: Literal["node", "edge", "dot"] = Field(
        "node", description="Score nodes and multiply, an MLP on each edge, or a dot product of its ends"
    )
    selector_layers: int = Field(2, ge=0, le=32, description="Depth of the selector")
    selector_conv: ConvName = Field("gin", description="Kind of layer in the selector")
    soft: float = Field(
        0.5, ge=0, le=1, description="Share of the epochs with noisy soft masks, before the cut"
    )
    sparsity: float = Field(0.05, ge=0, description="Cost of the mean soft score")
    binary: bool = Field(
        False, description="Kept edges weigh 1, not their score, so only their shape can speak"
    )
    through: float = Field(
        0.1, ge=0, description="Scale of the gradient that binary weights pass to the selector"
    )
    evidence: float = Field(0.0, ge=0, description="Weight of the evidence loss (classes, node scorer)")
    witnesses: int = Field(5, ge=1, description="Nodes per graph that must each testify for its class")
    narrowing: float = Field(
        0.5, gt=0, le=1, description="Share of the epochs until only the witnesses are asked"
    )
    against: float = Field(4.0, ge=0, description="Weight of evidence for a wrong class")


@dataclass
class Selection:
    scores: Tensor  # [E] in [0,1]
    kept: Tensor | None  # [E] bool; None while masks are soft
    edge_weight: Tensor  # [E]: the rationale
    node_weight: Tensor  # [N]
    z: Tensor  # [N,d]: the selector's embeddings
    node_scores: Tensor | None = None  # [N]
    class_evidence: Tensor | None = None  # [N,C]

    def complement(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Detached edge and node weights of everything outside the rationale."""
        edges = 1 - self.scores.detach() if self.kept is None else (~self.kept).to(self.scores.dtype)
        return edges, incident_sum(edges, batch).clamp_max(1)


def logistic_noise(like: Tensor) -> Tensor:
    return torch.logit(torch.rand_like(like), eps=1e-6)


def score_edges(scorer: nn.Module, z: Tensor, batch: Batch) -> Tensor:
    """[E]: an MLP on an edge's two ends, averaged over both orders."""
    u, v = z.index_select(0, batch.edges[0]), z.index_select(0, batch.edges[1])
    return (scorer(torch.cat([u, v], dim=1)) + scorer(torch.cat([v, u], dim=1))).squeeze(1) / 2


class Selector(nn.Module):
    def __init__(self, config: SelectorConfig, spec: DataSpec) -> None:
        super().__init__()
        self.config = config
        self.by_evidence = config.evidence > 0 and config.scorer == "node" and spec.task.type == "classes"
        # Dropout here would make the predictor train on other cuts than it is later given.
        self.gnn = make_gnn(
            config, spec, layers=config.selector_layers, conv=config.selector_conv, dropout=0.0
        )
        if config.scorer == "node":
            self.scorer: nn.Module = nn.Linear(config.hidden, spec.task.outputs if self.by_evidence else 1)
        elif config.scorer == "edge":
            self.scorer = mlp(2 * config.hidden, 4 * config.hidden, 1)
        else:
            self.scorer = nn.Linear(config.hidden, config.hidden)

    def forward(self, batch: Batch, soft: bool = False) -> Selection:
        config = self.config
        z = self.gnn(batch)
        evidence = nodes = None
        if config.scorer == "node":
            logits = self.scorer(z)
            evidence = logits if self.by_evidence else None
            logits = (
                logits.T.contiguous().logsumexp(0) / EVIDENCE_TEMPERATURE
                if self.by_evidence
                else logits.squeeze(1)
            )
        elif config.scorer == "edge":
            logits = score_edges(self.scorer, z, batch)
        else:
            logits = edge_product(self.scorer(z), batch).sum(1) / config.hidden**0.5
        scores = (logits + logistic_noise(logits) if soft and self.training else logits).sigmoid()
        if config.scorer == "node":
            nodes, scores = scores, edge_product(scores, batch)
        if soft:
            node_weight = incident_max(scores, batch) if nodes is None else nodes
            return Selection(scores, None, scores, node_weight, z, nodes, evidence)

        kept = top_edges(scores, batch, config.keep, config.budget)
        mask = kept.to(scores.dtype)
        # A graph without edges has nothing to select, so all of it is the rationale.
        edgeless = (batch.edge_ptr.diff() == 0).index_select(0, batch.node_graph)
        node_weight = (incident_sum(mask, batch) + edgeless).clamp_max(1)
        if nodes is not None:
            node_weight = node_weight * self._weight(nodes)
        return Selection(scores, kept, mask * self._weight(scores), node_weight, z, nodes, evidence)

    def _weight(self, scores: Tensor) -> Tensor:
        """The scores or, when binary, ones that pass their gradient straight through."""
        return 1 + self.config.through * (scores - scores.detach()) if self.config.binary else scores

    def loss(self, selection: Selection, batch: Batch, progress: float) -> dict[str, Tensor]:
        """`progress` is the share of training that is done."""
        terms = {}
        if selection.kept is None:
            terms["sparsity"] = self.config.sparsity * selection.scores.sum() / max(batch.num_edges, 1)
        if selection.class_evidence is not None:
            terms["evidence"] = self.config.evidence * self._evidence_loss(
                selection.class_evidence, batch, progress
            )
        return terms

    def _evidence_loss(self, evidence: Tensor, batch: Batch, progress: float) -> Tensor:
        """A few nodes of each graph must each testify for its class, and no node for another class.

        Trained through the predictor alone, a selector can signal one class by picking anything but
        that class's motif. Here absence says nothing, and a base that also occurs under other labels
        is a poor witness. Only labels are used.
        """
        y = batch.labels.index_select(0, batch.node_graph)[:, None]
        own = evidence.gather(1, y).squeeze(1)
        rank = batch.node_range - batch.node_ptr.index_select(0, batch.node_graph)
        best_first = own.index_select(0, descending_order(own, batch.node_graph))
        # At first every node is asked. Else the base, which is learnt sooner, takes the witnesses' places for
        # good.
        others = max(0.0, 1 - progress / self.config.narrowing)
        missing = functional.softplus(-best_first) * torch.where(rank < self.config.witnesses, 1.0, others)
        false = functional.softplus(evidence).scatter(1, y, 0.0)
        return (missing.sum() + self.config.against * false.sum()) / (
            batch.num_graphs * self.config.witnesses
        )


class Selecting(Method[Any]):
    """Gives a method a selector, whose masks are soft in the first epochs."""

    def __init__(self, config: SelectorConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.selector = Selector(config, spec)

    @property
    def soft(self) -> bool:
        return self.epoch < int(self.config.soft * (self.config.epochs - 1))

    def selectable(self) -> bool:
        return not self.soft

    def select(self, batch: Batch) -> Selection:
        return self.selector(batch, self.training and self.soft)
