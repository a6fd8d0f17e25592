import numpy as np
import pytest

from ood_core.analysis.dynamic_metrics import attention_metrics, untrained_scores
from ood_core.analysis.metrics import roc_auc
from ood_core.datasets import frequency_sbm, planted_neighbours
from ood_core.datasets.dynamic import Pairs, bin_times, split_steps
from ood_core.datasets.registry import load_benchmark
from ood_core.graphs.snapshots import Snapshots, pair_keys
from ood_core.training.train import Request, train


def test_planted_roles_are_as_reliable_as_stated():
    dataset = load_benchmark("planted-neighbours")
    data = dataset.snapshots
    context, member = data.edges.T
    right = (context - 600) // 10 % 8 == dataset.topics[data.time, member]
    role, early = data.edge_data["role"], data.time < 9
    assert np.bincount(role).tolist() == [16 * 600 * count for count in (3, 4, 2)]
    assert right[role == 0].mean() == pytest.approx(0.6 + 0.4 / 8, abs=0.01)
    assert right[(role == 1) & early].mean() > 0.8
    assert right[(role == 1) & ~early].mean() == pytest.approx(1 / 8, abs=0.01)
    assert not data.features[:600].any()
    links = dataset.links
    assert np.equal(*dataset.topics[links.time[:, None] - 1, links.edges].T).all()
    truth = dataset.edge_truth(5)
    assert (truth[(data.time == 5) & (role == 0)] == 1).all()
    assert (truth[(data.time == 0) & (role == 0)] == 1).mean() == pytest.approx(0.825**5, abs=0.06)


@pytest.mark.parametrize(
    ("module", "size"), [(planted_neighbours, {"members": 40}), (frequency_sbm, {"nodes": 50})]
)
def test_generators_repeat_from_their_seed(module, size):
    one, same, other = (
        module.load("x", module.Config(data_seed=s, **size)).snapshots.edges for s in (1, 1, 2)
    )
    assert np.array_equal(one, same) and not np.array_equal(one, other)


def test_a_groups_degrees_pulse_at_its_planted_bins():
    data = load_benchmark("frequency-sbm", {"nodes": 200}).snapshots
    planted = data.node_data
    for kind, low, high in (("invariant_bin", 8, 26), ("variant_bin", 1, 8)):
        for cycles in np.unique(planted[kind]):
            amplitude = np.abs(np.fft.rfft(data.degrees()[:, planted[kind] == cycles].mean(1)))
            assert low + amplitude[low:high].argmax() == cycles
    follows = frequency_sbm.VARIANT_BINS[planted["y"]] == planted["variant_bin"]
    assert (
        follows[planted["split"] != "test"].mean() > 0.75
        and follows[planted["split"] == "test"].mean() < 0.35
    )


def test_non_links_are_member_pairs_that_do_not_link():
    dataset = load_benchmark("planted-neighbours", {"members": 40})
    for pairs in dataset.pairs.values():
        linked = np.isin(pair_keys(pairs.ends, pairs.time, dataset.snapshots.num_nodes), dataset.links.keys())
        assert np.array_equal(linked, pairs.y == 1)
        assert pairs.ends.max() < 40 and (np.diff(pairs.ends) != 0).all()


def test_splits_and_bins():
    assert [split_steps(steps) for steps in (5, 16, 32)] == [(3, 4), (10, 11), (20, 22)]
    times = np.array([0, 1, 2, 3, 3, 4, 50, 100.0])
    assert bin_times(times, 2, "count").tolist() == [0, 0, 0, 0, 0, 1, 1, 1]
    assert bin_times(times, 4, "duration").tolist() == [0, 0, 0, 0, 0, 0, 2, 3]


def test_attention_is_judged_within_one_node_and_age():
    receiver, age, truth = np.repeat([0, 1], 4), np.tile([0, 0, 1, 1], 2), np.tile([1, 0], 4)
    weights = np.array([9, 8, 2, 1, 5, 5, 1, 2.0])
    assert attention_metrics(receiver, age, truth, weights) == {"edge_auc": (1 + 0.25) / 2, "precision": 0.75}


def test_the_untrained_rules_read_only_the_past():
    data = Snapshots.merged(list("abcd"), np.array([[0, 1], [2, 3]]), np.array([0, 1]), 2)
    scores = untrained_scores(data, Pairs(np.array([[1, 0], [2, 3]]), np.array([1, 1]), np.ones(2)))
    assert scores["repeat"].tolist() == [1, 0]
    assert scores["activity"][0] > scores["activity"][1] == 0


def test_the_snapshot_variance_turns_attention_to_stable_neighbours():
    figures = {
        preset: train(Request("planted-neighbours", "dida", 0, {"members": 300, "preset": preset}))[
            0
        ].metrics["test"]
        for preset in ("default", "no-penalty")
    }
    assert figures["default"]["edge_auc"] > figures["no-penalty"]["edge_auc"] + 0.1
    assert figures["default"]["roc_auc"] > figures["no-penalty"]["roc_auc"]


@pytest.mark.real_data
def test_the_planted_features_leak_in_training_and_hardly_in_the_test():
    dataset = load_benchmark("collegemsg")
    for split, expected in (("train", 0.9), ("test", 0.55)):
        pairs = dataset.pairs[split]
        leak = dataset.snapshots.features[pairs.time[:, None] - 1, pairs.ends].prod(1).sum(1)
        assert roc_auc(pairs.y, leak) == pytest.approx(expected, abs=0.03)


@pytest.mark.real_data
def test_no_held_out_rating_is_input_or_training_target():
    dataset = load_benchmark("bitcoin-alpha")
    assert dataset.links is dataset.snapshots
    assert not np.isin(dataset.held_out.keys(), dataset.snapshots.keys()).any()
    test = dataset.pairs["test"]
    keys = pair_keys(test.ends, test.time, dataset.snapshots.num_nodes)
    assert np.array_equal(np.isin(keys, dataset.held_out.keys()), test.y == 1)
