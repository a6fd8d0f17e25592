"""Labelled graphs on a device."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch

from ood_core.analysis import forest, metrics, novelty
from ood_core.analysis.inference import infer, logits_of, measure
from ood_core.datasets.base import GraphDataset
from ood_core.datasets.clutter import with_clutter
from ood_core.errors import LensError
from ood_core.graphs.batch import Batch, collate, labels_of
from ood_core.graphs.encoders import ConstantEncoder, DegreeEncoder
from ood_core.graphs.graph import Graph
from ood_core.methods.graph_method import GraphConfig, GraphData, as_array

CLUTTERED_COPIES = 3
ATLAS_SIZES = {"train": 600, "val": 200, "test": 400}


class GraphFeed(GraphData):
    def __init__(self, dataset: GraphDataset, config: GraphConfig, device: torch.device) -> None:
        self.dataset = dataset
        self.config = config
        self.device = device
        self.task = dataset.info.task
        self._splits: dict[str, Batch] = {}

    def split(self, name: str) -> Batch:
        if name not in self._splits:
            self._splits[name] = self.dataset.batch(name, self.config.structure).to(self.device)
        return self._splits[name]

    def training_batches(self) -> Iterator[Batch]:
        train = self.split("train")
        steps = -(-train.num_graphs // self.config.batch_size)
        # Even batches, so that no step rests on a stray last graph.
        size = -(-train.num_graphs // steps)
        order = torch.randperm(train.num_graphs, device=self.device)
        if not self.config.clutter:
            return train.select(order).chunks(size)
        version = torch.randint_like(order, 1, CLUTTERED_COPIES + 1)
        version *= torch.rand(len(order), device=self.device) < self.config.clutter
        return self._versions.select(order + version * train.num_graphs).chunks(size)

    @cached_property
    def _versions(self) -> Batch:
        """The training graphs, then their cluttered copies, each under its original's index."""
        graphs = self.dataset.split("train")
        if not isinstance(self.dataset.encoder, ConstantEncoder | DegreeEncoder):
            raise LensError("clutter needs bare graphs: attached nodes would have no features.")
        copies = with_clutter(graphs * CLUTTERED_COPIES, np.random.default_rng(0))
        versions = collate(graphs + copies, self.dataset.encoder, self.config.structure, self.task)
        versions.index %= len(graphs)
        return versions.to(self.device)

    def score(self, logits: torch.Tensor, name: str) -> dict[str, float]:
        predicted = metrics.predictions(as_array(logits), self.task)
        figures = metrics.task_metrics(predicted, as_array(self.split(name).labels), self.task)
        return {key: value for key, value in figures.items() if key == self.task.metric}

    def validate(self, method: Any) -> dict[str, float]:
        val = self.split("val")
        logits = logits_of(method, val)
        return {**self.score(logits, "val"), "loss": float(method.task_loss(logits, val))}

    def metrics(self, method: Any) -> dict[str, dict[str, float]]:
        figures = {
            name: measure(infer(method, self.split(name)), self.dataset.split(name), self.task)
            for name in self.dataset.split_names
            if name != "train"
        }
        figures["val"]["loss"] = self.validate(method)["loss"]
        if self.dataset.info.own_data and forest.applies_to(self.dataset):
            figures["test"] |= {
                f"forest/{name}": value for name, value in forest.forest_metrics(self.dataset).items()
            }
        return figures

    @cached_property
    def _atlas_rows(self) -> list[tuple[str, int, Graph]]:
        rng = np.random.default_rng(0)
        rows = []
        for name, size in ATLAS_SIZES.items():
            graphs = self.dataset.split(name)
            rows += [(name, int(i), graphs[i]) for i in np.sort(rng.permutation(len(graphs))[:size])]
        return rows

    def atlas_graphs(self) -> list[Graph]:
        return [graph for _, _, graph in self._atlas_rows]

    def atlas(self) -> Batch:
        return collate(self.atlas_graphs(), self.dataset.encoder, self.config.structure, self.task).to(
            self.device
        )

    def arrays(self, method: Any) -> dict[str, np.ndarray]:
        graphs = self.atlas_graphs()
        inference = infer(method, self.atlas())
        splits = np.array([name for name, _, _ in self._atlas_rows])
        # Of many tasks the first stands for all: the atlas is a map, not a copy of the labels.
        first = slice(None) if self.task.type == "classes" else slice(0, 1)
        y = labels_of(graphs, self.task)
        arrays = {
            "atlas/split": splits,
            "atlas/index": np.array([index for _, index, _ in self._atlas_rows]),
            "atlas/y": y if y.ndim == 1 else y[:, 0],
            "atlas/predicted": inference.predicted[:, first].astype(np.float32),
            "atlas/nodes": np.array([graph.num_nodes for graph in graphs]),
            **{f"embedding/{name}": values for name, values in inference.spaces.items()},
            **{f"view/{name}": values for name, values in inference.graph_views.items()},
            **novelty.fit(inference.signature, splits),
        }
        if all("env" in graph.meta for graph in graphs):
            arrays["atlas/env"] = np.array([graph.meta["env"] for graph in graphs])
        return arrays
