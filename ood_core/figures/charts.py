"""Plotly charts in the shared style. Plotly reads a few tags in its text, so names pass through `label`."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ood_core.figures.palette import FONT, Theme, category


def label(text: object) -> str:
    return escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "%&#123;")


def styled(
    figure: go.Figure, theme: Theme, height: int = 320, x: str = "", y: str = "", **layout: Any
) -> go.Figure:
    """Apply the theme, axis titles and a legend on top."""
    shared = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": FONT, "color": theme.text, "size": 13},
        "hoverlabel": {"namelength": -1},
    }
    # Merged as dictionaries and validated once, because Plotly's own updates would be most of a page's time.
    given = figure.layout.to_plotly_json() | shared | {"template": "none"}
    given["legend"] = given.get("legend", {}) | {"orientation": "h", "yanchor": "bottom", "y": 1.02, "x": 0}
    for name in {"xaxis", "yaxis", *(name for name in given if name[1:5] == "axis")}:
        axis, text = given.get(name, {}), x if name[0] == "x" else y
        title = axis.get("title", {}) | {"standoff": 8} | ({"text": text} if text else {})
        given[name] = axis | {"gridcolor": theme.grid, "zeroline": False, "automargin": True, "title": title}
    figure.layout = given
    return figure.update_layout(**layout) if layout else figure


def lines(
    series: Mapping[str, tuple[Any, Any]],
    theme: Theme,
    x: str,
    y: str,
    height: int = 280,
    markers: bool = False,
) -> go.Figure:
    traces = [
        go.Scatter(
            x=xs,
            y=ys,
            name=label(name),
            mode="lines+markers" if markers else "lines",
            line_color=category(number),
        )
        for number, (name, (xs, ys)) in enumerate(series.items())
    ]
    return styled(go.Figure(traces), theme, height, x, y, showlegend=True)


def history(
    records: Sequence[Mapping[str, Any]], keys: Sequence[str], theme: Theme, y: str = "", height: int = 260
) -> go.Figure:
    """The named values of a run's history, over its epochs."""
    series = {
        key.replace("val_", "validation ").replace("_", " "): (
            [r["epoch"] for r in rows],
            [r[key] for r in rows],
        )
        for key in keys
        if (rows := [record for record in records if key in record])
    }
    return lines(series, theme, "epoch", y, height)


def heatmap(
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    theme: Theme,
    x: str = "",
    y: str = "",
    height: int = 280,
    number_format: str = ".2f",
    top: float | None = None,
) -> go.Figure:
    """With its numbers written in, or for `number_format=""` with a colour bar."""
    trace = go.Heatmap(
        z=values,
        x=[label(name) for name in columns],
        y=[label(name) for name in rows],
        zmin=0,
        zmax=top or float(np.nanmax(values)) or 1,
        colorscale=theme.sequential,
        texttemplate=f"%{{z:{number_format}}}" if number_format else None,
        showscale=not number_format,
        xgap=2 if number_format else 0,
        ygap=2 if number_format else 0,
        hovertemplate="%{y}, %{x}: %{z:.3g}<extra></extra>",
    )
    figure = styled(go.Figure(trace), theme, height, x, y)
    return figure.update_xaxes(type="category", showgrid=False).update_yaxes(
        type="category", autorange="reversed", showgrid=False
    )


def grouped_bars(
    series: Mapping[str, Sequence[float]],
    categories: Sequence[str],
    theme: Theme,
    y: str,
    spreads: Mapping[str, Sequence[float]] | None = None,
    height: int = 300,
    x: str = "",
) -> go.Figure:
    traces = [
        go.Bar(
            x=[label(name) for name in categories],
            y=list(values),
            name=label(name),
            marker_color=category(number),
            error_y={"array": list(spreads[name]), "color": theme.muted, "thickness": 1.2}
            if spreads
            else None,
        )
        for number, (name, values) in enumerate(series.items())
    ]
    return styled(go.Figure(traces), theme, height, x, y, showlegend=len(series) > 1).update_xaxes(
        type="category"
    )


def scatter_map(
    points: np.ndarray,
    colour: np.ndarray,
    colour_names: Sequence[str] | str,
    hover: Sequence[str],
    theme: Theme,
    selected: Sequence[int] = (),
    star: np.ndarray | None = None,
    height: int = 380,
) -> go.Figure:
    """A 2-D map whose points carry their row number.

    `colour` indexes `colour_names`, or is the number so named.
    """
    points = points.astype(np.float32)
    rows, texts = np.arange(len(points)), np.array([label(name) for name in hover])
    groups = (
        [(colour_names, rows)]
        if isinstance(colour_names, str)
        else [(name, rows[colour == n]) for n, name in enumerate(colour_names)]
    )
    figure = go.Figure()
    for number, (name, members) in enumerate(groups):
        marker: dict[str, Any] = {"size": 6, "opacity": 0.75, "color": category(number)}
        if isinstance(colour_names, str):
            bar = {"title": {"text": label(name), "side": "right"}, "thickness": 10, "outlinewidth": 0}
            marker |= {"color": colour.astype(np.float32), "colorscale": "Viridis", "colorbar": bar}
        figure.add_scatter(
            x=points[members, 0],
            y=points[members, 1],
            mode="markers",
            name=label(name),
            marker=marker,
            customdata=members.tolist(),
            hovertext=texts[members],
            hoverinfo="text",
            showlegend=not isinstance(colour_names, str),
            selectedpoints=np.flatnonzero(np.isin(members, selected)).tolist() if len(selected) else None,
            unselected={"marker": {"opacity": 0.15}},
        )
    if star is not None:
        marker = {
            "symbol": "star",
            "size": 20,
            "color": theme.text,
            "line": {"color": theme.background, "width": 1.5},
        }
        figure.add_scatter(
            x=[star[0]],
            y=[star[1]],
            mode="markers",
            name="your graph",
            marker=marker,
            hoverinfo="name",
            unselected={"marker": {"opacity": 1}},
        )
    hidden = {
        "showticklabels": False,
        "showgrid": False,
        "ticks": "",
        "showline": True,
        "mirror": True,
        "linecolor": theme.grid,
    }
    styled(figure, theme, height, dragmode="lasso", clickmode="event+select", legend_itemsizing="constant")
    return figure.update_xaxes(**hidden).update_yaxes(**hidden)
