"""Graphs made by diffusion, and the curriculum that weights them."""

import streamlit as st

from ood_core.analysis import architectures
from ood_core.figures.architecture import against_parent, lineage_legend
from ood_core.figures.search_charts import group_order, uncertainty_scatter
from ood_core.graphs.graph import Graph
from ood_core.methods.architecture.diffusion import keeps_truth
from ood_core.runs.run import Run
from ood_ui import url_state
from ood_ui.architectures import common
from ood_ui.graph_view import line, picture
from ood_ui.page import errors, legend, plot, theme

SURVIVAL = {"noised": "after the noise", "child": "in the child", "unguided": "in a child without guidance"}


def show_diffusion(run: Run) -> None:
    if not run.record.config["pool"]:
        st.info("This run generated no graphs: it was trained with the curriculum alone.")
        common.show_ablation(run)
        return
    with errors():
        _strip(run)
    left, right = st.columns(2, gap="large")
    own = common.compared(run)[0]
    with left:
        st.subheader("Does the motif survive?", anchor=False)
        rows = {name: common.values(own, f"survival/{key}", "val") for key, name in SURVIVAL.items()}
        common.show_bars(rows, "share of validation parents with their motif intact", lit=2)
        if (changed := own.figure("changed_edges", "val")) and (new := own.figure("new_children", "val")):
            st.caption(
                f"{new.mean:.0%} of the children differ from their parent. "
                f"On average {changed.mean:.1f} edges change. "
                "A child inherits its parent's label, which is wrong where the motif was lost."
            )
    with right:
        st.subheader("What each part adds", anchor=False)
        common.show_ablation(run)


def _strip(run: Run) -> None:
    if not (offered := common.candidates(run)):
        return
    config = run.record.config
    controls = st.columns([3, 3, 2], vertical_alignment="bottom")
    with controls[0]:
        parent = common.pick_graph(run, offered, "Parent", "graph", "val-1").graph
    with controls[1]:
        deepest = min(config["diffusion_steps"], 2 * config["depth"] + 1)
        depth = url_state.slider("Steps of noise", "depth", 1, deepest, config["depth"])
    draw = url_state.number("draw", 0, 10**6, 0)
    controls[2].button(
        "Another child", on_click=url_state.go, kwargs={"draw": draw + 1}, icon=":material/casino:"
    )
    family = architectures.lineage(run, parent, depth, config["guidance"], draw)
    frames = {
        "Parent": parent,
        f"Noised to step {depth}": family.steps[depth],
        f"Back at step {(depth + 1) // 2}": family.steps[(depth + 1) // 2],
        "Child": family.child,
    }
    for column, (title, graph) in zip(st.columns(len(frames)), frames.items(), strict=True):
        with column.container(border=True, gap="xsmall"):
            line(_fate(parent, graph), title)
            picture(against_parent(parent, graph, theme(), 255, 215), title)
    legend(lineage_legend(parent, theme()), f"Training used {config['depth']} steps.")


def _fate(parent: Graph, graph: Graph) -> str:
    if graph is parent or parent.truth is None:
        return f"{graph.num_edges} edges"
    return "motif intact" if keeps_truth(parent, graph) else "motif lost"


def show_curriculum(run: Run) -> None:
    if "curriculum/weight" not in run.arrays:
        st.info("This run had no curriculum: all its graphs weighed the same.")
        common.show_ablation(run)
        return
    weights, groups = run.arrays["curriculum/weight"].astype(float), run.arrays["curriculum/group"]
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("Two kinds of uncertainty", anchor=False)
        plot(uncertainty_scatter(run.arrays["curriculum/uncertainty"], weights, groups, theme()))
        st.caption(
            "A sample of the training graphs, as last measured. A larger point weighs more in the loss."
        )
    with right:
        st.subheader("Who gets the weight", anchor=False)
        rows = {
            f"{name} ({(groups == name).mean():.0%})": [weights[groups == name].mean()]
            for name in group_order(groups)
        }
        common.show_bars(rows, "mean final weight; 1 is an even share", len(rows), ".2f")
        st.subheader("What each part adds", anchor=False)
        common.show_ablation(run)
