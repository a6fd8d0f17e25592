"""A visitor's stored runs: open, rename, download, delete and load."""

from functools import partial

import streamlit as st

from ood_core.analysis.results import METRIC_TITLES, run_title
from ood_core.runs.record import slug
from ood_core.runs.run import Run
from ood_core.runs.store import archive
from ood_ui import pickers, visitor
from ood_ui.page import errors, plain


def open_link(run: Run, label: str, **query: str) -> None:
    page = "dynamics" if run.info.level == "dynamic" else "showcases"
    query = {"data": pickers.data_key(run), "method": pickers.method_key(run), **query}
    st.page_link(
        f"pages/{page}.py",
        label=plain(label),
        query_params=query,
        icon=":material/arrow_forward:",
        icon_position="right",
    )


def show_finished(run_ids: list[str], key: str) -> None:
    runs = {run.record.group: run for run in visitor.store().own_runs() if run.id in run_ids}
    for run in runs.values():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{plain(run_title(run.record))}** · {_score(run)}")
            open_link(run, f"Open {run.record.method_title}")
            if run.info.level == "graph":
                open_link(run, "Findings", view="findings")


def _score(run: Run) -> str:
    test = run.record.metrics["test"]
    names = [run.info.task.metric, "pr_auc"]
    figures = [f"test {METRIC_TITLES[name]} {test[name]:.3f}" for name in names if name in test]
    if (forest := test.get(f"forest/{names[0]}")) is not None:
        figures.append(f"a fingerprint forest's {METRIC_TITLES[names[0]]} is {forest:.3f}")
    return ", ".join(figures)


def show() -> None:
    store = visitor.store()
    for problem in store.problems():
        st.warning(plain(problem))
    if not (runs := store.own_runs()):
        st.info("You have no runs yet. Train one, or load one that was downloaded elsewhere.")
    for run in runs:
        with st.container(border=True, horizontal=True, vertical_alignment="center"), errors():
            st.markdown(
                f"**{plain(run.record.title or run.id)}**  \n{plain(run.info.title)} · {_score(run)}",
                width="stretch",
            )
            if run.has_weights:
                open_link(run, "Open")
            st.download_button(
                "Download",
                partial(archive, run),
                f"{slug(run.id)}.zip",
                key=f"get:{run.id}",
                on_click="ignore",
            )
            if visitor.may_train():
                _change(run)
    if visitor.may_train():
        with st.form("load", clear_on_submit=True):
            file = st.file_uploader("Load a downloaded run (.zip)")
            if st.form_submit_button("Load") and file is not None:
                store.add_archive(file.name, file.getvalue())
                st.rerun()


def _change(run: Run) -> None:
    with st.popover("Rename"), st.form(f"rename:{run.id}", border=False):
        title = st.text_input("Name", run.record.title, max_chars=80)
        if st.form_submit_button("Save"):
            visitor.store().rename(run, title)
            st.rerun()
    with st.popover("Delete"):
        if st.button("Delete for good", key=f"delete:{run.id}", type="primary"):
            visitor.store().delete(run)
            st.rerun()
