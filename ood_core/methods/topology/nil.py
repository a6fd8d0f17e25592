"""NIL: invariant node representations under several latent environments."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from ood_core.errors import LensError
from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.methods.base import Card, Config, Recipes
from ood_core.methods.graph_method import as_array
from ood_core.methods.node_method import NodeBatch, NodeConfig, NodeMethod, NodeOutput
from ood_core.methods.topology.communities import Communities, contrastive_loss, modularity_matrix
from ood_core.methods.topology.gradient_penalty import full_gradient_variance
from ood_core.nn.adam import Adam
from ood_core.nn.aggregate import edge_product
from ood_core.nn.losses import group_means, present_mean, sample_losses

CLUSTER_RATE = 0.03
FINAL_CLUSTER_STEPS = 20


class NILConfig(NodeConfig):
    hidden: int = Field(
        16, ge=1, le=4096, description="Width of the predictor and of the edge mask's network"
    )
    weight_decay: float = Field(
        2.0, ge=0, description="Decoupled weight decay; keeps layers from undoing the mask"
    )
    environments: int = Field(3, ge=2, le=64, description="Communities of the variant graph")
    penalty: float = Field(1000.0, ge=0, description="Weight of the gradient variance")
    penalised: Literal["input", "all"] = Field(
        "input", description="Whose gradients must agree: the first layer's"
    )
    moves: Literal["mask", "all"] = Field(
        "mask", description="What the penalty trains: the feature mask alone"
    )
    warmup: float = Field(0.3, ge=0, le=1, description="Share of the epochs before the penalty applies")
    homophily: float = Field(
        1.0, ge=0, description="Weight of teaching the edge mask which labelled ends agree"
    )
    cluster_steps: int = Field(1, ge=1, le=100, description="Clustering steps before each prediction step")
    shut: float = Field(
        0.25, ge=0, lt=0.5, description="A column whose sigmoid falls below this is shut for good"
    )
    mask_lr: float = Field(0.15, gt=0, le=10, description="Learning rate of the feature mask")


class NIL(NodeMethod[NILConfig]):
    """Masks M^A [E] and M^X [F] split the graph; communities C [N,K] of the rest are the environments."""

    card: ClassVar[Card] = Card(
        "NIL",
        "topology",
        "Mask edges and feature columns; communities of what is masked out become the environments.",
        r"\mathbb{E}_e R^e + \lambda\,\mathrm{tr}\,\mathrm{Var}_e(\nabla_\theta R^e),\quad "
        r"e \in \mathrm{communities}(A - M \odot A)",
        "Li et al., Invariant Node Representation Learning under Distribution Shifts with Multiple Latent "
        "Environments, ACM TOIS 2023",
        "showcases?data=planted-communities&method=nil",
        "Built from the authors' slides; the form of the feature mask and of the clustering network, "
        "the order of updates and all settings are ours.",
    )
    config_class: ClassVar[type[Config]] = NILConfig
    views: ClassVar[tuple[str, ...]] = ("rationale", "feature-mask", "communities")
    recipes: ClassVar[Recipes] = {"citation": {"hidden": 32, "weight_decay": 0.0}}
    presets: ClassVar[Recipes] = {
        "paper": {
            "penalty": 1.0,
            "penalised": "all",
            "moves": "all",
            "warmup": 0.0,
            "homophily": 0.0,
            "weight_decay": 0.0,
            "mask_lr": 0.01,
            "shut": 0.0,
        },
        "no-penalty": {"penalty": 0.0},
    }

    def __init__(self, config: NILConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.mask_gnn = self.make_gnn()
        self.mask_head = nn.Linear(config.hidden, config.hidden)
        # Columns start well open, or the first, nearly random gradients would shut some for good.
        self.feature_logits = nn.Parameter(torch.full((spec.node_dim,), 1.5))
        self.communities = Communities(spec, config.environments)

    def masks(self, graph: Batch) -> tuple[Tensor, Tensor]:
        """M^A and M^X. The edge mask sees masked columns, so it cannot bring a dropped one back in."""
        # A layer can make up for any small share of a column, but not for none.
        features = (self.feature_logits.sigmoid() - self.config.shut).relu() / (1 - self.config.shut)
        z = self.mask_head(self.mask_gnn(replace(graph, x=graph.x * features.detach())))
        return edge_product(z, graph).sum(1).sigmoid(), features

    def forward(self, graph: Batch, weight: Tensor | None = None) -> NodeOutput:
        edges, features = self.masks(graph)
        embedding = self.gnn(
            replace(graph, x=graph.x * features), edges if weight is None else edges * weight
        )
        return NodeOutput(self.head(embedding), embedding, edges, features)

    @torch.no_grad()
    def variant(self, graph: Batch) -> tuple[Batch, Tensor]:
        """The graph with X^S = X − X^I, and A^S = A − A^I as edge weights; both detached."""
        edges, features = self.masks(graph)
        return replace(graph, x=graph.x * (1 - features)), 1 - edges

    def begin_stage(self, feed: Any) -> None:
        graph, count = feed.split("train").graph, self.config.environments
        if graph.num_nodes < count or not graph.num_edges:
            raise LensError(
                f"NIL cannot find {count} communities in {graph.num_nodes} nodes, {graph.num_edges} edges."
            )
        self.communities.places = self.communities.start(*self.variant(graph))

    def optimisers(self) -> list[Adam]:
        networks = nn.ModuleList([self.gnn, self.head, self.mask_gnn, self.mask_head])
        mask = {"params": [self.feature_logits], "lr": self.config.mask_lr, "weight_decay": 0.0}
        return [
            self.adam([{"params": networks.parameters()}, mask]),
            Adam(self.communities.parameters(), CLUSTER_RATE),
        ]

    def step(self, batch: NodeBatch, optimisers: Sequence[Adam]) -> dict[str, Tensor]:
        """Steps on ℓ, which move the clustering network alone, then one step on L."""
        predicting, clustering = optimisers
        self.cluster(*self.variant(batch.graph), clustering, self.config.cluster_steps)
        return super().step(batch, [predicting])

    def cluster(self, graph: Batch, weight: Tensor, optimiser: Adam, steps: int) -> None:
        for _ in range(steps):
            assignment = self.communities(graph, weight)
            matrix = modularity_matrix(assignment, graph, weight)
            contrast = contrastive_loss(matrix)
            optimiser.zero_grad()
            contrast.backward()
            optimiser.step()
        self.train_env = assignment.argmax(1)
        self.log(clustering=contrast, modularity=matrix.trace())

    def loss(self, batch: NodeBatch) -> dict[str, Tensor]:
        config = self.config
        output = self(batch.graph)
        env = torch.zeros_like(batch.nodes) if self.train_env is None else self.train_env[batch.nodes]
        losses = sample_losses(output.logits[batch.nodes], batch.y, self.task)
        risks, present = group_means(losses, env, config.environments)
        self.log(edge_mask=output.edge_scores.mean(), feature_mask=output.feature_scores.mean())
        due = config.penalty > 0 and self.epoch >= int(config.warmup * config.epochs)
        return {
            "task": present_mean(risks, present),
            "penalty": config.penalty * self.gradient_variance(risks, present)
            if due
            else losses.new_zeros(()),
            "homophily": config.homophily * agreement_loss(output.edge_scores, batch),
        }

    def gradient_variance(self, risks: Tensor, present: Tensor) -> Tensor:
        penalised = self.gnn.embed if self.config.penalised == "input" else self
        variance = full_gradient_variance(risks, present, penalised.parameters())
        if self.config.moves == "all":
            return variance
        # Free to follow the penalty, the layers make gradients agree by fitting the training nodes.
        # The mask can only do it by closing columns. This term has the penalty's value and that one gradient.
        (slope,) = torch.autograd.grad(variance, self.feature_logits, retain_graph=True)
        return variance.detach() + slope @ (self.feature_logits - self.feature_logits.detach())

    def end_stage(self, feed: Any) -> None:
        """The stored communities must belong to the weights that were kept."""
        graph, weight = self.variant(feed.split("train").graph)
        optimiser = Adam(self.communities.parameters(), CLUSTER_RATE)
        self.communities.train()
        self.cluster(graph, weight, optimiser, FINAL_CLUSTER_STEPS)
        self.communities.eval()

    @torch.no_grad()
    def summarise(self, feed: Any) -> dict[str, np.ndarray]:
        graph, weight = self.variant(feed.split("train").graph)
        matrix = modularity_matrix(self.communities(graph, weight), graph, weight)
        return {"communities/matrix": as_array(matrix)}


def agreement_loss(edge_scores: Tensor, batch: NodeBatch) -> Tensor:
    """Cross-entropy of the mask against "same class", over edges between two training nodes.

    Nothing else bounds the edge mask: left alone it drifts to 1, and no variant graph remains.
    """
    known = batch.y.new_full((batch.graph.num_nodes,), -1).scatter(0, batch.nodes, batch.y)
    u, v = known[batch.graph.edges]
    both = ((u >= 0) & (v >= 0)).to(edge_scores.dtype)
    total = functional.binary_cross_entropy(edge_scores, (u == v).to(both.dtype), both, reduction="sum")
    return total / both.sum().clamp_min(1)
