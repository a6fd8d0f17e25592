"""Upload a timestamped edge list, cut it into snapshots, and train on it in the background."""

from typing import Any

import numpy as np
import streamlit as st

from ood_core.datasets import user_dynamic
from ood_core.datasets.dynamic import MIN_SNAPSHOTS
from ood_core.errors import LensError
from ood_core.figures import dynamics
from ood_core.methods.registry import method_class, method_names
from ood_core.readers.timed_edges import Columns, Events, read_events
from ood_ui import job_panel, pickers, uploads, url_state, visitor
from ood_ui.page import errors, plain, plot, theme

PAGE = "dynamics"
MOST_TYPES = 50
FORMAT = (
    "One row per event: source, target, time and optionally a type, in any order. "
    "Times may be Unix times, step numbers or dates. "
    "An .npz may add node features: edge_index [2,E], time [E], x [N,F] or [T,N,F]."
)
_EVENTS = "dynamics:events"


def show() -> None:
    job_panel.show_jobs(PAGE, _links)
    file = st.file_uploader("A timestamped edge list (CSV, TSV, text, xlsx or .npz)", key="dynamics:file")
    if file is None:
        st.caption(plain(FORMAT))
        st.code("source,target,time,type\nana,ben,2024-03-01 09:15,mail\nben,cem,2024-03-02 17:40,call", None)
        return
    with errors():
        upload = file.name, file.getvalue()
        settings = {} if file.name.lower().endswith(".npz") else _corrections(file.file_id)
        events = _read(file.file_id, upload, user_dynamic.Config(**settings).columns())
        settings |= _binning(events)
        dataset = user_dynamic.build(events, user_dynamic.Config(**settings))
        counts = np.bincount(dataset.snapshots.time, minlength=dataset.snapshots.steps)
        plot(dynamics.edge_counts(counts, dataset.snapshots.captions, dataset.bounds, theme()), "counts")
        notes = [note.removeprefix(f"{file.name}: ") for note in dataset.notes]
        uploads.show_notes([note[:1].upper() + note[1:] for note in notes])
        _train(upload, settings)


def _read(file_id: str, upload: tuple[str, bytes], columns: Columns) -> Events:
    if st.session_state.get(_EVENTS, (None,))[0] != (file_id, columns):
        st.session_state[_EVENTS] = (file_id, columns), read_events(*upload, columns)
    return st.session_state[_EVENTS][1]


def _corrections(key: str) -> dict[str, Any]:
    cells = st.expander("Correct how it is read").columns(6)
    settings: dict[str, Any] = {
        f"{role}_column": cell.text_input(
            role.title(), placeholder="name or number", key=f"{key}:{role}"
        ).strip()
        for cell, role in zip(cells, ("source", "target", "time", "type"), strict=False)
    }
    questions = {
        "header": ("First row", "names", "data"),
        "day_first": ("01/02 means", "1 February", "2 January"),
    }
    for cell, (name, (title, yes, no)) in zip(cells[4:], questions.items(), strict=True):
        answers = {"find out": None, yes: True, no: False}
        settings[name] = answers[cell.selectbox(title, list(answers), key=f"{key}:{name}")]
    return settings


def _binning(events: Events) -> dict[str, Any]:
    count, binning, held_out, negatives = st.columns(4)
    fixed = events.features is not None and events.features.ndim == 3
    types = [] if events.types is None else list(filter(None, np.unique(events.types).tolist()))[:MOST_TYPES]
    cuts = {"count": "equally many edges", "duration": "equal durations"}
    pools = {"any": "any nodes", "seen": "nodes seen so far"}
    return {
        "snapshots": count.number_input(
            "Snapshots", 1, 1000, 16, disabled=fixed, help=f"At least {MIN_SNAPSHOTS}."
        ),
        "binning": binning.selectbox("Cut into", list(cuts), format_func=cuts.__getitem__, disabled=fixed),
        "held_out": held_out.selectbox("Hold out a type", ["", *types], format_func=lambda t: t or "none"),
        "negatives": negatives.selectbox("Non-links join", list(pools), format_func=pools.__getitem__),
    }


def _train(upload: tuple[str, bytes], settings: dict[str, Any]) -> None:
    classes = {name: method_class(name, "dynamic") for name in method_names("dynamic")}
    first, second, third, fourth = st.columns([3, 1, 1.6, 1], vertical_alignment="bottom")
    methods = first.multiselect(
        "Methods", list(classes), ["dida", "erm"], format_func=lambda n: classes[n].card.title
    )
    epochs = second.number_input("Epochs", 1, 5000, 100)
    ablate = third.checkbox("Also without penalty", True)
    if not visitor.may_train():
        raise LensError(job_panel.TRAINING_OFF)
    if fourth.button("Train", type="primary", disabled=not methods, width="stretch"):
        shared = {**settings, "level": "dynamic", "epochs": epochs}
        requests = [
            {"method": name, "settings": {**shared, "preset": preset}, "variant": preset, "projection": False}
            for name in methods
            for preset in ("default", "no-penalty")[: 1 + ablate]
            if preset in classes[name].preset_names()
        ]
        job_panel.start(PAGE, upload[0], requests, upload)
        st.rerun()


def _links(run_ids: list[str], key: str) -> None:
    run = next((run for run in visitor.store().own_runs() if run.id in run_ids[:1]), None)
    if run is not None:
        place = {"data": pickers.data_key(run), "method": pickers.method_key(run)}
        cleared = dict.fromkeys(("view", "node", "time", "weights", "runs"))
        st.button("Inspect the result", key=f"inspect:{key}", on_click=url_state.go, kwargs=place | cleared)
