"""Does each channel hold one factor? Which samples did reweighting favour?"""

import streamlit as st

from ood_ui import catalogue, maps, pickers, uploads, url_state
from ood_ui.factors import channel_maps, separation, weights
from ood_ui.page import errors, setup

LEADS = {
    "channels": "Each map is one channel of an encoder trained without labels, and each point a graph. "
    "A factor should split one map and leave the others mixed.",
    "weights": "Training graphs are weighted until the parts of their embedding stop predicting one another. "
    "Graphs that break a bias should gain.",
}

setup("Factors", LEADS.get(st.query_params.get("view", ""), LEADS["channels"]))
with errors():
    switch, *columns = st.columns([1.7, 2, 2.6, 2.4, 1.4], vertical_alignment="bottom")
    with switch:
        view = url_state.tabs(
            "view", {name: name.title() for name in LEADS}, resets=["data", "method", "colour", "graph"]
        )
    runs = catalogue.usable_runs(views=["factors" if view == "channels" else "weights"])
    with columns[0]:
        runs = pickers.pick_data(runs, ["colour", "graph"], "factors")
    with columns[1]:
        run = pickers.pick_method(runs)
    own = None
    if {"factors", "clusters"} & set(run.record.views):
        with columns[3]:
            graph = uploads.own_graph("factors")
        own = maps.placed(run, graph)
    if view == "channels":
        with columns[2]:
            colour = url_state.select(
                "Colour by", "colour", {name: name for name in channel_maps.colour_options(run)}
            )
        channel_maps.show_maps(run, colour, own)
        separation.show_verdict(run, own is not None)
        maps.show_selection(run)
        separation.show_matrices(run)
        st.subheader(
            "Nearest neighbours in each channel",
            anchor=False,
            help="Of your graph, or of the point you click.",
        )
        channel_maps.show_neighbours(run, own)
        st.subheader("Training, and all seeds", anchor=False)
        separation.show_training(run)
        separation.show_table(run)
    else:
        weights.show_figures(run)
        weights.show_dependence(run)
        if "clusters" in run.record.views:
            weights.show_clusters(run, own)
        weights.show_who_gains(run)
        weights.show_extremes(run)
    pickers.about(run)
