"""Which architecture each graph gets, what that follows, and whether it matters."""

import streamlit as st

from ood_core.analysis import architectures
from ood_core.analysis.atlas import Atlas
from ood_core.figures import charts
from ood_core.runs.run import Run
from ood_ui import maps, uploads, url_state
from ood_ui.architectures import common
from ood_ui.graph_view import line
from ood_ui.page import legend, plain, plot, theme
from ood_ui.panels.architecture import show_diagram, warn_of_collapse

WEIGHTINGS = {"architecture": "the mix", "contribution": "mix × output size"}
MOST_GROUPS = 6


def show(run: Run) -> None:
    warn_of_collapse(run)
    _side_by_side(run)
    _group_means(run)
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("A map of architectures", anchor=False)
        colourings = Atlas(run).colourings()
        colour = url_state.tabs("colour", {name: name for name in colourings})
        maps.show_map(run, "architecture", colourings[colour], maps.placed(run, uploads.current()), 400)
    with right:
        st.subheader("Does a graph's own mix matter?", anchor=False)
        _swap(run)
        common.show_ablation(run)
    maps.show_selection(run)
    if st.toggle("Show how the mixes came to differ"):
        _training(run)


def _view() -> str:
    return "contribution" if st.query_params.get("weights") == "contribution" else "architecture"


def _side_by_side(run: Run) -> None:
    if not (offered := common.candidates(run)):
        return
    chosen = []
    farthest = None
    for column, (label, key) in zip(st.columns(2), (("Graph", "graph"), ("Beside", "other")), strict=True):
        with column.container(border=True, gap="xsmall", height="stretch"):
            explanation = common.pick_graph(run, offered, label, key, farthest)
            graph, diagram = st.columns([2, 3], vertical_alignment="center", gap="xsmall")
            with graph:
                common.show_subject(run, explanation, 215, 180)
            with diagram:
                show_diagram(run, explanation.views[_view()], 330, 200)
        chosen.append(explanation)
        mix = explanation.views["architecture"]
        farthest = max(
            offered, key=lambda n: float(architectures.mix_distance(mix, offered[n].views["architecture"]))
        )
    apart = architectures.mix_distance(*(explanation.views["architecture"] for explanation in chosen))
    legend(common.subject_legend(chosen), f"These two mixes differ in {apart:.0%} of their weight.")


def _group_means(run: Run) -> None:
    groupings = architectures.groupings(run)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("The mean architecture by", anchor=False, width="content")
        groups = groupings[url_state.tabs("by", {name: name for name in groupings})]
        st.space("stretch")
        url_state.tabs("weights", WEIGHTINGS)
    means = list(architectures.group_mixes(run, groups, _view()).items())[:MOST_GROUPS]
    across = 2 if len(means) == 4 else 3
    for start in range(0, len(means), across):
        for column, (name, mix) in zip(st.columns(across), means[start:], strict=False):
            with column.container(border=True, gap="xsmall"):
                line(f"{(groups == name).sum()} graphs", name)
                show_diagram(run, mix, 1050 // across, 190)
    own, info = common.compared(run)[0], run.info
    facts = []
    if distance := own.figure("mix_distance"):
        facts.append(f"On test graphs a mix differs from the mean mix in {distance.mean:.0%} of its weight.")
    for key, name in (("env", info.environment_name), ("label", "label")):
        if (probe := own.figure(f"probe/{key}")) and (chance := own.figure(f"majority/{key}")):
            facts.append(
                f"A probe on it gets the {name} right for {probe.mean:.0%} (guessing: {chance.mean:.0%})."
            )
    st.caption(plain(" ".join(facts)))


def _swap(run: Run) -> None:
    own, metric = common.compared(run)[0], run.info.task.metric
    keys = {
        "its own mix": metric,
        "the mean mix": f"{metric}/mean_mix",
        "another graph's mix": f"{metric}/shuffled_mix",
    }
    rows = {name: common.values(own, key) for name, key in keys.items()}
    common.show_bars(rows, f"test {common.metric_title(run)} when each graph gets…")


def _training(run: Run) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        st.caption("What a graph tells about its operations. At 0, all graphs share one architecture.")
        plot(charts.history(run.record.history, ["customisation"], theme(), "nats per layer"))
    with right:
        st.caption("Validation in each epoch.")
        plot(charts.history(run.record.history, [f"val_{run.info.task.metric}"], theme()))
