"""A causal subgraph beside its architecture, and how far interventions move that."""

import numpy as np
import streamlit as st

from ood_core.analysis import architectures
from ood_core.analysis.atlas import Atlas
from ood_core.figures.search_charts import distance_histograms
from ood_core.runs.run import Run
from ood_ui import url_state
from ood_ui.architectures import common
from ood_ui.graph_view import line
from ood_ui.page import legend, plot, theme
from ood_ui.panels.architecture import show_diagram, warn_of_collapse


def show(run: Run) -> None:
    warn_of_collapse(run)
    moves = _one_graph(run)
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("How far interventions move a mix", anchor=False)
        if moves:
            plot(distance_histograms(moves, theme()))
        rows = {}
        for result in common.compared(run):
            if shift := common.values(result, "intervention_shift"):
                rows[f"{result.title}: moved by a donor"] = shift
                rows[f"{result.title}: from the mean mix"] = common.values(result, "mix_distance")
        common.show_bars(rows, "mean distance on test graphs", lit=2)
        st.caption("One mix for all graphs would not move either, so read a move beside how mixes differ.")
    with right:
        st.subheader("What it gains", anchor=False)
        common.show_ablation(run)
        own = common.compared(run)[0]
        found = {
            "edge AUC": common.values(own, "edge_auc"),
            "precision at k": common.values(own, "precision"),
        }
        common.show_bars(found, "the causal subgraph against the known truth", lit=2)


def _one_graph(run: Run) -> dict[str, np.ndarray]:
    """Draws a graph, and gives the distances from its mix to its intervened mixes and to other graphs'."""
    if not (offered := common.candidates(run)):
        return {}
    config, controls = run.record.config, st.columns(3)
    with controls[0]:
        explanation = common.pick_graph(run, offered, "Graph", "graph", "val-1")
    with controls[1]:
        strength = url_state.slider(
            "The donor's share μ", "mu", 0, 100, round(100 * config["strength"]), format="%d%%"
        )
    own = explanation.views["architecture"]
    mixes = architectures.intervened_mixes(run, explanation, strength / 100)
    moves = architectures.mix_distance(mixes, own)
    ranked = np.argsort(moves, kind="stable")
    with controls[2]:
        donors = {"median": "typical", "worst": "the one that moves it most"}
        donor = ranked[len(ranked) // 2 if url_state.tabs("donor", donors, label="Donor") == "median" else -1]
    cards = [column.container(border=True, gap="xsmall", height="stretch") for column in st.columns(3)]
    with cards[0]:
        common.show_subject(run, explanation, 350, 210)
    with cards[1]:
        line("from the causal subgraph", "Its architecture")
        show_diagram(run, own, 350, 210)
    with cards[2]:
        atlas = Atlas(run)
        line(f"by the rest of {atlas['split'][donor]} {atlas['index'][donor]}", f"Moved {moves[donor]:.1%}")
        show_diagram(run, mixes[donor], 350, 210)
    whole = config["supernet_sees"] == "whole"
    remark = "The supernet sees the whole graph, so the subgraph explains the architecture only."
    legend(
        common.subject_legend([explanation]), remark if whole else "The prediction sees this subgraph alone."
    )
    others = architectures.mix_distance(run.arrays["view/architecture"], own)
    return {"under each donor": moves, "other graphs' own mixes": others}
