import pytest
import torch

from ood_core.methods.backbone import BackboneMethod
from ood_core.methods.baselines.gsat import bernoulli_kl
from tests.support.graphs import featured_batch, model


def gradients(method, batch):
    sum(method.loss(batch).values()).backward()
    return torch.cat([parameter.grad.flatten() for parameter in method.parameters()])


@pytest.mark.parametrize("name", ["irm", "vrex"])
def test_without_a_penalty_it_is_erm(name):
    batch = featured_batch()
    assert torch.allclose(gradients(model(name, penalty=0, warmup=0), batch), gradients(model("erm"), batch))
    assert not torch.allclose(
        gradients(model(name, penalty=1e3, warmup=0), batch), gradients(model("erm"), batch)
    )


def test_vrex_has_no_penalty_for_one_environment():
    batch = featured_batch()
    batch.env = torch.zeros_like(batch.env)
    assert model("vrex", warmup=0).loss(batch)["penalty"] == 0


def test_irm_penalises_the_derivative_by_a_scalar_classifier():
    batch, method = featured_batch(), model("irm", warmup=0)
    logits, scale = method(batch).logits, torch.ones((), requires_grad=True)
    risks = [
        torch.nn.functional.cross_entropy(scale * logits[batch.env == e], batch.y[batch.env == e])
        for e in (0, 1)
    ]
    expected = sum(torch.autograd.grad(risk, scale)[0] ** 2 for risk in risks) / 2
    assert torch.allclose(method.loss(batch)["penalty"], expected, atol=1e-7)


def test_groupdro_moves_weight_to_the_worst_group():
    batch, method = featured_batch(24), model("groupdro", warmup=0)
    losses = torch.nn.functional.cross_entropy(method(batch).logits, batch.y, reduction="none")
    groups = method.group(batch)
    risks = torch.stack([losses[groups == group].mean() for group in range(6)])
    totals = [method.loss(batch)["task"] for _ in range(3)]
    assert risks.mean() < totals[0] < totals[1] < totals[2] <= risks.max()
    assert method.log_q.argmax() == risks.argmax()


def test_gsat_kl_is_zero_at_the_prior_and_finite_at_the_ends():
    kl = bernoulli_kl(torch.tensor([0.0, 0.7, 0.3, 1.0]), 0.7)
    assert kl[1].abs() < 1e-6
    assert kl.isfinite().all()
    assert (kl[[0, 2, 3]] > 0).all()


def test_gsat_prior_only_falls():
    method, rates = model("gsat", epochs=30), []
    for method.epoch in range(30):
        rates.append(method.r)
    assert rates == sorted(rates, reverse=True)
    assert (rates[0], rates[-1]) == (0.9, 0.5)


@pytest.mark.parametrize("scorer", ["node", "edge"])
def test_gsat_with_full_attention_is_the_backbone(scorer):
    batch, method = featured_batch(), model("gsat", scorer=scorer).eval()
    ones = torch.ones_like(method.keep_logits(batch))
    assert torch.allclose(
        method.attend(batch, ones).logits, BackboneMethod.forward(method, batch).logits, atol=1e-6
    )
    assert torch.equal(method(batch).edge_scores, method(batch).edge_scores)
