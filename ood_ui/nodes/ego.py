"""One node's ego-graph, split in two, beside what each feature column did for its prediction."""

from typing import Any

import numpy as np
import streamlit as st

from ood_core.analysis.explain_nodes import explain_node
from ood_core.datasets.nodes import feature_names
from ood_core.figures.ego import class_colour, ego_scene, ring_frame
from ood_core.figures.marks import Part, rationale_legend
from ood_core.figures.nodes import column_bars
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph
from ood_core.runs.run import Run
from ood_ui import url_state
from ood_ui.explanations import remembered
from ood_ui.graph_view import node_link
from ood_ui.page import legend, plain, plot, theme

_SIZE = (385, 340)


def explained(run: Run, graph: Graph, node: str) -> Explanation:
    return remembered(("node", run, graph, node), lambda: explain_node(run, graph, node))


def show(run: Run, explanation: Explanation, chart: Any = None) -> None:
    """A click on a node puts it in the URL as `node`. `chart` is another place for the columns."""
    names, classes = run.info.task.names, explanation.views["neighbour_classes"]
    frame = ring_frame(explanation)
    for warning in explanation.warnings:
        st.warning(plain(warning))
    swatches = [(names[index], class_colour(index), "dot") for index in np.unique(classes[frame.node_mask])]
    legend([*rationale_legend([explanation], theme()), *swatches[:10]], "nodes by predicted class")

    def move(pick: dict[str, Any]) -> None:
        if "node" in pick:
            url_state.go(node=pick["node"])

    kept = int(explanation.invariant[frame.edge_mask].sum())
    first, second = (
        ("Top edges, post-hoc", "The rest") if explanation.post_hoc else ("Invariant part", "Variant part")
    )
    parts: dict[Part, str] = {
        "invariant": f"**{first}** · {kept} edges",
        "variant": f"**{second}** · {frame.graph.num_edges - kept} edges",
    }
    panes = st.columns(3 if chart is None else 2)
    for pane, (part, title) in zip(panes, parts.items(), strict=False):
        with pane:
            st.markdown(title)
            node_link(
                ego_scene(explanation, frame, part, classes, names, theme(), _SIZE), f"ego:{part}", move
            )
    with panes[2] if chart is None else chart:
        st.markdown(f"**Columns for and against** {plain(explanation.prediction)}")
        support, roles = explanation.views["feature_support"], run.arrays.get("features/role")
        plot(
            column_bars(support, feature_names(run.encoder), roles, theme(), "support", _SIZE[1]),
            "ego:support",
        )
    remarks = [
        "The large node is the one explained; each ring is one hop. Click a node to move to it.",
        *explanation.notes,
    ]
    if not explanation.post_hoc:
        remarks.append(f"The mask is soft; this picture cuts it at {explanation.views['cut']:.2f}.")
    if not frame.node_mask.all():
        remarks.append(f"Showing {frame.graph.num_nodes} of {explanation.graph.num_nodes:,} nodes.")
    st.caption(" ".join(remarks))
