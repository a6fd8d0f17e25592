import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem

from ood_core.analysis.explain import explain
from ood_core.datasets import splits, sst2
from ood_core.datasets.examples import examples
from ood_core.datasets.registry import load_benchmark
from ood_core.graphs.molecules import molecule_of
from ood_core.readers import read_bytes
from ood_core.readers.molecules import smiles_graph
from ood_core.runs.store import RunStore


def ogb(name, path):
    return Path(os.environ["OOD_LENS_DATA"]) / "ogb" / f"ogbg_mol{name}" / f"{path}.csv.gz"


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["bace", "bbbp", "esol", "freesolv"])
def test_split_and_features_are_those_of_ogb(name):
    smiles = pd.read_csv(ogb(name, "mapping/mol"))["smiles"].str.strip()
    official = pd.read_csv(ogb(name, "raw/node-feat"), header=None).to_numpy()
    atoms = np.split(official, pd.read_csv(ogb(name, "raw/num-node-list"), header=None)[0].cumsum()[:-1])
    for ours, theirs in (("train", "train"), ("val", "valid"), ("test", "test")):
        rows = sorted(pd.read_csv(ogb(name, f"split/scaffold/{theirs}"), header=None)[0])
        graphs = load_benchmark(name).split(ours)
        assert [graph.meta["smiles"] for graph in graphs] == smiles[rows].tolist()
        assert all(
            np.array_equal(graph.node_data["atom"], atoms[row])
            for graph, row in zip(graphs, rows, strict=True)
        )


def test_the_features_of_ogbs_own_example():
    graph = smiles_graph("Cl[C@H](/C=C/C)Br")
    assert graph.node_data["atom"][1].tolist() == [5, 2, 4, 5, 1, 0, 2, 0, 0]
    assert [1, 2, 0] in graph.edge_data["bond"].tolist()


@pytest.mark.parametrize("smiles", ["C[C@H](N)C(=O)Oc1ccccc1", "C/C=C/[C@@H](O)C=CCl"])
def test_a_molecule_scores_the_same_however_it_is_written(smiles):
    mol = Chem.MolFromSmiles(smiles)
    graphs = [smiles_graph(text) for text in Chem.MolToRandomSmilesVect(mol, 8, randomSeed=1)]
    graphs += read_bytes("drawn.mol", Chem.MolToMolBlock(mol).encode()).graphs
    first, *others = explain(RunStore().find("ames/gil"), graphs)
    for other in others:
        assert other.probabilities == pytest.approx(first.probabilities, abs=1e-4)
        assert np.sort(other.edge_scores) == pytest.approx(np.sort(first.edge_scores), abs=1e-4)


def test_scaffold_splits_share_no_scaffold():
    graphs = examples("molecule")
    split = splits.by_scaffold(graphs)
    scaffolds = [{splits.scaffold(graphs[row].meta["smiles"]) for row in rows} for rows in split.values()]
    assert sorted(row for rows in split.values() for row in rows) == list(range(len(graphs)))
    assert sum(map(len, scaffolds)) == len(set().union(*scaffolds))


@pytest.mark.real_data
def test_a_smiles_is_encoded_as_mutagenicity_encodes_that_molecule():
    run = RunStore().find("mutagenicity/gil")
    # A few stored graphs hold hydrogens that are bonded to nothing, which no chemist would type.
    stored = [graph for graph in run.dataset().split("test")[:60] if graph.degrees().all()]
    typed = [Chem.MolToSmiles(Chem.RemoveHs(molecule_of(graph), sanitize=False)) for graph in stored]
    pairs = [
        (graph, smiles_graph(smiles))
        for graph, smiles in zip(stored, typed, strict=True)
        if Chem.MolFromSmiles(smiles)
    ]
    assert len(pairs) > 50
    for original, upload in (explain(run, pair) for pair in pairs):
        assert sorted(upload.graph.labels) == sorted(original.graph.labels)
        assert upload.probabilities == pytest.approx(original.probabilities, abs=1e-3)
        assert np.sort(upload.edge_scores) == pytest.approx(np.sort(original.edge_scores), abs=1e-3)


@pytest.mark.real_data
def test_sentences_shift_in_length_and_no_test_text_is_trained_on():
    phrases = sst2.phrases()
    assert (len(phrases["val"]), len(phrases["sentences"])) == (872, 1821)
    assert min(len(phrase.words) for phrase in phrases["train"]) == 9
    assert {len(phrase.words) for phrase in phrases["test"]} == {3, 4}
    held_out = {phrase.text for split in ("val", "test", "sentences") for phrase in phrases[split]}
    assert not held_out & {phrase.text for phrase in phrases["train"]}


@pytest.mark.real_data
def test_multi_task_labels_keep_their_gaps():
    data = load_benchmark("tox21")
    assert data.info.task.outputs == 12
    assert 0.05 < data.batch("val").y.isnan().float().mean() < 0.4


@pytest.mark.real_data
def test_test_digits_are_the_clean_ones_with_noise():
    data = load_benchmark("mnist-75sp")
    noisy, clean = (
        np.concatenate([g.node_data["red"] for g in data.split(split)]) for split in ("test", "clean")
    )
    assert np.std(noisy - clean) == pytest.approx(0.4, abs=0.01)
    assert max(graph.num_nodes for graph in data.split("clean")) <= 75
