"""Pictures of frequency masks."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ood_core.figures.charts import label, styled
from ood_core.figures.palette import AGAINST, INVARIANT, TRUTH, Theme

FREQUENCY = "frequency (cycles in the series)"
PLANTED = {"invariant": (TRUTH, "square-open"), "variant": (AGAINST, "diamond-open")}


def mask_maps(
    invariant: np.ndarray, rows: Sequence[str], planted: Mapping[str, Sequence[int]], theme: Theme, y: str
) -> go.Figure:
    """The mean invariant mask [rows,K] and its complement. `planted` gives each row's bin of either kind."""
    titles = ["Invariant mask: kept for the prediction", "Variant mask: set aside"]
    figure = make_subplots(1, 2, subplot_titles=titles, shared_yaxes=True, horizontal_spacing=0.1)
    scales = theme.sequential, [theme.grid, theme.muted]
    for column, (values, scale) in enumerate(zip((invariant, 1 - invariant), scales, strict=True), 1):
        bar = {"x": 0.455 if column == 1 else 1.005, "thickness": 9, "outlinewidth": 0, "xpad": 2}
        hover = "bin %{x}: %{z:.2f}<extra></extra>"
        heat = go.Heatmap(
            z=values, zmin=0, zmax=1, colorscale=scale, colorbar=bar, xgap=1, ygap=1, hovertemplate=hover
        )
        figure.add_trace(heat, 1, column)
        for kind, bins in planted.items():
            marker = {"color": PLANTED[kind][0], "symbol": PLANTED[kind][1], "size": 13, "line_width": 2.5}
            name = f"planted {kind} frequency"
            mark = go.Scatter(x=bins, y=np.arange(len(bins)), mode="markers", marker=marker, name=name)
            figure.add_trace(mark.update(showlegend=column == 1, hoverinfo="skip"), 1, column)
    styled(figure, theme, 300, FREQUENCY, legend={"y": -0.28, "yanchor": "top"})
    figure.update_xaxes(range=[-0.5, invariant.shape[1] - 0.5], showgrid=False).update_annotations(
        font_size=14
    )
    step = max(1, len(rows) // 8)
    ticks = {"tickvals": list(range(0, len(rows), step)), "ticktext": [label(name) for name in rows[::step]]}
    figure.update_yaxes(**ticks, range=[len(rows) - 0.5, -0.5], showgrid=False)
    return figure.update_yaxes(title_text=y, col=1)


def node_spectrum(
    amplitude: np.ndarray, mask: np.ndarray, planted: Mapping[str, int], theme: Theme
) -> go.Figure:
    """Each bar is a frequency's amplitude, split by the mask. Bin 0, the mean, would dwarf the rest."""
    bins = np.arange(1, len(mask))
    figure = go.Figure()
    for name, share, colour in (("kept", mask, INVARIANT), ("set aside", 1 - mask, theme.variant)):
        hover = [f"bin {k}: mask {share[k]:.2f}" for k in bins]
        figure.add_bar(
            x=bins,
            y=(amplitude * share)[1:],
            name=name,
            marker_color=colour,
            hovertext=hover,
            hoverinfo="text",
        )
    for kind, k in planted.items():
        marker = {"color": PLANTED[kind][0], "symbol": PLANTED[kind][1], "size": 11, "line_width": 2.5}
        height = amplitude[k] + 0.08 * amplitude[1:].max()
        figure.add_scatter(
            x=[k], y=[height], mode="markers", marker=marker, name=f"planted {kind}", hoverinfo="name"
        )
    return styled(figure, theme, 270, FREQUENCY, "amplitude", barmode="stack", legend_traceorder="normal")


def node_parts(invariant: np.ndarray, variant: np.ndarray, start: int, theme: Theme) -> go.Figure:
    """The two parts of one hidden channel, back in time, and the trajectory that they add up to."""
    figure = go.Figure()
    for name, values, line in (
        ("trajectory", invariant + variant, {"color": theme.text, "width": 1, "dash": "dot"}),
        ("variant part", variant, {"color": theme.variant, "width": 2}),
        ("invariant part", invariant, {"color": INVARIANT, "width": 2.2}),
    ):
        figure.add_scatter(x=start + np.arange(len(values)), y=values, name=name, mode="lines", line=line)
    return styled(figure, theme, 270, "snapshot", "liveliest hidden channel")
