"""What holds for every method on snapshots."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from ood_core.graphs.snapshots import Snapshots
from ood_core.methods.registry import method_names
from ood_core.nn import sparse_attention as sparse
from ood_core.training.loop import fit
from tests.support.dynamic import NODES, history, set_up, snapshots, training_batch

CASES = [
    *((name, {}) for name in method_names("dynamic")),
    ("dida", {"age_slope": True, "window": 3}),
    ("sild", {"window": 3, "energy_cost": 0.1}),
    ("eagle", {"predict_from": "invariant"}),
]


@pytest.mark.parametrize(("name", "settings"), CASES)
def test_no_future_snapshot_reaches_a_prediction_or_its_explanation(name, settings):
    method, _ = set_up(name, **settings)
    window = settings.get("window", 0)
    first, second = (history(snapshots(seed=seed, same_until=4), window) for seed in (1, 2))
    one, other = method(first), method(second)
    torch.testing.assert_close(one.z[:5], other.z[:5])
    assert not torch.allclose(one.z[5], other.z[5])
    for key, weights in one.weights(4).items():
        torch.testing.assert_close(weights[first.time <= 4], other.weights(4)[key][second.time <= 4])


@pytest.mark.parametrize(("name", "settings"), CASES)
def test_test_snapshots_do_not_change_what_is_learnt(name, settings):
    learnt = []
    for seed in (1, 2):
        method, feed = set_up(name, snapshots(seed=seed, same_until=5), epochs=2, **settings)
        assert feed.dataset.bounds == (5, 6)
        learnt.append((fit(method, feed).history, method.state_dict()))
    assert learnt[0][0] == learnt[1][0]
    torch.testing.assert_close(learnt[0][1], learnt[1][1], rtol=0, atol=0)


@pytest.mark.parametrize(("name", "settings"), CASES)
def test_the_validation_snapshot_does_not_reach_the_loss(name, settings):
    losses = []
    for seed in (1, 2):
        method, feed = set_up(name, snapshots(seed=seed, same_until=4), **settings)
        losses.append(method.train().loss(training_batch(feed)))
    torch.testing.assert_close(*losses, rtol=0, atol=0)


@pytest.mark.parametrize("name", ["erm", "dida", "sild", "eagle"])
def test_relabelling_nodes_permutes_the_states(name):
    data, new = snapshots(), np.random.default_rng(0).permutation(NODES)
    relabelled = Snapshots.merged(data.ids, new[data.edges], data.time, data.steps)
    relabelled = replace(relabelled, features=data.features[:, np.argsort(new)])
    method, _ = set_up(name)
    z = method(history(data)).z
    assert z.isfinite().all()
    torch.testing.assert_close(method(history(relabelled)).z[:, new], z, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["vrex", "dida", "sild", "eagle"])
def test_every_tensor_follows_the_models_device(name):
    method, feed = set_up(name)
    with torch.device("meta"):
        terms = method.train().loss(training_batch(feed))
        sum(terms.values()).backward()
    assert all(term.device.type == "cpu" and term.isfinite() for term in terms.values())


def test_a_window_bounds_the_history_per_step():
    short, long = (history(snapshots(steps), window=3) for steps in (10, 40))
    assert long.past_ages.max() == long.own_ages.max() == 2
    assert len(long.past[1]) <= 3 * len(long.time)
    assert len(long.past[1]) < 5 * len(short.past[1])


def test_attention_over_time_has_no_entry_above_the_diagonal():
    pattern = history().own_past
    assert (pattern.columns <= pattern.rows).all()
    assert (pattern.columns % NODES == pattern.rows % NODES).all()
    assert len(pattern.rows) == NODES * 8 * 9 // 2


def test_sparse_attention_and_its_gradients_equal_dense_attention():
    pattern = history(snapshots(3)).past[0]
    q, k, v = inputs = [
        torch.randn(pattern.size, 2, 4, dtype=torch.float64, requires_grad=True) for _ in range(3)
    ]
    ours = sparse.sums(pattern, sparse.softmax(pattern, sparse.dots(pattern, q, k)), v)
    allowed = torch.zeros(pattern.size, pattern.size)
    allowed[pattern.rows, pattern.columns] = 1
    powers = torch.einsum("ihd,jhd->hij", q, k).exp() * allowed
    dense = torch.einsum("hij,jhd->ihd", powers / powers.sum(2, keepdim=True).clamp_min(1e-100), v)
    torch.testing.assert_close(ours, dense)
    torch.testing.assert_close(*(torch.autograd.grad(out.square().sum(), inputs) for out in (ours, dense)))


def test_equal_risks_give_no_vrex_penalty_and_uniform_groupdro_weights():
    for name in ("vrex", "groupdro"):
        method, feed = set_up(name, warmup=0.0)
        method.logits = lambda z, batch: torch.zeros_like(batch.y)
        terms = method.loss(training_batch(feed))
        if name == "vrex":
            assert terms["penalty"] == pytest.approx(0, abs=1e-9)
        else:
            assert method.logged["largest_q"] == pytest.approx(1 / 4)
