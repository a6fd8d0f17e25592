"""Which architecture did this graph get, and does it matter?"""

import streamlit as st

from ood_ui import catalogue, pickers, uploads, url_state
from ood_ui.architectures import SECTIONS
from ood_ui.page import errors, setup

setup(
    "Architectures",
    "Each graph gets its own network: a layer sums six operations, and a thicker path weighs more.",
)
with errors():
    runs = catalogue.usable_runs(views=list(SECTIONS))
    columns = st.columns([2, 2, 5.2, 1.5], vertical_alignment="bottom")
    run = pickers.pick_run(runs, ["view", "graph", "other", "by", "colour"], "graces", columns)
    titles = {view: title for view, (title, _) in SECTIONS.items() if view in run.record.views}
    with columns[2]:
        view = url_state.tabs("view", titles) if len(titles) > 1 else next(iter(titles))
    with columns[3]:
        uploads.own_graph("architectures")
    SECTIONS[view][1](run)
    pickers.about(run)
