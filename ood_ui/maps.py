"""2-D maps of a run's stored graphs: hover names one, a click opens it, and a lasso gathers several."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import streamlit as st

from ood_core.analysis import novelty
from ood_core.analysis.atlas import Atlas
from ood_core.analysis.projection import place
from ood_core.datasets.base import GraphDataset
from ood_core.figures import charts
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph
from ood_core.runs.run import Run
from ood_ui import catalogue
from ood_ui.explanations import explain_own, explain_shared
from ood_ui.graph_view import gallery
from ood_ui.page import errors, plot, theme

Colouring = tuple[np.ndarray, Sequence[str] | str]
SHOWN = 8


def selection(run: Run) -> list[int]:
    """The atlas rows picked on any of this run's maps, which therefore share one selection."""
    return st.session_state.get(f"selection:{run.id}", [])


def _select(run: Run, rows: list[int]) -> None:
    st.session_state[f"selection:{run.id}"] = rows


def show_map(
    run: Run, space: str, colouring: Colouring, own: Explanation | None = None, height: int = 380
) -> None:
    """The stored coordinates of `embedding/SPACE`, with `own` placed among its nearest stored graphs."""
    key = f"map:{run.id}:{space}"
    star = None if own is None else place(run.arrays, space, own_point(run, space, own))[0]
    figure = charts.scatter_map(
        run.arrays[f"coords/{space}"], *colouring, Atlas(run).hover(), theme(), selection(run), star, height
    )
    figure.update_xaxes(
        title_text=str(run.arrays[f"projector/{space}"]), title_font={"size": 11, "color": theme().muted}
    )
    selectable(figure, run, key)


def picked_points(event: Any) -> list[int]:
    """The row numbers of the points selected on a `scatter_map`."""
    marks = [point["customdata"] for point in event.selection.points if "customdata" in point]
    return sorted({int(np.ravel(list(m.values()) if isinstance(m, dict) else m)[0]) for m in marks})


def selectable(figure: object, run: Run, key: str, rows: np.ndarray | None = None) -> None:
    """Show a `scatter_map`. `rows` gives its points' atlas rows, if they are not simply in order."""

    def on_select() -> None:
        picked = picked_points(st.session_state[key])
        _select(run, picked if rows is None else rows[picked].tolist())

    plot(figure, key, on_select=on_select, selection_mode=("points", "lasso", "box"))


def own_point(run: Run, space: str, own: Explanation) -> np.ndarray:
    if space == "signature":
        return novelty.reduced(run.arrays, own.views["signature"][None])[0]
    return own.views[f"space/{space}"]


def placed(run: Run, graph: Graph | None) -> Explanation | None:
    """The visitor's graph under this run, if it is of the run's kind."""
    if graph is not None and graph.kind == run.info.kind:
        with errors():
            return explain_own(run, graph)
    elif graph is not None:
        st.caption(
            f"Your graph is not placed: this run takes the kind '{run.info.kind}', and yours is "
            f"'{graph.kind}'."
        )
    return None


def explained_rows(run: Run, rows: Sequence[int] | np.ndarray, key: str) -> list[Explanation]:
    """Nothing, and a download button, where the data is not on this machine."""
    dataset = catalogue.dataset_of(run, key)
    return explain_shared(run, Atlas(run).graphs(dataset, rows)) if isinstance(dataset, GraphDataset) else []


def show_rows(
    run: Run, rows: Sequence[int] | np.ndarray, key: str, captions: Sequence[str] = (), columns: int = 4
) -> None:
    """Atlas rows as cards with their rationales; each opens on the Showcases page."""
    atlas = Atlas(run)
    names = [f"{atlas['split'][row]} {atlas['index'][row]}" for row in rows]
    opened = f"{key}:opened"
    explanations = explained_rows(run, rows, key)
    gallery(
        explanations,
        run.info.task,
        key,
        captions or names,
        lambda at: st.session_state.update({opened: rows[at]}),
        columns,
    )
    if (row := st.session_state.pop(opened, None)) is not None:
        data, method = run.record.group.removesuffix("/default").split("/", 1)
        query = {
            "data": data,
            "method": method,
            "split": str(atlas["split"][row]),
            "graph": str(atlas["index"][row]),
        }
        st.switch_page("pages/showcases.py", query_params=query)


def show_selection(run: Run) -> None:
    """What the click or the lasso picked, with its accuracy."""
    rows = selection(run)
    if not rows:
        st.caption("Click a point to open that graph, or lasso several for their rationales and accuracy.")
        return
    atlas = Atlas(run)
    known = ~np.isnan(atlas["y"][rows].astype(float))
    if atlas.correct is not None:
        score = f"accuracy {atlas.correct[rows][known].mean():.0%}" if known.any() else "no labels"
    else:
        score = f"RMSE {np.sqrt(np.nanmean((atlas['predicted'][rows, 0] - atlas['y'][rows]) ** 2)):.3g}"
    splits = ", ".join(
        f"{count} {name}"
        for name, count in zip(*np.unique(atlas["split"][rows], return_counts=True), strict=True)
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{len(rows)} selected** ({splits}): {score}" + f"; {SHOWN} are shown" * (len(rows) > SHOWN)
        )
        st.button("Clear", on_click=_select, args=(run, []), type="tertiary", key=f"clear:{run.id}")
    show_rows(run, np.array(rows)[np.unique(np.linspace(0, len(rows) - 1, SHOWN).astype(int))], "selected")
