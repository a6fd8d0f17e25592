"""What a run relies on across its data."""

from dataclasses import replace
from functools import lru_cache

import streamlit as st

from ood_core.analysis import forest
from ood_core.analysis.explain import explain
from ood_core.analysis.findings import Finding, find_patterns
from ood_core.analysis.results import METRIC_TITLES
from ood_core.datasets.base import GraphDataset
from ood_core.figures.draw import draw, draw_rationale
from ood_core.figures.marks import rationale_legend, rationale_marks
from ood_core.runs.run import Run
from ood_ui import catalogue
from ood_ui.graph_view import line, picture
from ood_ui.page import legend, theme

GRAPHS, SHOWN, EXAMPLES = 600, 8, 3
_FOREST = "forest/"


@lru_cache(maxsize=8)
def _findings(run: Run, dataset: GraphDataset, task: str | None) -> tuple[list[Finding], int]:
    graphs = [*dataset.split("val"), *dataset.split("test")][:GRAPHS]
    return find_patterns(explain(run, graphs, task), run.info.task), len(graphs)


@lru_cache(maxsize=8)
def _forest(dataset: GraphDataset) -> dict[str, float]:
    return forest.forest_metrics(dataset)


def show(run: Run, task: str | None) -> None:
    dataset = catalogue.dataset_of(run)
    if not isinstance(dataset, GraphDataset):
        return
    if forest.applies_to(dataset):
        _show_forest(run, dataset)
    with st.spinner("Explaining held-out graphs"):
        findings, count = _findings(run, dataset, task)
    if not findings:
        st.info("No pattern tops more than one rationale.")
        return
    st.caption(
        f"What tops the rationale most often, in {count} held-out graphs. Enrichment uses the true labels."
    )
    legend(rationale_legend(findings[0].members, theme()))
    wordy = run.info.kind == "sentence"
    for finding in findings[:SHOWN]:
        title, *cells = st.container(border=True).columns(
            [2, 5] if wordy else [1.3, 1, 1, 1], vertical_alignment="center"
        )
        with title.container(gap="xxsmall"):
            line("", finding.name)
            line(f"support: {len(finding.members)} graphs ({len(finding.members) / count:.0%})")
            line(finding.enrichment)
        smallest = sorted(
            zip(finding.members, finding.masks, strict=True), key=lambda pair: pair[0].graph.num_nodes
        )
        for cell, (explanation, mask) in zip(cells, smallest[len(smallest) // 8 :][:EXAMPLES], strict=False):
            with cell:
                if run.info.kind == "molecule":
                    marks = rationale_marks(explanation, mask)
                    picture(
                        draw(explanation.graph, replace(marks, edge_strength=mask * 1.0), theme(), 250, 130),
                        explanation.graph.name,
                    )
                else:
                    picture(
                        draw_rationale(explanation, theme(), 780 if wordy else 250, 130),
                        explanation.graph.name,
                    )


def _show_forest(run: Run, dataset: GraphDataset) -> None:
    own = run.record.metrics["test"]
    figures = {name.removeprefix(_FOREST): value for name, value in own.items() if name.startswith(_FOREST)}
    if not figures and st.toggle(
        "Compare with a fingerprint random forest", help="Trains it now; this can take a minute."
    ):
        with st.spinner("Training the forest"):
            figures = _forest(dataset)
    if shared := [name for name in figures if name in own]:
        table = {"test figure": [METRIC_TITLES[name] for name in shared]}
        columns = {run.record.method_title: own, "random forest on Morgan fingerprints": figures}
        st.dataframe(
            table | {title: [f"{values[n]:.3f}" for n in shared] for title, values in columns.items()},
            hide_index=True,
            width="content",
        )
        if "pr_auc" in shared:
            st.caption("PR-AUC is for the rarer class, and says more than ROC-AUC when that class is rare.")
