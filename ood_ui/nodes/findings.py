"""What a node run learnt as a whole: its feature mask, its communities, and how it stands against ERM."""

import numpy as np
import streamlit as st

from ood_core.analysis.results import Result, results_of
from ood_core.datasets.nodes import feature_names
from ood_core.figures import charts
from ood_core.figures.nodes import bias_curves, column_bars
from ood_core.runs.run import Run
from ood_ui import catalogue, url_state, visitor
from ood_ui.page import plain, plot, theme


def show(run: Run) -> None:
    results = results_of(other.record for other in visitor.store().runs() if other.info.name == run.info.name)
    own = next((result for result in results if result.first.group == run.record.group), Result([run.record]))
    rivals = [result for result in results if result.condition == own.condition]
    masked, shifted = (
        "feature-mask" in run.record.views,
        any(s.startswith("bias=") for s in run.record.metrics),
    )
    cells = iter(st.columns(2))
    if masked:
        with next(cells):
            _feature_mask(run, own, rivals)
    with next(cells):
        st.subheader("Against ERM", anchor=False)
        if shifted:
            plot(bias_curves(rivals, run.record.group, theme()), "nodes:bias")
        st.caption(f"{plain(run.info.shift) if shifted else ''} {catalogue.standing(run)}")
    if "communities" in run.record.views:
        _communities(run, own)


def _feature_mask(run: Run, own: Result, rivals: list[Result]) -> None:
    st.subheader("The feature mask", anchor=False)
    mask, roles = run.arrays["features/mask"], run.arrays.get("features/role")
    figure = column_bars(mask, feature_names(run.encoder), roles, theme(), "share that the predictor sees")
    plot(figure.update_yaxes(range=[0, 1]), "nodes:mask")
    auc = own.figure("feature_auc")
    if auc is None:
        st.caption("The most open columns come first. Only a column at 0 is sure to be unused.")
        return
    verdict = (
        "ranks stable columns above spurious ones"
        if auc.mean > 0.75
        else "**does not** tell stable columns from spurious ones"
    )
    text = f"Colours are the planted roles, which training never saw. The mask {verdict}: AUC {auc}."
    for rival in rivals:
        if (
            rival is not own
            and rival.first.config.get("penalty") == 0
            and (theirs := rival.figure("feature_auc"))
        ):
            text += f" Without the penalty: {theirs}."
    st.caption(text)


def _communities(run: Run, own: Result) -> None:
    arrays, info = run.arrays, run.info
    st.subheader("Communities of the variant graph", anchor=False)
    names = [f"community {number + 1}" for number in range(len(arrays["communities/matrix"]))]
    truth = f"true {info.environment_name}"
    colourings = {
        "inferred": "Inferred",
        **({"true": truth.capitalize()} if "communities/true" in arrays else {}),
    }
    left, middle, right = st.columns([5, 4, 4])
    with left:
        by = url_state.tabs("colour", colourings)
        colours, titles = arrays[f"communities/{by}"], names if by == "inferred" else info.environments
        figure = charts.scatter_map(
            arrays["communities/coords"], colours, titles, [titles[c] for c in colours], theme(), height=290
        )
        plot(figure.update_layout(dragmode=False, clickmode="none"), "nodes:map")
    numbers = [str(number + 1) for number in range(len(names))]
    with middle:
        tables = {"environment": truth.capitalize()} if "communities/by_environment" in arrays else {}
        against = url_state.tabs("against", {**tables, "class": "Class"})
        counts = arrays[f"communities/by_{against}"]
        columns = info.environments if against == "environment" else info.task.names
        counts = np.pad(counts, ((0, len(names) - len(counts)), (0, len(columns) - counts.shape[1])))
        plot(
            charts.heatmap(counts, numbers, columns, theme(), y="community", height=290, number_format="d"),
            "nodes:table",
        )
    with right:
        if url_state.tabs("modularity", {"matrix": "Modularity matrix B", "history": "Its loss"}) == "matrix":
            matrix = arrays["communities/matrix"]
            plot(
                charts.heatmap(matrix, numbers, numbers, theme(), "community", "community", 290),
                "nodes:matrix",
            )
        else:
            plot(
                charts.history(run.record.history, ["clustering", "modularity"], theme(), height=290),
                "nodes:loss",
            )
    text = "Each dot is a training node, placed by its variant edges. Communities serve as environments."
    if (found := own.figure("env_nmi")) is not None:
        verdict = "match" if found.mean > 0.5 else "**do not match**"
        text += f" They {verdict} the true environments: NMI {found}."
    st.caption(f"{text} NMI with the class, which should be low: {own.figure('label_nmi')}.")
