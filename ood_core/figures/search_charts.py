"""Charts of architecture search: ablations over seeds, curricula, controllers and dependence."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ood_core.figures.charts import label, styled
from ood_core.figures.palette import Theme, category


def seed_bars(
    rows: Mapping[str, Sequence[float]], theme: Theme, x: str, lit: int = 1, number_format: str = ".3f"
) -> go.Figure:
    """A bar for each row's mean and a dot for each of its values. The first `lit` rows are coloured."""
    names, means = [label(name) for name in rows], [float(np.mean(values)) for values in rows.values()]
    colours = [category(0) if row < lit else theme.variant for row in range(len(rows))]
    top = max((max(values) for values in rows.values()), default=1) or 1
    figure = go.Figure(
        go.Bar(x=means, y=names, orientation="h", marker_color=colours, hoverinfo="x+y", width=0.62)
    )
    for name, mean, values in zip(names, means, rows.values(), strict=True):
        if len(values) > 1:
            dot = {"color": theme.background, "size": 6, "line": {"color": theme.text, "width": 1}}
            figure.add_scatter(
                x=list(values), y=[name] * len(values), mode="markers", marker=dot, hoverinfo="x"
            )
        # In a column of their own: beside the last dot, a mean would read as that seed's figure.
        figure.add_annotation(x=1, xref="paper", y=name, text=format(mean, number_format), showarrow=False)
    styled(figure, theme, 70 + 34 * len(rows), x, showlegend=False, margin_t=6)
    figure.update_yaxes(type="category", autorange="reversed", showgrid=False, ticksuffix=" ")
    return figure.update_xaxes(range=[0, 1.18 * top])


def distance_histograms(series: Mapping[str, np.ndarray], theme: Theme, height: int = 240) -> go.Figure:
    top = max(0.05, *(float(values.max()) for values in series.values()))
    edges = np.linspace(0, top * 1.001, 31)
    traces = [
        go.Bar(
            x=(edges[1:] + edges[:-1]) / 2,
            y=np.histogram(values, edges)[0] / len(values),
            name=label(name),
            marker_color=category(number),
            opacity=0.7,
        )
        for number, (name, values) in enumerate(series.items())
    ]
    axes = "distance from this graph's mix (total variation)", "share"
    return styled(go.Figure(traces), theme, height, *axes, barmode="overlay", bargap=0.05)


def uncertainty_scatter(
    uncertainty: np.ndarray, weights: np.ndarray, groups: np.ndarray, theme: Theme
) -> go.Figure:
    figure = go.Figure()
    # Graphs that the model is sure of would stretch the logarithmic axes without end.
    points = np.maximum(uncertainty, 1e-4)
    for number, name in enumerate(group_order(groups)):
        rows = groups == name
        figure.add_scatter(
            x=points[rows, 0],
            y=points[rows, 1],
            mode="markers",
            name=label(name),
            marker={
                "size": 5.5 * np.sqrt(weights[rows]) + 1,
                "color": category(number),
                "opacity": 0.65,
                "line_width": 0,
            },
            hovertext=[f"weight {weight:.2f}" for weight in weights[rows]],
            hoverinfo="text+name",
        )
    axes = "spread of the loss over architectures", "spread over dropped edges"
    styled(figure, theme, 400, *axes, legend_itemsizing="constant", showlegend=True)
    axis = {"type": "log", "dtick": 1, "exponentformat": "none"}
    return figure.update_xaxes(**axis).update_yaxes(**axis)


def group_order(groups: np.ndarray) -> list[str]:
    """The largest first, so that small groups are drawn on top."""
    names, counts = np.unique(groups, return_counts=True)
    return names[np.argsort(-counts, kind="stable")].tolist()


def dependence_blocks(matrices: np.ndarray, modalities: Sequence[str], theme: Theme) -> go.Figure:
    """`matrices` [2,2d,2d] before and after weighting, on one colour scale."""
    figure = make_subplots(1, 2, subplot_titles=["equal weights", "learned weights"], horizontal_spacing=0.1)
    half = matrices.shape[1] / 2
    for column, matrix in enumerate(matrices, 1):
        hover = "dimensions %{x} and %{y}: %{z:.2g}<extra></extra>"
        figure.add_heatmap(z=matrix, coloraxis="coloraxis", hovertemplate=hover, row=1, col=column)
    rule = {"line_color": theme.muted, "line_width": 1, "opacity": 1}
    figure.add_hline(half - 0.5, **rule).add_vline(half - 0.5, **rule).update_annotations(font_size=13)
    bar = {"thickness": 10, "outlinewidth": 0, "title": {"text": "dependence", "side": "right"}}
    top = float(np.quantile(matrices[0], 0.98)) or 1.0
    styled(
        figure,
        theme,
        290,
        coloraxis={"colorscale": theme.sequential, "cmin": 0, "cmax": top, "colorbar": bar},
    )
    ticks = {
        "tickvals": [half / 2, 1.5 * half],
        "ticktext": [label(name) for name in modalities],
        "showgrid": False,
    }
    return figure.update_xaxes(**ticks).update_yaxes(**ticks, autorange="reversed", tickangle=-90)


def rewards(values: np.ndarray, theme: Theme, y: str) -> go.Figure:
    rounds = np.arange(1, len(values) + 1)
    figure = go.Figure()
    figure.add_scatter(x=rounds, y=values, mode="markers", name="a candidate", marker_color=category(0))
    best = np.maximum.accumulate(values)
    figure.add_scatter(
        x=rounds, y=best, mode="lines", name="best so far", line={"color": category(1), "shape": "hv"}
    )
    return styled(figure, theme, 300, "round", y)


def policy(probabilities: np.ndarray, options: Sequence[str], theme: Theme) -> go.Figure:
    """`probabilities` [rounds,options] of one choice, stacked."""
    rounds = np.arange(1, len(probabilities) + 1)
    traces = [
        go.Scatter(
            x=rounds,
            y=column,
            name=label(name),
            stackgroup="all",
            line={"width": 0.5, "color": category(number)},
        )
        for number, (name, column) in enumerate(zip(options, probabilities.T, strict=True))
    ]
    figure = styled(go.Figure(traces), theme, 300, "round", "probability", legend_traceorder="normal")
    return figure.update_yaxes(range=[0, 1])
