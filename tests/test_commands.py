"""The command line and the Python API, as a user meets them."""

import csv
import io
import itertools
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
import torch
from PIL import Image
from rdkit import Chem

import ood_core
from ood_core.analysis.explain import explain
from ood_core.datasets.examples import examples
from ood_core.figures import export
from ood_core.runs.store import RunStore
from ood_core.training.devices import memory_advice
from tests.support.commands import answer, call, refusal

HOUSE = "b c\nc d\nd e\nb e\na b\na e\na t1\nt1 t2\nt1 t3\nt2 t4\nt2 t5\n"
ODD_IDS = ["苯环", "<b>href</b>", "**x**", "=1+1", "</script>"]
QUICK = ("--set", "epochs=1", "--set", "train_graphs=30", "--set", "size_shift=false", "--no-projection")


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def test_info_counts_distinct_undirected_edges(file):
    result = answer("info", file("g.csv", "a,b\nb,a\nb,b\nb,c"))
    assert [(g["name"], g["nodes"], g["edges"]) for g in result["graphs"]] == [("g.csv", 3, 2)]
    assert any("self-loop" in note for note in result["notes"])


def test_explain_finds_the_house_under_the_users_ids(file):
    (graph,) = answer("explain", file("g.txt", HOUSE), "--run", "spurious-motif/gil")["graphs"]
    assert (graph["prediction"], graph["warnings"]) == ("house", [])
    assert {
        end for edge in graph["edges"] if edge["invariant"] for end in (edge["source"], edge["target"])
    } == set("abcde")
    assert {"id", "label", "score"} <= graph["nodes"][0].keys()


def test_a_tie_is_disclosed(file):
    result = answer(
        "explain", file("ring.txt", "1 2\n2 3\n3 4\n4 5\n5 6\n6 1"), "--run", "spurious-motif/gil"
    )
    assert "All 6 edges tie" in " ".join(result["notes"])


@pytest.mark.parametrize("run", ["ames/gil", "mutagenicity/gil", "esol/erm", "sider/gil"])
def test_lone_atoms_and_salts_each_get_a_result(file, run):
    result = answer("explain", file("m.smi", "C\nO\n[Pu]\n[Na+].[Cl-]"), "--run", run)
    assert [graph["name"] for graph in result["graphs"]] == ["C", "O", "[Pu]", "[Na+].[Cl-]"]
    assert any("no edge to rank" in note for note in result["notes"])
    assert any("Pu" in warning for warning in result["graphs"][2]["warnings"])


def test_added_hydrogens_follow_the_heavy_atoms(file):
    (graph,) = answer("explain", file("m.smi", "CO"), "--run", "mutagenicity/gil")["graphs"]
    assert [(node["id"], node["label"]) for node in graph["nodes"]] == list(
        zip("012345", "COHHHH", strict=True)
    )


def test_an_sdf_with_hydrogens_scores_like_its_smiles(file):
    from rdkit import Chem

    mol = Chem.AddHs(Chem.MolFromSmiles("Nc1ccccc1O"))
    block = Chem.MolToMolBlock(Chem.RenumberAtoms(mol, list(range(mol.GetNumAtoms()))[::-1]))
    typed, drawn = answer("explain", file("m.smi", "Nc1ccccc1O"), file("m.mol", block), "--run", "ames/gil")[
        "graphs"
    ]
    assert drawn["probabilities"] == pytest.approx(typed["probabilities"], abs=1e-4)
    assert [node["id"] for node in drawn["nodes"]] == [str(index) for index in range(7, 15)]


@pytest.mark.parametrize("parser", [True, False])
def test_sentences_work_with_and_without_a_parser(file, monkeypatch, parser):
    if not parser:
        monkeypatch.setattr("ood_core.graphs.sentences.parser_available", lambda: False)
    result = answer(
        "explain", file("s.txt", "A wonderful, moving film.\nDull and lifeless."), "--run", "sst2/gil"
    )
    assert [graph["prediction"] for graph in result["graphs"]] == ["positive", "negative"]
    assert parser or "neighbouring words" in result["notes"][0]


def test_a_task_is_chosen_by_name(file):
    (graph,) = answer("explain", file("m.smi", "CCO"), "--run", "sider/gil", "--task", "eye disorders")[
        "graphs"
    ]
    assert graph["target"] == {"task": "Eye disorders"}


def test_bad_requests_get_one_plain_message(file, tmp_path):
    graph = file("g.txt", HOUSE)
    assert "ames/gil" in refusal("explain", file("m.smi", "CCO"), "--run", "spurious-motif/gil")
    assert "nope.csv" in refusal("info", tmp_path / "nope.csv")
    assert "bad.json, line 2" in refusal("info", file("bad.json", '{"nodes":\n[1,'))
    assert "spurious-motif/gil" in refusal("explain", graph, "--run", "spurious-motif/gill")
    assert "no setting 'epoch'" in refusal("train", "spurious-motif", "gil", "--set", "epoch=1")
    assert "bias=2" in refusal("train", "spurious-motif", "gil", "--set", "bias=2")
    assert "dynamic tasks" in refusal("train", "spurious-motif", "dida")
    assert "not a device" in refusal("train", "spurious-motif", "erm", "--device", "tpu")
    assert "not empty" in refusal("train", "spurious-motif", "erm", "--out", tmp_path)


def test_running_out_of_memory_gives_advice():
    with pytest.raises(ood_core.LensError, match="batch_size"), memory_advice():
        raise torch.OutOfMemoryError("CUDA out of memory")


def test_a_trained_run_is_listed_and_never_overwrites_another(file, tmp_path):
    first, second = (answer("train", "spurious-motif", "erm", *QUICK) for _ in range(2))
    assert {"id", "metrics", "seconds", "seconds_per_epoch"} <= first.keys()
    assert first["id"] != second["id"]
    assert {first["id"], second["id"]} <= {run["id"] for run in answer("runs")}
    answer("train", "spurious-motif", "erm", *QUICK, "--out", tmp_path / "there")
    assert answer("explain", file("g.txt", HOUSE), "--run", tmp_path / "there")["graphs"][0]["post_hoc"]


def test_exports_keep_ids_as_text(file, tmp_path):
    source = file("odd.csv", "\n".join(f"{u},{v}" for u, v in itertools.pairwise(ODD_IDS)))
    out = {form: tmp_path / f"out.{form}" for form in export.FORMATS}
    for path in out.values():
        assert call("explain", source, "--run", "spurious-motif/gil", "--out", path)[0] == 0
    cells = {
        cell for row in csv.reader(out["csv"].read_text(encoding="utf-8-sig").splitlines()) for cell in row
    }
    assert "'=1+1" in cells
    assert "=1+1" not in cells
    assert list(nx.read_graphml(out["graphml"])) == ODD_IDS
    assert set(ODD_IDS) <= {element.text for element in ElementTree.parse(out["svg"]).iter()}
    assert Image.open(io.BytesIO(out["png"].read_bytes())).width > 2000
    report = out["html"].read_text(encoding="utf-8")
    assert "<b>href" not in report
    assert report.count("</script>") == 1
    for form in ("csv", "graphml"):
        assert list(ood_core.read_graphs(out[form])[0].ids) == ODD_IDS


@pytest.mark.parametrize(
    ("reference", "kind"), [("spurious-motif/gil", "plain"), ("mnist-75sp/gil", "digit")]
)
def test_an_exported_showcase_scores_the_same_when_uploaded(tmp_path, reference, kind):
    run = RunStore().find(reference)
    shown = explain(run, examples(kind)[:2])
    export.write(tmp_path / "g.graphml", {run: shown})
    for before, after in zip(
        shown, ood_core.load_run(reference).explain(tmp_path / "g.graphml"), strict=True
    ):
        assert np.allclose(before.edge_scores, after.edge_scores, atol=1e-5)


def test_the_api_takes_networkx_and_pyg_and_answers_in_pyg():
    from torch_geometric.utils import from_networkx

    graph = nx.parse_edgelist(HOUSE.splitlines())
    run = ood_core.load_run("spurious-motif/gil")
    (by_networkx,), (by_pyg,) = run.explain(graph), run.explain(from_networkx(graph))
    assert by_pyg.probabilities == pytest.approx(by_networkx.probabilities)
    assert by_networkx.to_pyg().validate()
    assert by_networkx.to_pyg().edge_mask.shape == (22,)


def test_the_documented_plugin_trains_and_explains(file, monkeypatch):
    manual = (Path(__file__).parents[1] / "docs" / "extending.md").read_text(encoding="utf-8")
    monkeypatch.setenv(
        "OOD_LENS_PLUGINS", str(file("my_method.py", re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]))
    )
    monkeypatch.setattr("ood_core.methods.registry._METHODS", dict(ood_core.methods.registry._METHODS))
    run = ood_core.train(
        "spurious-motif", "sparse", epochs=1, train_graphs=30, size_shift=False, projection=False
    )
    assert not run.explain(nx.house_graph())[0].post_hoc


def test_out_is_checked_before_any_work(file):
    path = file("house.csv", HOUSE)
    assert "overwrite the input" in refusal("explain", path, "--run", "spurious-motif/gil", "--out", path)
    assert path.read_text() == HOUSE
    assert refusal("train", "spurious-motif", "erm", "--out", path / "run").startswith(
        "ood-lens: A run cannot"
    )


def test_train_takes_the_flags_that_correct_a_table(file):
    path = file("assay.csv", "\n".join(f"{'C' * n}O,{'C' * n}N,{n % 2}" for n in range(1, 21)))
    flags = ("--no-header", "--text-column", "2", "--label", "3", "--set", "epochs=1", "--no-projection")
    assert "SMILES read from 'column 2'" in answer("train", path, "erm", *flags)["notes"][0]


@pytest.mark.parametrize("part", ["encoder", "task", "weights", "arrays"])
def test_a_damaged_run_is_named(file, tmp_path, part):
    folder = Path(shutil.copytree(RunStore().find("spurious-motif/gil").folder, tmp_path / "copy"))
    record = json.loads((folder / "run.json").read_text())
    if part == "encoder":
        record["encoder"] = {"type": "attributes"}
    elif part == "task":
        record["dataset"]["task"]["names"].append("star")
    elif part == "weights":
        weights = (folder / "weights.safetensors").read_bytes()
        (folder / "weights.safetensors").write_bytes(weights[:-4000] + b"\xff" * 4000)
    else:
        np.savez(folder / "arrays.npz", other=[1])
    (folder / "run.json").write_text(json.dumps(record))
    assert "copy is damaged" in refusal("explain", file("house.txt", HOUSE), "--run", folder)


def test_the_api_takes_what_a_notebook_has_at_hand(file):
    run, path = ood_core.load_run("ames/gil"), file("one.smi", "CCO")
    first, second = run.explain([path, str(path)])
    assert (
        first.probabilities == second.probabilities == run.explain(Chem.MolFromSmiles("CCO"))[0].probabilities
    )
    with pytest.raises(ood_core.LensError, match="node and time do not apply"):
        run.explain(Chem.MolFromSmiles("CCO"), node=1)
    with pytest.raises(ood_core.LensError, match="not a list"):
        ood_core.train([nx.house_graph()] * 50, "erm")


def test_an_edge_table_and_its_node_table_are_one_graph(file):
    edges = file("edges.csv", "source,target\nana,bo\nbo,cy")
    nodes = file("nodes.csv", "name,team\nana,red\nbo,red\ncy,blue\ndee,blue")
    assert [(g["nodes"], g["edges"]) for g in answer("info", nodes, edges)["graphs"]] == [(4, 2)]
    (graph,) = answer("explain", edges, nodes, "--run", "spurious-motif/gil")["graphs"]
    assert {node["id"] for node in graph["nodes"]} == {"ana", "bo", "cy", "dee"}


def test_control_characters_leave_graphml_readable(file, tmp_path):
    graph = file("g.json", json.dumps({"edges": [["a\x01", "b"], ["a\x02", "b"]]}))
    answer("explain", graph, "--run", "spurious-motif/gil", "--out", tmp_path / "out.graphml")
    assert answer("info", tmp_path / "out.graphml")["graphs"][0]["nodes"] == 3


def test_runs_of_different_levels_are_not_compared(file, tmp_path):
    runs = ["--run", "spurious-motif/gil", "--compare", "planted-communities/nil"]
    assert "cannot be compared" in refusal(
        "explain", file("g.csv", "1,2"), *runs, "--out", tmp_path / "r.html"
    )
