import zipfile

import networkx as nx
import numpy as np
import pytest

from ood_core.analysis.explain_nodes import explain_files, explain_node, predict_nodes
from ood_core.datasets import user_nodes
from ood_core.datasets.nodes import feature_names
from ood_core.errors import LensError
from ood_core.graphs.explanation import Target
from ood_core.readers import ReadOptions, read_file
from ood_core.runs.run import Run, write_run
from ood_core.training.train import Request, train


def office(**changes):
    """Sixty people in two teams; `changes` maps an attribute to a function of the person's number."""
    network = nx.planted_partition_graph(2, 30, 0.15, 0.02, seed=0)
    network.graph.clear()
    rng = np.random.default_rng(0)
    for node, data in network.nodes(data=True):
        data.clear()
        data.update(
            {
                "class": ["sales", "ops"][node // 30],
                "calls": node // 30 * 2 + rng.normal(),
                "floor": "abc"[node % 3],
            }
        )
        data.update({name: value(node) for name, value in changes.items()})
    return nx.relabel_nodes(network, "p{}".format)


def saved(folder, network, name="office.graphml"):
    nx.write_graphml(network, folder / name)
    return folder / name


def trained(path, method="nil", **settings):
    request = Request(str(path), method, settings={"epochs": 25, "level": "node", **settings}, device="cpu")
    write_run(folder := path.with_name(f"{path.stem}-{method}"), train(request)[1])
    return Run(folder)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("nodes"), office())


@pytest.fixture(scope="module")
def run(path):
    return trained(path)


def test_label_features_and_split(path):
    dataset = user_nodes.load(path, {})
    assert dataset.info.task.names == ["ops", "sales"]
    assert sorted(feature_names(dataset.encoder)) == ["calls", "floor = a", "floor = b", "floor = c"]
    assert [np.bincount(dataset.split(name).y).tolist() for name in user_nodes.PARTS] == [
        [18, 18],
        [6, 6],
        [6, 6],
    ]
    by_degree = user_nodes.load(path, {"split": "degree"})
    degrees = by_degree.graph.degrees()
    assert degrees[by_degree.split("train").nodes].min() >= degrees[by_degree.split("test").nodes].max()


def test_a_run_restores_its_graph_and_reproduces_its_score(run):
    test = run.dataset().split("test")
    accuracy = (predict_nodes(run, test.graph).argmax(1)[test.nodes] == test.y).mean()
    assert accuracy == pytest.approx(run.record.metrics["test"]["accuracy"], abs=1e-4) and accuracy > 0.7


@pytest.mark.parametrize("method", ["nil", "erm"])
def test_an_explanation_is_the_ego_graph_whatever_the_files_order(run, path, tmp_path, method):
    run = run if method == "nil" else trained(path, "erm")
    network, backwards = office(), nx.Graph()
    backwards.add_nodes_from(list(network.nodes(data=True))[::-1])
    backwards.add_edges_from(list(network.edges)[::-1])
    (first, second), _ = explain_files(
        run, [path, saved(tmp_path, backwards)], Target(node="p3"), ReadOptions()
    )
    scores = [
        {frozenset((e["source"], e["target"])): e["score"] for e in x.to_json()["edges"]}
        for x in (first, second)
    ]
    assert set(scores[0]) == set(map(frozenset, nx.ego_graph(network, "p3", 2).edges))
    assert scores[1] == pytest.approx(scores[0], abs=1e-4)
    assert second.probabilities == pytest.approx(first.probabilities, abs=1e-5)
    assert first.post_hoc == (method == "erm") and first.target.node == "p3" and not first.warnings


def test_test_labels_do_not_train(tmp_path):
    def split(node):
        return ["train", "train", "train", "val", "test"][node % 5]

    flipped = {"class": lambda node: ["sales", "ops"][(node // 30 + (split(node) == "test")) % 2]}
    runs = [
        trained(saved(tmp_path, office(split=split, **changes), name), epochs=8)
        for name, changes in [("a.graphml", {}), ("b.graphml", flipped)]
    ]
    assert runs[0].record.history == runs[1].record.history


def test_node_and_edge_tables_with_unlabelled_nodes(run, tmp_path):
    network = office()
    rows = [
        f"{n};{'' if n == 'p7' else d['class']};{d['calls']:.3f};{d['floor']}"
        for n, d in network.nodes(data=True)
    ]
    (tmp_path / "nodes.csv").write_text("\n".join(["Id;Class;calls;floor", *rows]))
    (tmp_path / "edges.csv").write_text("\n".join(["source,target", *map(",".join, network.edges)]))
    tables = [tmp_path / "nodes.csv", tmp_path / "edges.csv"]
    with zipfile.ZipFile(tmp_path / "office.zip", "w") as archive:
        for table in tables:
            archive.write(table, table.name)
    dataset = user_nodes.load(tmp_path / "office.zip", {})
    assert sum(len(dataset.split(name).nodes) for name in user_nodes.PARTS) == 59
    assert explain_files(run, tables, Target(node="p7"), ReadOptions())[0][0].prediction == "sales"


def test_an_npz_brings_its_own_masks(tmp_path):
    rows = np.arange(20)
    masks = {"train_mask": rows < 12, "val_mask": (rows >= 12) & (rows < 15), "test_mask": rows >= 15}
    np.savez(tmp_path / "g.npz", edge_index=[rows[:-1], rows[1:]], x=np.eye(20, 4), y=rows % 2, **masks)
    dataset = user_nodes.load(tmp_path / "g.npz", {})
    assert dataset.split("test").nodes.tolist() == [15, 16, 17, 18, 19] and dataset.encoder.node_dim == 4


def test_a_feature_that_repeats_the_label_is_pointed_out(tmp_path):
    notes = user_nodes.load(saved(tmp_path, office(badge=lambda node: node // 30)), {}).notes
    assert any("'badge' gives the label away" in note for note in notes)


@pytest.mark.parametrize(
    ("changes", "settings", "cause"),
    [
        ({}, {"label": "age"}, "no node attribute 'age'"),
        ({}, {"label": "calls"}, "too many for classes"),
        ({}, {"features": "calls,class"}, "cannot be a feature"),
        ({}, {"split_column": "floor"}, "must say train, val or test"),
        ({"class": lambda node: "ops"}, {}, "only the class 'ops'"),
        ({"class": lambda node: "ab"[node % 2] if node < 6 else ""}, {}, "at least 10"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, changes, settings, cause):
    with pytest.raises(LensError, match=cause):
        user_nodes.load(saved(tmp_path, office(**changes)), settings)


def test_explaining_says_what_is_wrong_or_doubtful(run, path, tmp_path):
    with pytest.raises(LensError, match="has no node 'nobody'"):
        explain_files(run, [path], Target(node="nobody"), ReadOptions())
    with pytest.raises(LensError, match="lacks 2 node attribute"):
        explain_files(run, [saved(tmp_path, nx.path_graph(4))], Target(node="0"), ReadOptions())
    assert "busiest node" in explain_files(run, [path], Target(), ReadOptions())[1][-1]
    network = office(calls=lambda node: 500.0)
    network.add_node("alone", calls=1.0, floor="a")
    lone = explain_node(run, read_file(saved(tmp_path, network)).graphs[0], "alone")
    assert lone.graph.num_nodes == 1 and "'calls' lies far" in lone.warnings[0]


def test_names_and_drawing_hints_are_no_features(tmp_path):
    hints = dict.fromkeys(["label", "x", "y", "r", "g", "b", "SUID"], float)
    dataset = user_nodes.load(saved(tmp_path, office(**hints)), {})
    assert [column.name for column in dataset.encoder.columns] == ["calls", "floor"]


def test_a_stray_word_among_numbers_is_named(tmp_path):
    dataset = user_nodes.load(saved(tmp_path, office(age=lambda n: str(n or "ask"))), {})
    assert "'age' is no feature, as 'ask' (node p0) is not a number" in " ".join(dataset.notes)


@pytest.mark.parametrize("classes", [["mild", "none"], [1000001, 1000002]])
def test_no_class_is_lost(tmp_path, classes):
    dataset = user_nodes.load(saved(tmp_path, office(risk=lambda n: classes[n % 2])), {"label": "risk"})
    assert dataset.info.task.names == list(map(str, classes))
