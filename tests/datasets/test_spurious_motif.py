import networkx as nx
import numpy as np
import pytest

from ood_core.datasets import clutter, shapes, spurious_motif
from ood_core.datasets.registry import load_benchmark

REFERENCES = [nx.cycle_graph(5), nx.house_graph(), nx.complete_bipartite_graph(2, 3)]


@pytest.mark.parametrize("large", [False, True])
def test_graphs_are_simple_connected_and_hold_their_motif(large):
    for graph in spurious_motif.generate(45, 0.9, large, [1], "g"):
        whole = nx.from_edgelist(graph.edges.tolist())
        assert (len(whole), whole.size()) == (graph.num_nodes, graph.num_edges)
        assert nx.is_connected(whole)
        induced = whole.subgraph(np.flatnonzero(graph.touched(graph.truth)).tolist())
        assert induced.size() == graph.truth.sum()
        assert nx.is_isomorphic(induced, REFERENCES[graph.meta["y"]])


def test_bias_and_size_are_separate_settings():
    data = load_benchmark("spurious-motif", {"bias": 0.7, "train_graphs": 1200, "size_shift": False})
    favoured = {s: np.mean([g.meta["env"] == g.meta["y"] for g in data.split(s)]) for s in ("train", "test")}
    assert favoured == pytest.approx({"train": 0.7, "test": 1 / 3}, abs=0.05)
    assert np.bincount([graph.meta["y"] for graph in data.split("train")]).tolist() == [400] * 3
    assert max(graph.num_nodes for graph in data.split("test")) <= 27


def test_a_seed_fixes_the_graphs_and_ids_tell_nothing():
    first, second = (spurious_motif.generate(300, 0.9, False, [3], "g") for _ in range(2))
    assert all(np.array_equal(a.edges, b.edges) for a, b in zip(first, second, strict=True))
    places = [np.flatnonzero(g.touched(g.truth)).mean() / (g.num_nodes - 1) for g in first]
    assert np.mean(places) == pytest.approx(0.5, abs=0.03)


def test_held_out_families_are_never_clutter():
    assert not set(clutter.CLUTTER_FAMILIES) & set(shapes.HELD_OUT)
