"""The table of scores, and files to take away."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import streamlit as st

from ood_core.figures import export
from ood_core.graphs.explanation import Explanation
from ood_core.runs.record import slug
from ood_core.runs.run import Run

MAX_ROWS = 2_000
_TITLES = {
    "csv": "CSV",
    "json": "JSON",
    "graphml": "GraphML",
    "svg": "SVG",
    "png": "PNG",
    "html": "HTML report",
}
Results = Mapping[Run, Sequence[Explanation]]


def download_buttons(
    results: Callable[[], Results], name: str, forms: Sequence[str] = export.FORMATS, prefix: str = ""
) -> None:
    """Nothing is computed until a button is pressed."""

    def content(form: str) -> bytes:
        return export.to_bytes(form, results())

    with st.container(horizontal=True):
        for form in forms:
            title = prefix + _TITLES[form]
            st.download_button(
                title,
                partial(content, form),
                f"{slug(name)}-scores.{form}",
                key=title,
                on_click="ignore",
                icon=":material/download:",
            )


def show(run: Run, explanation: Explanation) -> None:
    graph = explanation.graph
    download_buttons(lambda: {run: [explanation]}, graph.name)
    order = (-explanation.edge_scores).argsort(kind="stable")[:MAX_ROWS]
    ends = dict(zip(("source", "target"), graph.edges[order].T, strict=True))
    table: dict[str, object] = {name: [graph.ids[node] for node in nodes] for name, nodes in ends.items()}
    if graph.labels is not None:
        table |= {f"{name} label": [graph.labels[node] for node in nodes] for name, nodes in ends.items()}
    table |= {"score": explanation.edge_scores[order], "invariant": explanation.invariant[order]}
    if explanation.edge_support is not None:
        table["support"] = explanation.edge_support[order]
    columns = {
        "score": st.column_config.ProgressColumn(format="%.3f", min_value=0, max_value=1),
        "support": st.column_config.NumberColumn(
            format="%.3f",
            help="Its share of the prediction's margin: positive speaks for it, negative against",
        ),
    }
    st.dataframe(table, column_config=columns, hide_index=True, height=320)
    if graph.num_edges > MAX_ROWS:
        st.caption(f"The best {MAX_ROWS:,} of {graph.num_edges:,} edges. The downloads hold all.")
