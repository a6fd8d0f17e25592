"""Small untrained methods and graphs for the tests of the architecture family."""

from dataclasses import replace

import numpy as np
import torch

from ood_core.graphs.batch import collate
from ood_core.graphs.graph import Graph, edge_array, numbered
from ood_core.training.graph_feed import GraphFeed
from ood_core.training.train import Request, plan


def build(method, dataset="spurious-motif", **settings):
    """A method and its feed, on 48 training graphs."""
    data, cls, config = plan(Request(dataset, method, settings={"train_graphs": 48, **settings}))
    torch.manual_seed(0)
    return cls(config, data.spec), GraphFeed(data, config, torch.device("cpu"))


def batch_of(graphs, feed):
    return collate(graphs, feed.dataset.encoder, feed.config.structure, feed.task)


def bare(nodes, pairs):
    return Graph(numbered(nodes), edge_array(pairs), meta={"y": 0})


def renumbered(graph):
    order = np.random.default_rng(0).permutation(graph.num_nodes)
    node_data = {key: values[np.argsort(order)] for key, values in graph.node_data.items()}
    return replace(graph, edges=order[graph.edges][::-1], node_data=node_data, edge_data={})


def has_gradient(module):
    return any(p.grad is not None and p.grad.abs().sum() > 0 for p in module.parameters())
