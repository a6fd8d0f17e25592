"""The sample of graphs that a run stores predictions and embeddings for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ood_core.datasets.base import GraphDataset
from ood_core.graphs.graph import Graph
from ood_core.runs.run import Run


@dataclass(frozen=True)
class Atlas:
    run: Run

    def __getitem__(self, name: str) -> np.ndarray:
        return self.run.arrays[f"atlas/{name}"]

    @property
    def correct(self) -> np.ndarray | None:
        """None for a regression. Of several labels, the first counts."""
        kind, y, predicted = self.run.info.task.type, self["y"], self["predicted"]
        if kind == "regression":
            return None
        return predicted.argmax(1) == y if kind == "classes" else (predicted[:, 0] > 0.5) == y

    def hover(self) -> list[str]:
        task = self.run.info.task
        if task.type == "classes":
            labels = [
                f"{task.names[y]}, predicted {task.names[p]}"
                for y, p in zip(self["y"], self["predicted"].argmax(1), strict=True)
            ]
        else:
            labels = [
                f"{y:.3g}, predicted {p:.3g}" for y, p in zip(self["y"], self["predicted"][:, 0], strict=True)
            ]
        return [
            f"{split} {index}: {label}"
            for split, index, label in zip(self["split"], self["index"], labels, strict=True)
        ]

    def colourings(self) -> dict[str, tuple[np.ndarray, Sequence[str] | str]]:
        """By title: each row's value, and the names of the values or, for a number, its name."""
        info = self.run.info
        options: dict[str, tuple[np.ndarray, Sequence[str] | str]] = {}
        if "atlas/env" in self.run.arrays:
            options[f"true {info.environment_name}"] = self["env"], info.environments
        options["label"] = self["y"], info.task.names if info.task.type == "classes" else info.task.names[0]
        splits = ["train", "val", "test"]
        options["split"] = np.array([splits.index(split) for split in self["split"]]), splits
        options["size"] = self["nodes"], "nodes"
        return options

    def graphs(self, dataset: GraphDataset, rows: Sequence[int] | np.ndarray) -> list[Graph]:
        return [dataset.split(str(self["split"][row]))[self["index"][row]] for row in rows]
