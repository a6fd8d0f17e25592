"""The runs and data that a page can show."""

from collections.abc import Sequence

import streamlit as st

from ood_core.analysis.results import versus_erm
from ood_core.datasets import downloads
from ood_core.datasets.base import Dataset
from ood_core.datasets.registry import BENCHMARKS, required_files
from ood_core.methods.registry import BUILT_IN
from ood_core.runs.run import Run
from ood_core.runs.store import preference
from ood_ui import visitor
from ood_ui.page import errors, plain


def usable_runs(levels: Sequence[str] = ("graph",), views: Sequence[str] = ()) -> list[Run]:
    """Runs with weights that declare any of `views`: the best-validating seed of each group, in registry
    order.
    """
    best: dict[str, Run] = {}
    for run in sorted(visitor.store().runs(), key=preference):
        if run.has_weights and run.info.level in levels and (not views or set(views) & set(run.record.views)):
            best[run.record.group] = run

    def place(name: str, known: Sequence[str]) -> tuple[int, str]:
        return (known.index(name) if name in known else len(known)), name

    return sorted(
        best.values(),
        key=lambda run: (
            place(run.info.name, list(BENCHMARKS)),
            place(run.record.method, BUILT_IN),
            (run.record.variant != "default", run.record.variant),
        ),
    )


def other_seeds(run: Run) -> list[Run]:
    return [
        r
        for r in visitor.store().runs()
        if r.record.group == run.record.group and r.has_weights and r.id != run.id
    ]


def standing(run: Run) -> str:
    """How the run's group did on test data against ERM, ready for Markdown."""
    return plain(versus_erm(run.record, (other.record for other in visitor.store().runs())))


def missing_files(name: str) -> list[str]:
    return [file for file in required_files(name) if downloads.local_copy(file) is None]


def has_data(run: Run) -> bool:
    return run.info.own_data or not missing_files(run.info.name)


def dataset_of(run: Run, key: str = "download") -> Dataset | None:
    """The run's data or, where that is not on this machine yet, a download button and None."""
    if not has_data(run):
        offer_download(run.info.name, run.info.title, key)
        return None
    with st.spinner("Preparing the data"):
        return run.dataset()


def offer_download(name: str, title: str, key: str = "download") -> None:
    files = missing_files(name)
    size = sum(downloads.sources()[file].size for file in files) / 1e6
    st.info(f"The graphs of {plain(title)} are public data and do not ship with OOD Lens.")
    if st.button(f"Download {plain(title)} ({size:.1f} MB)", key=f"{key}:{name}", icon=":material/download:"):
        bar = st.progress(0.0)

        def on_bytes(file: str, done: int, total: int) -> None:
            bar.progress(done / max(total, 1), plain(file))

        with errors(), downloads.reporting_to(on_bytes):
            for file in files:
                downloads.fetch(file)
            st.rerun()
        bar.empty()
