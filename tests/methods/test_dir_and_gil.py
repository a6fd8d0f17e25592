import math
from dataclasses import replace

import pytest
import torch
from torch.nn.functional import cross_entropy

from ood_core.errors import LensError
from ood_core.graphs.batch import collate
from ood_core.methods.topology.dir import intervention_losses
from ood_core.training.train import Request, plan, train
from tests.support.graphs import FEATURES, THREE_CLASSES, featured_batch, featured_graphs, has_gradient, model


@pytest.mark.parametrize("scorer", ["node", "edge", "dot"])
def test_the_rationale_is_each_graphs_best_share(scorer):
    batch = featured_batch()
    selection = model("dir", scorer=scorer, keep=0.4, selector_layers=1).eval().select(batch)
    assert torch.equal(selection.complement(batch)[0].bool(), ~selection.kept)
    for graph in range(batch.num_graphs):
        scores, kept = (values[batch.edge_graph == graph] for values in (selection.scores, selection.kept))
        assert kept.sum() == math.ceil(round(0.4 * len(kept), 6))
        assert scores[kept].min() > scores[~kept].max()


@pytest.mark.parametrize("binary", [False, True])
def test_dropped_edges_cannot_reach_the_prediction(binary):
    graph, method = featured_graphs(1)[0], model("gil", binary=binary).eval()
    batch = collate([graph], FEATURES)
    selection = method.select(batch)
    kept, nodes = selection.kept, selection.node_weight > 0
    alone = collate([graph.subgraph(kept.numpy())], FEATURES)
    fixed = replace(
        selection, edge_weight=selection.edge_weight[kept], node_weight=selection.node_weight[nodes]
    )
    assert torch.allclose(method.predict(alone, fixed).logits, method(batch).logits, atol=1e-6)


@pytest.mark.parametrize("name", ["dir", "gil"])
@pytest.mark.parametrize("settings", [{}, {"soft": 0}, {"soft": 0, "binary": True}])
def test_the_task_loss_alone_trains_the_selector(name, settings):
    method = model(name, **settings)
    method.loss(featured_batch())["task"].backward()
    assert has_gradient(method.selector)


def test_dirs_two_heads_are_trained_apart():
    method = model("dir")
    terms = method.loss(featured_batch())
    terms.pop("shortcut").backward()
    assert {name.split(".")[0] for name, p in method.named_parameters() if p.grad is not None} == {
        "shortcut_head"
    }
    method.zero_grad()
    sum(terms.values()).backward()
    assert has_gradient(method.selector)
    assert not has_gradient(method.shortcut_head)


def test_dirs_interventions_equal_a_double_loop():
    causal, shortcut, y = torch.randn(5, 3), torch.randn(5, 3), torch.tensor([0, 1, 2, 1, 0])
    looped = [[cross_entropy(causal[i] * shortcut[j].sigmoid(), y[i]) for i in range(5)] for j in range(5)]
    assert torch.allclose(
        intervention_losses(causal, shortcut, y, THREE_CLASSES), torch.tensor(looped), atol=1e-6
    )


def test_dirs_variance_vanishes_for_equal_complements_and_for_one_graph():
    method = model("dir")
    assert method.loss(featured_batch(1))["variance"] == 0
    before = method.eval()(featured_batch()).logits
    torch.nn.init.zeros_(method.shortcut_head.weight)
    assert method.loss(featured_batch())["variance"] < 1e-12
    assert torch.equal(method(featured_batch()).logits, before)


def gil_penalty(graphs, env, **settings):
    method = model("gil", soft=0, penalty=1, environments=max(env) + 1, **settings)
    method.train_env = torch.tensor(env)
    return method, method.loss(collate(graphs, FEATURES, task=THREE_CLASSES))["penalty"]


@pytest.mark.parametrize("penalised", ["head", "all"])
def test_gils_penalty_needs_environments_that_differ(penalised):
    graphs = featured_graphs(4)
    assert gil_penalty(graphs, [0] * 4, penalised=penalised)[1] == 0
    assert gil_penalty(graphs * 2, [0] * 4 + [1] * 4, penalised=penalised)[1] < 1e-10
    method, penalty = gil_penalty(graphs, [0, 0, 2, 2], penalised=penalised)
    penalty.backward()
    assert penalty > 0
    assert has_gradient(method.selector)


def test_gils_closed_form_is_the_variance_of_the_heads_gradients():
    graphs, env = featured_graphs(6), torch.tensor([0, 0, 0, 0, 1, 1])
    method, penalty = gil_penalty(graphs, env.tolist())
    batch = collate(graphs, FEATURES, task=THREE_CLASSES)
    risks = [cross_entropy(method(batch).logits[env == e], batch.y[env == e]) for e in (0, 1)]
    flat = torch.stack(
        [torch.cat([g.flatten() for g in torch.autograd.grad(r, method.head.parameters())]) for r in risks]
    )
    assert torch.allclose(penalty, flat.var(0, correction=0).sum(), atol=1e-6)


def test_more_clusters_than_graphs_is_named():
    with pytest.raises(LensError, match="cannot find 9 environments in 6"):
        train(Request("spurious-motif", "gil", settings={"train_graphs": 6, "environments": 9}))


def test_known_truth_never_reaches_training():
    settings = {"train_graphs": 30, "epochs": 2, "size_shift": False, "data_seed": 77}
    request = Request("spurious-motif", "gil", settings=settings, projection=False)
    first = train(request)[1]["weights.safetensors"]
    dataset = plan(request)[0]
    for split in ("train", "val"):
        for structure in (False, True):
            dataset.batch(split, structure).env.zero_()
        for graph in dataset.split(split):
            graph.edge_data["truth"] = ~graph.edge_data["truth"]
            graph.meta["env"] = 0
    assert train(request)[1]["weights.safetensors"] == first


def test_training_on_the_kept_rows_alone_changes_nothing(monkeypatch):
    dataset, cls, config = plan(Request("spurious-motif", "gil", settings={"train_graphs": 12}))
    results = []
    for shortcut in (True, False):
        if not shortcut:
            monkeypatch.setattr(cls, "_nodes_are_alike", lambda *_: False)
        torch.manual_seed(0)
        method = cls(config, dataset.spec).double()
        batch = dataset.batch("train", structure=True)
        method.loss(replace(batch, x=batch.x.double(), structure=batch.structure.double()))["task"].backward()
        results.append([*(p.grad for p in method.parameters()), *method.gnn.buffers()])
    torch.testing.assert_close(*results, atol=1e-6, rtol=1e-5)
