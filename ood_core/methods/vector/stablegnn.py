"""StableGNN: pool nodes into clusters, and weight the training graphs until the clusters are independent."""

import math
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.methods.base import Card, Config, Recipes
from ood_core.methods.graph_method import EVAL_BATCH, GraphData, Output, as_array
from ood_core.methods.vector.reweighting import ReweightingConfig, ReweightingMethod
from ood_core.nn.aggregate import edge_product, graph_sum, neighbour_sum
from ood_core.nn.decorrelation import Dependence, KernelDependence, rbf_kernels
from ood_core.nn.layers import CONVS, make_norm


class StableGNNConfig(ReweightingConfig):
    clusters: int = Field(4, ge=2, le=32, description="Clusters that nodes are pooled into")
    cluster_width: int = Field(16, ge=1, le=1024, description="Width of a cluster's vector")
    entropy: float = Field(0.05, ge=0, description="Pull of each node towards a single cluster")
    balance: float = Field(0.1, ge=0, description="Pull towards using every cluster")
    link: float = Field(0.05, ge=0, description="Pull of neighbours towards the same cluster")
    sigma: float = Field(0.0, ge=0, description="Width of the RBF kernels; 0 takes the median distance")


class StableGNN(ReweightingMethod[StableGNNConfig]):
    """Assignments S [N,K] pool node vectors Z [N,c] into F [B,K,c], whose K blocks must be independent."""

    card: ClassVar[Card] = Card(
        "StableGNN",
        "vector",
        "Pool nodes into clusters, and weight the training graphs so that no cluster predicts another.",
        r"F = S^\top Z,\quad w = \arg\min_w \sum_{k<l} \mathrm{HSIC}_w(F_k, F_l)",
        "Fan et al., Generalizing Graph Neural Networks on Out-of-Distribution Graphs, IEEE TPAMI 2023",
        "factors?view=weights&method=stablegnn",
        "Weights change each graph's probability in HSIC; the paper multiplies its embedding by them.",
    )
    config_class: ClassVar[type[Config]] = StableGNNConfig
    views: ClassVar[tuple[str, ...]] = ("weights", "clusters")
    presets: ClassVar[Recipes] = {
        "paper": {
            "conv": "sage",
            "readout": "sum",
            "clusters": 7,
            "entropy": 0.0,
            "balance": 0.0,
            "link": 0.0,
            "sigma": 1.0,
            "warmup": 0.4,
            "inner_steps": 50,
        }
    }

    def __init__(self, config: StableGNNConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.embed_conv = CONVS[config.conv](config.hidden, config.cluster_width)
        self.embed_norm = make_norm(config.norm, config.cluster_width)
        self.pool_conv = CONVS[config.conv](config.hidden, config.cluster_width)
        self.assign = nn.Sequential(
            make_norm(config.norm, config.cluster_width),
            nn.ReLU(),
            nn.Linear(config.cluster_width, config.clusters),
        )
        self.width = config.clusters * config.cluster_width * len(self.readout.parts)
        self.head = nn.Linear(self.width, spec.task.outputs)

    def forward(self, batch: Batch, weight: Tensor | None = None) -> Output:
        nodes = self.gnn(batch, weight)
        z = self.embed_norm(self.embed_conv(nodes, batch, weight)).relu_()
        s = self.assign(self.pool_conv(nodes, batch, weight)).softmax(1)
        # With the sum readout this is S'Z; the mean divides it by the graph's size.
        pooled = self.readout((s[:, :, None] * z[:, None, :]).flatten(1), batch)
        by_cluster = pooled.view(batch.num_graphs, -1, self.config.clusters, z.shape[1]).transpose(1, 2)
        embedding = by_cluster.flatten(1)
        return Output(self.head(embedding), embedding, node_views={"clusters": s})

    def blocks(self, rows: Tensor) -> Tensor:
        return rows.view(len(rows), self.config.clusters, -1)

    def dependence(self, embedding: Tensor) -> Dependence:
        return KernelDependence(rbf_kernels(self.blocks(embedding).transpose(0, 1), self.config.sigma))

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        config, output = self.config, self(batch)
        s = output.node_views["clusters"]
        terms = {
            "task": self.weighted_loss(output, batch),
            "entropy": config.entropy * _entropy(s).mean(),
            "balance": config.balance * (math.log(config.clusters) - _entropy(s.mean(0))),
        }
        if config.link:
            terms["link"] = config.link * (1 - edge_product(s, batch).sum() / max(batch.num_edges, 1))
        return terms

    def describe(self, batch: Batch, weight: Tensor | None = None) -> Output:
        """Adds each cluster's exact part of the logits [B,K,C], and the pooled graph S'AS [B,K,K]."""
        output = self(batch, weight)
        s = output.node_views["clusters"]
        links = (s[:, :, None] * neighbour_sum(s, batch)[:, None, :]).flatten(1)
        output.graph_views = {
            "cluster_logits": torch.einsum(
                "bkd,ckd->bkc", self.blocks(output.embedding), self.blocks(self.head.weight)
            ),
            "cluster_links": self.blocks(graph_sum(links, batch)),
        }
        return output

    @torch.no_grad()
    def summarise(self, feed: GraphData) -> dict[str, np.ndarray]:
        """Adds each cluster's share of the nodes, and of the true rationale's nodes where that is known."""
        graphs = feed.atlas_graphs()
        s = as_array(torch.cat([self(b).node_views["clusters"] for b in feed.atlas().chunks(EVAL_BATCH)]))
        arrays = super().summarise(feed) | {"clusters/occupancy": s.mean(0)}
        if all("truth" in graph.edge_data for graph in graphs):
            inside = np.concatenate(
                [graph.touched(graph.edge_data["truth"].astype(bool)) for graph in graphs]
            )
            if inside.any() and not inside.all():
                arrays["clusters/overlap"] = np.stack([s[inside].mean(0), s[~inside].mean(0)])
        return arrays


def _entropy(p: Tensor) -> Tensor:
    return -(p * (p + 1e-8).log()).sum(-1)
