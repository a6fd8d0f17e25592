"""Which environments did the method infer, and are they real?"""

import streamlit as st

from ood_ui import catalogue, environments, maps, pickers, uploads, url_state
from ood_ui.page import errors, setup

setup(
    "Environments",
    "Each point is a graph. What the rationale leaves out should cluster by environment, and the "
    "rationale itself by label.",
)
with errors():
    columns = st.columns([2, 2, 2, 1.2], vertical_alignment="bottom")
    run = pickers.pick_run(catalogue.usable_runs(views=["environments"]), resets=["frame"], columns=columns)
    colourings = environments.colourings(run)
    with columns[2]:
        colour = url_state.select("Colour by", "colour", {name: name for name in colourings})
    with columns[3]:
        graph = uploads.own_graph("environments")
    own = maps.placed(run, graph)
    for column, space in zip(st.columns(2), ("variant", "invariant"), strict=True):
        with column:
            st.markdown(f"**{space.title()} subgraphs**")
            maps.show_map(run, space, colourings[colour], own)
    if own is not None:
        st.caption(f"Your graph falls in cluster {int(own.views['environment']) + 1}.")
    maps.show_selection(run)
    environments.show_agreement_and_risk(run)
    environments.show_typical(run)
    environments.show_timeline(run)
    pickers.about(run)
