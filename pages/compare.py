"""Where do methods agree, and which one holds up under shift?"""

import streamlit as st

from ood_core.analysis.results import run_title
from ood_core.analysis.stress import applies_to
from ood_ui import catalogue, inspection, pickers, prediction, sources, uploads, url_state
from ood_ui.compare import scores, side_by_side, stress
from ood_ui.page import errors, setup

USUAL = ("erm", "gsat", "dir", "gil")

setup(
    "Compare",
    "The same graph at the same coordinates under each method, and how each does over seeds and under shift.",
)
with errors():
    cells = st.columns([1.2, 3, 1.1, 0.8], vertical_alignment="bottom")
    with cells[0]:
        offered = pickers.pick_data(catalogue.usable_runs(), resets=["methods", "graph", "split", "task"])
    by_key = {pickers.method_key(run): run for run in offered}
    usual = [key for key in by_key if key in USUAL]
    with cells[1]:
        titles = {key: run_title(run.record) for key, run in by_key.items()}
        runs = [
            by_key[key]
            for key in url_state.several(
                "Methods", "methods", titles, usual if len(usual) > 1 else list(by_key), 4
            )
        ]
    views = {
        "graph": "Side by side",
        "disagreements": "Disagreements",
        "seeds": "Over seeds",
        "stress": "Stress",
        "table": "All results",
    }
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        view = url_state.tabs(
            "view", {key: title for key, title in views.items() if key != "stress" or applies_to(offered[0])}
        )
    if view == "table":
        scores.show_all()
    elif view == "seeds":
        scores.show_over_seeds(runs or offered[:1])
    elif len(runs) < (1 if view == "stress" else 2):
        st.info(
            "Choose two to four methods."
            if len(by_key) > 1
            else "Only one method has weights for this data. Train another to compare."
        )
    elif any(run.info.task != runs[0].info.task for run in runs):
        st.info(
            "These runs predict different things. Choose runs that were trained on the same label and split."
        )
    elif view == "stress":
        stress.show(runs)
    else:
        with cells[2]:
            split = sources.pick_split(runs[0])
        with row:
            task = prediction.pick_task(runs[0])
            own = uploads.own_graph("compare") if view == "graph" else None
            use_own = own is not None and inspection.fits(runs[0], own) and st.toggle("Use your graph", True)
        if own is not None and use_own:
            side_by_side.show_graph_comparison(runs, own, task)
        elif (graphs := sources.graphs_of(runs[0], split)) and view == "disagreements":
            side_by_side.show_disagreements(runs, graphs, task)
        elif graphs:
            with cells[3]:
                index = url_state.stepper("Graph", "graph", 0, len(graphs) - 1, 1)
            side_by_side.show_graph_comparison(runs, graphs[index], task)
