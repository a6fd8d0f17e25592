"""How well a run's channels keep factors apart, beside encoders that were not asked to."""

from functools import lru_cache

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from ood_core.analysis.channels import Channels, rows_by_factor
from ood_core.analysis.results import METRIC_TITLES, results_of
from ood_core.figures import charts
from ood_core.figures.factors import block_matrix
from ood_core.figures.palette import Theme
from ood_core.runs.run import Run
from ood_ui import catalogue, url_state, visitor
from ood_ui.graph_view import line
from ood_ui.page import plain, plot, theme

_CAPTIONS = {
    "shares": "The share of each channel's variance that each factor explains, on test graphs. "
    "Separate channels have one strong cell in each row and column.",
    "probes": "R² of a linear probe for each factor, on test graphs. A probe finds a factor "
    "however faint it is, so it shows what a channel detects and not what it keeps apart.",
    "correlations": "Absolute correlation between every two dimensions, on test graphs. "
    "Independent channels leave only the outlined blocks.",
    "cka": "CKA between channels on test graphs, from 0 (independent) to 1.",
}


def show_verdict(run: Run, starred: bool) -> None:
    """How to read the maps, and what a reader must not miss."""
    channels = Channels(run)
    remarks = [
        f"Maps by {plain(run.arrays[f'projector/{channels.space(0)}'])}.",
        "A title gives the share of the channel's variance that its leading factor explains.",
    ]
    remarks += ["The star is your graph, among its nearest stored ones."] * starred
    if not channels.known:
        remarks.append("This data has no known factors: these are descriptors, which overlap one another.")
        if channels.homeless() == channels.factors:
            remarks.append("**None of them explains even half of a channel.**")
    else:
        remarks.append(plain(run.info.caveat))
        if homeless := channels.homeless():
            missing = plain(" or the ".join(homeless))
            st.warning(f"No channel is mostly about the {missing}. Shift: {plain(run.info.shift)}")
    st.caption(" ".join([*remarks, catalogue.standing(run)]))


def _encoders(run: Run) -> dict[str, tuple[Run, str]]:
    """By title: a run, and which of its stored encoders."""
    encoders = {"Pre-trained (the maps above)": (run, "pretrained")}
    if (ablation := Channels(run).ablation(catalogue.usable_runs(views=["factors"]))) is not None:
        encoders[f"Without the {ablation.record.config['preset'].removeprefix('no-')} term"] = (
            ablation,
            "pretrained",
        )
    encoders["Untrained"] = run, "untrained"
    if run.record.config["tune_epochs"]:
        encoders["After fine-tuning on labels"] = run, "tuned"
    return encoders


# Every click on a map redraws the page, and building a figure costs more than sending it.
@lru_cache(maxsize=64)
def _matrix(run: Run, encoder: str, measure: str, colours: Theme) -> go.Figure:
    values, shares = run.arrays[f"{encoder}/{measure}"].astype(np.float32), run.arrays[f"{encoder}/shares"]
    names = [f"ch {number + 1}" for number in range(len(shares))]
    if measure == "correlations":
        figure = block_matrix(values, len(names), colours, height=235)
    elif measure == "cka":
        figure = charts.heatmap(values, names, names, colours, height=220, top=1)
    else:
        order, channels = rows_by_factor(shares), Channels(run)
        rows, height = [names[k] for k in order], 210 if channels.known else 270
        figure = charts.heatmap(values[order], rows, channels.factors, colours, height=height, top=1)
        figure.update_xaxes(tickangle=0 if channels.known else -45)
    return figure.update_layout(margin={"t": 4, "l": 2, "r": 2})


def _show_row(run: Run, measure: str) -> None:
    encoders = _encoders(run)
    for column, title in zip(st.columns(len(encoders)), encoders, strict=True):
        with column.container(gap="xsmall"):
            line("", title)
            plot(_matrix(*encoders[title], measure, theme()), f"{measure}:{title}")
    floor = run.record.metrics["test"]["cka_shuffled"]
    st.caption(
        _CAPTIONS[measure] + f" With rows shuffled apart, the estimate is {floor:.3f}." * (measure == "cka")
    )


@st.fragment
def show_matrices(run: Run) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Does each channel hold one factor?", anchor=False)
        measure = url_state.tabs("measure", {"shares": "Variance share", "probes": "Probe"})
    _show_row(run, measure)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Are the channels independent?", anchor=False)
        measure = url_state.tabs("between", {"correlations": "Correlation", "cka": "CKA"})
    _show_row(run, measure)


def show_training(run: Run) -> None:
    leakage = run.arrays.get("pretrained/leakage")
    left, right = st.columns(2)
    with left:
        series: dict[str, tuple[list[int], list[float]]] = {}
        for record in run.record.history:
            if "cka" in record:
                epochs, values = series.setdefault(
                    record["stage"].replace("pre-train ", "restart "), ([], [])
                )
                epochs.append(len(epochs) + 1)
                values.append(record["cka"])
        plot(charts.lines(series, theme(), "pre-training epoch", "mean CKA", 250), "cka history")
        st.caption("Dependence between channels on the training batches.")
    with right:
        if leakage is None:
            plot(
                charts.history(run.record.history, ["contrast", "independence"], theme(), "loss term", 250),
                "terms",
            )
            st.caption("The two terms of the loss, one restart after another. No label takes part.")
            return
        names = [f"ch {number + 1}" for number in range(len(leakage))]
        plot(
            charts.heatmap(leakage, names, names, theme(), "environments of", "variance of", 250, top=1),
            "leakage",
        )
        st.caption("Leakage: a channel's environments should explain that channel and none of the others.")


def show_table(run: Run) -> None:
    """Every stored run with channels on this data, and ERM, over their seeds."""
    metric = run.info.task.metric
    columns = {"weakest_share": "weakest factor's share", "other_share": "other shares", "cka": "CKA"}
    columns |= {f"probe_{metric}": f"probe {METRIC_TITLES[metric]}", metric: f"final {METRIC_TITLES[metric]}"}
    records = [other.record for other in visitor.store().runs() if other.info.name == run.info.name]
    results = results_of(record for record in records if "factors" in record.views or record.method == "erm")
    results.sort(
        key=lambda result: (result.condition, result.first.method, result.first.variant != "default")
    )
    table = {
        "run": [result.title for result in results],
        "seeds": [str(len(result.records)) for result in results],
    }
    for name, title in columns.items():
        if any(figures := [result.figure(name) for result in results]):
            table[title] = [str(figure or "") for figure in figures]
    st.dataframe(table, height="content")
    st.caption("On test graphs: mean ± standard deviation over seeds.")
