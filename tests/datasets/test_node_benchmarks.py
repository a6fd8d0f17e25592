import numpy as np
import pytest

from ood_core.datasets.citation import grow_regions
from ood_core.datasets.planted_communities import generate
from ood_core.datasets.registry import load_benchmark
from ood_core.errors import LensError
from ood_core.graphs.graph import edge_array, first_of_each_edge


def agreement(split):
    return split.graph.node_data["shortcut"] == split.graph.node_data["class"]


def biases(split):
    return [agreement(split)[split.env == env].mean() for env in range(3)]


def test_each_community_has_its_own_bias_and_the_tests_theirs():
    dataset = load_benchmark("planted-communities")
    assert biases(dataset.split("train")) == pytest.approx([0.95, 0.8, 0.65], abs=0.04)
    for name, bias in [("val", 1 / 3), ("test", 1 / 3), ("bias=0.0", 0), ("bias=0.9", 0.9)]:
        assert agreement(dataset.split(name)).mean() == pytest.approx(bias, abs=0.04)


def test_planted_edges_and_columns():
    dataset = load_benchmark("planted-communities")
    train = dataset.split("train")
    graph = train.graph
    u, v = graph.edges.T
    assert len(first_of_each_edge(graph.edges)) == graph.num_edges
    assert (train.y[u] == train.y[v])[graph.truth].all()
    assert (train.env[u] == train.env[v])[~graph.truth].all()
    assert dataset.encoder.node_features([graph]).std(0) == pytest.approx(
        np.ones(len(dataset.roles)), abs=0.06
    )


def test_a_seed_fixes_the_graph():
    first, second, other = (generate(60, np.full(3, 0.5), [seed], "g").graph for seed in (1, 1, 2))
    assert first.to_json() == second.to_json() != other.to_json()


def test_biases_must_be_rates():
    with pytest.raises(LensError, match="between 0 and 1"):
        load_benchmark("planted-communities", {"bias": 0.95})


def test_regions_cover_every_node_and_keep_small_components_whole():
    regions = grow_regions(edge_array([*([i, i + 1] for i in range(9)), [10, 11]]), 13, 3)
    assert set(regions) == {0, 1, 2} and regions[10] == regions[11]


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "nodes", "edges"), [("cora", 2708, 5278), ("citeseer", 3312, 4536)])
def test_citation_graphs(name, nodes, edges):
    dataset = load_benchmark(name)
    train, val, test = map(dataset.split, ("train", "val", "test"))
    assert (train.graph.num_nodes, train.graph.num_edges) == (nodes, edges)
    assert sorted(np.concatenate([train.nodes, val.nodes, test.nodes])) == list(range(nodes))
    assert biases(train) == pytest.approx([0.95, 0.8, 0.65], abs=0.05)
    assert agreement(test).mean() == pytest.approx(1 / dataset.info.task.outputs, abs=0.03)
