"""What does the separation look like on motifs, sentences, molecules, digits and nodes?"""

import streamlit as st

from ood_ui import catalogue, findings, nodes, pickers, prediction, showcases, sources, url_state
from ood_ui.page import errors, setup

setup(
    "Showcases",
    "The highlighted part is what the model treats as invariant; the grey rest is what it treats as "
    "environment.",
)
with errors():
    cells = st.columns([1.3, 1.2, 1.1, 1, 1, 0.8])
    run = pickers.pick_run(
        catalogue.usable_runs(["graph", "node"]),
        ["page", "keep"],
        columns=cells,
        data_resets=["graph", "split", "task"],
    )
    if run.info.level == "node":
        nodes.showcase(run)
        st.stop()
    with cells[2]:
        split = sources.pick_split(run)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        task = prediction.pick_task(run)
        view = (
            "gallery"
            if "graph" in st.query_params
            else url_state.tabs("view", {"gallery": "Gallery", "findings": "Findings"})
        )
    if view == "findings":
        findings.show(run, task)
    elif graphs := sources.graphs_of(run, split):
        if "graph" in st.query_params:
            showcases.show_open(run, graphs[url_state.number("graph", 0, len(graphs) - 1, 0)], task)
        else:
            showcases.show_gallery(run, split, graphs, task, cells[3:])
    pickers.about(run)
