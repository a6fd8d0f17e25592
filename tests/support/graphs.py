"""Small graphs and models for tests."""

from dataclasses import replace

import numpy as np
import torch

from ood_core.datasets import shapes
from ood_core.datasets.registry import load_benchmark
from ood_core.graphs.batch import collate
from ood_core.graphs.encoders import AttributeEncoder, Column
from ood_core.graphs.graph import Graph, edge_array, numbered
from ood_core.graphs.task import Task
from ood_core.methods.registry import method_class

FEATURES = AttributeEncoder(columns=[Column(name="x", width=4)])
THREE_CLASSES = Task(type="classes", names=["a", "b", "c"])


def graph_of(pairs, nodes=None):
    edges = edge_array(pairs)
    return Graph(numbered(nodes or int(edges.max()) + 1), edges)


def featured_graphs(count=8, seed=0):
    """Random features, so that no two scores tie."""
    rng = np.random.default_rng(seed)
    graphs = []
    for index in range(count):
        size, edges = shapes.sparse_random(int(rng.integers(6, 15)), rng)
        data = {"x": rng.normal(size=(size, 4))}
        graphs.append(Graph(numbered(size), edges, node_data=data, meta={"y": index % 3, "env": index % 2}))
    return graphs


def featured_batch(count=8, seed=0):
    return collate(featured_graphs(count, seed), FEATURES, structure=True, task=THREE_CLASSES)


def model(name, **settings):
    torch.manual_seed(0)
    cls = method_class(name, "graph")
    return cls(cls.config_class(**settings), FEATURES.spec(THREE_CLASSES, environments=2))


def motifs(count=60):
    return load_benchmark("spurious-motif", {"train_graphs": count})


def shuffled(graph, seed=0):
    """The same graph with nodes and edges in another order and the ends swapped. Ids follow their nodes."""
    rng = np.random.default_rng(seed)
    order, edge_order = rng.permutation(graph.num_nodes), rng.permutation(graph.num_edges)
    return replace(
        graph,
        ids=[graph.ids[node] for node in order],
        edges=order.argsort()[graph.edges[edge_order, ::-1]],
        node_data={name: values[order] for name, values in graph.node_data.items()},
        edge_data={name: values[edge_order] for name, values in graph.edge_data.items()},
    )


def edge_set(graph):
    return {frozenset((graph.ids[u], graph.ids[v])) for u, v in graph.edges}


def scores_by_edge(explanation):
    return {frozenset((e["source"], e["target"])): e["score"] for e in explanation.to_json()["edges"]}


def has_gradient(module):
    return any(p.grad is not None and p.grad.abs().sum() > 0 for p in module.parameters())
