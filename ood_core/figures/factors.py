"""Pictures of channels, sample weights and pooled clusters."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import plotly.graph_objects as go

from ood_core.figures import svg
from ood_core.figures.charts import label, styled
from ood_core.figures.marks import Marks, edge_marks, node_marks
from ood_core.figures.palette import INVARIANT, Theme, category
from ood_core.graphs.graph import Graph

BINS = 18


def block_matrix(
    values: np.ndarray,
    blocks: int,
    theme: Theme,
    top: float = 1.0,
    height: int = 250,
    part: str = "dimensions",
) -> go.Figure:
    """A square matrix without numbers; with several `blocks`, their borders and numbers."""
    size = len(values)
    trace = go.Heatmap(
        z=values.astype(np.float32),
        x0=1,
        y0=1,
        zmin=0,
        zmax=top,
        colorscale=theme.sequential,
        colorbar={"thickness": 8, "outlinewidth": 0, "nticks": 3, "xpad": 4},
        hovertemplate=f"{part} %{{y}} and %{{x}}: %{{z:.2f}}<extra></extra>",
    )
    axis: dict[str, object] = {
        "showgrid": False,
        "constrain": "domain",
        "range": [0.5, size + 0.5],
        "ticks": "",
    }
    shapes = []
    if blocks > 1:
        width = size / blocks
        axis |= {
            "tickvals": 0.5 + width * (np.arange(blocks) + 0.5),
            "ticktext": [f"ch {k + 1}" for k in range(blocks)],
        }
        for start in 0.5 + width * np.arange(blocks):
            corners = {"x0": start, "y0": start, "x1": start + width, "y1": start + width}
            shapes.append({"type": "rect", **corners, "line": {"color": theme.text, "width": 1}})
    elif size <= 12:
        axis["dtick"] = 1
    figure = styled(go.Figure(trace), theme, height, shapes=shapes, margin_t=4)
    return figure.update_xaxes(axis).update_yaxes(axis | {"range": [size + 0.5, 0.5], "scaleanchor": "x"})


def narrow_map(figure: go.Figure) -> go.Figure:
    """Fit a `scatter_map` to a quarter of the page: small points, and the key underneath."""
    for trace in figure.data:
        if trace.customdata is None:
            trace.showlegend = False
            continue
        trace.marker.size = 4
        if trace.marker.colorscale:
            # A few outliers would leave all other points in one colour.
            trace.marker.cmin, trace.marker.cmax = np.nanquantile(trace.marker.color, [0.02, 0.98])
            title = {"side": "bottom", "font": {"size": 12}}
            trace.marker.colorbar.update(
                orientation="h", y=0, yanchor="top", ypad=5, thickness=7, title=title
            )
    return figure.update_layout(margin={"l": 2, "r": 2, "t": 2}, legend={"y": 0, "yanchor": "top"})


def weight_histogram(groups: Mapping[str, np.ndarray], theme: Theme, height: int = 280) -> go.Figure:
    """One or two groups' weights, as shares of each group so that a small one can be seen."""
    edges = np.linspace(0, max(float(weights.max()) for weights in groups.values()) * 1.001, BINS + 1)
    colours = [category(0), INVARIANT]
    traces = [
        go.Bar(
            x=(edges[1:] + edges[:-1]) / 2,
            y=np.histogram(weights, edges)[0] / len(weights),
            name=f"{label(name)} ({len(weights):,}), mean {weights.mean():.2f}",
            marker_color=colour,
            hovertemplate="weight %{x:.2f}: %{y:.1%}<extra></extra>",
        )
        for (name, weights), colour in zip(groups.items(), colours, strict=False)
    ]
    layout = {"bargap": 0.15, "showlegend": True, "yaxis_tickformat": ".0%"}
    return styled(
        go.Figure(traces), theme, height, "weight (1 is unweighted)", "share of the group", **layout
    )


def weight_profile(
    values: np.ndarray, weights: np.ndarray, name: str, theme: Theme, height: int = 260
) -> go.Figure:
    """The mean weight in each of up to ten equally full bins of `values`, with its standard error."""
    known = np.isfinite(values)
    values, weights = values[known].astype(float), weights[known]
    levels = np.unique(values)
    bounds = levels if len(levels) <= 10 else np.unique(np.quantile(values, np.arange(1, 10) / 10))
    bins = np.searchsorted(bounds, values)
    members = [bins == number for number in np.unique(bins)]
    trace = go.Scatter(
        x=[values[rows].mean() for rows in members],
        y=[weights[rows].mean() for rows in members],
        error_y={"array": [weights[rows].std() / rows.sum() ** 0.5 for rows in members], "thickness": 1},
        mode="lines+markers",
        line_color=category(0),
        hovertemplate="%{x:.3g}: %{y:.2f}<extra></extra>",
    )
    figure = styled(go.Figure(trace), theme, height, label(name), "mean weight", margin_t=8)
    return figure.add_hline(1, line={"color": theme.muted, "dash": "dot", "width": 1})


def factor_marks(graph: Graph) -> Marks:
    """Each generating factor's edges in its colour, where a graph knows them."""
    if "factors" not in graph.meta:
        return Marks.blank(graph)
    colours = [category(factor) if factor >= 0 else "" for factor in graph.edge_data["factor"].tolist()]
    marks = edge_marks(graph, colours)
    marks.edge_strength[:] = 0.2
    return marks


def cluster_marks(graph: Graph, assignments: np.ndarray) -> Marks:
    """Each node in the colour of its likeliest cluster, paler where `assignments` [N,K] is unsure."""
    chance = 1 / assignments.shape[1]
    sureness = (assignments.max(1) - chance) / (1 - chance)
    marks = node_marks(graph, [category(cluster) for cluster in assignments.argmax(1)], sureness.clip(0, 1))
    if graph.kind == "plain" and graph.truth is not None and graph.truth.dtype == bool:
        marks.outlined = graph.truth
    return marks


def pooled_graph(
    sizes: np.ndarray, links: np.ndarray, theme: Theme, width: int = 240, height: int = 240
) -> str:
    """Clusters on a circle, with areas from `sizes` [K] and line widths from `links` [K,K]."""
    angles = 2 * np.pi * (np.arange(len(sizes)) - 0.5) / len(sizes)
    at = np.array([width, height]) / 2 + (min(width, height) / 2 - 30) * np.column_stack(
        [np.sin(angles), -np.cos(angles)]
    )
    pairs = list(combinations(range(len(sizes)), 2))
    strongest = max(*(links[pair] for pair in pairs), 1.0)
    parts = [svg.line(at[a], at[b], theme.variant, 10 * links[a, b] / strongest) for a, b in pairs]
    for cluster, size in enumerate(sizes):
        parts.append(svg.circle(at[cluster], max(9.0, 28 * (size / sizes.max()) ** 0.5), category(cluster)))
        parts.append(
            svg.text(at[cluster] + [0, 4.5], str(cluster + 1), "#FFFFFF", 13, extra='font-weight="700"')
        )
    return svg.document(width, height, parts)


def cluster_bars(
    values: Sequence[float] | np.ndarray, title: str, theme: Theme, height: int = 240
) -> go.Figure:
    clusters = range(len(values))
    trace = go.Bar(
        x=[str(cluster + 1) for cluster in clusters],
        y=list(values),
        marker_color=[category(cluster) for cluster in clusters],
        hovertemplate="cluster %{x}: %{y:.2f}<extra></extra>",
    )
    figure = styled(go.Figure(trace), theme, height, "cluster", label(title), margin_t=8)
    return figure.update_xaxes(type="category").update_yaxes(zeroline=True, zerolinecolor=theme.muted)
