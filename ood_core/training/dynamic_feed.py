"""Snapshots on a device. Training and validation are handed a prefix, so later steps cannot reach them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ood_core.analysis import metrics
from ood_core.analysis.dynamic_metrics import attention_metrics, auc_by_step, untrained_scores
from ood_core.datasets.dynamic import DynamicDataset, LinkDataset, NodeDataset
from ood_core.graphs.snapshot_batch import History, Questions
from ood_core.methods.base import Feed
from ood_core.methods.dynamic.base import DynamicConfig, Trace
from ood_core.methods.graph_method import as_array


class DynamicFeed(Feed):
    def __init__(self, dataset: DynamicDataset, config: DynamicConfig, device: torch.device) -> None:
        self.dataset = dataset
        self.config = config
        self.device = device
        self.task = dataset.info.task
        self.rng = np.random.default_rng(torch.initial_seed())
        self._histories: dict[int, History] = {}
        self.splits = list(dataset.pairs) if isinstance(dataset, LinkDataset) else ["train", "val", "test"]

    def history(self, split: str = "test") -> History:
        """All that the split's answers may depend on: for links, the steps before its last."""
        steps = self.dataset.snapshots.steps
        if isinstance(self.dataset, LinkDataset):
            steps = dict(zip(("train", "val"), self.dataset.bounds, strict=True)).get(split, steps) - 1
        if steps not in self._histories:
            prefix = self.dataset.snapshots.prefix(steps)
            self._histories[steps] = History(prefix, self.dataset.encoder, self.config.window, self.device)
        return self._histories[steps]

    def questions(self, split: str) -> Questions:
        if isinstance(self.dataset, NodeDataset):
            nodes = self.dataset.nodes(split)
            return Questions(
                self.history(), *self._tensors(nodes, self.dataset.snapshots.node_data["y"][nodes])
            )
        pairs = self.dataset.pairs[split]
        return Questions(
            self.history(split), *self._tensors(pairs.ends[:, 0], pairs.y, pairs.ends[:, 1], pairs.time - 1)
        )

    def training_batches(self) -> Iterator[Questions]:
        """One full batch; links meet fresh non-links."""
        if isinstance(self.dataset, NodeDataset):
            yield self.questions("train")
            return
        links, keys = self._training_links
        others, free = self.dataset.non_links(links.time, keys, self.rng)
        u, v = np.r_[links.edges[free], others[free]].T
        y = np.repeat(np.array([1, 0], np.float32), free.sum())
        yield Questions(self.history("train"), *self._tensors(u, y, v, np.tile(links.time[free] - 1, 2)))

    @cached_property
    def _training_links(self) -> tuple[Any, np.ndarray]:
        links = self.dataset.links
        links = links.where((links.time > 0) & (links.time < self.dataset.bounds[0]))
        return links, np.sort(links.keys())

    def _tensors(self, *arrays: np.ndarray) -> list[Tensor]:
        return [torch.as_tensor(np.ascontiguousarray(array), device=self.device) for array in arrays]

    @torch.no_grad()
    def validate(self, method: Any) -> dict[str, float]:
        return self._score(method, method(self.history("val")), "val")

    def _score(self, method: Any, trace: Trace, split: str) -> dict[str, float]:
        questions = self.questions(split)
        logits = method.logits(trace.z, questions)
        if isinstance(self.dataset, LinkDataset):
            figures = {"roc_auc": float(np.nanmean(self._by_step(split, as_array(logits))))}
        else:
            figures = metrics.task_metrics(
                metrics.predictions(as_array(logits), self.task), as_array(questions.y), self.task
            )
        return {**figures, "loss": float(method.losses(logits, questions).mean())}

    def _by_step(self, split: str, scores: np.ndarray) -> np.ndarray:
        return auc_by_step(self.dataset.pairs[split], scores, self.dataset.snapshots.steps)

    @torch.no_grad()
    def metrics(self, method: Any) -> dict[str, dict[str, float]]:
        trace = method(self.history())
        figures = {split: self._score(method, trace, split) for split in self.splits if split != "train"}
        if isinstance(self.dataset, LinkDataset):
            snapshots = self.dataset.snapshots
            seen = snapshots.degrees()[: self.dataset.bounds[0]].sum(axis=0) > 0
            for split, found in figures.items():
                pairs = self.dataset.pairs[split]
                for rule, scores in untrained_scores(snapshots, pairs).items():
                    found[f"{rule}_auc"] = float(np.nanmean(self._by_step(split, scores)))
                found["unseen_nodes"] = float(1 - seen[np.unique(pairs.ends[pairs.y == 1])].mean())
                found |= self._against_truth(trace, np.unique(pairs.time) - 1)
        return figures

    def _against_truth(self, trace: Trace, times: np.ndarray) -> dict[str, float]:
        history, found = self.history(), []
        for time in times.tolist():
            if (truth := self.dataset.edge_truth(time)) is None:
                return {}
            age = time - as_array(history.time)
            seen = (age >= 0) & (age < history.window)
            weights = as_array(next(iter(trace.weights(time).values())))
            columns = as_array(history.receiver), age, truth[history.edge], weights
            found.append(attention_metrics(*(column[seen] for column in columns)))
        return {name: float(np.mean([step[name] for step in found])) for name in found[0]}

    @torch.no_grad()
    def arrays(self, method: Any) -> dict[str, np.ndarray]:
        """Figures per step only: nothing of the data's nodes or edges is stored."""
        if not isinstance(self.dataset, LinkDataset):
            return {}
        z = method(self.history()).z
        curves: dict[str, list[np.ndarray]] = {"model": [], "activity": [], "repeat": []}
        for split in ("train", "val", "test"):
            scores = untrained_scores(self.dataset.snapshots, self.dataset.pairs[split])
            scores["model"] = as_array(method.logits(z, self.questions(split)))
            for name, values in scores.items():
                curves[name].append(self._by_step(split, values))
        by_step = {f"auc/{name}": np.fmax.reduce(parts).astype(np.float32) for name, parts in curves.items()}
        return {**by_step, "bounds": np.array(self.dataset.bounds)}
