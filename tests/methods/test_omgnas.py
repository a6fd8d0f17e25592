import pytest
import torch
from torch.testing import assert_close

from ood_core.errors import LensError
from ood_core.methods.architecture import modalities
from ood_core.methods.architecture.controller import Controller
from ood_core.methods.base import Stage
from ood_core.training.loop import fit
from tests.support.architecture import batch_of, build, renumbered

QUICK = {"epochs": 2, "finalists": 2}


@pytest.fixture(scope="module")
def trained():
    model, feed = build("omgnas", "multimodal", **QUICK)
    fit(model, feed)
    return model, feed


def test_every_option_gives_finite_logits_of_its_own():
    model, feed = build("omgnas", "multimodal", preset="single")
    for place, choice in enumerate(model.space):
        results = set()
        for option in range(len(choice.options)):
            model.adopt([option * (index == place) for index in range(len(model.space))])
            logits = model(feed.split("val")).logits
            assert logits.shape == (30, 3)
            assert logits.isfinite().all()
            results.add(logits.sum().item())
        assert len(results) == len(choice.options)


def test_the_controller_finds_a_rewarded_option():
    torch.manual_seed(0)
    controller = Controller([6, 2, 5], lr=0.1)
    for _ in range(150):
        choices = controller.sample()
        controller.update(choices, 0.7 + 0.05 * (choices[0] == 4))
    assert controller.probabilities()[0][4] > 0.9
    assert_close(torch.stack([p.sum() for p in controller.probabilities()]), torch.ones(3))


def test_without_inner_steps_a_candidate_trains_as_erm():
    model, feed = build("omgnas", "multimodal", inner_steps=0)
    model.stage = Stage("search", 1)
    model.begin_stage(feed)
    batch = feed.split("train")
    assert_close(model.loss(batch)["task"], model.task_loss(model(batch).logits, batch))


def test_only_a_good_candidate_passes_its_weights_on():
    model, feed = build("omgnas", "multimodal")
    model.begin_stage(feed)
    model.candidate_logits += 1
    model.reward(0.8)
    model.reward(0.2)
    assert_close(model.global_logits, torch.full((48,), 0.1))


def test_dependence_across_modalities_sees_a_copy():
    torch.manual_seed(0)
    z = torch.randn(512, 4)
    inter = modalities.pair_means(8, z.device)[1]
    copied, shuffled = (
        (modalities.before_and_after(torch.cat([z, other], dim=1), torch.ones(512))[0] * inter).sum()
        for other in (z, z[torch.randperm(512)])
    )
    assert copied > 10 * shuffled


def test_test_labels_change_neither_rewards_nor_architecture(trained):
    model, feed = build("omgnas", "multimodal", **QUICK)
    test = batch_of(feed.dataset.split("test"), feed)
    test.y = (test.y + 1) % 3
    feed._splits["test"] = test
    fit(model, feed)
    assert [trial[:2] for trial in model.trials] == [trial[:2] for trial in trained[0].trials]
    assert model.choices == trained[0].choices


def test_a_reloaded_model_gives_each_graph_its_own_architecture(trained):
    model, feed = trained
    fresh, _ = build("omgnas", "multimodal", **QUICK)
    fresh.load_state_dict(model.state_dict())
    graphs = feed.dataset.split("val")[:3]
    output = model.describe(batch_of(graphs, feed))
    assert output.graph_views["architecture"].std(0).max() > 0.01
    assert_close(
        fresh.eval()(batch_of([renumbered(graphs[1])], feed)).logits[0], output.logits[1], atol=1e-4, rtol=0
    )


def test_one_modality_is_refused():
    with pytest.raises(LensError, match="two modalities"):
        build("omgnas")
