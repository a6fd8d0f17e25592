"""The parts of the Inspect page."""

from collections.abc import Sequence

import streamlit as st

from ood_core.analysis.explain import explain
from ood_core.analysis.results import run_title
from ood_core.datasets.examples import examples
from ood_core.errors import LensError
from ood_core.figures.draw import shared_frame
from ood_core.figures.marks import rationale_legend, rationale_marks, score_range
from ood_core.graphs.encoders import AttributeEncoder
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph, Kind
from ood_core.graphs.sentences import parser_available
from ood_core.readers import ReadOptions
from ood_core.runs.record import slug
from ood_core.runs.run import Run
from ood_ui import catalogue, pickers, uploads, url_state
from ood_ui.challenge.scores import download_buttons
from ood_ui.graph_view import line, show_graph
from ood_ui.page import legend, theme

_KINDS: dict[Kind, str] = {"plain": "Graph", "molecule": "Molecule", "sentence": "Sentence", "digit": "Digit"}
_READ_AS = {
    "auto": ReadOptions(),
    "plain": ReadOptions("edges"),
    "molecule": ReadOptions(expected="molecule"),
    "sentence": ReadOptions(expected="sentence"),
}
_LISTED = 500


def pick_graphs() -> Sequence[Graph]:
    """What the visitor gave, or an example; empty while a box is still empty."""
    source = url_state.tabs(
        "source", {"example": "Example", "upload": "Upload", "paste": "Paste"}, resets=["graph"]
    )
    if source == "example":
        left, right = st.columns([2, 3])
        with left:
            kind: Kind = url_state.select("Kind", "kind", dict(_KINDS), resets=["example"])  # type: ignore[assignment,arg-type]
        by_key = {slug(graph.name): graph for graph in examples(kind)}
        with right:
            return [
                by_key[
                    url_state.select(
                        "Example",
                        "example",
                        {key: graph.name for key, graph in by_key.items()},
                        "house-on-a-grid",
                    )
                ]
            ]
    options = ReadOptions()
    if source == "upload":
        given = st.file_uploader(
            "Graph, molecule or sentence file", accept_multiple_files=True, help=uploads.FORMATS_HELP
        )
        files = {file.name: file.getvalue() for file in given}
    else:
        text = st.text_area(
            "Edges, SMILES or sentences, one a line",
            placeholder="a b\nb c\nc a",
            height=110,
            persist_state="session",
            key="pasted",
        )
        reads_as = url_state.tabs(
            "as", {"auto": "Recognise", "plain": "Edges", "molecule": "SMILES", "sentence": "Sentences"}
        )
        options = _READ_AS[reads_as]
        files = {"pasted.txt": text.encode()} if text.strip() else {}
    if not files:
        st.caption("Nothing is given yet. " + uploads.FORMATS_HELP)
        return []
    reading = uploads.read(files, "inspect", options)
    uploads.set_current(reading.graphs[0])
    uploads.show_notes(reading.notes)
    return reading.graphs


def pick_one(graphs: Sequence[Graph]) -> Graph:
    if len(graphs) == 1:
        return graphs[0]
    if len(graphs) > _LISTED:
        index = st.number_input(f"Which of the {len(graphs):,}", 1, len(graphs)) - 1
    else:
        names = {str(number): f"{number + 1}. {graph.name[:80]}" for number, graph in enumerate(graphs)}
        index = int(url_state.select(f"Which of the {len(graphs)}", "graph", names))
    uploads.set_current(graphs[index])
    return graphs[index]


def fits(run: Run, graph: Graph) -> bool:
    if run.info.kind != graph.kind:
        return False
    if isinstance(run.encoder, AttributeEncoder):
        return all(column.name in graph.node_data for column in run.encoder.columns)
    return True


def pick_fitting_run(graph: Graph) -> Run:
    runs = [run for run in catalogue.usable_runs(["graph", "node"]) if fits(run, graph)]
    if not runs:
        raise LensError("No stored run fits this graph. Train one on the Train page.")
    parsed = graph.meta.get("links") == "parse" or parser_available()
    default = pickers.FAVOURITE + "/chain" * (graph.kind == "sentence" and not parsed)
    left, right = st.columns(2)
    with left:
        runs = pickers.pick_data(runs, label="Trained on")
    with right:
        return pickers.pick_method(runs, default=default)


def show_rationale(run: Run, explanation: Explanation) -> None:
    graph, frame = explanation.graph, shared_frame([explanation])
    with st.container(border=True, gap="xsmall"):
        title = f"{run_title(run.record)} on " + (
            "this sentence" if graph.kind == "sentence" else graph.name[:70]
        )
        line(f"{graph.num_nodes:,} nodes, {graph.num_edges:,} edges", title)
        show_graph(
            graph,
            rationale_marks(explanation),
            "inspected",
            720,
            380,
            frame,
            labels=graph.num_nodes < 80 or frame is not None,
        )
        legend(
            rationale_legend([explanation], theme()),
            f"{score_range(explanation)}. {frame.caption if frame else ''}",
        )


def offer_whole_file(run: Run, graphs: Sequence[Graph], task: str | None) -> None:
    fitting = [graph for graph in graphs if fits(run, graph)]
    if len(fitting) > 1:
        download_buttons(
            lambda: {run: explain(run, fitting, task)},
            "all",
            ("csv", "json", "graphml", "html"),
            f"All {len(fitting):,} as ",
        )
