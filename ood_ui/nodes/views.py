"""Choosing a node: from a run's test graph, or from a visitor's own graph."""

import csv
import io
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import streamlit as st

from ood_core.analysis.explain_nodes import missing_attributes, position_of, predict_nodes
from ood_core.analysis.results import run_title
from ood_core.datasets.nodes import NodeDataset, NodeSplit
from ood_core.errors import LensError
from ood_core.figures.export import as_json
from ood_core.graphs.explanation import percent
from ood_core.graphs.graph import Graph
from ood_core.runs.run import Run
from ood_ui import catalogue, pickers, url_state
from ood_ui.graph_view import line
from ood_ui.nodes import ego, findings
from ood_ui.page import errors, link

MOST_CASES = 40
LISTED_NODES = 5000
# Ego-graphs of nodes with this many neighbours show something and stay legible, so they come first.
_LEGIBLE_DEGREES = (4, 5, 6, 7)


def showcase(run: Run) -> None:
    dataset = catalogue.dataset_of(run, "nodes")
    if isinstance(dataset, NodeDataset):
        with errors():
            _test_node(run, dataset.split("test"))
    findings.show(run)
    pickers.about(run)


def inspect(runs: Sequence[Run], graph: Graph, beside: Any = None, below: Any = None) -> None:
    """Called in a narrow column, it puts the node's chart in `beside` and the run's findings in `below`."""
    runs = [run for run in runs if run.info.level == "node"]
    fitting = {run.record.group: run for run in runs if not missing_attributes(run, graph)}
    if not fitting:
        st.info(
            "No stored run reads this graph's node attributes. A node run learns from the graph itself: "
            "give some nodes a label, such as `class`, and train NIL on it."
        )
        link("train?method=nil", "Train on this graph")
        return
    best = max(
        fitting, key=lambda key: (fitting[key].info.own_data, "rationale" in fitting[key].record.views)
    )
    if len(fitting) > 1:
        titles = {key: f"{run_title(run.record)} on {run.info.title}" for key, run in fitting.items()}
        best = url_state.select("Node run", "node_run", titles, best)
    run = fitting[best]
    with errors():
        first, second = st.columns([1, 2], vertical_alignment="bottom")
        with first:
            explanation = ego.explained(run, graph, _pick_node(graph))
        with second:
            line("", f"Node {explanation.target.node}: {explanation.verdict}")
        ego.show(run, explanation, beside)
        with st.container(horizontal=True):
            st.download_button(
                "This node as JSON", lambda: json.dumps(as_json(run, [explanation])), "node.json"
            )
            st.download_button(
                "Every node's prediction as CSV", lambda: _predictions_csv(run, graph), "nodes.csv"
            )
    with below or st.container():
        findings.show(run)
        pickers.about(run)


def _pick_node(graph: Graph) -> str:
    busiest = graph.ids[int(graph.degrees().argmax())]
    if graph.num_nodes <= LISTED_NODES:
        titles = {
            i: i if text == i else f"{i} ({text})"
            for i, text in zip(graph.ids, graph.node_labels, strict=True)
        }
        return url_state.select("Node", "node", titles, busiest)
    st.session_state["nodes:id"] = node = st.query_params.get("node") or busiest
    st.text_input("Node", key="nodes:id", on_change=lambda: url_state.go(node=st.session_state["nodes:id"]))
    return node


def _predictions_csv(run: Run, graph: Graph) -> str:
    names, text = run.info.task.names, io.StringIO()
    rows = zip(graph.ids, predict_nodes(run, graph), strict=True)
    table = csv.writer(text)
    table.writerow(["node", "prediction", *(f"p({name})" for name in names)])
    table.writerows([node, names[row.argmax()], *row.round(4)] for node, row in rows)
    return text.getvalue()


@lru_cache(maxsize=32)
def _predicted(run: Run, graph: Graph) -> np.ndarray:
    return predict_nodes(run, graph)


def _erm_beside(run: Run) -> Run | None:
    alike = [
        r
        for r in catalogue.usable_runs(["node"])
        if (r.info.name, r.info.settings) == (run.info.name, run.info.settings)
    ]
    return next(
        (r for r in alike if r.record.method == "erm" != run.record.method and r.encoder == run.encoder), None
    )


def _test_node(run: Run, test: NodeSplit) -> None:
    graph, names, erm = test.graph, run.info.task.names, _erm_beside(run)
    right = _predicted(run, graph)[test.nodes].argmax(1) == test.y
    cases = {"right": ("Right", right), "wrong": ("Wrong", ~right)}
    if erm is not None:
        erm_right = _predicted(erm, graph)[test.nodes].argmax(1) == test.y
        cases = {
            "gain": ("Right where ERM is wrong", right & ~erm_right),
            "loss": ("Wrong where ERM is right", erm_right & ~right),
            **cases,
        }
    left, middle = st.columns([3, 1], vertical_alignment="bottom")
    with left:
        titles = {key: f"{title} ({rows.sum():,})" for key, (title, rows) in cases.items() if rows.any()}
        case = url_state.tabs("case", titles, resets=["node", "example"], label="Test nodes")
    nodes = test.nodes[cases[case][1]]
    illegible = ~np.isin(graph.degrees()[nodes], _LEGIBLE_DEGREES)
    nodes = nodes[np.lexsort((-_predicted(run, graph)[nodes].max(1), illegible))][:MOST_CASES]
    with middle:
        examples = {str(number): f"node {graph.ids[node]}" for number, node in enumerate(nodes, 1)}
        node = int(
            nodes[int(url_state.select("Example, surest first", "example", examples, resets=["node"])) - 1]
        )
    with suppress(LensError):  # a link may name a node of another graph
        node = position_of(graph, st.query_params.get("node", graph.ids[node]))
    explanation = ego.explained(run, graph, graph.ids[node])
    known = [names[y] for y in test.y[test.nodes == node]]
    remarks = [f"label: {known[0]}" if known else "not a test node"]
    if erm is not None:
        row = _predicted(erm, graph)[node]
        remarks.append(f"ERM says {names[row.argmax()]} ({percent(row.max())})")
    if "features/role" in run.arrays:
        remarks.append(f"its spurious columns say {graph.node_data['shortcut'][node]}")
    mark = "" if not known else "✓ " if known[0] == explanation.prediction else "✗ "
    line(" · ".join(remarks), f"Node {graph.ids[node]}: {mark}{explanation.verdict}")
    ego.show(run, explanation)
