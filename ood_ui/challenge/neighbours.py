"""A graph's place among the training graphs."""

import streamlit as st

from ood_core.analysis import novelty
from ood_core.analysis.atlas import Atlas
from ood_core.graphs.explanation import Explanation
from ood_core.runs.run import Run
from ood_ui import maps


def show(run: Run, explanation: Explanation) -> None:
    far = novelty.assess(run.arrays, explanation.views["signature"][None])
    closer = float((far.reference < far.distance[0] - novelty.MARGIN).mean())
    verdict = "unlike the training data" if far.unusual[0] else "within the range of the training data"
    left, right = st.columns([1, 1.1])
    with left:
        st.markdown(f"To this model the graph is **{verdict}**.")
        maps.show_map(run, "signature", Atlas(run).colourings()["label"], explanation, height=420)
        st.caption(
            f"Its distance to the nearest of {(Atlas(run)['split'] == 'train').sum()} stored training "
            f"graphs is {far.distance[0]:.2f}, "
            f"more than for {closer:.0%} of validation graphs; warnings start at {far.threshold:.2f}. "
            "The star sits among its nearest "
            "stored graphs, however far they are."
        )
    with right:
        if run.info.kind != "sentence":
            maps.show_rows(run, far.nearest[0, :4], "nearest", columns=2)
    if run.info.kind == "sentence":
        maps.show_rows(run, far.nearest[0, :4], "nearest")
    maps.show_selection(run)
