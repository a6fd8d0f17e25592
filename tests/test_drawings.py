from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from ood_core.analysis.explain import explain
from ood_core.datasets import shapes
from ood_core.datasets.examples import examples
from ood_core.datasets.spurious_motif import attach_motif
from ood_core.figures.draw import draw, draw_rationale, shared_frame
from ood_core.figures.marks import rationale_marks, score_range
from ood_core.figures.palette import DARK, LIGHT
from ood_core.figures.scene import scene
from ood_core.readers.molecules import smiles_graph
from ood_core.runs.store import RunStore
from tests.support.graphs import graph_of

RUNS = ["spurious-motif/gil", "ames/gil", "mutagenicity/gil", "sst2/gil", "mnist-75sp/gil"]


def explained(graph):
    return explain(RunStore().find(RUNS[0]), [graph])[0]


@pytest.mark.parametrize("reference", RUNS)
def test_every_kind_draws_each_of_its_parts(reference):
    run = RunStore().find(reference)
    extra = [smiles_graph(smiles) for smiles in ("C", "[Na+].[Cl-]")] * (run.info.kind == "molecule")
    for explanation in explain(run, [*examples(run.info.kind)[:4], *extra]):
        pictures = [
            draw(explanation.graph, rationale_marks(explanation, part=part), DARK)
            for part in ("whole", "invariant", "variant")
        ]
        assert all(len(ElementTree.fromstring(picture)) for picture in pictures)
        assert pictures[0] != pictures[2] or not explanation.graph.num_edges


def test_the_motif_of_the_largest_tree_stays_legible():
    explanation = explained(attach_motif(shapes.balanced_tree(3, 5), 1, np.random.default_rng(0), "tree"))
    drawn = scene(shared_frame([explanation]), rationale_marks(explanation), LIGHT, 250, 190)
    at = np.array([[node["x"], node["y"]] for node in drawn["nodes"]])
    assert len(at) == 369
    assert (
        np.linalg.norm(np.diff(at[explanation.graph.edges[explanation.graph.truth]], axis=1), axis=2).min()
        > 20
    )


def test_a_large_graph_is_drawn_as_its_rationale_in_context():
    explanation = explained(
        attach_motif(shapes.scale_free(3000, np.random.default_rng(0)), 1, np.random.default_rng(0), "web")
    )
    frame = shared_frame([explanation])
    assert frame.graph.num_nodes <= 100
    assert frame.edge_mask[explanation.invariant].all()
    assert "of 3,005 nodes" in frame.caption


def test_isolated_nodes_are_drawn():
    assert draw_rationale(explained(graph_of([0, 1], nodes=5)), LIGHT).count("<circle") == 5


def test_a_narrow_range_of_scores_is_shown_as_it_is():
    explanation = explained(graph_of([0, 1, 1, 2, 2, 3]))
    narrow = replace(explanation, edge_scores=np.array([0.69, 0.70, 0.71]))
    assert score_range(narrow) == "scores 0.69 (faint) to 0.71 (strong)"
    assert np.ptp(rationale_marks(narrow).edge_strength) > 0.8
