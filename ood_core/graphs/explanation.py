"""The one result type."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ood_core.graphs.graph import Graph

# Scores this close, relative to their size, differ only by the order of floating-point sums.
TIE_TOLERANCE = 2e-5


def percent(probability: float) -> str:
    """Never 0% or 100%: no model is that sure."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


@dataclass(frozen=True)
class Target:
    """What to explain, where a run has more than one answer per graph."""

    task: str | None = None
    node: str | None = None
    time: int | None = None


@dataclass(eq=False)
class Explanation:
    """A prediction and its rationale, under the graph's own node ids.

    `edge_scores`, `invariant` and `edge_support` follow `graph.edges`. Support is positive where a
    part speaks for the prediction (for a regression: raises the value) and negative where against.
    """

    graph: Graph
    prediction: str | float
    probabilities: dict[str, float]  # empty for a regression
    edge_scores: np.ndarray
    node_scores: np.ndarray
    invariant: np.ndarray
    post_hoc: bool = False
    edge_support: np.ndarray | None = None
    node_support: np.ndarray | None = None
    target: Target = field(default_factory=Target)
    views: dict[str, np.ndarray] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not len(self.edge_scores) == len(self.invariant) == self.graph.num_edges:
            raise ValueError("An explanation needs one score per undirected edge.")
        if len(self.node_scores) != self.graph.num_nodes:
            raise ValueError("An explanation needs one score per node.")
        if not (np.isfinite(self.edge_scores).all() and np.isfinite(self.node_scores).all()):
            raise ValueError("An explanation's scores must be finite.")

    @property
    def confidence(self) -> float | None:
        return self.probabilities.get(str(self.prediction))

    @property
    def verdict(self) -> str:
        """The prediction in a few words."""
        task = f"{self.target.task}: " if self.target.task else ""
        if self.confidence is None:
            return task + (self.prediction if isinstance(self.prediction, str) else f"{self.prediction:.3g}")
        return f"{task}{self.prediction} ({percent(self.confidence)})"

    def top(self, count: int) -> np.ndarray:
        """A mask of the `count` best edges; among equals the earlier edge wins."""
        mask = np.zeros(self.graph.num_edges, bool)
        mask[np.argsort(-self.edge_scores, kind="stable")[:count]] = True
        return mask

    def to_json(self) -> dict[str, Any]:
        graph = self.graph
        nodes: list[dict[str, Any]] = [
            {"id": node, "label": label, "score": score}
            for node, label, score in zip(
                graph.ids, graph.node_labels, self.node_scores.tolist(), strict=True
            )
        ]
        edges: list[dict[str, Any]] = [
            {"source": graph.ids[u], "target": graph.ids[v], "score": score, "invariant": kept}
            for (u, v), score, kept in zip(
                graph.edges.tolist(), self.edge_scores.tolist(), self.invariant.tolist(), strict=True
            )
        ]
        optional = [
            (nodes, "support", self.node_support),
            (edges, "support", self.edge_support),
            (edges, "time", graph.edge_data.get("snapshot")),
        ]
        for rows, key, values in optional:
            if values is not None:
                for row, value in zip(rows, values.tolist(), strict=True):
                    row[key] = value
        result: dict[str, Any] = {
            "name": graph.name,
            "prediction": self.prediction,
            "probabilities": self.probabilities,
            "post_hoc": self.post_hoc,
            "nodes": nodes,
            "edges": edges,
            "warnings": self.warnings,
            "notes": self.notes,
        }
        if not isinstance(self.prediction, str):
            result["value"] = self.prediction
        if target := {key: value for key, value in vars(self.target).items() if value is not None}:
            result["target"] = target
        if "architecture" in self.views:
            result["architecture"] = self.views["architecture"].tolist()
        return result

    def to_pyg(self) -> Any:
        """A `torch_geometric.explain.Explanation`, with each edge in both directions."""
        import torch
        from torch_geometric.explain import Explanation as PygExplanation

        edges = torch.from_numpy(self.graph.edges.T.copy())
        return PygExplanation(
            edge_index=torch.cat([edges, edges.flip(0)], dim=1),
            edge_mask=torch.tensor(self.edge_scores, dtype=torch.float32).repeat(2),
            node_mask=torch.tensor(self.node_scores, dtype=torch.float32)[:, None],
            prediction=torch.tensor([list(self.probabilities.values()) or [float(self.prediction)]]),
            num_nodes=self.graph.num_nodes,
        )
