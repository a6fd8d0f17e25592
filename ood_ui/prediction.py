"""A prediction in words and bars, with its warnings."""

from html import escape

import streamlit as st

from ood_core.figures.palette import INVARIANT
from ood_core.graphs.explanation import Explanation, percent
from ood_core.runs.run import Run
from ood_ui import url_state
from ood_ui.graph_view import known_label
from ood_ui.page import plain, theme

_BARS = 4


def pick_task(run: Run) -> str | None:
    """A box for runs with several labels or targets."""
    task = run.info.task
    if task.type == "classes" or task.outputs == 1:
        return None
    return task.names[
        int(url_state.select("Task", "task", {str(number): name for number, name in enumerate(task.names)}))
    ]


def show(run: Run, explanation: Explanation) -> None:
    for warning in explanation.warnings:
        st.warning(plain(warning), icon=":material/warning:")
    known = known_label(explanation, run.info.task)
    st.markdown(
        f"Prediction: **{plain(explanation.verdict)}**" + (f" · label: {plain(known)}" if known else "")
    )
    best = sorted(explanation.probabilities.items(), key=lambda item: -item[1])[:_BARS]
    trusted = INVARIANT if not explanation.warnings else theme().muted
    rows = [
        f'<span class="lens-line">{escape(name)}</span><span style="background:{theme().grid};'
        'border-radius:3px">'
        f'<span style="display:block;height:10px;border-radius:3px;width:{probability:.1%};'
        f'background:{trusted if name == explanation.prediction else theme().variant}"></span></span>'
        f'<span class="lens-line">{escape(percent(probability))}</span>'
        for name, probability in best
    ]
    if rows:
        grid = (
            "display:grid;grid-template-columns:fit-content(40%) 1fr 2.8rem;gap:0.2rem 0.6rem;"
            "align-items:center"
        )
        st.html(f'<div style="{grid}">{"".join(rows)}</div>')
    if explanation.notes:
        st.caption(" ".join(map(plain, explanation.notes)))
