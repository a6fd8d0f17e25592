"""Pictures of a dynamic graph: one snapshot on fixed coordinates, a node's history, and AUC over time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ood_core.analysis.cast import Cast
from ood_core.analysis.explain_dynamic import Reliance
from ood_core.figures.charts import label, styled
from ood_core.figures.palette import CATEGORIES, INVARIANT, TRUTH, Theme, category
from ood_core.graphs.snapshots import Snapshots

TIMELINE_ROWS = 16
# Orange and green are left out: they mean invariant and true.
GROUP_COLOURS = tuple(CATEGORIES[index] for index in (7, 0, 3, 4, 6, 9))


@dataclass(frozen=True)
class Panel:
    title: str
    messages: Reliance
    colour: str
    width: float


def network(
    snapshots: Snapshots, cast: Cast, panels: Sequence[Panel], node: int, theme: Theme, height: int = 430
) -> go.Figure:
    """The same nodes in every panel. A node that can be picked carries its number."""
    figure = make_subplots(1, len(panels), subplot_titles=[p.title for p in panels], horizontal_spacing=0.01)
    groups = snapshots.node_data.get("group", np.full(snapshots.num_nodes, "neighbour"))
    xy = cast.xy.astype(np.float32)
    traces: list[dict[str, object]] = []
    columns: list[int] = []
    for column, panel in enumerate(panels, 1):
        messages, drawn = panel.messages, []
        for own in (False, True):
            part = messages.where((messages.receiver == node) == own)
            path = np.stack([xy[part.sender], xy[part.receiver], np.full_like(xy[part.sender], np.nan)], 1)
            line = {"color": panel.colour, "width": panel.width * (2.2 if own else 1)}
            drawn.append(_points(path.reshape(-1, 2), mode="lines", line=line, opacity=1 if own else 0.55))
        for number, name in enumerate(np.unique(groups[cast.outer])):
            members = cast.outer[groups[cast.outer] == name]
            sizes = np.where(np.isin(members, messages.sender), 7, 3)
            marker = {
                "size": sizes,
                "color": GROUP_COLOURS[number % len(GROUP_COLOURS)],
                "line_width": 0,
                "opacity": 1,
            }
            drawn.append(_nodes(snapshots, xy, members, label(name), marker, column == 1))
        for members, name, marker in (
            (cast.focal[cast.focal != node], "other inner nodes", {"size": 10, "color": theme.muted}),
            (
                np.array([node]),
                label(snapshots.name(node)[:30]),
                {"size": 18, "color": theme.text, "symbol": "star"},
            ),
        ):
            drawn.append(_nodes(snapshots, xy, members, name, marker, column == 1))
        traces, columns = [*traces, *drawn], [*columns, *[column] * len(drawn)]
    figure.add_traces(traces, rows=1, cols=columns)
    if len(panels) <= 2 and "group" in snapshots.node_data:
        figure.layout.annotations += tuple(_arc_labels(xy[cast.outer], groups[cast.outer], len(panels)))
    legend = {
        "y": 0,
        "yanchor": "top",
        "x": 0.5,
        "xanchor": "center",
        "itemsizing": "constant",
        "itemclick": False,
    }
    styled(figure, theme, height, legend=legend, dragmode=False, clickmode="event+select")
    hidden = {"visible": False, "range": [-1.16, 1.16], "fixedrange": True, "constrain": "domain"}
    figure.update_xaxes(**hidden).update_yaxes(**hidden).update_annotations(font_size=14)
    for column in range(1, len(panels) + 1):
        figure.update_yaxes(scaleanchor=f"x{column if column > 1 else ''}", col=column)
    return figure


def _arc_labels(xy: np.ndarray, groups: np.ndarray, panels: int) -> Iterator[dict[str, object]]:
    """Each group's name, outside the middle of its arc."""
    for number, name in enumerate(np.unique(groups)):
        x, y = xy[groups == name][(groups == name).sum() // 2].tolist()
        side = "center" if abs(x) < 0.3 else "left" if x > 0 else "right"
        for axis in ("", "2")[:panels]:
            yield {
                "text": label(name),
                "font": {"color": GROUP_COLOURS[number % len(GROUP_COLOURS)], "size": 14},
                **{"x": 1.07 * x, "y": 1.1 * y, "xref": f"x{axis}", "yref": f"y{axis}"},
                **{"xanchor": side, "yanchor": "middle", "showarrow": False},
            }


def _points(xy: np.ndarray, **style: object) -> dict[str, object]:
    return {
        "type": "scatter",
        "x": xy[:, 0],
        "y": xy[:, 1],
        "hoverinfo": "skip",
        "showlegend": False,
        **style,
    }


def _nodes(
    snapshots: Snapshots,
    xy: np.ndarray,
    members: np.ndarray,
    name: str,
    marker: Mapping[str, object],
    listed: bool,
) -> dict[str, object]:
    return _points(
        xy[members],
        mode="markers",
        name=name,
        marker=marker,
        showlegend=listed,
        customdata=members.tolist(),
        hovertext=[label(snapshots.ids[member]) for member in members],
        hoverinfo="text",
        unselected={"marker": {"opacity": 1}},
    )


def ego_timeline(
    snapshots: Snapshots,
    own: Reliance,
    truth: np.ndarray | None,
    roles: Sequence[str],
    time: int,
    theme: Theme,
) -> go.Figure:
    """One dot per edge, sized by its weight. Rows are planted roles, or else the top neighbours."""
    by_role = truth is not None and bool(roles)
    rows, ticks, names = _role_rows(snapshots, own, roles) if by_role else _neighbour_rows(snapshots, own)
    shown = rows >= 0
    true = np.zeros(len(rows), bool) if truth is None else truth[own.edge] == 1
    largest = min(22, 640 / snapshots.steps)
    sizes = 3 + (largest - 3) * np.sqrt(own.lift / max(own.lift.max(initial=0), 1e-9))
    hover = np.array(
        [
            f"{label(snapshots.ids[sender])}, snapshot {step}: {lift:.2f} × an even share"
            for sender, step, lift in zip(own.sender, own.time, own.lift, strict=True)
        ]
    )
    figure = go.Figure()
    for name, mask, marker in (
        ("relied on", own.invariant, {"color": INVARIANT, "line_width": 0}),
        ("played down", ~own.invariant, {"color": theme.variant, "line_width": 0}),
        ("truly invariant", true, {"color": TRUTH, "symbol": "circle-open", "line_width": 1.6}),
    ):
        if (mask := mask & shown).any():
            figure.add_scatter(
                x=own.time[mask],
                y=rows[mask],
                mode="markers",
                name=name,
                marker={**marker, "size": sizes[mask] + 5 * ("symbol" in marker), "opacity": 1},
                hovertext=hover[mask],
                hoverinfo="text",
            )
    if time < snapshots.steps - 1:
        figure.add_vrect(time + 0.5, snapshots.steps - 0.5, fillcolor=theme.grid, opacity=0.6, line_width=0)
    styled(
        figure,
        theme,
        340,
        "snapshot" + " (the future is shaded)" * (time < snapshots.steps - 1),
        showlegend=True,
        legend_itemsizing="constant",
    )
    figure.update_xaxes(
        range=[-0.6, snapshots.steps - 0.4], dtick=max(1, snapshots.steps // 10), showgrid=False
    )
    span = [rows.max(initial=0) + 0.7, -0.7]
    return figure.update_yaxes(tickvals=ticks, ticktext=names, range=span, showgrid=not by_role)


def _role_rows(
    snapshots: Snapshots, own: Reliance, roles: Sequence[str]
) -> tuple[np.ndarray, list[float], list[str]]:
    role = snapshots.edge_data["role"][own.edge]
    rows, ticks, start = np.zeros(len(role)), [], 0.0
    for number in range(len(roles)):
        time = own.time[role == number]
        place = np.arange(len(time)) - np.searchsorted(time, time)
        rows[role == number] = start + place
        ticks.append(start + place.max(initial=0) / 2)
        start += place.max(initial=0) + 1.8
    return rows, ticks, list(roles)


def _neighbour_rows(snapshots: Snapshots, own: Reliance) -> tuple[np.ndarray, list[float], list[str]]:
    neighbours, place = np.unique(own.sender, return_inverse=True)
    top = np.argsort(-np.bincount(place, own.lift), kind="stable")[:TIMELINE_ROWS]
    row = np.full(len(neighbours), -1)
    row[top] = np.arange(len(top))
    return row[place], list(range(len(top))), [label(snapshots.ids[v][:24]) for v in neighbours[top]]


def shares(names: Sequence[str], given: np.ndarray, even: np.ndarray, theme: Theme, x: str) -> go.Figure:
    """Where the weight goes, beside where equal weights would put it."""
    mark = {"symbol": "line-ew-open", "size": 160 / max(len(names), 4), "color": theme.text, "line_width": 2}
    traces = [
        go.Bar(x=list(names), y=given, name="given", marker_color=INVARIANT),
        go.Scatter(x=list(names), y=even, name="if even", mode="markers", marker=mark),
    ]
    figure = styled(go.Figure(traces), theme, 340, x, "share of the weight", legend_itemsizing="constant")
    return figure.update_xaxes(type="category").update_yaxes(tickformat=".0%")


def auc_over_time(
    curves: Mapping[str, np.ndarray], rules: Mapping[str, np.ndarray], bounds: Sequence[int], theme: Theme
) -> go.Figure:
    """`curves` and untrained `rules` hold one AUC per snapshot; `bounds` start validation and test."""
    figure = go.Figure()
    for number, (name, values) in enumerate(curves.items()):
        figure.add_scatter(
            y=values, name=label(name), mode="lines+markers", line_color=category(number), marker_size=5
        )
    for (name, values), dash in zip(rules.items(), ("dash", "dot"), strict=False):
        figure.add_scatter(
            y=values, name=name, mode="lines", line={"color": theme.text, "dash": dash, "width": 1.5}
        )
    steps = len(next(iter(curves.values())))
    _mark_splits(figure, bounds, steps, theme)
    legend = {"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top"}
    styled(figure, theme, 360, "predicted snapshot", "ROC-AUC", legend=legend, hovermode="x unified")
    return figure.update_xaxes(range=[0.5, steps - 0.5], dtick=max(1, steps // 16)).update_yaxes(
        hoverformat=".3f"
    )


def edge_counts(
    counts: np.ndarray, captions: Sequence[str], bounds: Sequence[int], theme: Theme
) -> go.Figure:
    figure = go.Figure(
        go.Bar(y=counts, hovertext=list(captions), hoverinfo="y+text", marker_color=category(0))
    )
    _mark_splits(figure, bounds, len(counts), theme)
    return styled(figure, theme, 220, "snapshot", "edges")


def _mark_splits(figure: go.Figure, bounds: Sequence[int], steps: int, theme: Theme) -> None:
    edges = [0.5, bounds[0] - 0.5, bounds[1] - 0.5, steps - 0.5]
    figure.add_vrect(edges[1], edges[2], fillcolor=theme.grid, line_width=0, layer="below")
    for name, start, end in zip(("training", "validation", "test"), edges, edges[1:], strict=False):
        figure.add_annotation(
            x=(start + end) / 2, y=1, yref="paper", yanchor="bottom", text=name, showarrow=False
        )


def variance_cut(names: Sequence[str], variances: np.ndarray, kept: np.ndarray, theme: Theme) -> go.Figure:
    """A node's channels from the steadiest up, with the cut between invariant and variant."""
    figure = go.Figure()
    for name, mask, colour in (("invariant", kept, INVARIANT), ("variant", ~kept, theme.variant)):
        figure.add_bar(
            x=np.flatnonzero(mask), y=variances[mask], name=name, marker_color=colour, hoverinfo="y"
        )
    figure.add_vline(kept.sum() - 0.5, line={"color": theme.text, "dash": "dash", "width": 1})
    styled(figure, theme, 320, "environment", "variance over time so far")
    return figure.update_xaxes(tickvals=list(range(len(names))), ticktext=list(names))
