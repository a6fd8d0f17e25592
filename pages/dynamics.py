"""Which neighbours, times and frequencies are invariant?"""

import streamlit as st

from ood_ui import catalogue, pickers, url_state
from ood_ui.dynamics import channels, neighbours, own_data, side_by_side, spectrum, state
from ood_ui.page import errors, setup

setup(
    "Dynamics", "In a graph that changes, orange is what the model relies on, and grey is what it sets aside."
)
with errors():
    first, second, third = st.columns([1.1, 1.1, 2.5], vertical_alignment="bottom")
    with first:
        resets = ["node", "time", "weights", "runs", "stop"]
        runs = pickers.pick_data(catalogue.usable_runs(["dynamic"]), resets, "planted-neighbours")
    with second:
        favourite = "sild" if runs[0].info.task.type == "classes" else "dida"
        run = pickers.pick_method(runs, ["weights", "runs"], favourite)
    own_views = {"spectrum": "Spectrum", "channels": "Environments"}
    views = {view: title for view, title in own_views.items() if view in run.record.views}
    with third:
        view = url_state.tabs(
            "view", {**views, "neighbours": "Neighbours", "compare": "Side by side", "upload": "Your data"}
        )
    if view == "upload":
        own_data.show()
    else:
        side_by_side.introduce(run)
        if view != "compare" and (study := state.study_of(run)):
            {"neighbours": neighbours, "spectrum": spectrum, "channels": channels}[view].show(study)
        else:
            side_by_side.show(run, runs)
        pickers.about(run)
