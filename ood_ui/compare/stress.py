"""The stress chart."""

from collections.abc import Sequence
from functools import lru_cache

import streamlit as st

from ood_core.analysis import stress
from ood_core.analysis.results import run_title
from ood_core.datasets.shapes import HELD_OUT
from ood_core.figures import charts
from ood_core.runs.run import Run
from ood_ui.page import plot, theme

_AXES = {"bias": "test bias", "size": "size, in training sizes", "family": "family of the base"}
_stress_arrays = lru_cache(maxsize=32)(stress.stress_arrays)


def show(runs: Sequence[Run]) -> None:
    with st.spinner("Testing the runs"):
        tables = {run_title(run.record): _stress_arrays(run) for run in runs}
    first = next(iter(tables.values()))

    def series(axis: str, metric: str) -> tuple[list[str], dict[str, list[float]]]:
        rows = first["stress/axis"] == axis
        return first["stress/level"][rows].tolist(), {
            name: table[f"stress/{metric}"][rows].tolist() for name, table in tables.items()
        }

    metrics = {"accuracy": "accuracy", "precision": "precision at k"}
    cells = iter(st.columns(4))
    for axis in ("bias", "size"):
        for metric, title in metrics.items():
            levels, values = series(axis, metric)
            figure = charts.lines(
                {name: (levels, ys) for name, ys in values.items()},
                theme(),
                _AXES[axis],
                title,
                270,
                markers=True,
            )
            with next(cells):
                plot(
                    figure.update_layout(yaxis_range=[0, 1.05], xaxis_type="category", margin_t=55),
                    f"{axis} {metric}",
                )
    for metric, title in metrics.items():
        levels, values = series("family", metric)
        names = [f"{level} (unseen)" if level in HELD_OUT else level for level in levels]
        plot(
            charts.grouped_bars(values, names, theme(), title, height=220).update_yaxes(range=[0, 1.05]),
            f"family {metric}",
        )
    st.caption(
        f"One seed of each method, on 90 to {stress.GRAPHS} fresh graphs a point; a training graph "
        f"has about {stress.TRAINING_NODES} nodes. "
        "Trees, ladders and wheels are the training bases, and the next four families occur as "
        "clutter in some recipes. "
        "Paths, stars and grids took no part in training, augmentation or selection."
    )
