from itertools import combinations

import pytest
import torch

from ood_core.nn import decorrelation as dc


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def fourier(z, pair_weights=None):
    return dc.FourierDependence(dc.fourier_features(dc.standardised(z), 5), pair_weights)


def kernel(z, pair_weights=None):
    return dc.KernelDependence(dc.rbf_kernels(z.T[:, :, None], sigma=1.0), pair_weights)


def test_fourier_dependence_equals_a_loop_over_pairs_in_any_row_order():
    features, weights, pairs = torch.randn(30, 4, 3), torch.rand(30) + 0.1, torch.rand(4, 4)
    pairs = pairs + pairs.T
    p = weights / weights.sum()
    centred = features - torch.einsum("n,niq->iq", p, features)
    expected = sum(
        pairs[i, j] * (centred[:, i].T @ torch.diag(p) @ centred[:, j]).square().sum()
        for i, j in combinations(range(4), 2)
    )
    order = torch.randperm(30)
    assert expected > 0
    assert torch.allclose(dc.FourierDependence(features, pairs)(weights), expected)
    assert torch.allclose(dc.FourierDependence(features[order], pairs)(weights[order]), expected)


def test_hsic_is_the_trace_form_and_zero_for_a_constant_block():
    blocks = torch.cat([torch.randn(2, 20, 3), torch.ones(1, 20, 3)])
    kernels = dc.rbf_kernels(blocks)
    centre = torch.eye(20) - 1 / 20
    hsic = dc.hsic_matrix(kernels, torch.full((20,), 1 / 20))
    assert torch.allclose(hsic[0, 1], (kernels[0] @ centre @ kernels[1] @ centre).trace() / 400, atol=1e-7)
    assert torch.allclose(hsic, dc.hsic_matrix(kernels), atol=1e-7)
    assert torch.allclose(hsic, hsic.T, atol=1e-7)
    assert hsic.min() > -1e-9
    assert hsic[2].abs().max() < 1e-9


@pytest.mark.parametrize("make", [fourier, kernel])
def test_closed_form_slope_matches_autograd(make):
    pairs = torch.rand(4, 4, dtype=torch.float64)
    dependence = make(torch.randn(25, 4, dtype=torch.float64), pairs + pairs.T)
    logits = torch.randn(25, dtype=torch.float64, requires_grad=True)
    (expected,) = torch.autograd.grad(dependence(dc.weights_of(logits)), logits)
    p = logits.detach().softmax(0)
    slope = dependence.slope(p)
    assert torch.allclose(p * (slope - p @ slope), expected)


@pytest.mark.parametrize("make", [fourier, kernel])
def test_rows_that_break_a_correlation_gain_weight(make):
    first = torch.rand(256) < 0.5
    disagree = torch.rand(256) < 0.1
    dependence = make(torch.stack([first, first ^ disagree], 1) + 0.1 * torch.randn(256, 2))
    weights = dc.weights_of(dc.optimise_logits(dependence))
    assert weights.min() > 0
    assert weights.sum() == pytest.approx(256)
    assert dependence(weights) < 0.1 * dependence()
    assert weights[disagree].mean() > 2 * weights[~disagree].mean()


def test_the_start_is_respected_and_left_untouched():
    dependence, start = fourier(torch.randn(12, 3)), torch.randn(8)
    before = start.clone()
    assert torch.equal(dc.optimise_logits(dependence, start, steps=0, fixed=torch.zeros(4)), before)
    assert not torch.equal(dc.optimise_logits(dependence, start, fixed=torch.zeros(4)), before)
    assert torch.equal(start, before)


def test_cka_is_one_with_itself_and_shrinks_for_independent_blocks():
    small, large = (dc.alignment(dc.hsic_matrix(dc.rbf_kernels(torch.randn(2, n, 4)))) for n in (20, 400))
    assert torch.allclose(large.diagonal(), torch.ones(2), atol=1e-4)
    assert large[0, 1] < small[0, 1] / 4
