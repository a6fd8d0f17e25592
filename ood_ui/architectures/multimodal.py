"""Shifts in one modality or both, their dependence, and the search over two-branch networks."""

import numpy as np
import streamlit as st

from ood_core.figures import charts, search_charts
from ood_core.figures.architecture import two_branches
from ood_core.runs.run import Run
from ood_ui import url_state
from ood_ui.architectures import common
from ood_ui.graph_view import picture
from ood_ui.page import plain, plot, theme

SHIFTS = {"test-no-shift": "no shift", "test-image-shift": "image shifted", "test": "both shifted"}


def show_modalities(run: Run) -> None:
    arrays, own, metric = run.arrays, common.compared(run)[0], run.info.task.metric
    names = arrays["modalities/names"].tolist()
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("Under a shift in one modality, and in both", anchor=False)
        _shifts(run)
        common.show_ablation(run)
        keys = {"both intact": metric} | {
            f"{name} shuffled": f"{metric}/shuffled_modality/{name}" for name in names
        }
        rows = {name: common.values(own, key) for name, key in keys.items()}
        common.show_bars(rows, f"test {common.metric_title(run)} with a modality taken from another graph")
    with right:
        st.subheader("Dependence before and after weighting", anchor=False)
        plot(search_charts.dependence_blocks(arrays["modalities/dependence"], names, theme()))
        shares = {part: own.figure(f"train_dependence_left/{part}", "val") for part in ("across", "within")}
        if left_over := [
            f"{share.mean:.0%} of it {part} modalities" for part, share in shares.items() if share
        ]:
            st.caption(
                f"Each cell is a pair of embedding dimensions. The weights leave {' and '.join(left_over)}."
            )
        if "modalities/env" in arrays:
            weights, env = arrays["modalities/weight"].astype(float), arrays["modalities/env"]
            rows = {
                f"{run.info.environments[e]} ({(env == e).mean():.0%})": [weights[env == e].mean()]
                for e in np.unique(env)
            }
            common.show_bars(rows, "mean weight of training graphs; 1 is an even share", len(rows), ".2f")


def _shifts(run: Run) -> None:
    splits = {split: title for split, title in SHIFTS.items() if split in run.record.metrics}
    if len(splits) < 2:
        st.caption("This data has a single test split.")
        return
    series = {
        result.title: (
            list(splits.values()),
            [figure.mean if (figure := result.figure(split=s)) else None for s in splits],
        )
        for result in common.compared(run)
    }
    plot(charts.lines(series, theme(), "", f"mean {common.metric_title(run)}", 290, markers=True))


def show_search(run: Run) -> None:
    arrays = run.arrays
    st.subheader("The architecture that the search chose", anchor=False)
    chosen = arrays["search/chosen"].tolist()
    picture(two_branches(arrays["modalities/names"].tolist(), chosen, theme()), ", ".join(chosen))
    left, right = st.columns(2, gap="large", vertical_alignment="bottom")
    with left:
        st.subheader("Reward in each round", anchor=False)
        reward = f"validation {common.metric_title(run)}" + ", negated" * (run.info.task.metric == "rmse")
        plot(search_charts.rewards(arrays["search/reward"], theme(), reward))
    with right:
        choices = {name: name for name in arrays["search/choice"].tolist()}
        rows = arrays["search/choice"] == url_state.select("The controller's policy for", "choice", choices)
        plot(
            search_charts.policy(
                arrays["search/probabilities"][:, rows], arrays["search/option"][rows], theme()
            )
        )
    architectures = np.prod(np.unique(arrays["search/choice"], return_counts=True)[1], dtype=float)
    st.caption(
        plain(
            f"{len(arrays['search/reward'])} noisy rewards cannot rank {architectures:,.0f} architectures, "
            "and they rise anyway as the shared weights train. So the best candidates are retrained "
            "and compared afresh."
        )
    )
    common.show_ablation(run)
