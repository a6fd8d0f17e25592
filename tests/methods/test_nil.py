from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
import torch
from torch.nn.functional import one_hot
from torch.testing import assert_close

from ood_core.datasets.registry import load_benchmark
from ood_core.graphs.batch import collate
from ood_core.graphs.encoders import ConstantEncoder
from ood_core.graphs.graph import Graph, edge_array, numbered
from ood_core.methods.registry import method_class
from ood_core.methods.topology.communities import contrastive_loss, modularity_matrix
from ood_core.methods.topology.nil import agreement_loss
from ood_core.training.loop import fit
from ood_core.training.node_feed import NodeFeed


def build(name="nil", train_nodes=120, **settings):
    dataset = load_benchmark("planted-communities", {"train_nodes": train_nodes})
    cls = method_class(name, "node")
    config = cls.configure(dataset.info, settings)
    torch.manual_seed(0)
    return cls(config, dataset.spec), NodeFeed(dataset, config, torch.device("cpu"))


def bare(edges, size):
    return collate([Graph(numbered(size), edge_array(edges))], ConstantEncoder())


def test_the_two_parts_add_up_to_the_graph():
    model, feed = build()
    graph = feed.split("train").graph
    torch.nn.init.normal_(model.feature_logits)
    edges, features = model.eval().masks(graph)
    variant, weight = model.variant(graph)
    assert all(((mask >= 0) & (mask <= 1)).all() for mask in (edges, features))
    assert_close(edges + weight, torch.ones_like(weight))
    assert_close(graph.x * features + variant.x, graph.x)
    assert_close(model.masks(replace(graph, edges=graph.edges.flip(0)))[0], edges)


def test_the_trace_is_newmans_modularity():
    network = nx.karate_club_graph()
    side = [int(network.nodes[node]["club"] == "Officer") for node in network]
    weight = torch.tensor([float(w) for _, _, w in network.edges(data="weight")])
    matrix = modularity_matrix(one_hot(torch.tensor(side)).float(), bare(list(network.edges), 34), weight)
    parts = [[node for node in network if side[node] == number] for number in (0, 1)]
    assert float(matrix.trace()) == pytest.approx(nx.community.modularity(network, parts), abs=1e-6)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [([[1, 0]] * 4 + [[0, 1]] * 4, -0.25), ([[1, 0]] * 8, 0.0), ([[0.5, 0.5]] * 8, 0.25)],
)
def test_the_loss_on_two_cliques(rows, expected):
    cliques = bare([*combinations(range(4), 2), *combinations(range(4, 8), 2)], 8)
    matrix = modularity_matrix(torch.tensor(rows, dtype=torch.float32), cliques, torch.ones(12))
    assert float(contrastive_loss(matrix)) == pytest.approx(expected, abs=1e-6)


def test_the_loss_ignores_cluster_numbers_and_scale_and_survives_an_empty_variant_graph():
    graph = build()[1].split("train").graph
    assignment, weight = torch.randn(graph.num_nodes, 3).softmax(1), torch.rand(graph.num_edges)
    loss = contrastive_loss(modularity_matrix(assignment, graph, weight))
    assert_close(contrastive_loss(modularity_matrix(assignment[:, [2, 0, 1]], graph, 7 * weight)), loss)
    assert contrastive_loss(modularity_matrix(assignment, graph, 0 * weight)).isfinite()


def test_only_edges_between_training_nodes_teach_the_edge_mask():
    batch = build()[1].split("train")
    half = replace(batch, nodes=batch.nodes[:60], y=batch.y[:60])
    scores = torch.full((batch.graph.num_edges,), 0.5, requires_grad=True)
    agreement_loss(scores, half).backward()
    assert torch.equal(scores.grad != 0, (batch.graph.edges < 60).all(0))


@pytest.mark.parametrize(
    ("settings", "trained"),
    [
        ({"warmup": 0.0}, {"feature_logits"}),
        ({"preset": "paper"}, {"feature_logits", "gnn", "head", "mask_gnn", "mask_head"}),
    ],
)
def test_what_each_term_trains(settings, trained):
    model, feed = build(**settings)
    batch = feed.split("train")

    def reached(term):
        model.zero_grad()
        model.loss(batch)[term].backward()
        return {
            name.split(".")[0] for name, p in model.named_parameters() if p.grad is not None and p.grad.any()
        }

    assert model.loss(batch)["penalty"] == 0  # one environment, and two that are empty
    model.train_env = batch.env
    assert reached("penalty") == trained
    assert reached("task") == {"feature_logits", "gnn", "head", "mask_gnn", "mask_head"}


def test_it_finds_the_communities_and_closes_the_spurious_columns():
    model, feed = build(train_nodes=1500, epochs=50)
    fit(model, feed)
    test = feed.metrics(model)["test"]
    assert test["env_nmi"] > 0.7 and test["label_nmi"] < 0.05 and test["feature_auc"] >= 0.9
    mask, roles = feed.arrays(model)["features/mask"], np.array(feed.dataset.roles)
    assert mask[roles == "stable"].mean() > mask[roles == "spurious"].mean() + 0.2


@pytest.mark.parametrize("name", ["erm", "irm", "vrex", "groupdro"])
def test_the_objectives_learn_on_nodes(name):
    model, feed = build(name, 300, epochs=40)
    fit(model, feed)
    assert feed.metrics(model)["bias=0.9"]["accuracy"] > 0.6
