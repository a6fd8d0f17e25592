"""Sufficiency, necessity and agreement between seeds."""

import plotly.graph_objects as go
import streamlit as st

from ood_core.analysis.evidence import MAX_EDGES, Evidence, gather_evidence, seed_agreement
from ood_core.figures import charts
from ood_core.figures.palette import INVARIANT
from ood_core.graphs.explanation import Explanation
from ood_core.runs.run import Run
from ood_ui import catalogue
from ood_ui.explanations import explain_own, remembered
from ood_ui.page import plain, plot, theme


def evidence_of(run: Run, explanation: Explanation) -> Evidence | None:
    return remembered(("evidence", explanation), lambda: gather_evidence(run, explanation))


def summary(run: Run, explanation: Explanation) -> None:
    """The one sentence that stands beside every rationale."""
    evidence = evidence_of(run, explanation)
    if evidence is None:
        st.caption(f"Evidence is gathered for graphs of 2 to {MAX_EDGES:,} edges.")
    else:
        icon = (
            ":green[:material/check_circle:]"
            if evidence.sufficient and evidence.necessary
            else ":orange[:material/help:]"
        )
        st.markdown(f"{icon} {plain(evidence.summary())}")


def show(run: Run, explanation: Explanation) -> None:
    if (evidence := evidence_of(run, explanation)) is None:
        return
    what = "predicted value" if evidence.scale else f"probability of {charts.label(explanation.prediction)}"
    sides = [
        ("**Sufficiency**: keep only the best edges", evidence.alone, evidence.random_alone, "edges kept"),
        ("**Necessity**: remove the best edges", evidence.without, evidence.random_without, "edges removed"),
    ]
    for column, (title, best, random, axis) in zip(st.columns(2), sides, strict=True):
        figure = go.Figure()
        figure.add_scatter(
            x=evidence.sizes,
            y=best,
            name="best edges",
            mode="lines+markers",
            line={"color": INVARIANT, "width": 3},
        )
        figure.add_scatter(
            x=evidence.sizes,
            y=random.mean(1),
            name=f"random edges (mean of {random.shape[1]})",
            mode="lines+markers",
            line={"color": theme().muted},
        )
        size = evidence.sizes[evidence.kept]
        figure.add_scatter(
            x=evidence.sizes[[0, -1]],
            y=[evidence.whole] * 2,
            name="whole graph",
            mode="lines",
            line={"color": theme().muted, "dash": "dot", "width": 1},
        )
        figure.add_scatter(
            x=[size],
            y=[best[evidence.kept]],
            name="rationale",
            mode="markers",
            marker={"size": 14, "color": INVARIANT, "symbol": "circle-open"},
        )
        charts.styled(
            figure, theme(), 250, axis, what, xaxis_type="log", xaxis_tickvals=evidence.sizes.tolist()
        )
        with column:
            st.markdown(title)
            plot(figure.update_yaxes(range=None if evidence.scale else [-0.05, 1.05]), axis)
    others = [
        explain_own(seed, explanation.graph, explanation.target.task) for seed in catalogue.other_seeds(run)
    ]
    st.markdown(plain(seed_agreement(explanation, others)))
    st.caption(
        "Each subgraph passes through the whole model. A fragment can itself be unlike the training "
        "data, so compare with the random line."
    )
