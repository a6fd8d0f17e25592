"""Change the graph and watch the prediction follow."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import streamlit as st

from ood_core.figures import layout
from ood_core.figures.marks import Marks, rationale_legend, rationale_marks
from ood_core.figures.palette import AGAINST
from ood_core.figures.scene import fixed_frame, scene
from ood_core.graphs import editing
from ood_core.graphs.explanation import Explanation, percent
from ood_core.graphs.graph import Graph, edge_array
from ood_core.readers import ReadOptions, read_bytes
from ood_core.runs.run import Run
from ood_ui import uploads
from ood_ui.explanations import explain_own, remembered
from ood_ui.graph_view import node_link, show_graph
from ood_ui.page import errors, legend, plain, theme

WIDTH, HEIGHT = 780, 400


@dataclass
class Canvas:
    """Every state so far, as a graph and its nodes' pixels, so that undo is a pop."""

    states: list[tuple[Graph, np.ndarray]]
    selected: str | None = None
    source: tuple[object, ...] = field(default=())

    def pick(self, pick: dict[str, Any]) -> None:
        graph, points = self.states[-1]
        first, self.selected = self.selected, None
        if "point" in pick:
            grown = editing.add_node(graph)
            grown = grown if first is None else editing.toggle_edge(grown, first, grown.ids[-1])
            self.states.append(
                (grown, np.vstack([points, np.clip(pick["point"], 12, [WIDTH - 12, HEIGHT - 22])]))
            )
        elif "edge" in pick and all(end in graph.ids for end in pick["edge"]):
            self.states.append((editing.toggle_edge(graph, *pick["edge"]), points))
        elif pick.get("node") in graph.ids and first is None:
            self.selected = pick["node"]
        elif pick.get("node") in graph.ids and first not in (None, pick["node"]):
            self.states.append((editing.toggle_edge(graph, str(first), pick["node"]), points))

    def remove_selected(self) -> None:
        graph, points = self.states[-1]
        if self.selected is not None:
            self.states.append(
                (
                    editing.remove_node(graph, self.selected),
                    np.delete(points, list(graph.ids).index(self.selected), 0),
                )
            )
        self.selected = None

    def clear(self) -> None:
        graph = self.states[-1][0]
        self.states.append(
            (
                Graph(
                    [],
                    edge_array([]),
                    "your drawing",
                    node_data={k: v[:0] for k, v in graph.node_data.items()},
                ),
                np.zeros((0, 2)),
            )
        )
        self.selected = None

    def undo(self) -> None:
        del self.states[max(1, len(self.states) - 1) :]
        self.selected = None


@st.fragment
def show(run: Run, explanation: Explanation) -> None:
    graph = explanation.graph
    with errors():
        if graph.kind in ("molecule", "sentence"):
            _edit_text(run, explanation)
        elif graph.kind == "plain" and layout.is_drawable(graph):
            _edit_canvas(run, explanation)
        else:
            st.info(
                "Editing is for molecules, sentences, and plain graphs of up to "
                f"{layout.MAX_DRAWN_NODES} nodes that can be drawn whole."
            )


def _edit_text(run: Run, before: Explanation) -> None:
    graph = before.graph
    original = graph.meta.get("smiles") if graph.kind == "molecule" else graph.name
    if original is None:
        from rdkit import Chem

        from ood_core.graphs.molecules import molecule_of

        original = Chem.MolToSmiles(Chem.RemoveHs(molecule_of(graph), sanitize=False))
    text = st.text_input(
        "Edit the SMILES" if graph.kind == "molecule" else "Edit the sentence",
        original,
        key=f"edit:{original}",
    )
    if text == original:
        st.caption("Change it and press Enter.")
        return
    options = ReadOptions(expected=graph.kind)
    reading = remembered(
        ("edited", text, graph.kind), lambda: read_bytes("edited text.txt", text.encode(), options)
    )
    uploads.show_notes(reading.notes)
    after = explain_own(run, reading.graphs[0], before.target.task)
    left, right = st.columns([2, 1])
    with left:
        show_graph(after.graph, rationale_marks(after), "edited", WIDTH, 300)
        legend(rationale_legend([after], theme()))
    with right:
        _change(before, after)


def _edit_canvas(run: Run, before: Explanation) -> None:
    graph = before.graph
    source = tuple(graph.ids), graph.edges.tobytes()
    canvas = st.session_state.get("canvas")
    if canvas is None or canvas.source != source:
        points = layout.fit_to(layout.layout(graph, before.invariant), WIDTH, HEIGHT, 36)
        canvas = st.session_state["canvas"] = Canvas([(graph, points)], source=source)
    edited, points = canvas.states[-1]
    after = explain_own(run, edited, before.target.task) if edited.num_nodes else None
    drawn = scene(
        fixed_frame(edited, points),
        rationale_marks(after) if after else Marks.blank(edited),
        theme(),
        WIDTH,
        HEIGHT,
        labels=True,
    )
    for node in drawn["nodes"]:
        if node["key"] == canvas.selected:
            node |= {"colour": AGAINST, "radius": 10}
    left, right = st.columns([2.3, 1])
    with left.container(border=True):
        node_link(drawn, "canvas view", canvas.pick)
    with right:
        st.caption("Click an edge to remove it, two nodes to join them, or empty space to add a node.")
        with st.container(horizontal=True):
            st.button("Undo", on_click=canvas.undo, disabled=len(canvas.states) == 1, icon=":material/undo:")
            st.button("Remove node", on_click=canvas.remove_selected, disabled=canvas.selected is None)
            st.button("Empty canvas", on_click=canvas.clear)
        if after is not None:
            _change(before, after)


def _change(before: Explanation, after: Explanation) -> None:
    st.markdown(f"Before: {plain(before.verdict)}  \nNow: **{plain(after.verdict)}**")
    if before.confidence is not None:
        now = after.probabilities[str(before.prediction)]
        delta = (
            f"{100 * (now - before.confidence):+.0f} points"
            if abs(now - before.confidence) >= 0.005
            else None
        )
        st.metric(f"Probability of {plain(before.prediction)}", percent(now), delta, delta_color="off")
    else:
        st.metric(
            "Value",
            f"{float(after.prediction):.3g}",
            f"{float(after.prediction) - float(before.prediction):+.3g}",
            delta_color="off",
        )
    for warning in after.warnings:
        st.warning(plain(warning))
