import json

import numpy as np
import pytest

from ood_core.datasets import user_graphs
from ood_core.errors import LensError
from ood_core.runs.run import Run
from tests.support.commands import answer, refusal


def molecules(tmp_path, label=lambda n: "active" if n % 2 else "inactive", extra=""):
    rows = [f"{'C' * n}O,{label(n)},2020-01-{n:02},lab {n % 3}" for n in range(1, 31)]
    (tmp_path / "assay.csv").write_text("\n".join(["smiles,activity,date,lab", *rows, extra]))
    return tmp_path / "assay.csv"


def everything(dataset):
    return [graph for split in dataset.split_names for graph in dataset.split(split)]


def test_salts_duplicates_and_conflicts_are_accounted_for(tmp_path):
    extra = (
        "OC.[Na+],ACTIVE,2020-02-01,x\nOCC,active,2020-02-01,x\nCCN,,2020-02-01,x\nC1CC,active,2020-02-01,x"
    )
    dataset = user_graphs.load(molecules(tmp_path, extra=extra), {})
    notes = " ".join(dataset.notes)
    for fact in (
        "Salts and mixtures: 1",
        "Duplicates: 1",
        "Conflicting labels: 1",
        "1 graph without a label",
        "line 35",
    ):
        assert fact in notes
    assert len(everything(dataset)) == 29
    assert dataset.info.task.names == ["active", "inactive"]


@pytest.mark.parametrize("settings", [{"split": "size"}, {"split": "date", "split_column": "Date"}])
def test_ordered_shifts_test_on_the_far_end(tmp_path, settings):
    dataset = user_graphs.load(molecules(tmp_path), settings)
    assert sorted(graph.num_nodes for graph in dataset.split("test")) == [29, 30, 31]


def test_a_column_shift_holds_whole_groups_out(tmp_path):
    dataset = user_graphs.load(
        molecules(tmp_path), {"split": "column", "split_column": "lab", "environment": "lab"}
    )
    labs = {split: {graph.meta["env"] for graph in dataset.split(split)} for split in ("train", "test")}
    assert labs["test"]
    assert not labs["train"] & labs["test"]


def test_numbers_with_decimal_commas_are_a_regression(tmp_path):
    dataset = user_graphs.load(molecules(tmp_path, lambda n: f'"{n},5"'), {})
    assert dataset.info.task.type == "regression"
    assert sorted(graph.meta["y"][0] for graph in everything(dataset))[:2] == [1.5, 2.5]


def test_one_class_and_unknown_columns_are_named(tmp_path):
    assert "only the class 'same'" in refusal("train", molecules(tmp_path, lambda n: "same"), "erm")
    with pytest.raises(LensError, match=r"no column or graph attribute 'potency'.*activity"):
        user_graphs.load(molecules(tmp_path), {"label": "potency"})


def test_attributed_graphs_train_and_stay_inside_their_run(tmp_path):
    def record(n):
        nodes = [
            {"id": i, "colour_name": "red" if i == 0 and n % 2 else "blue", "mass": i / 2} for i in range(5)
        ]
        links = [{"source": i, "target": i + 1, "key_edge": i == 0} for i in range(4)]
        return json.dumps({"graph": {"label": "yes" if n % 2 else "no"}, "nodes": nodes, "links": links})

    path = tmp_path / "own.jsonl"
    path.write_text("\n".join(map(record, range(60))))
    result = answer(
        "train",
        path,
        "gil",
        "--truth",
        "key_edge",
        "--set",
        "epochs=30",
        "--set",
        "batch_size=16",
        "--set",
        "keep=1",
        "--no-projection",
    )
    assert result["metrics"]["test"]["accuracy"] == 1
    assert "edge_auc" in result["metrics"]["test"]
    assert answer("explain", path, "--run", result["id"])["graphs"][1]["prediction"] == "yes"
    path.unlink()
    run = Run(tmp_path / "home" / "runs" / result["id"])
    assert [column.name for column in run.encoder.columns] == ["colour_name", "mass"]
    assert len(everything(run.dataset())) == 60
    assert np.array_equal(run.dataset().split("test")[0].truth, [True, False, False, False])


@pytest.mark.parametrize("odd", [">10000", "ND"])
def test_measurements_with_remarks_never_become_classes(tmp_path, odd):
    with pytest.raises(LensError, match=rf"'{odd}' \(line 4\) is not a number"):
        user_graphs.load(molecules(tmp_path, lambda n: n * 1.5 if n % 3 else odd), {})


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["+", "-"], ["+", "-"]),
        (["TRUE", "FALSE", "1", "0"], ["0", "1"]),
        (["1000001", "1000002"], ["1000001", "1000002"]),
        (["not toxic", "not toxic", "Not\u00a0toxic.", "toxic"], ["not toxic", "toxic"]),
    ],
)
def test_classes_are_neither_lost_nor_doubled(tmp_path, cells, classes):
    dataset = user_graphs.load(molecules(tmp_path, lambda n: cells[n % len(cells)]), {})
    assert (dataset.info.task.names, len(everything(dataset))) == (classes, 30)


def test_a_stated_split_is_followed_and_its_slips_are_named(tmp_path):
    path = molecules(tmp_path)
    text = path.read_text().replace("lab 0", "test").replace("lab 1", "train").replace("lab 2", "Train")
    path.write_text(text)
    assert len(user_graphs.load(path, {"split_column": "lab"}).split("test")) == 10
    path.write_text(text.replace("Train", "trian", 1))
    with pytest.raises(LensError, match="line 3: 'lab' must say train, val or test, not 'trian'"):
        user_graphs.load(path, {"split_column": "lab"})
