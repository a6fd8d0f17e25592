"""Evidence, swaps, novelty and findings, on the shipped runs."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from rdkit import Chem

from ood_core.analysis import swap
from ood_core.analysis.evidence import gather_evidence
from ood_core.analysis.explain import UNUSUAL, explain
from ood_core.analysis.findings import find_patterns
from ood_core.analysis.imported import imported_scores
from ood_core.datasets.examples import examples
from ood_core.datasets.spurious_motif import generate
from ood_core.errors import LensError
from ood_core.graphs import editing
from ood_core.readers.objects import as_graph
from ood_core.runs.store import RunStore
from tests.support.graphs import edge_set, graph_of


@pytest.fixture
def gil():
    return RunStore().find("spurious-motif/gil")


def test_evidence_tells_a_true_rationale_from_a_random_one(gil):
    explanation = explain(gil, [examples("plain")[3]])[0]
    assert gather_evidence(gil, explanation).sufficient
    backwards = replace(explanation, edge_scores=-explanation.edge_scores)
    assert "no better than chance" in gather_evidence(gil, backwards).summary()


def test_a_grafted_motif_keeps_its_edges_and_its_prediction(gil):
    explanation = explain(gil, [examples("plain")[0]])[0]
    grafts = swap.on_bases(explanation, ["tree", "ladder", "ring"], 50)
    assert all(
        edge_set(explanation.graph.subgraph(explanation.invariant)) < edge_set(graph) for graph in grafts
    )
    assert all(nx.is_connected(nx.from_edgelist(graph.edges.tolist())) for graph in grafts)
    assert swap.stability(explanation, explain(gil, grafts)) == 1


@pytest.mark.parametrize("reference", ["ames/gil", "mutagenicity/gil"])
def test_molecule_swaps_are_valid_chemistry_and_keep_the_core(reference):
    explained = explain(RunStore().find(reference), examples("molecule"))
    grafts = [Chem.MolFromSmiles(graph.meta["smiles"]) for graph in swap.swaps(explained[2], explained)]
    assert len(grafts) >= 4
    assert all(len(Chem.GetMolFrags(mol)) == 1 for mol in grafts)
    assert all(mol.HasSubstructMatch(Chem.MolFromSmarts("[N+](=O)[O-]")) for mol in grafts)


def test_sentence_swaps_keep_the_clause_that_matters():
    explained = explain(RunStore().find("sst2/gil"), examples("sentence"))
    texts = [graph.name for graph in swap.swaps(explained[0], explained)]
    assert len(texts) >= 4
    assert all(text.endswith(", and it was wonderful.") for text in texts)


def test_graphs_without_a_motif_are_warned_about(gil):
    strangers = [
        nx.karate_club_graph(),
        nx.les_miserables_graph(),
        nx.florentine_families_graph(),
        nx.petersen_graph(),
    ]
    assert all(UNUSUAL in e.warnings for e in explain(gil, [as_graph(graph, "g") for graph in strangers]))
    assert np.mean([bool(e.warnings) for e in explain(gil, generate(90, 1 / 3, True, [5], "g"))]) < 0.1


def test_findings_are_the_motifs(gil):
    findings = find_patterns(explain(gil, generate(90, 1 / 3, False, [5], "g")), gil.info.task)
    assert {finding.label for finding in findings[:3]} == {"cycle", "house", "crane"}
    assert all(finding.share > 0.9 for finding in findings[:3])


def test_imported_scores_meet_their_edges_in_either_direction():
    graph = graph_of([0, 1, 1, 2, 2, 3])
    imported = imported_scores("s.csv", b"score;from;to\n0,2;1;0\n0,4;0;1\n0,9;2;1\n1;7;8", graph, 1)
    assert imported.edge_scores.tolist() == pytest.approx([0.3, 0.9, 0])
    assert imported.invariant.tolist() == [False, True, False]
    with pytest.raises(LensError, match="none of its rows"):
        imported_scores("s.csv", b"x,y,1", graph, 1)


def test_edits_leave_the_original_alone():
    graph = graph_of([0, 1, 1, 2])
    edited = editing.remove_node(
        editing.toggle_edge(editing.add_node(editing.toggle_edge(graph, "1", "0")), "3", "2"), "0"
    )
    assert edge_set(edited) == {frozenset("12"), frozenset("23")}
    assert edge_set(graph) == {frozenset("01"), frozenset("12")}
