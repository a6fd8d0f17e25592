"""Choosing methods and seeds, and starting the job."""

from typing import Any

import streamlit as st

from ood_core.datasets.base import DatasetInfo
from ood_core.errors import LensError
from ood_core.methods.registry import method_class, method_names
from ood_core.runs.record import variant_name
from ood_ui import job_panel, visitor
from ood_ui.train.data import Choice
from ood_ui.train.forms import settings_form

_USUAL = {"graph": ["erm", "gil"], "node": ["erm", "nil"], "dynamic": ["erm", "dida"]}


def _fitting(info: DatasetInfo) -> dict[str, Any]:
    fitting = {}
    for name in method_names(info.level):
        try:
            method_class(name, info.level).configure(info, {})
        except LensError:
            continue
        fitting[name] = method_class(name, info.level)
    return fitting


def show(choice: Choice) -> None:
    info = choice.dataset.info
    classes = _fitting(info)
    cells = st.columns([3, 1, 1.4], vertical_alignment="bottom")
    usual = [name for name in _USUAL[info.level] if name in classes]
    names = cells[0].multiselect(
        "Methods", list(classes), usual, format_func=lambda name: classes[name].card.title
    )
    seeds = cells[1].number_input(
        "Seeds", 1, 20, 1, help="With several, pages show the spread and how far rationales agree."
    )
    projection = cells[2].checkbox(
        "UMAP for the maps", help="Its first use compiles for a minute or two. Without it, maps use PCA."
    )
    requests = []
    for name in names:
        cls = classes[name]
        with st.expander(f"Settings of {cls.card.title}"):
            preset = st.columns(4)[0].selectbox("preset", cls.preset_names(), key=f"{name}:preset")
            settings = {} if preset == "default" else {"preset": preset}
            settings |= settings_form(cls.configure(info, settings), name, skip=["preset"])
        cls.configure(info, settings)
        # A user's data settings are too long for a name; they stay in the run's record.
        variant = variant_name("", settings if choice.upload else {**choice.settings, **settings})
        request = {
            "dataset": info.name,
            "method": name,
            "settings": {**choice.settings, **settings},
            "variant": variant,
            "projection": projection,
        }
        requests += [{**request, "seed": seed} for seed in range(seeds)]
    if not visitor.may_train():
        st.info(job_panel.TRAINING_OFF)
    elif st.button(f"Start training on {visitor.device_name()}", type="primary", disabled=not requests):
        job_panel.start("train", info.title, requests, choice.upload)
        st.rerun()
