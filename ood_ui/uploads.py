"""A visitor's own graphs. They live in the session only, and follow the visitor from page to page."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import streamlit as st

from ood_core.errors import LensError
from ood_core.graphs.graph import Graph
from ood_core.readers import Reading, ReadOptions, read_bytes, read_together
from ood_core.readers.reading import TableLayout
from ood_ui.page import plain

FORMATS_HELP = (
    "Edge lists and matrices (CSV, TSV, xlsx), GraphML, GEXF, GML, Pajek, DOT, Matrix Market, JSON, "
    ".npz, zipped TU "
    "folders, SMILES, SDF, CoNLL-U or sentences; gzipped too. A node table and an edge table can "
    "come together."
)
_LAYOUTS = {
    "edges": "edge list",
    "matrix": "adjacency matrix",
    "nodes": "node table",
    "smiles": "SMILES",
    "sentences": "sentences",
}
_CURRENT = "current graph"


@dataclass(eq=False)
class Upload:
    files: Mapping[str, bytes]
    options: ReadOptions

    @cached_property
    def outcome(self) -> Reading | LensError:
        try:
            if len(self.files) > 1:
                return read_together("The upload", self.files, self.options)
            return read_bytes(*next(iter(self.files.items())), self.options)
        except LensError as error:
            return error


def _remembered(slot: str, files: Mapping[str, bytes], options: ReadOptions) -> Upload:
    """Reading again on every click would make a large file slow to explore."""
    known = st.session_state.get(slot)
    if known is None or known.options != options or known.files != files:
        st.session_state[slot] = Upload(files, options)
    return st.session_state[slot]


def read(files: Mapping[str, bytes], key: str, options: ReadOptions | None = None) -> Reading:
    """Read files, show how they were read, and offer to correct that. Raises `LensError`."""
    upload = guessed = _remembered(f"{key}:guessed", files, options or ReadOptions())
    guess = guessed.outcome if isinstance(guessed.outcome, Reading) else None
    identity = f"{key}:{hash(tuple(files.items()))}"
    if guess is None or guess.columns:
        with st.expander("How it was read" if guess else "Say how to read it as a table"):
            corrected = _corrections(guess, identity)
            if corrected != (guess.options if guess else ReadOptions()):
                upload = _remembered(f"{key}:corrected", files, corrected)
            if isinstance(upload.outcome, Reading) and upload.outcome.columns:
                shown = upload.outcome
                st.dataframe(
                    {name: [row[c] for row in shown.preview] for c, name in enumerate(shown.columns[:30])},
                    height=180,
                )
    if isinstance(upload.outcome, LensError):
        raise upload.outcome
    return upload.outcome


def show_notes(notes: list[str]) -> None:
    losses = [note for note in notes if "left out" in note.lower()]
    if losses:
        st.warning(
            "  \n".join(map(plain, losses[:10])) + f"  \n…and {len(losses) - 10} more." * (len(losses) > 10)
        )
    if rest := [note for note in notes if note not in losses]:
        st.caption(" ".join(map(plain, rest)))


def _corrections(guess: Reading | None, key: str) -> ReadOptions:
    options, names = (guess.options, guess.columns) if guess else (ReadOptions(), [])
    cells = st.columns(5, vertical_alignment="bottom")
    layouts = list(get_args(TableLayout))
    index = layouts.index(options.layout) if options.layout else None
    layout = cells[0].selectbox("It holds", layouts, index, _LAYOUTS.__getitem__, key=f"{key}:layout")
    if layout in (None, "matrix"):
        return ReadOptions(layout)
    header = cells[4].checkbox("First row is a header", bool(options.header), key=f"{key}:header")
    columns: dict[str, Any] = {}
    pickers = {"edges": ["source", "target", "graph"], "nodes": []}.get(layout, ["text"])
    for cell, field in zip(cells[1:], pickers if names else [], strict=False):
        before = getattr(options, field)
        title = {"graph": "Graph id", "text": "Column"}.get(field, field.title())
        name = cell.selectbox(
            title, [None, *names], [None, *names].index(before), lambda n: n or "—", key=f"{key}:{field}"
        )
        # Names change with the header, and positions do not.
        value = name if name is None or header == options.header else str(names.index(name) + 1)
        columns[field] = "" if field == "graph" and name is None and before else value
    return ReadOptions(layout, header, **columns)


def set_current(graph: Graph) -> None:
    st.session_state[_CURRENT] = graph


def current() -> Graph | None:
    """The graph that the visitor last gave to any page."""
    return st.session_state.get(_CURRENT)


def own_graph(key: str) -> Graph | None:
    """A small control for giving one graph, outside the Inspect page."""
    with st.popover("Your graph", icon=":material/upload:"):
        file = st.file_uploader("Upload a graph", key=f"{key}:file", help=FORMATS_HELP)
        text = st.text_area("Or paste edges, a SMILES or a sentence", key=f"{key}:text")
    if file is not None or text.strip():
        files = {file.name: file.getvalue()} if file is not None else {"pasted text": text.encode()}
        outcome = _remembered(f"{key}:upload", files, ReadOptions()).outcome
        if isinstance(outcome, LensError):
            st.error(plain(outcome))
            return None
        set_current(outcome.graphs[0])
        show_notes(
            [f"Using the first of {len(outcome.graphs)} graphs."] * (len(outcome.graphs) > 1) + outcome.notes
        )
    return current()
