"""Choosing data and a run. The URL holds them as `data` and `method`."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from ood_core.analysis.results import run_title
from ood_core.runs.run import Run
from ood_ui import catalogue, url_state
from ood_ui.page import plain

FAVOURITE = "gil"


def data_key(run: Run) -> str:
    return run.id.split("/")[0]


def method_key(run: Run) -> str:
    """`gil` for the default variant, else such as `erm/strong`."""
    return run.record.group.split("/", 1)[1].removesuffix("/default")


def pick_data(
    runs: Sequence[Run], resets: Sequence[str] = (), default: str | None = None, label: str = "Data"
) -> list[Run]:
    """The runs on the chosen dataset."""
    chosen = url_state.select(label, "data", {data_key(run): run.info.title for run in runs}, default, resets)
    return [run for run in runs if data_key(run) == chosen]


def pick_method(runs: Sequence[Run], resets: Sequence[str] = (), default: str = FAVOURITE) -> Run:
    by_key = {method_key(run): run for run in runs}
    relatives = [key for key in by_key if key.split("/")[0] == default]
    with_own_views = [key for key, run in by_key.items() if set(run.record.views) - {"groups"}]
    nearest = next(iter(relatives + with_own_views), None)
    titles = {key: run_title(run.record) for key, run in by_key.items()}
    return by_key[
        url_state.select("Method", "method", titles, default if default in by_key else nearest, resets)
    ]


def pick_run(
    runs: Sequence[Run],
    resets: Sequence[str] = (),
    default: str = FAVOURITE,
    columns: Sequence[Any] = (),
    data_resets: Sequence[str] = (),
) -> Run:
    """Two boxes, in the first two of `columns` if given. Only a change of data also drops `data_resets`."""
    first, second, *_ = columns or st.columns(4)
    with first:
        runs = pick_data(runs, [*resets, *data_resets])
    with second:
        return pick_method(runs, resets, default)


def about(run: Run) -> None:
    """What the model was trained for, how it did, and what to keep in mind."""
    config = run.record.config
    remarks = [f"Trained to predict {plain(run.info.predicts)}.", catalogue.standing(run)]
    if "groups" in run.record.views:
        given = (
            f"the true {run.info.environment_name}s"
            if config.get("groups") == "true"
            else "random, so they carry no signal"
        )
        remarks.append(f"Its groups were {plain(given)}.")
    if run.info.level == "graph" and "rationale" not in run.record.views:
        remarks.append("It has no rationale of its own: edges are ranked **post-hoc**, by gradient.")
    if run.info.caveat and run.info.kind != "plain":
        remarks.append(plain(run.info.caveat))
    details = [
        f"Run {run.id}.",
        f"Shift: {run.info.shift}",
        run.info.caveat * (run.info.kind == "plain"),
        run.info.credit,
    ]
    if reconstruction := run.model.card.reconstruction:
        remarks.append("The method is partly a reconstruction.")
        details.append(reconstruction)
    st.caption(" ".join(remarks), help="\n\n".join(plain(detail) for detail in details if detail))
