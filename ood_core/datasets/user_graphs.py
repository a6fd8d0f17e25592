"""A user's labelled collection of graphs, molecules or sentences, as a dataset."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ood_core.datasets import splits, stored_graphs
from ood_core.datasets import user_labels as labels
from ood_core.datasets.base import DatasetInfo, GraphDataset, Settings
from ood_core.datasets.registry import own_name
from ood_core.datasets.user_features import fit_encoder
from ood_core.errors import LensError, validated
from ood_core.graphs.encoders import Encoder
from ood_core.graphs.graph import Graph
from ood_core.graphs.task import Task
from ood_core.readers import Reading, ReadOptions, read_file
from ood_core.readers.reading import TableLayout
from ood_core.readers.values import one_spelling, times

GRAPHS_FILE = "graphs.jsonl.gz"
FEWEST_GRAPHS = 10


class Config(Settings):
    label: str = Field("", description="The column to predict; several, comma-separated, for several tasks")
    task: Literal["auto", "classes", "regression"] = "auto"
    split: Literal["auto", "random", "size", "scaffold", "date", "column"] = "auto"
    split_column: str = Field("", description="The column behind a date or column split")
    truth: str = Field("", description="The edge attribute that marks true edges; used for scoring only")
    environment: str = Field("", description="The column of true environments")
    features: str = Field("auto", description="Node attributes, comma-separated, or auto, or none")
    data_seed: int = Field(0, ge=0, description="Seed of the split")
    layout: TableLayout | None = None
    header: bool | None = None
    source_column: str | None = None
    target_column: str | None = None
    text_column: str | None = None
    graph_column: str | None = None

    @property
    def read_options(self) -> ReadOptions:
        columns = self.source_column, self.target_column, self.text_column, self.graph_column
        return ReadOptions(self.layout, self.header, *columns)


class UserGraphs(GraphDataset):
    def files(self) -> dict[str, bytes]:
        return {GRAPHS_FILE: stored_graphs.dump({name: self.split(name) for name in self.split_names})}


def load(path: Path, settings: Mapping[str, Any]) -> GraphDataset:
    config = validated(Config, settings, path.name)
    return from_reading(path.name, read_file(path, config.read_options), config)


def restore(info: DatasetInfo, encoder: Encoder, folder: Path) -> GraphDataset:
    try:
        return UserGraphs.of(
            info, encoder, stored_graphs.load(GRAPHS_FILE, (folder / GRAPHS_FILE).read_bytes())
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise LensError(f"{folder} is damaged: {GRAPHS_FILE} cannot be read ({error}).") from None


def from_reading(name: str, reading: Reading, config: Config) -> GraphDataset:
    graphs, notes = reading.graphs, list(reading.notes)
    _check_enough(name, graphs, "")
    if config.split == "auto" and config.split_column:
        config = config.model_copy(update={"split": "column"})
    kind = graphs[0].kind
    if any(graph.kind != kind for graph in graphs):
        raise LensError(
            f"{name} mixes kinds of graph: {', '.join(sorted({graph.kind for graph in graphs}))}."
        )
    columns = labels.label_columns(name, graphs, config.label)
    graphs, task, more = labels.with_labels(name, graphs, columns, config.task)
    notes += more
    if kind == "molecule":
        graphs, more = labels.without_salts(graphs)
        notes += more
    if kind in ("molecule", "sentence"):
        graphs, more = labels.without_duplicates(graphs, task)
        notes += more
    _check_enough(name, graphs, " with a usable label")
    graphs = [_with_truth(name, graph, config.truth) for graph in graphs]
    environments = _set_environments(name, graphs, config.environment)
    split, shift = _split(name, graphs, config)
    parts = splits.apply(split, graphs)
    if empty := [part for part, members in parts.items() if not members]:
        raise LensError(
            f"{name}: this split leaves '{empty[0]}' empty, as its groups are too few or too uneven. "
            "Choose another."
        )
    task, more = _fit_task(name, task, parts)
    encoder, feature_notes = fit_encoder(name, parts["train"], graphs, config.features)
    bare = ["bare"] if encoder.type == "constant" else []
    info = DatasetInfo(
        name=own_name(name),
        title=name,
        kind=kind,
        task=task,
        predicts=f"'{', '.join(columns)}' in {name}",
        shift=shift,
        environments=environments,
        environment_name=config.environment or "environment",
        tags=[kind, *bare],
        settings=config.model_dump(exclude_defaults=True),
        own_data=True,
    )
    dataset = UserGraphs.of(info, encoder, parts)
    sizes = ", ".join(f"{len(members):,} {part}" for part, members in parts.items())
    notes.append(f"Graphs: {sizes}.")
    if config.split == "auto" and "split" in map(str.lower, labels.column_names(graphs)):
        notes.append("The column 'split' is not used. To follow it, pass --split-column split.")
    dataset.notes = notes + more + feature_notes
    return dataset


def _check_enough(name: str, graphs: list[Graph], which: str) -> None:
    if len(graphs) < FEWEST_GRAPHS:
        raise LensError(
            f"{name} holds {len(graphs)} graph(s){which}, and training needs at least {FEWEST_GRAPHS}. "
            "To classify the nodes of one graph, use the method nil, or level=node. "
            "For timestamped edges, use dida, or level=dynamic."
        )


def _with_truth(name: str, graph: Graph, attribute: str) -> Graph:
    """An attribute that happens to be called `truth` counts only where no other is named."""
    node_data = {key: values for key, values in graph.node_data.items() if key != "truth"}
    marks = graph.edge_data.get(attribute or "truth")
    if marks is not None and marks.ndim > 1:
        raise LensError(f"{name}: '{attribute or 'truth'}' holds several values per edge, so it marks none.")
    if marks is None and attribute and graph.num_edges:
        raise LensError(
            f"{name}: {graph.name} has no edge attribute '{attribute}'. It has: "
            f"{', '.join(graph.edge_data) or 'none'}."
        )
    edge_data = dict(graph.edge_data)
    if marks is not None or attribute:
        words = np.char.lower(np.array([] if marks is None else marks).astype(str))
        edge_data["truth"] = ~np.isin(words, ["", "0", "0.0", "nan", "false", "no", "n"])
    return replace(graph, node_data=node_data, edge_data=edge_data)


def _set_environments(name: str, graphs: list[Graph], column: str) -> list[str]:
    if not column:
        return []
    names, numbers = np.unique(
        one_spelling(labels.cells_of(graphs, labels.find_column(name, graphs, column))), return_inverse=True
    )
    if len(names) > 64:
        raise LensError(
            f"{name}: '{column}' has {len(names):,} different values, more than the 64 environments allowed."
        )
    for graph, number in zip(graphs, numbers.tolist(), strict=True):
        graph.meta["env"] = number
    return [str(value) or "(none)" for value in names]


def _split(name: str, graphs: list[Graph], config: Config) -> tuple[splits.Split, str]:
    molecules = graphs[0].kind == "molecule"
    if config.split == "scaffold" and not molecules:
        raise LensError(f"{name} holds no molecules, so it has no scaffolds to split by.")
    if config.split in ("auto", "scaffold") and molecules:
        split = splits.by_scaffold(graphs)
        if config.split == "scaffold" or all(split.values()):
            return split, "Validation and test molecules have ring scaffolds that training never saw."
    if config.split in ("auto", "random"):
        return splits.at_random(len(graphs), config.data_seed), "None: the split is random."
    if config.split == "size":
        sizes = np.array([graph.num_nodes for graph in graphs])
        return splits.by_value(
            sizes, config.data_seed
        ), "Training has the smallest graphs and the test the largest."
    if not config.split_column:
        raise LensError(f"{name}: a {config.split} split needs a column (--split-column).")
    column = labels.find_column(name, graphs, config.split_column)
    cells = labels.cells_of(graphs, column)
    if config.split == "date":
        order = times(cells, f"{name}, column '{column}'", place=labels.place_of(graphs))
        return splits.by_value(
            order, config.data_seed
        ), f"Training has the earliest '{column}' and the test the latest."
    cells = one_spelling(cells)
    if odd := [row for row, cell in enumerate(cells) if cell.lower() not in splits.PART_WORDS]:
        # As a group like any other, "test" could end up in training.
        if any(splits.PART_WORDS.get(cell.lower()) == "train" for cell in set(cells)):
            raise LensError(
                f"{name}, {labels.place_of(graphs)(odd[0])}: '{column}' must say train, val or test, "
                f"not '{cells[odd[0]][:40]}'."
            )
        return _by_few_groups(
            cells
        ), f"Validation and test graphs have values of '{column}' that training never saw."
    split = {
        part: [r for r, c in enumerate(cells) if splits.PART_WORDS[c.lower()] == part]
        for part in ("train", "val", "test")
    }
    return _with_validation(split), f"The split that '{column}' states."


def _by_few_groups(cells: list[str]) -> splits.Split:
    """Where groups are too large for three shares, the smallest is the test."""
    split = splits.by_group(cells)
    if all(split.values()):
        return split
    smallest = min(sorted(set(cells)), key=cells.count)
    rows = {flag: [r for r, cell in enumerate(cells) if (cell == smallest) == flag] for flag in (False, True)}
    return _with_validation({"train": rows[False], "val": [], "test": rows[True]})


def _with_validation(split: splits.Split) -> splits.Split:
    if split["val"]:
        return split
    rows = np.random.default_rng(0).permutation(split["train"]).tolist()
    cut = max(1, len(rows) // 9)
    return {**split, "train": rows[cut:], "val": rows[:cut]}


def _fit_task(name: str, task: Task, parts: Mapping[str, list[Graph]]) -> tuple[Task, list[str]]:
    if task.type == "regression":
        return task.scaled_to([graph.meta["y"] for graph in parts["train"]]), []
    if task.type != "classes":
        return task, []
    lone = [part for part, graphs in parts.items() if len({graph.meta["y"] for graph in graphs}) < 2]
    if "train" in lone:
        raise LensError(f"{name}: this split leaves only one class in training. Choose another split.")
    notes = [f"The {part} split holds one class only, so its score says little." for part in lone]
    return task.model_copy(update={"metric": "accuracy"}) if lone else task, notes
