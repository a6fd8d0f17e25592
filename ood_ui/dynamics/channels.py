"""Latent environments: which edges each one takes, and which of them a node treats as invariant."""

import numpy as np
import streamlit as st

from ood_core.figures import charts, dynamics
from ood_core.figures.palette import INVARIANT
from ood_ui.dynamics.neighbours import show_network
from ood_ui.dynamics.state import Study, phase, pick_node, pick_time
from ood_ui.page import plain, plot, theme

MOST_PANELS = 8


def show(study: Study) -> None:
    inspection, snapshots = study.inspection, study.dataset.snapshots
    slider, picker = st.columns([3, 1], vertical_alignment="center")
    with slider:
        time = pick_time(study)
    with picker:
        node = pick_node(study)
    routing, invariant = inspection.view("routing"), inspection.view("invariant")[time]
    names = [str(number) for number in range(1, len(routing) + 1)]
    focal = study.focal(node)
    seen = inspection.reliance(time, nodes=focal)
    now = seen.where(seen.time == time)
    strongest = routing[:, now.message].argmax(0)
    panels = [
        dynamics.Panel(
            f"Environment {name}: {'invariant' if kept else 'variant'}",
            now.where(strongest == number),
            INVARIANT if kept else theme().variant,
            1.2,
        )
        for number, (name, kept) in enumerate(zip(names[:MOST_PANELS], invariant[node], strict=False))
    ]
    show_network(study, node, panels, 310)
    st.caption(
        plain(
            f"{phase(study, time)} Each edge is drawn in the environment that takes most of it (on average "
            f"{routing.max(0).mean():.0%}; even routing gives {1 / len(routing):.0%}). "
            f"Titles say how {snapshots.name(node)} treats each. Their numbers mean nothing across runs."
        )
    )
    left, middle, right = st.columns(3)
    with left:
        st.markdown(f"**How much {plain(snapshots.name(node))} has varied**")
        variances = inspection.view("variances")[time, node]
        order = variances.argsort(kind="stable")
        plot(
            dynamics.variance_cut(
                [names[k] for k in order], variances[order], invariant[node, order], theme()
            ),
            "cut",
        )
    with middle:
        st.markdown("**Invariant environments, by node**")
        rows = ["share of all nodes", *(snapshots.ids[v][:24] for v in focal)]
        values = np.vstack([invariant[study.choices].mean(0), invariant[focal]])
        figure = charts.heatmap(
            values, rows, names, theme(), "environment", height=320, number_format=".2~f", top=1
        )
        plot(figure, "invariant")
    with right:
        if roles := study.dataset.roles:
            st.markdown("**Where each planted role is routed**")
            role = snapshots.edge_data["role"][inspection.history.edge]
            table = np.stack([routing[:, role == number].mean(1) for number in range(len(roles))])
            plot(charts.heatmap(table, roles, names, theme(), "environment", height=320, top=1), "routes")
        else:
            st.markdown("**Length of its state in each**")
            lengths = np.linalg.norm(inspection.view("z")[: time + 1, node], axis=2)
            series = {name: (np.arange(time + 1), lengths[:, k]) for k, name in enumerate(names)}
            plot(charts.lines(series, theme(), "snapshot", "", 320), "lengths")
