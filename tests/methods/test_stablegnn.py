from dataclasses import replace

import numpy as np
import pytest
import torch

from ood_core.graphs.batch import collate
from ood_core.methods.vector.stablegnn import StableGNN
from tests.support.vector import build


def test_clusters_are_pooled_as_in_the_paper():
    method, feed = build(StableGNN, readout="sum", clusters=3, cluster_width=5)
    graph = feed.dataset.split("train")[0]
    batch = collate([graph], feed.dataset.encoder)
    output = method.eval().explain(batch)
    s = output.node_views["clusters"]
    z = method.embed_norm(method.embed_conv(method.gnn(batch), batch)).relu()
    links = torch.from_numpy(graph.adjacency().toarray())
    assert torch.allclose(s.sum(1), torch.ones(graph.num_nodes))
    assert torch.allclose(output.embedding, 0.1 * (s.T @ z).reshape(1, 15), atol=1e-5)
    assert torch.allclose(output.graph_views["cluster_links"][0], s.T @ links @ s, atol=1e-4)


@pytest.mark.parametrize("readout", ["mean", "mean+sum"])
def test_cluster_contributions_and_the_bias_add_up_to_the_logits(readout):
    method, feed = build(StableGNN, readout=readout)
    output = method.eval().explain(feed.split("val"))
    assert torch.allclose(
        output.graph_views["cluster_logits"].sum(1) + method.head.bias, output.logits, atol=1e-5
    )


def test_logits_ignore_node_order_and_batch_mates():
    method, feed = build(StableGNN)
    graphs, encoder = feed.dataset.split("val")[:4], feed.dataset.encoder
    order = np.random.default_rng(0).permutation(graphs[2].num_nodes)
    alone = method.eval()(collate([replace(graphs[2], edges=order[graphs[2].edges])], encoder)).logits
    assert torch.allclose(alone[0], method(collate(graphs, encoder)).logits[2], atol=1e-5)


def test_weights_lower_the_dependence_between_clusters():
    method, feed = build(StableGNN, warmup=0)
    terms = method.loss(feed.split("train"))
    assert set(terms) == {"task", "entropy", "balance", "link"}
    assert method.logged["dependence left"] < 0.8
    assert 0 < method.logged["effective share"] < 1
