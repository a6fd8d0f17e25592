import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from ood_core.errors import LensError
from ood_core.graphs.batch import collate
from ood_core.graphs.graph import Graph, edge_array, numbered
from ood_core.methods.vector import disentanglement as scores
from ood_core.methods.vector.augment import draw_view
from ood_core.methods.vector.idgcl import IDGCL
from ood_core.methods.vector.ood_gcl import OODGCL
from ood_core.nn.aggregate import graph_sum
from ood_core.training.loop import fit
from tests.support.vector import build, same_state

QUICK = {"epochs": 2, "restarts": 1, "probe_epochs": 1, "tune_epochs": 1}


def views(channels):
    return functional.normalize(torch.randn(2, 10, channels, 16), dim=3)


def test_the_mixture_equals_the_lower_bound_at_the_exact_posterior():
    method, _ = build(IDGCL, objective="mixture")
    z, other = views(4)
    prior, joint = method.log_prior(z), method.log_joint(z, other)
    q = joint.softmax(1)
    bound = (q * (joint - prior)).sum(1) - (q * (q.log() - prior)).sum(1)
    assert torch.allclose(prior.exp().sum(1), torch.ones(10))
    assert torch.allclose(method.contrast(z, other, None)["contrast"], -bound.mean(), atol=1e-5)


@pytest.mark.parametrize("objective", ["joint", "mixture"])
def test_one_channel_is_plain_infonce_without_a_penalty(objective):
    method, feed = build(IDGCL, objective=objective, channels=1, temperature=0.5)
    z, other = views(1)
    expected = functional.cross_entropy(z[:, 0] @ other[:, 0].T / 0.5, torch.arange(10))
    assert torch.allclose(method.contrast(z, other, None)["contrast"], expected)
    assert method.loss(feed.split("train"))["independence"] == 0


@pytest.mark.parametrize("cls", [IDGCL, OODGCL])
def test_pretraining_reads_no_label(cls):
    trained = []
    for flipped in (False, True):
        method, feed = build(cls, **QUICK)
        for name in ("train", "val") if flipped else ():
            feed._splits[name] = replace(feed.split(name), y=1 - feed.split(name).y, env=None)
        fit(method, feed)
        trained.append(method)
    assert same_state(trained[0].pretrained, trained[1].pretrained)
    assert not same_state(trained[0].encoder, trained[1].encoder)


def test_the_probe_leaves_the_encoder_and_its_statistics_untouched():
    method, feed = build(IDGCL, **{**QUICK, "tune_epochs": 0, "label_share": 0.25})
    head = copy.deepcopy(method.head)
    fit(method, feed)
    assert same_state(method.encoder, method.pretrained)
    assert not same_state(method.head, head)
    assert method.labelled.sum() == 16
    assert method.extra_metrics(feed, "test")["probe_accuracy"] == feed.metrics(method)["test"]["accuracy"]


def test_restarts_compete_on_the_validation_loss():
    method, feed = build(IDGCL, **{**QUICK, "restarts": 3})
    states = {}

    def remember(epoch, total):
        if epoch["stage"].startswith("pre-train") and "val_loss" in epoch:
            states[epoch["val_loss"]] = method.encoder.project.weight.clone()

    fit(method, feed, remember)
    assert len(states) == 3
    assert torch.equal(method.pretrained.project.weight, states[min(states)])


def test_a_channels_own_parameters_change_only_that_channel():
    method, feed = build(IDGCL)
    encoder = method.encoder
    before = encoder.embed_all(feed.split("val"))
    with torch.no_grad():
        for layer in (encoder.first, encoder.second, encoder.project):
            layer.weight[2] += torch.randn_like(layer.weight[2])
    changed = (encoder.embed_all(feed.split("val")) - before).abs().amax((0, 2)) > 0
    assert changed.tolist() == [False, False, True, False]


@pytest.mark.parametrize("kind", ["nodes", "edges", "attributes", "subgraph"])
def test_views_take_something_away_keep_a_node_and_spare_their_input(kind):
    _, feed = build(IDGCL)
    lone = Graph(numbered(1), edge_array([]))
    batch = collate([lone, *feed.dataset.split("val"), lone], feed.dataset.encoder)
    x, edges = batch.x.clone(), batch.edges.clone()
    view = draw_view(batch, [kind], 0.9)
    assert getattr(view, "nodes" if kind == "subgraph" else kind).mean() < 0.5
    assert graph_sum(view.nodes[:, None], batch).min() >= 1
    assert (view.edges <= view.nodes[batch.edges].amin(0)).all()
    assert torch.equal(batch.x, x)
    assert torch.equal(batch.edges, edges)


def test_an_unknown_augmentation_is_named():
    with pytest.raises(LensError, match="augment=blur"):
        build(IDGCL, augment="blur")


def test_scores_tell_separate_channels_from_mixed_and_missing_ones():
    bits = np.random.default_rng(0).integers(2, size=(600, 3)).astype(np.float32)
    factors = dict(zip("abc", bits.T, strict=True))
    separate, mixed = bits[:, ::-1, None], np.stack([bits] * 3, axis=1)
    figures = scores.separation(scores.variance_shares(separate, factors))
    assert figures == pytest.approx({"matched_share": 1, "weakest_share": 1, "other_share": 0}, abs=0.01)
    assert scores.variance_shares(mixed, factors) == pytest.approx(np.full((3, 3), 1 / 3), abs=0.02)
    assert scores.probe_scores(mixed, factors).min() > 0.99  # why probes cannot judge separation
    assert scores.separation(scores.variance_shares(separate[:, :2], factors))["weakest_share"] == 0
    assert scores.mean_cka(separate.copy()) < 0.02
    assert scores.mean_cka(mixed, shuffled=True) < 0.05 < 0.99 < scores.mean_cka(mixed)


def test_the_independence_term_lowers_cka():
    figures = []
    for independence in (0.0, 2.0):
        settings = {**QUICK, "epochs": 4, "batch_size": 50, "independence": independence}
        method, feed = build(IDGCL, train_graphs=400, **settings)
        fit(method, feed)
        figures.append(method.extra_metrics(feed, "test")["cka"])
    assert figures[1] < figures[0] / 2
