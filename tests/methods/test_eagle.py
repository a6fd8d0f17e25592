import pytest
import torch

from ood_core.methods.dynamic.eagle import divergence, invariant_channels, running_variances
from tests.support.dynamic import history, set_up, training_batch


def test_routing_shares_each_edge_among_the_channels():
    method, _ = set_up("eagle")
    past = history()
    routing = method(past).views["routing"]
    torch.testing.assert_close(routing.sum(0), torch.ones(len(past.time)))
    assert routing.std(0).mean() > 0.01


def test_the_gap_rule_keeps_the_steadiest_channels():
    assert invariant_channels(torch.tensor([9.0, 1, 10, 1])).tolist() == [False, True, False, True]
    variances = torch.cat([torch.rand(200, 6), torch.ones(1, 6)])
    mask = invariant_channels(variances)
    assert mask.sum(1).min() >= 1 and mask.sum(1).max() <= 5
    assert (variances.masked_fill(~mask, 0).amax(1) <= variances.masked_fill(mask, 2).amin(1)).all()


def test_variances_are_over_time_so_far():
    z = torch.randn(6, 3, 4, 2) + torch.tensor([0.0, 50.0])
    torch.testing.assert_close(running_variances(z)[3], z[:4].var(0, correction=0).mean(2))


def test_an_intervention_takes_donors_of_the_same_channel_and_spares_the_rest():
    method, _ = set_up("eagle", generated=0.0)
    z = torch.rand(5, 60, 4, 4) + 10 * torch.arange(4)[:, None]
    invariant = invariant_channels(torch.rand(60, 4))
    changed = method.intervene(z, invariant)
    assert torch.equal(changed[:, invariant], z[:, invariant])
    assert 15 < (changed == z).all(3).all(2).all(0).sum() < 45
    assert torch.equal(changed // 10, z // 10)


def test_with_every_channel_invariant_the_risk_is_zero():
    method, feed = set_up("eagle")
    batch = training_batch(feed)
    z = method(batch.history).views["z"]
    losses = method.intervened_losses(z, torch.ones(z.shape[1:3], dtype=torch.bool), batch)
    assert losses.var().item() == pytest.approx(0, abs=1e-12)


def test_the_divergence_is_zero_at_the_prior_and_never_negative():
    assert divergence(torch.zeros(8), torch.zeros(8)) == 0
    assert divergence(torch.randn(100, 8), torch.randn(100, 8)).min() >= 0


def test_one_step_trains_the_vae():
    method, feed = set_up("eagle")
    before = [parameter.clone() for parameter in method.vae.parameters()]
    method.train().step(training_batch(feed), method.optimisers())
    assert not any(torch.equal(old, new) for old, new in zip(before, method.vae.parameters(), strict=True))
