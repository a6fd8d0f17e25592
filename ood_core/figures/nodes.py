"""Charts of a node run: what it makes of each feature column, and how it fares as the shortcut fails."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from ood_core.analysis.results import Result
from ood_core.figures.charts import label, styled
from ood_core.figures.palette import AGAINST, INVARIANT, Theme, category

MOST_COLUMNS = 48


def column_bars(
    values: np.ndarray,
    names: Sequence[str],
    roles: np.ndarray | None,
    theme: Theme,
    y: str,
    height: int = 300,
) -> go.Figure:
    """A bar per feature column, coloured by its planted role; without roles, the largest come first."""
    figure = go.Figure()
    if roles is None:
        rows = np.argsort(-np.abs(values), kind="stable")[: MOST_COLUMNS // 2]
        figure.add_bar(x=[label(names[int(row)]) for row in rows], y=values[rows], marker_color=INVARIANT)
        return styled(figure, theme, height, y=y).update_xaxes(type="category")
    for role, colour in (("stable", INVARIANT), ("spurious", AGAINST), ("noise", theme.variant)):
        if len(rows := np.flatnonzero(roles == role)):
            hover = [f"{label(names[int(row)])}: {values[row]:.2f}" for row in rows]
            figure.add_bar(
                x=rows + 1, y=values[rows], name=role, marker_color=colour, hovertext=hover, hoverinfo="text"
            )
    return styled(figure, theme, height, "feature column", y, barmode="overlay", showlegend=True)


def bias_curves(results: Sequence[Result], own: str, theme: Theme, height: int = 300) -> go.Figure:
    """Mean and spread of accuracy on the test splits named `bias=...`, and on the unbiased `test`."""
    figure = go.Figure()
    for number, result in enumerate(results):
        biases = {split: float(split[5:]) for split in result.first.metrics if split.startswith("bias=")}
        biases["test"] = 1 / result.first.dataset.task.outputs
        points = [
            (biases[s], score)
            for s in sorted(biases, key=biases.__getitem__)
            if (score := result.figure(split=s))
        ]
        is_own, is_erm = result.first.group == own, result.first.method == "erm"
        colour = (
            INVARIANT if is_own else theme.text if is_erm else category((0, 2, 3, 4, 6, 7, 9, 8)[number % 8])
        )
        figure.add_scatter(
            x=[bias for bias, _ in points],
            y=[score.mean for _, score in points],
            error_y={"array": [score.spread for _, score in points], "thickness": 1, "width": 2},
            name=label(result.title),
            mode="lines+markers",
            line={"color": colour, "width": 3.5 if is_own else 1.5, "dash": "dash" if is_erm else "solid"},
            marker_size=5,
        )
    x = "share of test nodes whose spurious columns show their label"
    return styled(figure, theme, height, x, "test accuracy", showlegend=True, legend_font_size=12)
