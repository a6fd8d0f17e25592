from dataclasses import replace

import numpy as np
import pytest
import torch

from ood_core.datasets.base import GraphDataset
from ood_core.datasets.registry import load_benchmark
from ood_core.graphs.task import Task
from ood_core.methods.baselines.graph import ERM
from ood_core.methods.vector.idgcl import IDGCL
from ood_core.methods.vector.ood_gcl import OODGCL
from ood_core.methods.vector.ood_gnn import OODGNN
from ood_core.methods.vector.stablegnn import StableGNN
from ood_core.training.loop import fit
from tests.support.vector import build


def test_without_inner_steps_loss_and_gradients_are_those_of_erm():
    results = []
    for cls, settings in ((ERM, {}), (OODGNN, {"inner_steps": 0, "warmup": 0})):
        method, feed = build(cls, **settings)
        loss = sum(method.loss(feed.split("train")).values())
        results.append([loss, *torch.autograd.grad(loss, list(method.parameters()))])
    assert all(torch.allclose(a, b, atol=1e-6) for a, b in zip(*results, strict=True))


@pytest.mark.parametrize("memory", [False, True])
def test_weights_touch_neither_gradients_nor_predictions(memory):
    method, feed = build(OODGNN, memory=memory)
    batch = feed.split("train")
    output = method.eval()(batch)
    for rows in (40, 64, 7):  # the memory meets longer and shorter batches
        logits = method.weight_logits(output.embedding.detach()[:rows])
        assert logits.shape == (rows,)
        assert logits.std() > 0
        assert not logits.requires_grad
    assert all(parameter.grad is None for parameter in method.parameters())
    assert torch.equal(method(batch).logits, output.logits)
    assert (method.memory is not None) == memory


def test_the_kept_epoch_is_a_weighted_one_and_bias_breakers_weigh_more():
    dataset = load_benchmark("factors", {"bias": 0.9, "train_graphs": 500})
    method, feed = build(OODGNN, dataset, epochs=4, warmup=0.5)
    result = fit(method, feed)
    figures, arrays = method.extra_metrics(feed, "val"), method.summarise(feed)
    assert result.kept_epoch > 2
    assert ["dependence left" in epoch for epoch in result.history] == [False, False, True, True]
    assert figures["train_dependence_removed"] > 0.3
    assert figures["train_weight_ratio"] > 1
    assert arrays["weights/value"].mean() == pytest.approx(1, abs=1e-4)
    assert np.array_equal(arrays["weights/breaks"], arrays["weights/y"] != arrays["weights/env"])


def test_independent_factors_have_no_bias_to_break():
    method, feed = build(OODGNN, train_graphs=500, epochs=1)
    fit(method, feed)
    assert "train_weight_ratio" not in method.extra_metrics(feed, "val")


@pytest.mark.parametrize("cls", [OODGNN, StableGNN, IDGCL, OODGCL])
@pytest.mark.parametrize(("kind", "metric"), [("multilabel", "roc_auc"), ("regression", "rmse")])
def test_a_few_graphs_with_gaps_in_their_labels_and_no_known_factors(cls, kind, metric):
    source = load_benchmark("factors", {"train_graphs": 64})
    graphs = [
        replace(graph, edge_data={}, meta={"y": [number % 2, None if number % 3 else 1.0]})
        for number, graph in enumerate(source.split("train")[:9])
    ]
    task = Task(type=kind, names=["a", "b"], metric=metric)
    info = source.info.model_copy(update={"task": task, "environments": [], "own_data": True})
    dataset = GraphDataset.of(
        info, source.encoder, {"train": graphs[:6], "val": graphs[6:8], "test": graphs[8:]}
    )
    method, feed = build(cls, dataset, epochs=2)
    fit(method, feed)
    figures = method.extra_metrics(feed, "val") | method.extra_metrics(feed, "test")
    numbers = [values for values in method.summarise(feed).values() if values.dtype.kind == "f"]
    assert np.isfinite(list(figures.values())).all()
    assert "matched_share" not in figures
    assert all(np.isfinite(values).all() for values in numbers)
