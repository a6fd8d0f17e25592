"""The rationale on other environments, judged by every method."""

import streamlit as st

from ood_core.analysis import swap
from ood_core.analysis.explain import explain
from ood_core.analysis.results import run_title
from ood_core.datasets.base import GraphDataset
from ood_core.datasets.examples import examples
from ood_core.datasets.shapes import FAMILIES
from ood_core.figures.draw import draw_rationale
from ood_core.figures.marks import rationale_legend
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph
from ood_core.runs.run import Run
from ood_ui import catalogue, url_state
from ood_ui.explanations import explain_own, explain_shared, remembered
from ood_ui.graph_view import line, picture
from ood_ui.page import legend, theme

SHOWN, TRIED = 4, 12
MAX_RATIONALE_EDGES = 500


def _donors(run: Run, task: str | None) -> list[Explanation]:
    # Noisy test digits and a user's own test graphs are the real environments; otherwise the examples serve.
    from_data = (run.info.own_data and run.info.kind != "sentence") or run.info.kind in ("plain", "digit")
    dataset = run.dataset() if from_data and catalogue.has_data(run) else None
    graphs = dataset.split("test")[:TRIED] if isinstance(dataset, GraphDataset) else examples(run.info.kind)
    return explain_shared(run, graphs, task)


def _new_graphs(run: Run, explanation: Explanation) -> list[Graph]:
    if run.info.name == "spurious-motif" and not run.info.own_data:
        left, right = st.columns([3, 1])
        with left:
            families = url_state.several(
                "Bases", "bases", {name: name for name in FAMILIES}, ["tree", "ladder", "wheel", "grid"]
            )
        with right:
            size = url_state.slider("Nodes in the base", "base_size", 8, 400, 30)
        return remembered(
            ("bases", explanation, *families, size), lambda: swap.on_bases(explanation, families, size)
        )
    donors = _donors(run, explanation.target.task)
    return remembered(("swaps", explanation), lambda: swap.swaps(explanation, donors)[:TRIED])


def _judges(run: Run) -> list[Run]:
    """This run, ERM, and the other methods with a rationale, on the same data."""
    peers = [
        r
        for r in catalogue.usable_runs()
        if r.info.name == run.info.name and r.encoder == run.encoder and r.info.task == run.info.task
    ]
    others = [
        r
        for r in peers
        if r.record.group != run.record.group and (r.record.method == "erm" or "rationale" in r.record.views)
    ]
    return [run, *others[:5]]


def show(run: Run, explanation: Explanation) -> None:
    if explanation.invariant.sum() > MAX_RATIONALE_EDGES:
        st.info(f"Swaps are made for rationales of up to {MAX_RATIONALE_EDGES} edges.")
        return
    graphs, task = _new_graphs(run, explanation), explanation.target.task
    if not graphs:
        st.info("No valid swap could be made from this rationale.")
        return
    judges = _judges(run)
    verdicts = remembered(
        ("verdicts", *judges, *graphs), lambda: [explain(judge, graphs, task) for judge in judges]
    )
    originals = [explanation, *(explain_own(judge, explanation.graph, task) for judge in judges[1:])]
    classes = bool(explanation.probabilities)
    for cell, judge, original, swapped in zip(
        st.columns(max(len(judges), 4)), judges, originals, verdicts, strict=False
    ):
        score = swap.stability(original, swapped)
        with cell:
            line("stability", run_title(judge.record))
            st.metric(
                "stability", f"{score:.0%}" if classes else f"±{score:.2f}", label_visibility="collapsed"
            )
            line(f"originally {original.verdict}")
    meaning = (
        "the share that keep a method's original prediction"
        if classes
        else "the mean change of a method's value"
    )
    st.caption(
        f"Stability over {len(graphs)} new graphs: {meaning}. Each passes through the whole model, "
        "and is drawn with the rationale found anew."
    )
    legend(rationale_legend(verdicts[0], theme()))
    across = 2 if run.info.kind == "sentence" else SHOWN
    shown = len(graphs) if run.info.kind == "plain" else SHOWN
    for start in range(0, min(shown, len(graphs)), across):
        for cell, at in zip(st.columns(across), range(start, len(graphs)), strict=False):
            with cell.container(border=True, gap="xxsmall"):
                picture(draw_rationale(verdicts[0][at], theme(), 1160 // across - 40, 170), graphs[at].name)
                if across == SHOWN:
                    line("", graphs[at].name)
                for judge, original, swapped in zip(judges, originals, verdicts, strict=True):
                    flipped = classes and swapped[at].prediction != original.prediction
                    line(f"{run_title(judge.record)}: {swapped[at].verdict}", "changed" * flipped)
