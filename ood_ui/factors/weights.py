"""What reweighting did: to the dependence, and to single training graphs."""

import numpy as np
import streamlit as st

from ood_core.analysis.results import results_of
from ood_core.datasets.base import GraphDataset
from ood_core.figures import charts
from ood_core.figures.factors import block_matrix, weight_histogram, weight_profile
from ood_core.graphs.explanation import Explanation
from ood_core.runs.run import Run
from ood_ui import catalogue, url_state, visitor
from ood_ui.explanations import explain_shared
from ood_ui.graph_view import gallery, line
from ood_ui.page import plain, plot, theme
from ood_ui.panels import clusters

EXTREMES = 4
_FIGURES = {
    "train_dependence_removed": (
        "Dependence removed",
        ".0%",
        "Inside training batches, each under its own weights. Any random features are drawn afresh.",
    ),
    "train_dependence_removed_pooled": (
        "Removed across batches",
        ".0%",
        "On up to 1,000 training graphs at once, under their mean weights: a batch's noise earns nothing.",
    ),
    "train_effective_share": ("Effective sample size", ".0%", "What the weights leave of each batch."),
    "train_weight_ratio": (
        "Bias breakers weigh",
        ".2f",
        "Their mean weight over that of the other training graphs.",
    ),
}


def show_figures(run: Run) -> None:
    (group,) = results_of(r.record for r in visitor.store().runs() if r.record.group == run.record.group)
    for column, (name, (title, form, meaning)) in zip(
        st.columns(len(_FIGURES)), _FIGURES.items(), strict=True
    ):
        value, over_seeds = run.record.metrics["val"].get(name), group.figure(name, "val")
        with column.container(gap=None):
            st.metric(
                title, "–" if value is None else format(value, form) + "×" * (form == ".2f"), help=meaning
            )
            if over_seeds is None:
                st.caption("No bias is known in this data")
            elif over_seeds.seeds > 1:
                st.caption(
                    f"{over_seeds.mean:{form}} ± {over_seeds.spread:{form}} over {over_seeds.seeds} seeds"
                )


def show_dependence(run: Run) -> None:
    part = "clusters" if "clusters" in run.record.views else "dimensions"
    before = run.arrays["weights/before"].astype(np.float32)
    # A few twin dimensions would otherwise leave all other pairs blank.
    top = float(np.quantile(before, 0.99)) or 1.0
    first, second, third = st.columns([3, 3, 4])
    for column, when in ((first, "before"), (second, "after")):
        with column.container(gap="xsmall"):
            line(f"between {part}", f"Dependence {when}")
            plot(block_matrix(run.arrays[f"weights/{when}"], 1, theme(), top, 280, part), when)
    weights, breaks = run.arrays["weights/value"], run.arrays.get("weights/breaks")
    groups = (
        {"all graphs": weights}
        if breaks is None
        else {"follow the bias": weights[~breaks], "break it": weights[breaks]}
    )
    with third.container(gap="xsmall"):
        line("", "Weights of the training graphs")
        plot(weight_histogram(groups, theme()), "histogram")
    st.caption(f"Both matrices share one scale, on which the strongest pair is 1. {catalogue.standing(run)}")


@st.fragment
def show_who_gains(run: Run) -> None:
    arrays, info = run.arrays, run.info
    weights = arrays["weights/value"]
    st.subheader("Which graphs gained?", anchor=False)
    left, right = st.columns([3, 2], gap="large")
    with left:
        if "weights/breaks" in arrays:
            _show_pairs(run)
        else:
            plot(
                charts.history(
                    run.record.history, ["dependence left", "effective share"], theme(), "share", 300
                ),
                "progress",
            )
            st.caption("The inner loop in each epoch after the warm-up, measured on what it was fitted to.")
    profiles = dict(
        zip(arrays["weights/descriptor_names"].tolist(), arrays["weights/descriptors"].T, strict=True)
    )
    if info.task.type != "classes":
        profiles[f"label ({info.task.names[0]})"] = arrays["weights/y"]
    with right:
        name = url_state.select("Weight against", "against", {name: name for name in profiles})
        plot(weight_profile(profiles[name], weights, name, theme(), 230), "profile")


def _show_pairs(run: Run) -> None:
    info, arrays = run.info, run.arrays
    weights, pairs = arrays["weights/value"], (arrays["weights/y"], arrays["weights/env"])
    tables = np.zeros((2, info.task.outputs, len(info.environments)))
    np.add.at(tables[0], pairs, 1 / len(weights))
    np.add.at(tables[1], pairs, weights / weights.sum())
    for column, title, table in zip(st.columns(2), ("As given", "As weighted"), tables, strict=True):
        axis = charts.label(info.environment_name)
        figure = charts.heatmap(
            table, info.task.names, info.environments, theme(), axis, "", 240, ".1%", tables.max()
        )
        with column.container(gap="xsmall"):
            line("", title)
            plot(figure.update_layout(margin_t=4), title)
    breaks = arrays["weights/breaks"]
    st.caption(
        f"Training graphs by label and {plain(info.environment_name)}. The rare pairs break the bias: "
        f"they hold {breaks.mean():.0%} of the graphs and "
        f"{weights[breaks].sum() / weights.sum():.0%} of the weight. "
        "The weights see neither of the two, so they also shift the balance of the labels."
    )


def show_extremes(run: Run) -> None:
    st.subheader("Heaviest and lightest training graphs", anchor=False)
    dataset = catalogue.dataset_of(run, "extremes")
    if not isinstance(dataset, GraphDataset):
        return
    arrays, info = run.arrays, run.info
    order = np.argsort(-arrays["weights/value"], kind="stable")
    rows = list(dict.fromkeys([*order[:EXTREMES], *order[::-1][:EXTREMES]]))
    captions = []
    for row in rows:
        facts = [f"weight {arrays['weights/value'][row]:.2f}"]
        if "weights/breaks" in arrays:
            facts += [
                info.environments[arrays["weights/env"][row]],
                "breaks the bias" if arrays["weights/breaks"][row] else "follows the bias",
            ]
        else:
            facts.append(f"train {arrays['weights/index'][row]}")
        captions.append(" · ".join(facts))
    explanations = explain_shared(
        run, [dataset.split("train")[index] for index in arrays["weights/index"][rows]]
    )
    gallery(explanations, info.task, "extremes", captions)


@st.fragment
def show_clusters(run: Run, own: Explanation | None) -> None:
    st.subheader("Learned clusters", anchor=False)
    arrays = run.arrays
    left, right = st.columns([2, 3], gap="large", vertical_alignment="center")
    names = [f"cluster {number + 1}" for number in range(len(arrays["clusters/occupancy"]))]
    if "clusters/overlap" in arrays:
        table, rows = arrays["clusters/overlap"], ["true rationale", "other nodes"]
    else:
        table, rows = arrays["clusters/occupancy"][None], ["all nodes"]
    with right:
        figure = charts.heatmap(
            table, rows, names, theme(), height=50 + 35 * len(rows), number_format=".0%", top=1
        )
        plot(figure.update_layout(margin_t=4), "overlap")
    with left:
        st.caption(
            "Where nodes go, over the stored sample of graphs. Nothing tells a cluster to be the rationale."
        )
        if own is None and catalogue.has_data(run) and isinstance(dataset := run.dataset(), GraphDataset):
            graphs = dataset.split("val")
            number = url_state.slider(
                "Validation graph", "graph", 0, len(graphs) - 1, min(1, len(graphs) - 1)
            )
            own = explain_shared(run, [graphs[number]])[0]
    if own is not None:
        clusters.show(run, own)
