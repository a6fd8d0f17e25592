"""The one path from graphs to scores. Stored metrics, `explain` and the pages all take it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ood_core.analysis import metrics
from ood_core.graphs.batch import Batch, labels_of
from ood_core.graphs.graph import Graph
from ood_core.graphs.task import Task
from ood_core.methods.graph_method import EVAL_BATCH, GraphMethod, as_array

NODES_AT_ONCE = 8_000


@dataclass
class Inference:
    """Rows follow the graphs; the lists hold one array per graph."""

    predicted: np.ndarray
    signature: np.ndarray
    edge_scores: list[np.ndarray]
    node_scores: list[np.ndarray]
    kept: list[np.ndarray]
    edge_support: list[np.ndarray]
    node_support: list[np.ndarray] | None
    spaces: dict[str, np.ndarray]
    graph_views: dict[str, np.ndarray]
    node_views: dict[str, list[np.ndarray]]


def _chunk_size(batch: Batch) -> int:
    return int(np.clip(NODES_AT_ONCE * batch.num_graphs // batch.num_nodes, 1, EVAL_BATCH))


def infer(method: GraphMethod[Any], batch: Batch, column: int = 0) -> Inference:
    outputs = [method.explain(chunk, column) for chunk in batch.chunks(_chunk_size(batch))]
    node_cuts, edge_cuts = as_array(batch.node_ptr)[1:-1], as_array(batch.edge_ptr)[1:-1]

    def joined(field: str, key: str | None = None) -> np.ndarray:
        parts = [getattr(output, field) for output in outputs]
        return as_array(torch.cat(parts if key is None else [part[key] for part in parts]))

    first = outputs[0]
    return Inference(
        predicted=metrics.predictions(joined("logits"), method.task),
        signature=joined("embedding" if first.signature is None else "signature"),
        edge_scores=np.split(joined("edge_scores"), edge_cuts),
        node_scores=np.split(joined("node_scores"), node_cuts),
        kept=np.split(joined("kept"), edge_cuts),
        edge_support=np.split(joined("edge_support"), edge_cuts),
        node_support=None if first.node_support is None else np.split(joined("node_support"), node_cuts),
        spaces={key: joined("spaces", key) for key in first.spaces},
        graph_views={key: joined("graph_views", key) for key in first.graph_views},
        node_views={key: np.split(joined("node_views", key), node_cuts) for key in first.node_views},
    )


@torch.no_grad()
def logits_of(method: GraphMethod[Any], batch: Batch) -> torch.Tensor:
    return torch.cat([method(chunk).logits for chunk in batch.chunks(_chunk_size(batch))])


def measure(inference: Inference, graphs: Sequence[Graph], task: Task) -> dict[str, float]:
    """The task's metrics, and those of the rationale and environments where truth is known."""
    y = labels_of(graphs, task)
    figures = metrics.task_metrics(inference.predicted, y, task)
    if all("truth" in graph.edge_data for graph in graphs):
        truths = [graph.edge_data["truth"] for graph in graphs]
        figures |= metrics.rationale_metrics(truths, inference.edge_scores)
        if task.type == "classes":
            for label, name in enumerate(task.names):
                rows = np.flatnonzero(y == label)
                of_class = metrics.rationale_metrics(
                    [truths[r] for r in rows], [inference.edge_scores[r] for r in rows]
                )
                if "precision" in of_class:
                    figures[f"precision/{name}"] = of_class["precision"]
    if all("truth" in graph.node_data for graph in graphs):
        truth = np.concatenate([graph.node_data["truth"] for graph in graphs])
        figures["node_auc"] = metrics.roc_auc(truth, np.concatenate(inference.node_scores))
    if "environment" in inference.graph_views and all("env" in graph.meta for graph in graphs):
        true_env = np.array([graph.meta["env"] for graph in graphs])
        figures["env_nmi"] = metrics.nmi(inference.graph_views["environment"], true_env)
    return metrics.finite(figures)
