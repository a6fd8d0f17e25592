"""Which neighbours, at which times: a snapshot's edges apart, and one node's history."""

from functools import lru_cache, partial

import numpy as np
import streamlit as st

from ood_core.analysis.cast import Cast, cast_of
from ood_core.analysis.explain_dynamic import Reliance
from ood_core.datasets.dynamic import LinkDataset
from ood_core.figures import charts, dynamics
from ood_core.figures.palette import INVARIANT
from ood_ui import url_state
from ood_ui.dynamics.state import Study, phase, pick_node, pick_time
from ood_ui.page import plain, plot, theme

SECONDS_PER_SNAPSHOT = 1.0
AGES = 8
_PLAYING = "dynamics:playing"


@lru_cache(maxsize=16)
def cast(study: Study, node: int) -> Cast:
    return cast_of(study.dataset.snapshots, study.focal(node))


def show(study: Study) -> None:
    playing = st.session_state.get(_PLAYING, False)
    st.fragment(_frame, run_every=SECONDS_PER_SNAPSHOT if playing else None)(study, playing)
    if "feature mask" in study.run.record.views:
        _feature_mask(study)


def _frame(study: Study, playing: bool) -> None:
    snapshots, inspection = study.dataset.snapshots, study.inspection
    last = snapshots.steps - 1
    button, slider, picker, weights = st.columns([1, 4.2, 1.8, 2], vertical_alignment="center")
    words, icon = ("Pause", ":material/pause:") if playing else ("Play", ":material/play_arrow:")
    if button.button(words, icon=icon, width="stretch"):
        st.session_state[_PLAYING] = not playing
        st.rerun()
    if playing:
        url_state.go(time=(url_state.number("time", 0, last, study.first_test_view) + 1) % snapshots.steps)
    with slider:
        time = pick_time(study)
    with picker:
        node = pick_node(study)
    with weights:
        name = url_state.select("Weights", "weights", {name: name for name in inspection.weight_names})
    seen = inspection.reliance(time, name)
    shown = seen.where((seen.time == time) & np.isin(seen.receiver, study.focal(node)))
    own_ranking = "neighbours" in study.run.record.views and name == inspection.weight_names[0]
    titles = ("Invariant", "Variant") if own_ranking else ("Weighted up", "Weighted down")
    panels = [
        dynamics.Panel(f"{title}: {mask.sum()} edges", shown.where(mask), colour, width)
        for title, mask, colour, width in zip(
            titles, (shown.invariant, ~shown.invariant), (INVARIANT, theme().variant), (1.5, 1.1), strict=True
        )
    ]
    show_network(study, node, panels)
    remarks = [
        plain(phase(study, time)),
        "Left: the edges that each inner node weighs above its others. Click a node to pick it.",
        "" if cast(study, node).complete else "Only the most frequent neighbours are drawn.",
        ""
        if "neighbours" in study.run.record.views
        else "This method does not split edges: the ranking is **post-hoc**.",
    ]
    st.caption(" ".join(remarks))
    _history(study, seen, node, time)


def show_network(study: Study, node: int, panels: list[dynamics.Panel], height: int = 430) -> None:
    figure = dynamics.network(study.dataset.snapshots, cast(study, node), panels, node, theme(), height)
    key = f"network:{study.run.id}:{len(panels)}"
    plot(figure, key, on_select=partial(_picked, study, key), selection_mode="points")


def _picked(study: Study, key: str) -> None:
    for point in st.session_state[key].selection.points:
        node = point.get("customdata")
        if node in study.choices:
            url_state.go(node=study.dataset.snapshots.ids[node])
        elif node is not None:
            st.toast("That node only sends messages, so it has no history to show.")


def _history(study: Study, seen: Reliance, node: int, time: int) -> None:
    dataset, snapshots = study.dataset, study.dataset.snapshots
    own = seen.where(seen.receiver == node)
    left, right = st.columns([2.4, 1])
    with left:
        st.subheader(f"What {plain(snapshots.name(node))} relies on", anchor=False)
        if not len(own.lift):
            st.info("This node has no edge yet. Move the slider on.")
        else:
            truth = dataset.edge_truth(time)
            plot(dynamics.ego_timeline(snapshots, own, truth, dataset.roles, time, theme()), "timeline")
            st.caption(_reading(study, own, node, time, truth is not None))
    with right:
        st.subheader("All nodes", anchor=False)
        if dataset.roles:
            names, kind, title = dataset.roles, snapshots.edge_data["role"][seen.edge], "planted role"
        else:
            names = [*map(str, range(AGES)), f"{AGES}+"]
            kind, title = np.minimum(time - seen.time, AGES), "age in snapshots"
        if len(kind):
            each = 1 / np.bincount(seen.receiver)[seen.receiver]
            given, even = (np.bincount(kind, w, len(names)) / each.sum() for w in (each * seen.lift, each))
            plot(dynamics.shares(names, given, even, theme(), title), "shares")


def _reading(study: Study, own: Reliance, node: int, time: int, has_truth: bool) -> str:
    dataset, neighbours = study.dataset, len(np.unique(own.sender))
    words = ["Each dot is one edge, and its size is its weight now."]
    if has_truth:
        words.append("A stable edge is truly invariant until the node's topic changes.")
    elif neighbours > dynamics.TIMELINE_ROWS:
        words.append(f"These are the top {dynamics.TIMELINE_ROWS} of {neighbours} neighbours.")
    if isinstance(dataset, LinkDataset):
        left, right = (pool.nodes for pool in dataset.pools)
        best, _ = study.inspection.partners(node, time, right if node in left else left)
        words.append(f"Likeliest next partners: {', '.join(dataset.snapshots.ids[v] for v in best)}.")
    return plain(" ".join(words))


def _feature_mask(study: Study) -> None:
    expander = st.expander("Feature mask and input weights", key="feature mask", on_change="rerun")
    if expander.open:
        arrays = study.run.arrays
        masks = {f"layer {number}": mask for number, mask in enumerate(arrays["feature_mask"], 1)}
        charts_of = (
            (masks, "feature mask", "hidden channel"),
            (
                {"norm": arrays["input_norm"]},
                "length of its weights",
                "input feature (any activity features first)",
            ),
        )
        for column, (series, y, x) in zip(expander.columns(2), charts_of, strict=True):
            names = [str(number) for number in range(1, len(next(iter(series.values()))) + 1)]
            with column:
                plot(charts.grouped_bars(series, names, theme(), y, x=x, height=240))
