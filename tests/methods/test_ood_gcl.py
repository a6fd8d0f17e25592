import pytest
import torch
from torch.nn import functional

from ood_core.errors import LensError
from ood_core.methods.vector.ood_gcl import OODGCL, environment_risks, risk_moments
from ood_core.training.loop import fit
from tests.support.vector import build


@pytest.fixture
def views():
    torch.manual_seed(0)
    return functional.normalize(torch.randn(2, 40, 3, 5), dim=3).unbind()


def risks_of(z, other, env, environments=2):
    return environment_risks(torch.einsum("ikc,jkc->kij", z, other), env, environments)


def test_risks_are_infonce_of_the_other_channels_in_environments_cut_to_one_size(views):
    env = (torch.rand(40, 3) < 0.4).long()
    risks, present = risks_of(*views, env)
    assert present.all()
    for k in range(3):
        size = int(env[:, k].bincount().min())
        rest = [channel for channel in range(3) if channel != k]
        for e in range(2):
            u, v = (functional.normalize(z[env[:, k] == e][:size, rest].flatten(1)) for z in views)
            assert torch.allclose(
                risks[k, e], functional.cross_entropy(u @ v.T, torch.arange(size)), atol=1e-5
            )


def test_the_penalty_ignores_numbering_and_vanishes_for_one_or_equal_environments(views):
    env = (torch.arange(40) >= 20).long()[:, None].expand(-1, 3)
    penalty = risk_moments(*risks_of(*views, env))[1]
    assert penalty > 0
    assert torch.allclose(risk_moments(*risks_of(*views, 1 - env))[1], penalty)
    assert risk_moments(*risks_of(*views, 0 * env, 1))[1] == 0
    assert risk_moments(*risks_of(*(z[:20].repeat(2, 1, 1) for z in views), env))[1] < 1e-10


def test_a_channels_risks_send_no_gradient_to_that_channel(views):
    z = views[0].requires_grad_()
    risks, _ = risks_of(z, views[1], torch.randint(2, (40, 3)))
    (gradient,) = torch.autograd.grad(risks[1].sum(), z)
    assert (gradient.abs().amax((0, 2)) > 0).tolist() == [True, False, True]


@pytest.mark.parametrize("rows", [40, 5])
def test_empty_and_tiny_environments_are_left_out(views, rows):
    env = (torch.arange(rows) < 3).long()[:, None].expand(-1, 3)
    risks, present = risks_of(views[0][:rows], views[1][:rows], env, 3)
    mean, variance = risk_moments(risks, present)
    assert present.sum() == (3 if rows == 40 else 0)
    assert mean.isfinite()
    assert variance == 0


def test_one_channel_is_refused():
    with pytest.raises(LensError, match="channels=1"):
        build(OODGCL, channels=1)


def test_environments_start_after_the_warm_up_and_match_the_kept_channels():
    method, feed = build(OODGCL, epochs=4, warmup=0.5, probe_epochs=1, tune_epochs=1)
    history = fit(method, feed).history
    assert ["invariance" in epoch for epoch in history] == [False, False, True, True, False, False]
    env = method.explain(feed.split("train")).graph_views["channel_environments"]
    z = method.pretrained.embed_all(feed.split("train"))
    assert torch.allclose(z[env[:, 0] == 1, 0].mean(0), method.centres[0, 1], atol=0.05)
    assert method.summarise(feed)["pretrained/leakage"].shape == (4, 4)
