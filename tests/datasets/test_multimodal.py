import numpy as np
import pytest

from ood_core.datasets.multimodal import MODALITIES, generate
from ood_core.datasets.registry import load_benchmark


def test_the_same_seed_gives_the_same_graphs():
    first, again, other = (generate(3, (0.9, 0.9), [seed], "g") for seed in (0, 0, 1))
    assert [g.to_json() for g in first] == [g.to_json() for g in again] != [g.to_json() for g in other]


@pytest.mark.parametrize(
    ("split", "biases"),
    [
        ("train", (0.9, 0.9)),
        ("val", (0.6, 0.6)),
        ("test", (1 / 3, 1 / 3)),
        ("test-image-shift", (0.9, 1 / 3)),
    ],
)
def test_styles_agree_with_the_label_as_often_as_stated(split, biases):
    graphs = load_benchmark("multimodal", {"train_graphs": 1500}).split(split)
    agree = np.array([np.array(graph.meta["styles"]) == graph.meta["y"] for graph in graphs])
    assert agree.mean(0) == pytest.approx(biases, abs=0.07)
    assert [graph.meta["env"] for graph in graphs] == (~agree @ [2, 1]).tolist()


def test_the_clique_alone_carries_the_label():
    graphs = generate(600, (1 / 3, 1 / 3), [0], "g")
    assert all(graph.truth.sum() == 10 for graph in graphs)
    assert all((graph.touched(graph.truth) == graph.node_data["truth"]).all() for graph in graphs)

    def accuracy(inside):
        sums = [
            sum(g.node_data[m][g.node_data["truth"] == inside, :3].sum(0) for m in MODALITIES) for g in graphs
        ]
        return np.mean(np.argmax(sums, axis=1) == [graph.meta["y"] for graph in graphs])

    assert accuracy(True) == pytest.approx(0.96, abs=0.03)
    assert accuracy(False) == pytest.approx(1 / 3, abs=0.06)
