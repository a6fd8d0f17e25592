"""The two opposed attention maps of one graph, and what the test-time temperature does to their entropy."""

import numpy as np
import streamlit as st

from ood_core.analysis.attention import Attention, attention_of, row_entropy
from ood_core.analysis.results import Result
from ood_core.figures.attention import attention_map, entropy_by_size
from ood_core.figures.draw import draw, shared_frame
from ood_core.figures.marks import node_marks
from ood_core.figures.palette import AGAINST, INVARIANT
from ood_core.graphs.explanation import Explanation
from ood_core.runs.run import Run
from ood_ui import url_state, visitor
from ood_ui.explanations import remembered
from ood_ui.graph_view import picture
from ood_ui.page import plot, theme

MOST_NODES = 24
_BRANCHES = (("Invariant", "softmax(E/T)", INVARIANT), ("Variant", "softmax(−E/T)", AGAINST))
_TEMPERATURES = {"fitted": "Fitted", "0.25": "0.25", "1": "1 (unadapted)", "4": "4"}


def show(run: Run, explanation: Explanation) -> None:
    graph = explanation.graph
    attention = remembered(("attention", run, graph), lambda: attention_of(run, graph))
    st.subheader("Two attention maps from one set of logits", anchor=False)
    with st.container(horizontal=True):
        heads = {"mean": "Mean", **{str(head + 1): str(head + 1) for head in range(len(attention.logits))}}
        head = url_state.tabs("head", heads, label="Head")
        temperature = url_state.tabs("temperature", _TEMPERATURES, label="Temperature T")
        view = url_state.tabs("attention", {"maps": "As matrices", "graph": "On the graph"}, label="Show")
    maps = attention.maps(None if temperature == "fitted" else float(temperature))
    maps = maps if head == "mean" else maps[:, [int(head) - 1]]
    received = maps.mean((1, 2))
    nodes, names = _nodes_to_show(explanation, attention)
    for branch, (column, (title, formula, colour)) in enumerate(zip(st.columns(2), _BRANCHES, strict=True)):
        with column:
            st.markdown(f"**{title}**: {formula}, entropy {row_entropy(maps[branch]).mean():.2f}")
            if view == "maps":
                weights = maps[branch].mean(0)[np.ix_(nodes, nodes)]
                plot(attention_map(weights, names, colour, theme(), 400), f"attention:{branch}")
            else:
                _on_graph(explanation, received[branch], colour, f"{title} attention that each node receives")
    remarks = [
        "Each row is one node's attention."
        if view == "maps"
        else "Colour is the attention that a node receives."
    ]
    if view == "maps" and len(nodes) < graph.num_nodes:
        remarks.append(
            f"Shown: the {len(nodes)} of {graph.num_nodes} nodes that receive the most in either map."
        )
    if view == "maps" and any(name.startswith("★") for name in names):
        remarks.append("★ marks the known rationale.")
    fitted = ", ".join(f"{value:.2f}" for value in attention.temperature)
    st.caption(
        f"{' '.join(remarks)} T fitted to this graph, by head: {fitted}. T does not change the edge mask."
    )
    if (auc := run.record.metrics["test"].get("node_auc", 1.0)) < 0.6:
        st.caption(f"This run's edge mask is near chance against the known truth (AUC {auc:.2f}).")
    _entropy(run, explanation)
    with st.expander("The learned encoding beside the Laplacian eigenvector that it imitates"):
        _encoding(explanation, attention)


def _nodes_to_show(explanation: Explanation, attention: Attention) -> tuple[np.ndarray, list[str]]:
    """Invariant favourites first and variant ones last; a sentence keeps its word order."""
    graph = explanation.graph
    invariant, variant = attention.maps().mean((1, 2))
    nodes = np.argsort(-np.maximum(invariant, variant), kind="stable")[:MOST_NODES]
    nodes = np.sort(nodes) if graph.kind == "sentence" else nodes[np.argsort((variant - invariant)[nodes])]
    marked = np.zeros(graph.num_nodes, bool)
    if graph.kind != "sentence" and graph.truth is not None and graph.truth.dtype == bool:
        marked = graph.touched(graph.truth)
    return nodes, ["★ " * bool(marked[node]) + graph.node_labels[node][:14] for node in nodes]


def _on_graph(explanation: Explanation, values: np.ndarray, colour: str, description: str) -> None:
    """Positive `values` [n] in `colour` and negative ones in blue; the faintest stay grey."""
    strength = np.abs(values) / max(np.abs(values).max(), 1e-12)
    colours = np.where(strength < 0.1, "", np.where(values > 0, colour, AGAINST))
    marks = node_marks(explanation.graph, colours.tolist(), strength)
    picture(draw(explanation.graph, marks, theme(), 540, 280, shared_frame([explanation])), description)


def _entropy(run: Run, explanation: Explanation) -> None:
    st.subheader("Entropy against graph size, before and after adaptation", anchor=False)
    before, after = (explanation.views[f"entropy_{when}"].mean(1) for when in ("before", "after"))
    for branch, column in enumerate(st.columns(2)):
        with column:
            st.markdown(f"**{_BRANCHES[branch][0]}** attention")
            own = explanation.graph.num_nodes, float(before[branch]), float(after[branch])
            plot(entropy_by_size(run.arrays, branch, own, theme()), f"entropy:{branch}")
    text = "Softmax blurs as graphs grow. Adaptation cools each graph towards the training level."
    result = Result(
        [other.record for other in visitor.store().runs() if other.record.group == run.record.group]
    )
    if (unadapted := result.figure("accuracy_unadapted")) is not None:
        text += f" Test accuracy: {result.figure('accuracy')} with it and {unadapted} without."
    st.caption(text)


def _encoding(explanation: Explanation, attention: Attention) -> None:
    learned, true = attention.encoding[:, 1], attention.eigenvectors[:, 1]
    if not (learned.std() and true.std()):
        st.caption("This graph is too small or too symmetric for the comparison.")
        return
    learned = learned - learned.mean()
    correlation = float(np.corrcoef(learned, true)[0, 1])
    pictures = {"Learned from noise": learned * np.copysign(1, correlation), "Second eigenvector": true}
    for column, (title, values) in zip(st.columns(2), pictures.items(), strict=True):
        with column:
            st.markdown(f"**{title}**")
            _on_graph(explanation, values, INVARIANT, title)
    st.caption(
        f"Orange is positive and blue negative. Correlation {abs(correlation):.2f}. "
        "Three layers see three hops, so a close match to a global eigenvector is not to be expected."
    )
