import time

import numpy as np
import pytest

from ood_core.analysis.explain_dynamic import explain_files
from ood_core.datasets import user_dynamic
from ood_core.errors import LensError
from ood_core.graphs.explanation import Target
from ood_core.readers import ReadOptions
from ood_core.runs.store import RunStore
from ood_core.training.train import Request, train
from tests.support.dynamic import as_csv, edge_rows

ROWS = edge_rows()


@pytest.fixture
def load(tmp_path):
    def loaded(text, **settings):
        (tmp_path / "mail.csv").write_text(text)
        return user_dynamic.load(tmp_path / "mail.csv", settings)

    return loaded


def spelt(pattern):
    return [(u, v, time.strftime(pattern, time.gmtime(t)), kind) for u, v, t, kind in ROWS]


@pytest.mark.parametrize(
    "text",
    [
        as_csv(ROWS[::-1]),
        as_csv(ROWS, ""),
        as_csv([(t, u, v) for u, v, t, _ in ROWS], "").replace(",", " "),
        as_csv([(u, v, 5, 1000 * t) for u, v, t, _ in ROWS], ""),
        as_csv([(t, v, u) for u, v, t, _ in ROWS], "Sent at,To,From"),
        as_csv([(u, v, day, "00:00") for u, v, day, _ in spelt("%Y-%m-%d")], "from,to,date,time"),
        *(
            as_csv(spelt(p))
            for p in ("%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y", "%m/%d/%Y %I:%M %p", "%d %b %Y", "%Y%m%d")
        ),
    ],
    ids=range(11),
)
def test_spellings_and_orders_give_the_same_snapshots(load, text):
    expected, found = load(as_csv(ROWS)).snapshots, load(text).snapshots
    assert found.ids == expected.ids and np.array_equal(found.keys(), expected.keys())
    assert found.captions == expected.captions and found.captions[0].startswith("2024-01-01")


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("a,b,1\nb,c,2\na,c,3\n", {}, "too few snapshots: 3.*only 3 distinct"),
        (as_csv(ROWS), {"snapshots": 4}, "too few snapshots: 4.*Ask for more"),
        ("a,b\nb,c\n", {}, "source, target and time"),
        ("a,b,x\nb,c,y\n", {}, "no column of times"),
        ("source,target,time\na,b,1\nb,,2\n", {}, "line 3: 'target' is empty"),
        ("source,target,time\na,b,2024-01-01\nb,c,soon\n", {}, "'soon'"),
        (as_csv(ROWS), {"held_out": "fax"}, "Its types: call, mail"),
        (as_csv([("a", "b", t) for t in range(9)], ""), {}, "every pair is linked"),
    ],
    ids=range(8),
)
def test_bad_input_names_its_cause(load, text, settings, message):
    with pytest.raises(LensError, match=message):
        load(text, **settings)


def test_a_held_out_type_is_only_tested_on(load):
    dataset = load(as_csv(ROWS), held_out="call")
    without = {frozenset(row[:2]) for row in ROWS if row[3] == "mail"}
    assert {frozenset(dataset.snapshots.ids[i] for i in edge) for edge in dataset.snapshots.edges} == without
    assert list(dataset.pairs) == ["train", "val", "test", "test_unshifted"]


def test_non_links_respect_two_sides_and_who_has_been_seen(load):
    dataset = load(as_csv([(f"buyer {u}", f"shop {v}", t) for u, v, t, _ in ROWS], ""), negatives="seen")
    pairs = dataset.pairs["train"]
    ends, time = pairs.ends[pairs.y == 0], pairs.time[pairs.y == 0]
    assert {tuple(dataset.snapshots.ids[i][0] for i in pair) for pair in ends} == {("b", "s")}
    assert (dataset.snapshots.activity(1.0)[time[:, None] - 1, ends] > 0).all()


@pytest.mark.parametrize("method", ["erm", "dida", "sild", "eagle"])
def test_a_file_trains_restores_and_explains_without_its_future(tmp_path, method):
    rng = np.random.default_rng(0)
    arrays = {
        "edge_index": rng.integers(30, size=(2, 400)),
        "time": np.arange(400) // 50,
        "x": rng.random((8, 30, 2)),
    }
    path, cut = tmp_path / "net.npz", tmp_path / "cut.npz"
    np.savez(path, **arrays)
    np.savez(cut, edge_index=arrays["edge_index"][:, :200], time=arrays["time"][:200], x=arrays["x"][:4])
    run = RunStore(tmp_path).add(train(Request(str(path), method, 0, {"level": "dynamic", "epochs": 2}))[1])
    assert np.allclose(run.dataset().snapshots.features, arrays["x"])
    (whole, early), _ = explain_files(run, [path, cut], Target(node="7", time=3), ReadOptions())
    assert whole.prediction == early.prediction and np.array_equal(whole.edge_scores, early.edge_scores)
    rows = zip(*arrays["edge_index"][:, :200].tolist(), arrays["time"].tolist(), strict=False)
    expected = {(str(u + v - 7), t) for u, v, t in rows if (u == 7) != (v == 7)}
    assert {(edge["target"], edge["time"]) for edge in whole.to_json()["edges"]} == expected
    for target, message in ((Target(node="x"), "no node 'x'"), (Target(time=8), "no snapshot 8")):
        with pytest.raises(LensError, match=message):
            explain_files(run, [path], target, ReadOptions())
