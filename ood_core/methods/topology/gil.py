"""GIL: graph invariant learning with inferred environments."""

from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from ood_core.errors import LensError
from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.methods.base import Card, Config, Recipes
from ood_core.methods.graph_method import EVAL_BATCH, GraphData, Output, as_array
from ood_core.methods.topology.gradient_penalty import full_gradient_variance, head_gradient_variance
from ood_core.methods.topology.rationale import RationaleMethod
from ood_core.methods.topology.selector import Selection, SelectorConfig
from ood_core.nn.gnn import fuse
from ood_core.nn.kmeans import kmeans, nearest_centre
from ood_core.nn.losses import group_means, logit_gradients, present_mean, sample_losses
from ood_core.nn.pooling import mean_pool

TIMELINE_FRAMES = 6
TIMELINE_GRAPHS = 300


class GILConfig(SelectorConfig):
    environments: int = Field(3, ge=1, le=64, description="Clusters of variant subgraphs")
    penalty: float = Field(0.1, ge=0, description="Weight of the gradient variance")
    penalised: Literal["head", "all"] = Field("head", description="Whose gradients must agree")
    balance: bool = Field(False, description="Weight each (environment, class) group equally")
    pooled: bool = Field(False, description="Weight each environment's risk by its size, not equally")
    recluster: int = Field(3, ge=1, description="Epochs between two clusterings")


class GIL(RationaleMethod[GILConfig]):
    """Variant embeddings H [B,d] are clustered into K environments, whose gradients must then agree."""

    card: ClassVar[Card] = Card(
        "GIL",
        "topology",
        "Cluster what the rationale leaves out into environments, and learn what holds in all of them.",
        r"\mathbb{E}_e R^e + \lambda\,\mathrm{tr}\,\mathrm{Var}_e(\nabla_\theta R^e)",
        "Li et al., Learning Invariant Graph Representations for Out-of-Distribution Generalization, "
        "NeurIPS 2022",
        "environments",
        "Built from the authors' slides; neither the paper's text nor its code was available.",
    )
    config_class: ClassVar[type[Config]] = GILConfig
    views: ClassVar[tuple[str, ...]] = ("rationale", "environments")
    recipes: ClassVar[Recipes] = {
        "spurious-motif": {"balance": True},
        # Molecules cluster unevenly, and a few graphs of a small cluster would swing every step.
        "molecule": {"penalty": 0.01, "recluster": 5, "pooled": True},
        "substructure": {"pooled": False},
    }
    presets: ClassVar[Recipes] = {
        "paper": {"scorer": "dot", "penalty": 1e-3, "penalised": "all", "balance": False, "recluster": 1}
    }

    def __init__(self, config: GILConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.centres: Tensor
        self.variant_mean: Tensor
        self.register_buffer("centres", torch.zeros(config.environments, config.hidden))
        self.register_buffer("variant_mean", torch.zeros(config.hidden))
        self.train_env: Tensor | None = None
        self.train_weight: Tensor | None = None
        self.timeline: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        if config.penalised == "head":
            fuse(self)

    def variant_embedding(self, batch: Batch, selection: Selection) -> Tensor:
        edges, nodes = selection.complement(batch)
        return mean_pool(self.gnn.frozen(batch, edges), batch, nodes)

    def direction(self, variant: Tensor) -> Tensor:
        return functional.normalize(variant - self.variant_mean, dim=1)

    def before_epoch(self, feed: Any) -> None:
        if self.epoch % self.config.recluster == 0:
            self.infer_environments(feed)

    @torch.no_grad()
    def infer_environments(self, feed: GraphData) -> None:
        train, count = feed.split("train"), self.config.environments
        if train.num_graphs < count:
            raise LensError(f"GIL cannot find {count} environments in {train.num_graphs} training graphs.")
        variant = torch.cat([self.variant_embedding(b, self.select(b)) for b in train.chunks(EVAL_BATCH)])
        self.variant_mean.copy_(variant.mean(0))
        points = self.direction(variant)
        self.centres.copy_(kmeans(points, count, None if self.train_env is None else self.centres))
        self.train_env = env = nearest_centre(points, self.centres)
        if self.config.balance and self.task.type == "classes":
            group = env * self.task.outputs + train.labels
            # The floor keeps a handful of misplaced graphs from outweighing a whole group.
            self.train_weight = 1 / torch.bincount(group)[group].clamp_min(train.num_graphs / 100)
        sample = slice(None, None, max(1, train.num_graphs // TIMELINE_GRAPHS))
        self.timeline[self.epoch] = as_array(points[sample]), as_array(env[sample])

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        config = self.config
        selection = self.select(batch)
        output = self.predict(batch, selection)
        env = torch.zeros_like(batch.index) if self.train_env is None else self.train_env[batch.index]
        weight = None if self.train_weight is None else self.train_weight[batch.index]
        losses = sample_losses(output.logits, batch.labels, self.task)
        risks, present = group_means(losses, env, config.environments, weight)
        self.log(**{f"risk {number}": risk for number, risk in enumerate(risks.detach())})
        if config.penalised == "head":
            slopes = logit_gradients(output.logits, batch.labels, self.task)
            variance = head_gradient_variance(slopes, output.embedding, env, config.environments, weight)
        else:
            variance = full_gradient_variance(risks, present, self.parameters())
        return {
            "task": losses.mean() if config.pooled else present_mean(risks, present),
            "penalty": config.penalty * variance,
            **self.selector.loss(selection, batch, self.epoch / self.config.epochs),
        }

    def add_views(self, output: Output, batch: Batch, selection: Selection) -> None:
        variant = self.direction(self.variant_embedding(batch, selection))
        output.spaces = {"variant": variant, "invariant": output.embedding}
        output.graph_views["environment"] = nearest_centre(variant, self.centres)

    def end_stage(self, feed: Any) -> None:
        """The stored centres must belong to the weights that were kept."""
        self.epoch = self.config.epochs
        self.infer_environments(feed)

    def summarise(self, feed: GraphData) -> dict[str, np.ndarray]:
        epochs = sorted(self.timeline)
        picks = np.unique(np.geomspace(1, len(epochs), TIMELINE_FRAMES).round().astype(int) - 1)
        frames = [self.timeline[epochs[pick]] for pick in picks]
        count = feed.split("train").num_graphs
        return {
            "timeline/epoch": np.array(epochs)[picks],
            "timeline/index": np.arange(count)[:: max(1, count // TIMELINE_GRAPHS)],
            "timeline/environment": np.stack([env for _, env in frames]).astype(np.int8),
            "frames/variant": np.stack([points for points, _ in frames]),
        }
