import networkx as nx
import numpy as np
import pytest

from ood_core.datasets import factors, triangles
from ood_core.datasets.descriptors import describe
from ood_core.datasets.registry import load_benchmark
from ood_core.graphs.graph import Graph, edge_array, numbered


@pytest.fixture(scope="module")
def small_triangles():
    return load_benchmark("triangles", {"train_graphs": 100})


def test_triangle_labels_and_true_edges_match_an_independent_count(small_triangles):
    for graph in small_triangles.split("train") + small_triangles.split("test"):
        network = nx.Graph(graph.edges.tolist())
        assert sum(nx.triangles(network).values()) // 3 == graph.meta["y"] + 1
        assert graph.truth.tolist() == [bool(set(network[u]) & set(network[v])) for u, v in graph.edges]


def test_triangle_splits_are_balanced_distinct_and_apart_in_size(small_triangles):
    splits = {name: small_triangles.split(name) for name in small_triangles.split_names}
    for name, graphs in splits.items():
        assert set(np.bincount([graph.meta["y"] for graph in graphs], minlength=10)) == {len(graphs) // 10}
        assert all((graph.num_nodes > 25) == (name == "test") for graph in graphs)
    keys = [(graph.num_nodes, graph.edges.tobytes()) for graphs in splits.values() for graph in graphs]
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize("module", [triangles, factors])
def test_a_seed_gives_the_same_graphs_in_any_order_of_splits(module):
    first, again, other = (module.load("x", module.Config(train_graphs=20, data_seed=s)) for s in (1, 1, 2))
    again.split("val")
    edges = [[graph.edges.tolist() for graph in dataset.split("train")] for dataset in (first, again, other)]
    assert edges[0] == edges[1] != edges[2]


def test_each_present_factor_is_its_shape_and_hangs_on_the_tree():
    expected = [nx.complete_graph(5), nx.star_graph(7), nx.cycle_graph(8), nx.cubical_graph()]
    for graph in factors.generate(25, 0.5, [0], "graph"):
        assert nx.is_connected(nx.Graph(graph.edges.tolist()))
        assert graph.meta["y"] == graph.meta["factors"]["clique"] == graph.truth.any()
        for number, present in enumerate(graph.meta["factors"].values()):
            edges = graph.edges[graph.edge_data["factor"] == number]
            assert (graph.node_data["factor"][edges] == number).all()
            assert nx.is_isomorphic(nx.Graph(edges.tolist()), expected[number] if present else nx.Graph())


@pytest.mark.parametrize(("bias", "agreement"), [(0.5, (0.5, 0.5, 0.5)), (0.9, (0.9, 0.7, 0.5))])
def test_the_star_agrees_with_the_label_as_often_as_set(bias, agreement):
    dataset = load_benchmark("factors", {"bias": bias, "train_graphs": 1200})
    for name, expected in zip(("train", "val", "test"), agreement, strict=True):
        agrees = [graph.meta["y"] == graph.meta["env"] for graph in dataset.split(name)]
        assert np.mean(agrees) == pytest.approx(expected, abs=1.5 / len(agrees) ** 0.5)


def test_descriptors_fit_the_kind_of_graph(small_triangles):
    info = small_triangles.info
    path = Graph(numbered(3), edge_array([0, 1, 1, 2]), meta={"smiles": "Oc1ccccc1"})
    assert describe([path], info)["largest degree"] == [2]
    chemistry = describe([path], info.model_copy(update={"kind": "molecule"}))
    assert (chemistry["aromatic rings"], chemistry["H-bond donors"], chemistry["heavy atoms"]) == (1, 1, 7)
    assert list(describe(factors.generate(2, 0.5, [0], "graph"), info)) == list(factors.FACTORS)
