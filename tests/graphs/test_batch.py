import networkx as nx
import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from ood_core.graphs.batch import collate
from ood_core.graphs.encoders import DegreeEncoder
from ood_core.graphs.graph import adjacency, edge_array, first_of_each_edge
from ood_core.graphs.structure import closed_walks, cycle_counts, structure_features
from ood_core.nn.aggregate import neighbour_sum
from ood_core.nn.topk import top_edges
from tests.support.graphs import graph_of


@st.composite
def graphs(draw):
    size = draw(st.integers(1, 9))
    pairs = edge_array(draw(st.lists(st.tuples(*[st.integers(0, size - 1)] * 2), max_size=20)))
    return graph_of(pairs[first_of_each_edge(pairs)], size)


collections = st.lists(graphs(), min_size=1, max_size=7)
ENCODER = DegreeEncoder(max_degree=3)


def assert_same(first, second):
    for name in (
        "x",
        "edges",
        "node_graph",
        "edge_graph",
        "node_ptr",
        "edge_ptr",
        "offsets",
        "neighbours",
        "slot_edge",
        "structure",
    ):
        assert torch.equal(getattr(first, name), getattr(second, name)), name


@given(collections, st.randoms(use_true_random=False), st.integers(1, 4))
def test_selecting_and_cutting_equal_collating_afresh(members, random, size):
    order = random.choices(range(len(members)), k=len(members))
    chunks = list(collate(members, ENCODER, True).select(torch.tensor(order)).chunks(size))
    assert torch.cat([chunk.index for chunk in chunks]).tolist() == order
    for chunk in chunks:
        assert_same(chunk, collate([members[row] for row in chunk.index], ENCODER, True))


@given(collections)
def test_neighbour_sums_equal_the_dense_product(members):
    batch = collate(members, ENCODER)
    x, weight = torch.randn(batch.num_nodes, 3), torch.rand(batch.num_edges)
    dense = torch.zeros(batch.num_nodes, batch.num_nodes).index_put(tuple(batch.edges), weight)
    assert torch.allclose(neighbour_sum(x, batch, weight), (dense + dense.T) @ x, atol=1e-5)


@given(collections, st.integers(1, 5), st.integers(0, 99))
def test_top_k_equals_a_loop_and_keeps_whole_ties(members, budget, seed):
    batch = collate(members, ENCODER)
    scores = torch.randint(-3, 4, (batch.num_edges,), generator=torch.Generator().manual_seed(seed)) / 4
    kept = top_edges(scores, batch, 0.5, budget)
    for graph in range(batch.num_graphs):
        own = scores[batch.edge_graph == graph]
        cut = own.sort(descending=True).values[:budget][-1:]
        assert kept[batch.edge_graph == graph].tolist() == (own >= cut).tolist()


@given(graphs())
def test_structural_features_count_what_they_say(graph):
    expected = np.zeros((graph.num_nodes, 3))
    for cycle in nx.simple_cycles(nx.from_edgelist(graph.edges.tolist()), 5):
        expected[cycle, len(cycle) - 3] += 1
    links = adjacency(graph.edges, graph.num_nodes)
    assert np.array_equal(cycle_counts(links), expected)
    assert np.array_equal(closed_walks(links)[:, 4], np.linalg.matrix_power(links.toarray(), 6).diagonal())
    assert np.isfinite(structure_features(graph.edges, graph.num_nodes)).all()
