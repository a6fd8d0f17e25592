"""Attention maps, and attention entropy against the size of a graph."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from ood_core.figures.charts import label, styled
from ood_core.figures.palette import AGAINST, INVARIANT, Theme


def attention_map(
    weights: np.ndarray, names: Sequence[str], colour: str, theme: Theme, height: int = 330
) -> go.Figure:
    """[n,n] with a query per row. Names may repeat, as words do."""
    ticks, places = [label(name) for name in names], list(range(len(names)))
    trace = go.Heatmap(
        z=weights.astype(np.float32),
        zmin=0,
        zmax=float(np.quantile(weights, 0.99)) or None,
        colorscale=[theme.grid, colour],
        colorbar={"thickness": 10, "outlinewidth": 0},
        text=[[f"{row} → {column}" for column in ticks] for row in ticks],
        hovertemplate="%{text}: %{z:.3f}<extra></extra>",
    )
    axis = {"tickvals": places, "ticktext": ticks, "tickfont_size": 10, "showgrid": False}
    figure = styled(go.Figure(trace), theme, height, "attends to", margin_t=5)
    return figure.update_xaxes(**axis, tickangle=-90).update_yaxes(**axis, autorange="reversed")


def entropy_by_size(
    arrays: Mapping[str, np.ndarray],
    branch: int,
    own: tuple[int, float, float],
    theme: Theme,
    height: int = 320,
) -> go.Figure:
    """Stored graphs' mean entropies. `own` is one graph's size, and its entropy before and after."""
    sizes = arrays["atlas/nodes"]
    figure = go.Figure()
    for when, name, colour in (
        ("before", "at T = 1", theme.muted),
        ("after", "adapted", (INVARIANT, AGAINST)[branch]),
    ):
        entropy = arrays[f"view/entropy_{when}"][:, branch].astype(np.float32).mean(1)
        marker = {"color": colour, "size": 4, "opacity": 0.22}
        figure.add_scatter(
            x=sizes, y=entropy, mode="markers", marker=marker, showlegend=False, hoverinfo="skip"
        )
        bins = np.digitize(sizes, np.geomspace(sizes.min(), sizes.max() + 1, 10))
        groups = [bins == number for number in np.unique(bins)]
        x, y = ([values[group].mean() for group in groups] for values in (sizes, entropy))
        figure.add_scatter(x=x, y=y, mode="lines", name=name, line={"color": colour, "width": 3})
    span = np.array([min(sizes.min(), own[0]), max(sizes.max(), own[0])])
    level = float(arrays["attention/trained_entropy"][branch].mean())
    for name, y, dash in (("training level", [level] * 2, "dash"), ("log n", list(np.log(span)), "dot")):
        figure.add_scatter(
            x=span, y=y, mode="lines", name=name, line={"color": theme.text, "width": 1, "dash": dash}
        )
    star = {"symbol": ["star-open", "star"], "size": 13, "color": theme.text}
    figure.add_scatter(
        x=[own[0]] * 2,
        y=own[1:],
        name="this graph",
        marker=star,
        mode="lines+markers",
        line_width=1,
        line_color=theme.text,
    )
    styled(figure, theme, height, "nodes in the graph", "entropy (nats)", legend_font_size=12)
    ticks = [2, 5, 10, 20, 50, 100, 200, 500, 1000]
    return figure.update_xaxes(type="log", tickvals=ticks).update_yaxes(rangemode="tozero")
