"""Background training on a page: starting it, and following it across reloads."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from ood_core.errors import LensError
from ood_core.figures import charts
from ood_core.training.jobs import Job, JobState, list_jobs, start_job
from ood_ui import visitor
from ood_ui.page import plain, plot, theme

TRAINING_OFF = (
    "Training is off on this shared server. Its owner can turn it on with `ood-lens --allow-training`."
)
MAX_RUNNING = 2
_SHOWN = 3


def start(
    page: str, title: str, requests: Sequence[Mapping[str, Any]], upload: tuple[str, bytes] | None = None
) -> Job:
    """Each request holds the fields of a `training.train.Request`; with an upload, `dataset` is filled in."""
    home = visitor.store().home
    if not visitor.may_train():
        raise LensError(TRAINING_OFF)
    if sum(job.state().status == "running" for job in list_jobs(home)) >= MAX_RUNNING:
        raise LensError(f"{MAX_RUNNING} jobs are already training. Wait for one, or cancel it.")
    return start_job(
        home, title, [{"device": visitor.device(), **request} for request in requests], upload, page
    )


def show_jobs(page: str, on_done: Callable[[list[str], str], None] | None = None) -> None:
    """The latest jobs that `page` started. `on_done` draws links, given a job's run ids and a widget key."""
    visitor.remember()
    for job in list_jobs(visitor.store().home, page)[:_SHOWN]:
        with st.container(border=True):
            state = job.state()
            if state.status == "running":
                _follow(job)
                continue
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"**{plain(job.description()['title'])}**", width="stretch")
                st.button("Dismiss", key=f"dismiss:{job.id}", on_click=job.dismiss, type="tertiary")
            {"done": st.success, "failed": st.error, "cancelled": st.info}[state.status](plain(state.message))
            if state.run_ids and on_done is not None:
                on_done(state.run_ids, job.id)


@st.fragment(run_every=1.0)
def _follow(job: Job) -> None:
    state = job.state()
    if state.status != "running":
        st.rerun()
    description = job.description()
    requests = description["requests"]
    request = requests[state.current]
    with st.container(horizontal=True, vertical_alignment="center"):
        which = f"{request['method']}, seed {request.get('seed', 0)} ({state.current + 1} of {len(requests)})"
        st.markdown(
            f"**{plain(description['title'])}** · {plain(which)} on {visitor.device_name()}", width="stretch"
        )
        st.button("Cancel", key=f"cancel:{job.id}", on_click=job.cancel)
    done = (state.current + len(state.history) / max(state.epochs, 1)) / len(requests)
    st.progress(min(done, 1.0), state.message + _time_left(state))
    if state.history:
        keys = list(
            dict.fromkeys(key for record in state.history for key in record if key not in ("epoch", "stage"))
        )
        validation = [key for key in keys if key.startswith("val_")]
        left, right = st.columns(2)
        with left:
            plot(
                charts.history(
                    state.history, [k for k in keys if k not in validation], theme(), "training loss", 230
                ),
                f"loss:{job.id}",
            )
        with right:
            plot(charts.history(state.history, validation, theme(), "", 230), f"val:{job.id}")


def _time_left(state: JobState) -> str:
    if not state.seconds_left:
        return ""
    return (
        f" · about {state.seconds_left / 60:.0f} min left"
        if state.seconds_left > 100
        else f" · about {state.seconds_left:.0f} s left"
    )
