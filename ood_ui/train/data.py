"""Choosing what to train on, and seeing what will become of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from ood_core.datasets import user_graphs, user_labels, user_nodes
from ood_core.datasets.base import Dataset, GraphDataset
from ood_core.datasets.registry import BENCHMARKS, config_class, load_benchmark
from ood_core.errors import validated
from ood_core.figures import charts
from ood_core.graphs.batch import labels_of
from ood_core.readers import Reading
from ood_ui import catalogue, uploads, url_state
from ood_ui.explanations import remembered
from ood_ui.page import link, plain, plot, theme
from ood_ui.train.forms import settings_form

_READ_KEYS = ("layout", "header", "source_column", "target_column", "text_column", "graph_column")


@dataclass
class Choice:
    dataset: Dataset
    settings: dict[str, Any]
    upload: tuple[str, bytes] | None = None


def choose_benchmark() -> Choice | None:
    with st.columns(3)[0]:
        name = url_state.select("Benchmark", "data", {name: name for name in BENCHMARKS})
    if catalogue.missing_files(name):
        catalogue.offer_download(name, name)
        return None
    settings = settings_form(config_class(name)(), name)
    with st.spinner("Preparing the data"):
        return Choice(load_benchmark(name, settings), settings)


def choose_upload() -> Choice | None:
    about = "Many labelled graphs, molecules or sentences in one file; or one graph whose nodes are labelled."
    file = st.file_uploader(about, help=uploads.FORMATS_HELP)
    if file is None:
        link("dynamics", "For a timestamped edge list, use the Dynamics page")
        return None
    content = file.getvalue()
    with st.spinner("Reading"):
        reading = uploads.read({file.name: content}, "train")
    module: Any = (
        user_nodes if len(reading.graphs) == 1 and reading.graphs[0].kind == "plain" else user_graphs
    )
    if module is user_nodes:
        st.caption("This is one graph, so its nodes are what is classified.")
        settings = settings_form(module.Config(), file.file_id, _READ_KEYS)
    else:
        settings = _collection_form(reading, file.file_id)
    read_as = dict(zip(_READ_KEYS, vars(reading.options).values(), strict=False))
    settings |= {
        key: value
        for key, value in read_as.items()
        if value is not None and key in module.Config.model_fields
    }
    config = validated(module.Config, settings, file.name)
    with st.spinner("Splitting"):
        dataset = remembered((file.file_id, config), lambda: module.from_reading(file.name, reading, config))
    return Choice(
        dataset,
        {**settings, "level": dataset.info.level} if module is user_nodes else settings,
        (file.name, content),
    )


def _collection_form(reading: Reading, key: str) -> dict[str, Any]:
    graphs = reading.graphs
    columns, guess = user_labels.column_names(graphs), user_labels.guess_label(graphs)
    cells = st.columns([1.4, 1, 1, 1, 1, 1])
    labels = cells[0].multiselect(
        "Label",
        columns,
        [guess] if guess else [],
        key=f"{key}:label",
        help="Several columns are several tasks.",
    )
    shifts = ["scaffold"] * (graphs[0].kind == "molecule") + ["random", "size", "date", "column"]
    settings = {
        "label": "|".join(labels),
        "task": cells[1].selectbox("As", ["auto", "classes", "regression"], key=f"{key}:task"),
        "split": cells[2].selectbox("Shift", shifts, key=f"{key}:split"),
    }
    by_column = settings["split"] in ("date", "column")
    edge_attributes = list(
        dict.fromkeys(name for graph in graphs[:200] for name in graph.edge_data if name != "bond")
    )
    optional = {
        "split_column": cells[3].selectbox(
            "By column", columns, None, disabled=not by_column, placeholder="—", key=f"{key}:by"
        ),
        "environment": cells[4].selectbox(
            "Environments", columns, None, placeholder="none", key=f"{key}:env"
        ),
        "truth": cells[5].selectbox(
            "True edges", edge_attributes, None, placeholder="none", key=f"{key}:truth"
        ),
    }
    return settings | {name: value for name, value in optional.items() if value}


def preview(dataset: Dataset) -> None:
    st.markdown(f"**Predict** {plain(dataset.info.predicts)}. **Shift:** {plain(dataset.info.shift)}")
    uploads.show_notes(dataset.notes)
    if not isinstance(dataset, GraphDataset):
        return
    task = dataset.info.task
    splits = {name: dataset.split(name) for name in ("train", "val", "test")}
    names = [f"{name} ({len(graphs):,})" for name, graphs in splits.items()]
    ys = [labels_of(graphs, task) for graphs in splits.values()]

    def boxes(values: list[np.ndarray], title: str) -> go.Figure:
        traces = [
            go.Box(y=v[:3000], name=name, boxpoints=False, line_color=theme().muted)
            for name, v in zip(names, values, strict=True)
        ]
        return charts.styled(go.Figure(traces), theme(), 230, y=title, showlegend=False)

    if task.type == "regression":
        balance = boxes([y[:, 0] for y in ys], charts.label(task.names[0]))
    elif task.type == "classes":
        shares = {
            name: [float((y == label).mean()) for y in ys] for label, name in enumerate(task.names[:12])
        }
        balance = charts.grouped_bars(
            shares, names, theme(), "share of each class", height=230
        ).update_layout(barmode="stack")
    else:
        shares = {
            "positive": [float(np.nanmean(y)) for y in ys],
            "missing": [float(np.isnan(y).mean()) for y in ys],
        }
        balance = charts.grouped_bars(shares, names, theme(), "share of labels", height=230)
    left, right = st.columns(2)
    with left:
        plot(balance, "balance")
    with right:
        plot(
            boxes([np.array([g.num_nodes for g in graphs]) for graphs in splits.values()], "nodes per graph"),
            "sizes",
        )
