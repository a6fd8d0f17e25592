"""What does the model see in my graph, and what if I change it?"""

import streamlit as st

from ood_ui import challenge, inspection, nodes, pickers, prediction
from ood_ui.challenge import evidence
from ood_ui.explanations import explain_own
from ood_ui.page import errors, setup

setup(
    "Inspect", "Give a graph, a molecule or a sentence. The highlighted part is what the prediction rests on."
)
left, right = st.columns([1, 1.85], gap="medium")
below = st.container()
explanation = None
with left, errors():
    if graphs := inspection.pick_graphs():
        graph = inspection.pick_one(graphs)
        run = inspection.pick_fitting_run(graph)
        if run.info.level == "node":
            with right:
                nodes.inspect([run], graph, left, below)
            st.stop()
        task = prediction.pick_task(run)
        explanation = explain_own(run, graph, task)
        prediction.show(run, explanation)
        pickers.about(run)
if explanation is not None:
    with right:
        inspection.show_rationale(run, explanation)
        evidence.summary(run, explanation)
        inspection.offer_whole_file(run, graphs, task)
    challenge.show(run, explanation)
