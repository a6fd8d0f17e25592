"""Labelled nodes on a device."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ood_core.analysis import metrics
from ood_core.analysis.projection import pca
from ood_core.datasets.nodes import NodeDataset
from ood_core.graphs.batch import Batch, collate
from ood_core.graphs.graph import Graph
from ood_core.methods.graph_method import as_array
from ood_core.methods.node_method import NodeBatch, NodeConfig, NodeData
from ood_core.methods.topology.communities import track_eigenvectors
from ood_core.nn.losses import sample_losses

MAP_NODES = 900
MAP_VECTORS = 5


class NodeFeed(NodeData):
    def __init__(self, dataset: NodeDataset, config: NodeConfig, device: torch.device) -> None:
        self.dataset = dataset
        self.device = device
        self.task = dataset.info.task
        self._graphs: dict[Graph, Batch] = {}
        self._splits: dict[str, NodeBatch] = {}

    def split(self, name: str) -> NodeBatch:
        if name not in self._splits:
            split = self.dataset.split(name)
            if split.graph not in self._graphs:
                self._graphs[split.graph] = collate([split.graph], self.dataset.encoder).to(self.device)
            env = None if split.env is None else self._tensor(split.env[split.nodes])
            graph = self._graphs[split.graph]
            self._splits[name] = NodeBatch(graph, self._tensor(split.nodes), self._tensor(split.y), env)
        return self._splits[name]

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.int64, device=self.device)

    def training_batches(self) -> Iterator[NodeBatch]:
        yield self.split("train")

    @torch.no_grad()
    def validate(self, method: Any) -> dict[str, float]:
        val = self.split("val")
        logits = method(val.graph).logits[val.nodes]
        return {
            "accuracy": float((logits.argmax(1) == val.y).float().mean()),
            "loss": float(sample_losses(logits, val.y, self.task).mean()),
        }

    def metrics(self, method: Any) -> dict[str, dict[str, float]]:
        figures = {name: self._measure(method, name) for name in self.dataset.split_names if name != "train"}
        figures["val"]["loss"] = self.validate(method)["loss"]
        if method.train_env is not None:
            # Environments exist on the training graph only; their scores stand with the headline figures.
            train, inferred = self.dataset.split("train"), as_array(method.train_env)
            figures["test"]["label_nmi"] = metrics.nmi(inferred[train.nodes], train.y)
            if train.env is not None:
                figures["test"]["env_nmi"] = metrics.nmi(inferred, train.env)
        return figures

    @torch.no_grad()
    def _measure(self, method: Any, name: str) -> dict[str, float]:
        split = self.dataset.split(name)
        output = method(self.split(name).graph)
        predicted = metrics.predictions(as_array(output.logits)[split.nodes], self.task)
        figures = metrics.task_metrics(predicted, split.y, self.task)
        if output.edge_scores is not None and split.graph.truth is not None:
            figures |= metrics.rationale_metrics([split.graph.truth], [as_array(output.edge_scores)])
        if output.feature_scores is not None and self.dataset.roles is not None:
            roles = np.array(self.dataset.roles)
            planted = roles != "noise"
            figures["feature_auc"] = metrics.roc_auc(
                roles[planted] == "stable", as_array(output.feature_scores)[planted]
            )
        return metrics.finite(figures)

    @torch.no_grad()
    def arrays(self, method: Any) -> dict[str, np.ndarray]:
        """Masks, counts and coordinates. No feature, label or edge of the data is among them."""
        train, graph = self.dataset.split("train"), self.split("train").graph
        output = method(graph)
        arrays = {
            "features/mean": as_array(graph.x.mean(0)),
            "features/spread": as_array(graph.x.std(0, correction=0)),
        }
        if self.dataset.roles is not None:
            arrays["features/role"] = np.array(self.dataset.roles)
        if output.feature_scores is not None:
            arrays["features/mask"] = as_array(output.feature_scores)
        if method.train_env is not None and output.edge_scores is not None:
            inferred = as_array(method.train_env)
            shown = np.sort(np.random.default_rng(0).permutation(graph.num_nodes)[:MAP_NODES])
            arrays["communities/coords"] = _map(graph, 1 - output.edge_scores)[shown].astype(np.float16)
            arrays["communities/inferred"] = inferred[shown].astype(np.int8)
            arrays["communities/by_class"] = metrics.contingency(inferred[train.nodes], train.y)
            if train.env is not None:
                arrays["communities/true"] = train.env[shown].astype(np.int8)
                arrays["communities/by_environment"] = metrics.contingency(inferred, train.env)
        return arrays


def _map(graph: Batch, weight: Tensor) -> np.ndarray:
    """[N,2]: nodes that the weighted edges tie together lie together, whatever the inferred environments."""
    start = np.random.default_rng(0).normal(size=(graph.num_nodes, min(MAP_VECTORS, graph.num_nodes)))
    vectors = torch.as_tensor(start, dtype=torch.float32, device=graph.device)
    for _ in range(40):
        vectors = track_eigenvectors(vectors, graph, weight, 4)
    return pca(as_array(torch.nn.functional.normalize(vectors, dim=1)))
