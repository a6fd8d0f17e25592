"""Several methods on one graph, and the graphs they disagree on most."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np
import streamlit as st

from ood_core.analysis.evidence import overlap
from ood_core.analysis.imported import imported_scores
from ood_core.analysis.metrics import precision_at_k
from ood_core.analysis.results import run_title
from ood_core.errors import LensError
from ood_core.figures.draw import draw, shared_frame
from ood_core.figures.marks import (
    agreement_legend,
    agreement_marks,
    rationale_legend,
    rationale_marks,
    score_range,
)
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph
from ood_core.runs.run import Run
from ood_ui import url_state
from ood_ui.challenge.evidence import evidence_of
from ood_ui.challenge.scores import download_buttons
from ood_ui.explanations import explain_own, explain_shared
from ood_ui.graph_view import line, picture, show_graph, verdict_line
from ood_ui.page import errors, legend, plain, theme

SEARCHED, SHOWN = 120, 5


def _picks(explanations: Sequence[Explanation]) -> list[np.ndarray]:
    """Equally many edges from each, or a method that keeps more would seem to agree with everyone."""
    size = min(int(explanation.invariant.sum()) for explanation in explanations)
    return [explanation.top(size) for explanation in explanations]


def _agreement(explanations: Sequence[Explanation]) -> float:
    return float(np.mean([overlap(a, b) for a, b in combinations(_picks(explanations), 2)]))


def _check_same_edges(explanations: Sequence[Explanation]) -> None:
    if any(not np.array_equal(e.graph.edges, explanations[0].graph.edges) for e in explanations):
        raise LensError(
            "These runs link this graph differently, so their edges cannot be compared. Choose runs "
            "of one variant."
        )


def show_graph_comparison(runs: Sequence[Run], graph: Graph, task: str | None) -> None:
    explanations = [explain_own(run, graph, task) for run in runs]
    _check_same_edges(explanations)
    graph, titles = explanations[0].graph, [run_title(run.record) for run in runs]
    pictures, overlay = st.container(), st.columns([1.6, 1], gap="medium")
    shown = list(explanations)
    with overlay[1].expander("Add edge scores from another tool"), errors():
        file = st.file_uploader("A table of source, target and score, under this graph's ids")
        if file is not None:
            shown.append(
                imported_scores(file.name, file.getvalue(), graph, int(explanations[0].invariant.sum()))
            )
            titles.append(file.name)
            st.caption(plain(shown[-1].notes[0]))
    frame = shared_frame(shown)
    wordy = graph.kind == "sentence"
    with pictures:
        legend(rationale_legend(shown, theme()), frame.caption if frame else "")
        cells = [pictures] * len(shown) if wordy else st.columns(len(shown))
        for number, (cell, title, explanation) in enumerate(zip(cells, titles, shown, strict=True)):
            with cell.container(border=True, gap="xxsmall", height="content" if wordy else "stretch"):
                verdict_line(explanation, runs[0].info.task, title)
                show_graph(
                    graph,
                    rationale_marks(explanation),
                    f"method {number}",
                    1100 if wordy else 1180 // len(shown) - 44,
                    270,
                    frame,
                )
                line(" · ".join(_remarks(runs[number] if number < len(runs) else None, explanation)))
    with overlay[0].container(border=True, gap="xxsmall"):
        line(
            f"{_agreement(shown):.0%} overlap of each method's best {_picks(shown)[0].sum()} edges",
            "Agreement",
        )
        show_graph(graph, agreement_marks(graph, _picks(shown)), "agreement", 680, 270, frame)
        legend(agreement_legend(len(shown)))
    with overlay[1]:
        for run, explanation in zip(runs, explanations, strict=True):
            if (evidence := evidence_of(run, explanation)) is not None:
                st.caption(f"**{plain(run_title(run.record))}.** {plain(evidence.summary())}")
        download_buttons(
            lambda: {run: [e] for run, e in zip(runs, explanations, strict=True)}, graph.name, ["html"]
        )


def _remarks(run: Run | None, explanation: Explanation) -> list[str]:
    truth = explanation.graph.truth
    known = truth is not None and truth.dtype == bool and truth.any()
    remark = (
        f"precision {precision_at_k(truth, explanation.edge_scores):.0%}"
        if truth is not None and known
        else score_range(explanation)
    )
    return ["imported" if run is None else "post-hoc"] * explanation.post_hoc + [remark]


def show_disagreements(runs: Sequence[Run], graphs: Sequence[Graph], task: str | None) -> None:
    with st.spinner("Comparing"):
        by_graph = list(zip(*(explain_shared(run, graphs[:SEARCHED], task) for run in runs), strict=True))
    _check_same_edges(by_graph[0])
    gaps = [_prediction_gap(row, runs[0].info.task.scale) + 1 - _agreement(row) for row in by_graph]
    st.caption(f"Of the first {len(by_graph)} graphs, those on which predictions and best edges differ most.")
    legend(rationale_legend(by_graph[0], theme()))
    for index in np.argsort(gaps)[::-1][:SHOWN].tolist():
        row, frame = by_graph[index], shared_frame(by_graph[index])
        with st.container(border=True, gap="xsmall"):
            for cell, run, explanation in zip(st.columns(len(runs)), runs, row, strict=True):
                with cell:
                    picture(
                        draw(
                            explanation.graph,
                            rationale_marks(explanation),
                            theme(),
                            1140 // len(runs) - 20,
                            170,
                            frame,
                        ),
                        explanation.graph.name,
                    )
                    verdict_line(explanation, run.info.task, run_title(run.record))
            st.button(
                f"Open graph {index}",
                key=f"open:{index}",
                on_click=partial(url_state.go, view="graph", graph=index),
                type="tertiary",
                icon=":material/open_in_full:",
            )


def _prediction_gap(explanations: Sequence[Explanation], scale: float) -> float:
    """The largest difference in any probability, or in the value relative to the target's spread."""
    values = np.array([list(e.probabilities.values()) or [float(e.prediction) / scale] for e in explanations])
    return float(np.ptp(values, axis=0).max())
