"""The parts of the Showcases page."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import streamlit as st

from ood_core.analysis.atlas import Atlas
from ood_core.datasets.examples import ABOUT
from ood_core.figures.draw import shared_frame
from ood_core.figures.marks import Part, rationale_legend, rationale_marks, score_range
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph
from ood_core.runs.run import Run
from ood_ui import challenge, prediction, sources, url_state
from ood_ui.challenge import evidence
from ood_ui.explanations import explain_shared
from ood_ui.graph_view import gallery, is_correct, line, show_graph
from ood_ui.page import legend, plain, theme

PER_PAGE = 8
_SEARCHED_AT_ONCE, _MOST_SEARCHED = 128, 2_048
ALL = "all"


def _filter(label: str, key: str, names: Sequence[str]) -> int | None:
    choice = url_state.select(
        label, key, {ALL: "All", **{name: name for name in names}}, resets=["page"], disabled=not names
    )
    return None if choice == ALL else names.index(choice)


def _stored_failures(run: Run, split: str) -> list[int]:
    atlas = Atlas(run)
    if run.info.task.type != "classes" or atlas.correct is None:
        return []
    return atlas["index"][(atlas["split"] == split) & ~atlas.correct].tolist()


def _matches(
    run: Run, graphs: Sequence[Graph], rows: list[int], outcome: str, task: str | None
) -> Iterator[tuple[int, Explanation]]:
    """Graphs are explained only as far as the page needs them."""
    step = PER_PAGE if outcome == ALL else _SEARCHED_AT_ONCE
    for start in range(0, len(rows) if outcome == ALL else min(len(rows), _MOST_SEARCHED), step):
        chunk = rows[start : start + step]
        for row, explanation in zip(
            chunk, explain_shared(run, [graphs[row] for row in chunk], task), strict=True
        ):
            if outcome == ALL or is_correct(explanation, run.info.task) == (outcome == "right"):
                yield row, explanation


def show_gallery(
    run: Run,
    split: str,
    graphs: Sequence[Graph],
    task: str | None,
    cells: Sequence[st.delta_generator.DeltaGenerator],
) -> None:
    info = run.info
    labelled = "y" in graphs[0].meta
    with cells[0]:
        label = _filter("Class", "class", info.task.names if info.task.type == "classes" and labelled else [])
    with cells[1]:
        env = _filter(
            plain(info.environment_name.capitalize()),
            "base",
            info.environments if "env" in graphs[0].meta else [],
        )
    with cells[2]:
        outcomes = (
            {ALL: "All", "right": "Right", "wrong": "Wrong"}
            if labelled and info.task.type != "regression"
            else {ALL: "All"}
        )
        outcome = url_state.select(
            "Outcome", "outcome", outcomes, resets=["page"], disabled=len(outcomes) == 1
        )
    rows = [
        r
        for r, g in enumerate(graphs)
        if label in (None, g.meta.get("y")) and env in (None, g.meta.get("env"))
    ]
    failures = sorted(set(_stored_failures(run, split)) & set(rows))
    if failures and outcome == ALL and failures[0] not in rows[:PER_PAGE]:
        rows.remove(failures[0])
        rows.insert(PER_PAGE - 1, failures[0])  # the first page always owns up to a failure
    page = url_state.number("page", 1, max(1, -(-len(rows) // PER_PAGE)), 1)
    found = (
        list(islice(_matches(run, graphs, rows, outcome, task), (page - 1) * PER_PAGE, page * PER_PAGE))
        if outcome != ALL
        else list(_matches(run, graphs, rows[(page - 1) * PER_PAGE : page * PER_PAGE], outcome, task))
    )
    if not found:
        st.info("No further graph matches these filters." if page > 1 else "No graph matches these filters.")
    captions = [_caption(run, explanation.graph) for _, explanation in found]
    gallery(
        [e for _, e in found],
        info.task,
        "open",
        captions,
        lambda at: url_state.go(graph=found[at][0], keep=None),
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Previous", on_click=url_state.go, kwargs={"page": page - 1}, disabled=page == 1)
        st.button(
            "Next",
            on_click=url_state.go,
            kwargs={"page": page + 1},
            disabled=len(found) < PER_PAGE or page * PER_PAGE >= len(rows),
        )
        about = (
            ABOUT[info.kind] if split == sources.EXAMPLES else f"{len(rows):,} graphs. {plain(info.shift)}"
        )
        st.caption(f"Page {page}. {about}")


def _caption(run: Run, graph: Graph) -> str:
    if graph.kind == "sentence":
        return f"{graph.num_nodes} tokens"
    return (
        f"{run.info.environments[graph.meta['env']]}, {graph.num_nodes} nodes"
        if "env" in graph.meta
        else graph.name
    )


def show_open(run: Run, graph: Graph, task: str | None) -> None:
    explanation = explain_shared(run, [graph], task)[0]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Gallery",
            on_click=url_state.go,
            kwargs={"graph": None, "keep": None},
            icon=":material/arrow_back:",
        )
        line(f"{explanation.graph.num_nodes} nodes, {explanation.graph.num_edges} edges", graph.name[:90])
    _split_view(explanation)
    left, right = st.columns([1, 2], gap="large")
    with left:
        prediction.show(run, explanation)
    with right:
        evidence.summary(run, explanation)
    challenge.show(run, explanation)


@st.fragment
def _split_view(explanation: Explanation) -> None:
    graph, own = explanation.graph, int(explanation.invariant.sum())
    pictures = st.container()
    left, right = st.columns([1, 2], gap="large", vertical_alignment="center")
    with left:
        # On a large graph the first few edges are what matters, so the slider does not span them all.
        most = min(graph.num_edges, max(60, 2 * own))
        count = url_state.slider("Edges kept", "keep", 1, most, own, help=f"The model itself keeps {own}.")
    kept: np.ndarray = explanation.invariant if count == own else explanation.top(count)
    frame = shared_frame([explanation])
    with right:
        legend(
            rationale_legend([explanation], theme()),
            f"{score_range(explanation)}. {frame.caption if frame else ''}",
        )
    parts: tuple[Part, ...] = ("whole", "invariant", "variant")
    wordy = graph.kind == "sentence"
    for part, cell in zip(parts, [pictures] * 3 if wordy else pictures.columns(3), strict=True):
        with cell.container(border=True, gap="xxsmall"):
            st.markdown(f"**{part.title()}**")
            marks = rationale_marks(explanation, kept, part)
            show_graph(
                graph,
                marks,
                part,
                1100 if wordy else 355,
                300,
                frame,
                labels=part == "invariant" and frame is not None,
                zoom=part == "invariant",
            )
