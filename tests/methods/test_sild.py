import math

import pytest
import torch

from ood_core.datasets.registry import load_benchmark
from tests.support.dynamic import history, set_up, snapshots, training_batch


@pytest.mark.parametrize("steps", [7, 8])
def test_batched_prefixes_equal_one_transform_per_prefix(steps):
    method, _ = set_up("sild", snapshots(steps))
    trace = method(history(snapshots(steps)))
    for step in range(steps):
        spectrum = torch.fft.rfft(trace.views["h"][: step + 1], n=steps, dim=0, norm="ortho").transpose(0, 1)
        mask = method.mask(method.mask_input(torch.stack([spectrum.real, spectrum.imag], 1).flatten(1)))
        assert 0 <= mask.min() <= mask.max() <= 1
        torch.testing.assert_close(trace.views["mask"][step], mask, atol=1e-5, rtol=1e-4)
        for ours, kept in ((trace.z, mask), (trace.views["variant"], 1 - mask)):
            back = torch.fft.irfft(spectrum * kept[..., None], n=steps, dim=1, norm="ortho")
            torch.testing.assert_close(ours[step], back[:, step], atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("steps", [7, 8])
def test_an_open_mask_returns_the_trajectory(steps):
    method, _ = set_up("sild", snapshots(steps))
    method.mask_output.bias.data.fill_(1e3)
    trace = method(history(snapshots(steps)))
    torch.testing.assert_close(trace.z, trace.views["h"], atol=1e-5, rtol=1e-4)


def test_a_cosine_has_all_its_energy_in_its_own_bin():
    method, _ = set_up("sild")
    wave = torch.cos(2 * math.pi * 3 * torch.arange(8) / 8)
    energy = method.spectrum(wave[:, None, None]).square().sum((0, 1, 3))
    torch.testing.assert_close(2 * energy, torch.eye(5)[3] * wave.square().sum())


def test_a_window_forgets_what_lies_before_it():
    method, _ = set_up("sild", window=4)
    h = torch.randn(8, 5, 16)
    changed = torch.cat([torch.randn(4, 5, 16), h[4:]])
    torch.testing.assert_close(
        method.prefix_masks(h)[7], method.prefix_masks(changed)[7], atol=1e-5, rtol=1e-4
    )


def test_the_variant_loss_trains_the_variant_head_alone():
    method, feed = set_up("sild", load_benchmark("frequency-sbm", {"nodes": 50}))
    method.train().loss(training_batch(feed))["variant head"].backward()
    assert {name.split(".")[0] for name, p in method.named_parameters() if p.grad is not None} == {
        "variant_head"
    }


def test_identical_gates_have_no_variance():
    method, feed = set_up("sild", load_benchmark("frequency-sbm", {"nodes": 50}))
    method.variant_head[2].weight.data.zero_()
    assert method.train().loss(training_batch(feed))["intervened variance"].item() == pytest.approx(
        0, abs=1e-8
    )
