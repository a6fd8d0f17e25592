"""Stored figures over seeds: one dataset in charts, and everything in one table."""

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from ood_core.analysis.results import METRIC_TITLES, Result, results_of, winner
from ood_core.analysis.results_table import as_latex, table_rows
from ood_core.datasets.registry import BENCHMARKS
from ood_core.figures import charts
from ood_core.figures.export import csv_bytes
from ood_core.figures.palette import category
from ood_core.methods.registry import BUILT_IN
from ood_core.runs.record import RunRecord
from ood_core.runs.run import Run
from ood_ui import url_state, visitor
from ood_ui.page import plain, plot, theme

_NOISE = "a lead beyond twice the standard error of the difference over every other row on the same data"


def _records() -> list[RunRecord]:
    def order(record: RunRecord) -> tuple[object, ...]:
        known = (list(BENCHMARKS), record.dataset.name), (list(BUILT_IN), record.method)
        return *(
            (names.index(name) if name in names else len(names), name) for names, name in known
        ), record.variant != "default"

    return sorted((run.record for run in visitor.store().runs()), key=order)


def show_over_seeds(runs: Sequence[Run]) -> None:
    info = runs[0].info
    results = results_of(record for record in _records() if record.dataset.name == info.name)
    metrics = [
        m
        for m in (info.task.metric, "edge_auc", "precision", "node_auc", "pr_auc")
        if any(r.figure(m) for r in results)
    ][:3]
    if len({result.first.dataset.settings.get("bias") for result in results}) > 1:
        _against_bias(results, runs, metrics)
    methods = [*(run.record.method for run in runs), "erm"]
    same = [
        r for r in results if r.condition == Result([runs[0].record]).condition and r.first.method in methods
    ]
    st.subheader("Where the gain comes from", anchor=False)
    st.caption(
        "Each dot is a seed on test data. *strong* is the best ERM we can build, *paper* the "
        "published objective without our "
        "recipe, and *no-penalty* our recipe without the method's own penalty. ERM's edges are "
        "ranked post-hoc."
    )
    for cell, metric in zip(st.columns([1.35, 1, 1][: len(metrics)]), metrics, strict=True):
        figure = go.Figure()
        for result in same:
            values = [r.metrics["test"][metric] for r in result.records if metric in r.metrics["test"]]
            colour = category(methods.index(result.first.method))
            figure.add_scatter(
                x=values,
                y=[charts.label(result.title)] * len(values),
                mode="markers",
                marker={"color": colour, "size": 10, "opacity": 0.65},
                name="",
            )
        if metric == "accuracy":
            figure.add_vline(
                1 / info.task.outputs,
                line={"dash": "dot", "color": theme().muted},
                annotation_text="chance",
                annotation_position="top",
            )
        charts.styled(figure, theme(), 90 + 28 * len(same), METRIC_TITLES[metric], showlegend=False)
        order = [charts.label(result.title) for result in same]
        with cell:
            plot(
                figure.update_yaxes(
                    range=[len(order) - 0.5, -0.5],
                    type="category",
                    categoryarray=order,
                    showticklabels=metric == metrics[0],
                ),
                f"seeds {metric}",
            )
    best = winner(same)
    st.markdown(
        f"**{plain(best.title)}** leads in {METRIC_TITLES[metrics[0]]} beyond the noise."
        if best
        else "No method leads all the others beyond the noise."
    )
    _table([record for result in results for record in result.records], hide=["data"])


def _against_bias(results: Sequence[Result], runs: Sequence[Run], metrics: Sequence[str]) -> None:
    st.subheader("Against the training bias", anchor=False)
    for cell, metric in zip(st.columns(len(metrics)), metrics, strict=True):
        figure = go.Figure()
        for number, run in enumerate(runs):
            alike = [
                r
                for r in results
                if r.first.method == run.record.method
                and r.first.config == run.record.config
                and r.first.dataset.settings | {"bias": 0} == run.info.settings | {"bias": 0}
            ]
            points = sorted(
                ((r.first.dataset.settings["bias"], f) for r in alike if (f := r.figure(metric))),
                key=lambda point: point[0],
            )
            figure.add_scatter(
                x=[bias for bias, _ in points],
                y=[f.mean for _, f in points],
                error_y={"array": [f.spread for _, f in points], "thickness": 1},
                text=[f"{f}, {f.seeds} seeds" for _, f in points],
                hoverinfo="name+text",
                name=charts.label(Result([run.record]).title),
                mode="lines+markers",
                line_color=category(number),
            )
        biases = sorted({r.first.dataset.settings["bias"] for r in results})
        with cell:
            plot(
                charts.styled(
                    figure,
                    theme(),
                    280,
                    "training bias",
                    f"test {METRIC_TITLES[metric]}",
                    yaxis_range=[0, 1.05],
                    xaxis_tickvals=biases,
                ),
                f"bias {metric}",
            )


def show_all() -> None:
    records = _records()
    if url_state.tabs("rows", {"main": "Main runs", "all": "With ablations and other settings"}) == "main":
        records = [
            record for record in records if record.variant in ("default", "strong") or record.dataset.own_data
        ]
    _table(records, height=600)


def _table(records: Sequence[RunRecord], hide: Sequence[str] = (), height: int | None = None) -> None:
    rows = table_rows(records)
    columns = [name for name in rows[0] if name not in hide and any(row[name] for row in rows)]
    st.dataframe(rows, column_order=columns, hide_index=True, height=height or min(600, 38 + 35 * len(rows)))
    st.caption(
        f"Mean ± standard deviation over seeds. ★ marks {_NOISE}. Published figures come from other "
        "set-ups, so they are context and no ranking."
    )
    with st.container(horizontal=True):
        content = csv_bytes([list(rows[0]), *(list(row.values()) for row in rows)])
        st.download_button("CSV", content, "results.csv", on_click="ignore", icon=":material/download:")
        st.download_button(
            "LaTeX", as_latex(rows), "results.tex", on_click="ignore", icon=":material/download:"
        )
