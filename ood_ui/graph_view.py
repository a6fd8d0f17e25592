"""Graphs on a page: pictures, the interactive node-link view, and galleries."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

import streamlit as st

from ood_core.figures import network, svg
from ood_core.figures.draw import draw, draw_rationale
from ood_core.figures.marks import Marks, rationale_legend
from ood_core.figures.scene import Frame, frame_for, scene
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph
from ood_core.graphs.task import Task
from ood_ui.page import legend, theme

_MOUNT = """
export default function ({ data, parentElement, setTriggerValue }) {
  const container = parentElement.querySelector(".scene");
  container.network?.destroy();
  container.style.height = `${data.scene.height}px`;
  drawScene(vis, container, data.scene, data.clickable ? (pick) => setTriggerValue("pick", pick) : null);
}
"""


@st.cache_resource(show_spinner=False)
def _component() -> Any:
    js = network.script() + _MOUNT
    return st.components.v2.component("node_link", html='<div class="scene"></div>', css=network.STYLE, js=js)


def node_link(
    drawn: Mapping[str, Any], key: str, on_pick: Callable[[dict[str, Any]], None] | None = None
) -> None:
    """Show a scene. `on_pick` gets `{"node": id}`, `{"edge": [id, id]}` or `{"point": [x, y]}`."""

    def picked() -> None:
        if on_pick is not None and (pick := st.session_state[key].get("pick")):
            on_pick(pick)

    _component()(
        key=key,
        data={"scene": drawn, "clickable": on_pick is not None},
        height=drawn["height"],
        on_pick_change=picked,
    )


def picture(drawing: str, description: str = "") -> None:
    """An SVG as an image, where nothing in it can run. It shrinks to fit and never grows."""
    style = "max-width:100%;display:block;margin:auto"
    st.html(
        f'<img class="lens-picture" style="{style}" alt="{escape(description)}" '
        f'src="{svg.data_url(drawing)}">'
    )


def show_graph(
    graph: Graph,
    marks: Marks,
    key: str,
    width: int = 370,
    height: int = 300,
    frame: Frame | None = None,
    labels: bool = False,
    zoom: bool = False,
) -> None:
    """Any graph, large: a plain one with tooltips and zoom, the other kinds as their own drawings."""
    if graph.kind != "plain":
        picture(draw(graph, marks, theme(), width, height, labels=labels), graph.name)
        return
    frame = frame or frame_for(graph, marks.lit, marks.edge_strength)
    node_link(scene(frame, marks, theme(), width, height, labels, zoom), key)


def line(text: str, strong: str = "") -> None:
    """Anybody's text, cut short after two lines."""
    st.html(
        f'<div class="lens-line" title="{escape(text)}"><b>{escape(strong)}</b>'
        f"{' · ' * bool(len(strong) > 1 and text) or ' '}{escape(text)}</div>"
    )


def is_correct(explanation: Explanation, task: Task) -> bool | None:
    known = known_label(explanation, task)
    return None if known is None or task.type == "regression" else known == explanation.prediction


def known_label(explanation: Explanation, task: Task) -> str | None:
    y = explanation.graph.meta.get("y")
    if y is None or task.type == "classes":
        return None if y is None else task.names[y]
    value = y[task.names.index(explanation.target.task or task.names[0])]
    return (
        None if value != value else f"{value:.3g}" if task.type == "regression" else ("no", "yes")[int(value)]
    )


def verdict_line(explanation: Explanation, task: Task, who: str = "") -> None:
    known, correct = known_label(explanation, task), is_correct(explanation, task)
    mark = {True: "✓ ", False: "✗ ", None: ""}[correct]
    verdict = explanation.verdict.removeprefix(f"{explanation.target.task}: ")
    remarks = [f"label: {known}"] * (known is not None and not correct) + ["⚠ unfamiliar"] * bool(
        explanation.warnings
    )
    line(" · ".join(remarks), f"{who}{': ' * bool(who)}{mark}{verdict}")


def gallery(
    explanations: Sequence[Explanation],
    task: Task,
    key: str,
    captions: Sequence[str] = (),
    on_open: Callable[[int], None] | None = None,
    columns: int = 4,
    with_legend: bool = True,
) -> None:
    """Cards across the page. `on_open` gets the position of the card whose button was pressed."""
    if not explanations:
        return
    if with_legend:
        legend(rationale_legend(explanations, theme()))
    wordy = explanations[0].graph.kind == "sentence"
    columns = 2 if wordy else columns
    for start in range(0, len(explanations), columns):
        for position, column in zip(
            range(start, len(explanations)), st.columns(columns, border=False), strict=False
        ):
            explanation = explanations[position]
            with column.container(border=True, gap="xsmall", height="stretch"):
                picture(
                    draw_rationale(explanation, theme(), 1160 // columns - 40, 190), explanation.graph.name
                )
                verdict_line(explanation, task)
                with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                    line(captions[position] if captions else "" if wordy else explanation.graph.name)
                    if on_open is not None:
                        st.button(
                            "Open",
                            key=f"{key}:{position}",
                            on_click=on_open,
                            args=(position,),
                            type="tertiary",
                            icon=":material/open_in_full:",
                        )
