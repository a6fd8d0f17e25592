"""One graph's architecture as a layered diagram."""

import numpy as np
import streamlit as st

from ood_core.analysis import architectures
from ood_core.figures.architecture import layered
from ood_core.graphs.explanation import Explanation
from ood_core.runs.run import Run
from ood_ui.graph_view import line, picture
from ood_ui.page import theme


def show(run: Run, explanation: Explanation) -> None:
    st.subheader("Its architecture", anchor=False)
    warn_of_collapse(run)
    mix, mean = explanation.views["architecture"], architectures.mean_mix(run)
    cards = [
        ("This graph's mix", "of operations in each layer", mix),
        ("Mix × output size", "what each one contributes", explanation.views["contribution"]),
        ("The mean mix", f"differs in {architectures.mix_distance(mix, mean):.0%} of the weight", mean),
    ]
    for column, (title, remark, shares) in zip(st.columns(3), cards, strict=True):
        with column.container(border=True, gap="xsmall"):
            line(remark, title)
            show_diagram(run, shares, 350, 200)


def show_diagram(run: Run, shares: np.ndarray, width: int, height: int) -> None:
    layers = architectures.layer_names(run)
    drawing = layered(shares, layers, theme(), width, height, len(layers) // run.record.config["layers"])
    picture(drawing, "Architecture diagram")


def warn_of_collapse(run: Run) -> None:
    if architectures.collapsed(run):
        st.warning(
            "In this run all graphs get nearly one architecture, so its diagrams say nothing about a graph."
        )
