import math

import pytest
import torch
from torch.testing import assert_close

from ood_core.methods.architecture.carnas import architecture_variance
from tests.support.architecture import bare, batch_of, build, has_gradient


def test_the_two_parts_split_the_edges_whatever_the_batch():
    model, feed = build("carnas", "multimodal", keep=0.4)
    graphs = feed.dataset.split("val")[:5]
    batch = batch_of(graphs, feed)
    selection = model.eval().select(batch)
    assert ((selection.edge_weight > 0) ^ (selection.complement(batch)[0] > 0)).all()
    for graph, kept in zip(graphs, selection.kept.split([g.num_edges for g in graphs]), strict=True):
        assert kept.sum() == math.ceil(0.4 * graph.num_edges)
        assert torch.equal(kept, model.select(batch_of([graph], feed)).kept)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_prediction_alone_trains_the_selector(preset):
    model, feed = build("carnas", preset=preset, prune=False)
    model.loss(feed.split("train"))["task"].backward()
    assert has_gradient(model.selector.scorer)


def test_architecture_variance():
    model, _ = build("carnas")
    causal, donors = torch.randn(4, 8), torch.randn(5, 8)
    mixes = model.intervene(causal, donors, 0.6)
    assert_close(mixes.sum(-1), torch.ones(mixes.shape[:-1]))
    looped = [model.mix(0.4 * code + 0.6 * donors).var(0, correction=0).sum() for code in causal]
    assert_close(architecture_variance(mixes), torch.stack(looped).mean())
    assert architecture_variance(mixes) > 1e-3
    assert architecture_variance(model.intervene(causal, donors, 0.0)) < 1e-10
    assert architecture_variance(model.intervene(causal, donors[[0] * 5], 0.6)) < 1e-10
    assert architecture_variance(model.intervene(causal, donors[[0] * 5], 0.6), model.mix(causal)) > 1e-3


def test_predictions_use_no_interventions():
    mild, feed = build("carnas", strength=0.0)
    harsh, _ = build("carnas", strength=1.0)
    assert torch.equal(mild.eval()(feed.split("val")).logits, harsh.eval()(feed.split("val")).logits)


def test_the_causal_subgraph_alone_gives_architecture_and_prediction():
    model, feed = build("carnas")
    graph = feed.dataset.split("val")[1]
    batch = batch_of([graph], feed)
    whole = model.eval().describe(batch)
    part = batch_of([graph.subgraph(whole.kept.numpy())], feed)
    mix = model.mix(model.prototypes.code(model.encoder(part)))
    assert_close(mix, whole.graph_views["architecture"])
    assert_close(model.supernet(part, mix, nodes=torch.ones(part.num_nodes))[0], whole.logits)


@pytest.mark.parametrize("graphs", [[bare(1, [])], [bare(3, []), bare(2, [0, 1])]])
def test_edgeless_graphs_and_a_batch_of_one_give_finite_losses(graphs):
    model, feed = build("carnas")
    loss = sum(model.loss(batch_of(graphs, feed)).values())
    loss.backward()
    assert loss.isfinite()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)
