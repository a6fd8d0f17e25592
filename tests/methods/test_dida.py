import pytest
import torch
from torch.nn import functional

from ood_core.methods.dynamic.intervention import donors_within, gated_link_losses, penalty_terms
from tests.support.dynamic import history, set_up, training_batch


def test_the_two_attentions_sum_to_one_and_rank_in_opposite_order():
    method, _ = set_up("dida")
    past = history()
    views, pattern = method(past).views, past.past[0]
    for name in ("m_I/2", "m_V/2"):
        totals = torch.zeros(2, pattern.size).index_add(1, pattern.rows, views[name])
        torch.testing.assert_close(totals, (pattern.counts > 0).float().expand(2, -1))
    same_row = pattern.rows.diff() == 0
    assert (views["m_I/2"].diff() * views["m_V/2"].diff())[:, same_row].max() <= 1e-12


@pytest.mark.parametrize("columns", [1, 10])
def test_the_batched_penalty_equals_a_loop(columns):
    logits, gates = torch.randn(10), torch.rand(6, columns) * 0.9 + 0.05
    y = (torch.arange(10) < 5).float()
    looped = torch.stack([functional.binary_cross_entropy(gate * logits.sigmoid(), y) for gate in gates])
    torch.testing.assert_close(gated_link_losses(logits, gates), looped)


def test_equal_gates_have_no_variance():
    method, _ = set_up("dida")
    terms = penalty_terms(gated_link_losses(torch.randn(10), torch.full((4, 1), 0.6)), method.config)
    assert terms["intervened variance"] == pytest.approx(0, abs=1e-7)


def test_without_penalty_the_loss_is_the_task_alone():
    method, feed = set_up("dida", preset="no-penalty")
    batch = training_batch(feed)
    expected = functional.binary_cross_entropy_with_logits(
        method.logits(method(batch.history).z, batch), batch.y
    )
    torch.testing.assert_close(method.train().loss(batch), {"task": expected})


@pytest.mark.parametrize("donors", ["anywhere", "snapshot", "node"])
def test_the_penalty_and_the_variant_head_do_not_train_each_other(donors):
    method, feed = set_up("dida", train_variant_head=True, donors=donors)
    terms = method.train().loss(training_batch(feed))
    weights = [method.variant_head[0].weight, method.project.weight]

    def reached(term):
        return [
            g is not None for g in torch.autograd.grad(term, weights, retain_graph=True, allow_unused=True)
        ]

    assert reached(terms["intervened mean"] + terms["intervened variance"]) == [False, True]
    assert reached(terms["variant head"]) == [True, False]


def test_restricted_donors_stay_within_their_group():
    group = torch.tensor([3, 0, 3, 0, 1, 3])
    donors = donors_within(group, 5, 200)
    assert (group[donors] == group).all()
    assert donors[:, 0].unique().tolist() == [0, 2, 5]


def test_the_snapshot_variance_waits_for_its_warm_up():
    method, feed = set_up("dida", preset="snapshot-variance", epochs=100)
    batch = training_batch(feed)
    assert method.train().loss(batch)["snapshot variance"] == 0
    method.epoch = 25
    assert method.loss(batch)["snapshot variance"] > 0
