"""Explain one node's prediction, on its ego-graph, with a stored node run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.sparse import csgraph

from ood_core.analysis import metrics
from ood_core.analysis.explain import outcome
from ood_core.datasets.nodes import feature_names
from ood_core.errors import LensError
from ood_core.graphs.batch import Batch, collate
from ood_core.graphs.encoders import AttributeEncoder
from ood_core.graphs.explanation import TIE_TOLERANCE, Explanation, Target
from ood_core.graphs.graph import Graph
from ood_core.methods.graph_method import as_array
from ood_core.methods.node_method import NodeMethod
from ood_core.readers import ReadOptions, read_files
from ood_core.runs.run import Run

# The lowest score of an invariant edge. A mask that is more open than this is cut at its mean over the graph.
LOWEST_CUT = 0.5
# Training standard deviations by which a column's mean may move before the result is doubted.
DRIFT = 3.0


def node_model(run: Run) -> NodeMethod[Any]:
    if not isinstance(run.model, NodeMethod):
        raise LensError(f"{run.id} is a {run.info.level} run; it does not classify nodes.")
    return run.model


def missing_attributes(run: Run, graph: Graph) -> list[str]:
    columns = run.encoder.columns if isinstance(run.encoder, AttributeEncoder) else []
    return [column.name for column in columns if column.name not in graph.node_data]


def _encoded(run: Run, graph: Graph) -> Batch:
    if not graph.num_nodes:
        raise LensError(f"{graph.name} has no nodes.")
    if missing := missing_attributes(run, graph):
        raise LensError(
            f"{graph.name} lacks {len(missing)} node attribute(s) that {run.id} reads: "
            f"{', '.join(missing[:6])}{', …' * (len(missing) > 6)}. Train a run on this graph."
        )
    return collate([graph], run.encoder).to(run.device)


@torch.no_grad()
def predict_nodes(run: Run, graph: Graph) -> np.ndarray:
    """Class probabilities [N,C]."""
    return metrics.predictions(as_array(node_model(run)(_encoded(run, graph)).logits), run.info.task)


def position_of(graph: Graph, node: str) -> int:
    """By id or, failing that, by a label that only one node has."""
    for names in (list(graph.ids), list(graph.node_labels)):
        if names.count(node) == 1:
            return names.index(node)
    raise LensError(f"{graph.name} has no node '{node}'. Its ids begin: {', '.join(graph.ids[:8])}.")


def explain_node(run: Run, graph: Graph, node: str) -> Explanation:
    """One pass over the whole graph, cut down to the nodes whose messages can reach `node`.

    Views: `hops` [n] from the node, `neighbour_classes` [n] as predicted, and `feature_support` [F], the
    derivative of the prediction's margin by each column's scale.
    """
    model, batch = node_model(run), _encoded(run, graph)
    centre = position_of(graph, node)
    with torch.enable_grad():
        scales = [
            torch.ones(size, device=batch.device, requires_grad=True)
            for size in (batch.num_edges, *batch.x.shape)
        ]
        output = model(replace(batch, x=batch.x * scales[1][:, None] * scales[2]), scales[0])
        best, second = output.logits[centre].topk(2).values
        supports = torch.autograd.grad(best - second, scales, materialize_grads=True)
    edge_support, node_support, feature_support = map(as_array, supports)

    hops = csgraph.dijkstra(graph.adjacency(), indices=centre, unweighted=True, limit=model.config.layers)
    near = np.isfinite(hops)
    inside = near[graph.edges].all(axis=1)
    ego = replace(graph.subgraph(inside, near), name=f"{graph.name}, node {graph.ids[centre]}")
    cut = LOWEST_CUT
    if output.edge_scores is None:
        scores = np.abs(edge_support[inside])
        scores = scores / max(scores.max(initial=0), 1e-20)
    else:
        scores = as_array(output.edge_scores)[inside]
        cut = max(cut, float(as_array(output.edge_scores).mean()) - TIE_TOLERANCE) if graph.num_edges else cut
    node_scores = np.zeros(ego.num_nodes)
    np.maximum.at(node_scores, ego.edges, scores[:, None])
    predicted = metrics.predictions(as_array(output.logits)[near], run.info.task)
    prediction, probabilities = outcome(run.info.task, predicted[hops[near].argmin()], 0)
    return Explanation(
        graph=ego,
        prediction=prediction,
        probabilities=probabilities,
        edge_scores=scores,
        node_scores=node_scores,
        invariant=scores >= cut,
        post_hoc=output.edge_scores is None,
        edge_support=edge_support[inside],
        node_support=node_support[near],
        target=Target(node=graph.ids[centre]),
        views={
            "hops": hops[near].astype(np.int64),
            "neighbour_classes": predicted.argmax(1),
            "feature_support": feature_support,
            "cut": np.array(cut),
        },
        warnings=run.encoder.warnings(graph) + _drift(run, batch),
        notes=["This node has no neighbours, so only its own features count."] * (not ego.num_edges),
    )


def _drift(run: Run, batch: Batch) -> list[str]:
    spread = run.arrays["features/spread"]
    # The floor spares rare categories, whose spread in training is nearly 0.
    moved = np.abs(as_array(batch.x.mean(0)) - run.arrays["features/mean"]) / np.maximum(spread, 0.25)
    if moved.max() <= DRIFT:
        return []
    return [
        f"'{feature_names(run.encoder)[moved.argmax()]}' lies far from its values in training, "
        "so the prediction and its confidence mean little."
    ]


def explain_files(
    run: Run, paths: Sequence[Path], target: Target, options: ReadOptions
) -> tuple[list[Explanation], list[str]]:
    if target.task is not None or target.time is not None:
        raise LensError(
            f"{run.id} classifies nodes, so --task and --time do not apply. Choose a node with --node."
        )
    explanations, notes = [], []
    for where, reading in read_files(paths, options):
        notes += reading.notes
        for graph in reading.graphs:
            node = target.node
            if node is None and graph.num_nodes:
                node = graph.ids[int(graph.degrees().argmax())]
                notes.append(
                    f"{graph.name}: no --node was given, so the busiest node, '{node}', is explained."
                )
            try:
                explanations.append(explain_node(run, graph, node or ""))
            except LensError as error:
                raise LensError(f"{where}: {error}") from None
    return explanations, notes
