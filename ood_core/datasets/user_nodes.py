"""A user's graph with labelled nodes, as a dataset."""

import io
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ood_core.datasets.base import DatasetInfo, Settings
from ood_core.datasets.nodes import NodeDataset, NodeSplit
from ood_core.datasets.registry import own_name
from ood_core.datasets.splits import PART_WORDS
from ood_core.datasets.user_features import fit_encoder
from ood_core.datasets.user_labels import class_cells
from ood_core.errors import LensError, validated
from ood_core.graphs.encoders import AttributeEncoder, DegreeEncoder, Encoder, category_names
from ood_core.graphs.graph import Graph
from ood_core.graphs.task import Task
from ood_core.readers import Reading, read_file
from ood_core.readers.npz import load_arrays
from ood_core.readers.tables import key
from ood_core.readers.text import counted
from ood_core.readers.values import folded, is_number

GRAPH_FILE = "graph.npz"
LABEL_NAMES = ("class", "y", "label", "target", "category", "community", "group", "club", "type")
PARTS = ("train", "val", "test")
FEWEST_NODES, MAX_CLASSES, MAX_ENVIRONMENTS, MAX_DEGREE = 10, 100, 64, 32
_PART_NUMBERS = {word: PARTS.index(part) for word, part in PART_WORDS.items()}
_MASKS = ("train_mask", "val_mask", "test_mask")


class Config(Settings):
    label: str = Field("", description="The node attribute to predict; nodes without a value stay unlabelled")
    features: str = Field("auto", description="Node attributes, comma-separated, or auto, or none")
    split: Literal["auto", "random", "degree", "column"] = Field(
        "auto",
        description="auto takes the file's own split if it has one; degree tests on the least linked nodes",
    )
    split_column: str = Field("", description="The node attribute that says train, val or test")
    environment: str = Field(
        "", description="The node attribute of true environments, for baselines and scoring"
    )
    data_seed: int = Field(0, ge=0, description="Seed of the split")


class UserNodes(NodeDataset):
    """`y` and `part` [N] are −1 for a node without a label or outside every split."""

    def __init__(
        self,
        info: DatasetInfo,
        encoder: Encoder,
        graph: Graph,
        y: np.ndarray,
        part: np.ndarray,
        env: np.ndarray,
    ) -> None:
        rows = {name: np.flatnonzero(part == number) for number, name in enumerate(PARTS)}
        true_env = env if info.environments else None
        super().__init__(
            info, encoder, {n: partial(NodeSplit, graph, r, y[r], true_env) for n, r in rows.items()}
        )
        self.graph = graph
        self._columns = {"y": y, "part": part, "env": env}

    def files(self) -> dict[str, bytes]:
        graph = self.graph
        arrays: dict[str, Any] = {
            **self._columns,
            "ids": np.array(graph.ids, str),
            "labels": np.array(graph.node_labels, str),
            "edges": graph.edges,
            "attributes": np.array(list(graph.node_data), str),
        }
        for number, values in enumerate(graph.node_data.values()):
            arrays[f"attribute{number}"] = values.astype(str) if values.dtype.hasobject else values
        buffer = io.BytesIO()
        np.savez_compressed(buffer, allow_pickle=False, **arrays)
        return {GRAPH_FILE: buffer.getvalue()}


def restore(info: DatasetInfo, encoder: Encoder, folder: Path) -> UserNodes:
    try:
        stored = load_arrays(GRAPH_FILE, (folder / GRAPH_FILE).read_bytes())
        data = {
            name: stored[f"attribute{number}"] for number, name in enumerate(stored["attributes"].tolist())
        }
        graph = Graph(
            stored["ids"].tolist(), stored["edges"], info.title, "plain", stored["labels"].tolist(), data
        )
        return UserNodes(info, encoder, graph, stored["y"], stored["part"], stored["env"])
    except (OSError, ValueError, LookupError) as error:
        raise LensError(f"{folder} is damaged: {GRAPH_FILE} cannot be read ({error}).") from None


def load(path: Path, settings: Mapping[str, Any]) -> UserNodes:
    config = validated(Config, settings, path.name)
    return from_reading(path.name, read_file(path), config)


def from_reading(name: str, reading: Reading, config: Config) -> UserNodes:
    if len(reading.graphs) != 1:
        raise LensError(
            f"{name} holds {len(reading.graphs):,} graphs, but nodes are classified in one graph."
        )
    graph = replace(reading.graphs[0], kind="plain", edge_data={})
    failed = [note for note in reading.notes if note.startswith("Left out: ")]
    if failed and not (graph.num_edges and graph.node_data):
        raise LensError(f"{name}: {failed[0].removeprefix('Left out: ')}")
    if not graph.num_edges:
        raise LensError(f"{name} has no edges. A node table needs its edge table: zip the two together.")
    label = _attribute(name, graph, config.label) if config.label else _guess_label(name, graph)
    y, classes = _classes(name, graph, label)
    part, shift, used = _split(name, graph, y, config)
    if len(np.unique(y[part == 0])) < 2:
        raise LensError(
            f"{name}: this split leaves fewer than two classes in training. Choose another split."
        )
    env, environments = np.zeros_like(y), []
    if config.environment:
        used.append(_attribute(name, graph, config.environment))
        values, env = np.unique(_cells(name, graph, used[-1]), return_inverse=True)
        if len(values) > MAX_ENVIRONMENTS:
            raise LensError(
                f"{name}: '{used[-1]}' has {len(values):,} values, more than {MAX_ENVIRONMENTS} environments."
            )
        environments = [str(value) or "(none)" for value in values]
    encoder, feature_notes = _encoder(name, graph, y, config.features, label, [*used, *_MASKS])
    info = DatasetInfo(
        name=own_name(name),
        title=name,
        level="node",
        task=Task(type="classes", names=classes),
        predicts=f"a node's '{label}' in {name}",
        shift=shift,
        environments=environments,
        environment_name=config.environment or "environment",
        settings={**config.model_dump(exclude_defaults=True), "label": label},
        own_data=True,
    )
    dataset = UserNodes(info, encoder, graph, y, part, env)
    sizes = ", ".join(f"{(part == number).sum():,} {split}" for number, split in enumerate(PARTS))
    dataset.notes = [
        *reading.notes,
        f"Label: '{label}', {len(classes)} classes. Nodes: {sizes}.",
        *feature_notes,
    ]
    if unlabelled := int((y < 0).sum()):
        dataset.notes.append(f"Without a label, so only passing messages: {counted(unlabelled, 'node')}.")
    if unseen := sorted(set(y[part > 0].tolist()) - set(y[part == 0].tolist())):
        dataset.notes.append(
            f"No training node has the class {', '.join(repr(classes[c]) for c in unseen[:5])}."
        )
    return dataset


def _attribute(name: str, graph: Graph, wanted: str) -> str:
    for attribute in sorted(graph.node_data, key=lambda attribute: attribute != wanted):
        if attribute == wanted or (key(wanted) and key(attribute) == key(wanted)):
            return attribute
    raise LensError(f"{name} has no node attribute '{wanted}'. It has: {_listed(graph)}.")


def _listed(graph: Graph) -> str:
    return ", ".join(list(graph.node_data)[:30]) or "none"


def _cells(name: str, graph: Graph, attribute: str) -> np.ndarray:
    """One text per node, empty where the value is missing."""
    values = graph.node_data[attribute]
    if values.size > graph.num_nodes and np.isin(values, (0, 1)).all() and (values.sum(1) <= 1).all():
        values = np.where(values.any(1), values.argmax(1), np.nan)  # one-hot
    if values.size != graph.num_nodes:
        raise LensError(f"{name}: '{attribute}' holds several values per node, where one is needed.")
    return np.array(class_cells([cell.strip() for cell in category_names(values).tolist()]))


def _guess_label(name: str, graph: Graph) -> str:
    for wanted in LABEL_NAMES:
        for attribute, values in graph.node_data.items():
            # Many formats use `label` for a node's name, which differs for every node.
            if key(attribute) == wanted and len(set(category_names(values))) <= graph.num_nodes / 2:
                return attribute
    if not graph.node_data:
        raise LensError(f"{name} has no node attributes. Give each labelled node one, such as 'class'.")
    raise LensError(
        f"{name}: say which node attribute holds the label (label=NAME). It has: {_listed(graph)}."
    )


def _classes(name: str, graph: Graph, label: str) -> tuple[np.ndarray, list[str]]:
    cells = _cells(name, graph, label).tolist()
    numeric = graph.node_data[label].dtype.kind in "fiub"
    order = sorted(set(cells) - {""}, key=float if numeric else folded)
    # Among classes counted from 0, a lone -1 is the usual mark of an unlabelled node.
    if numeric and order[:2] == ["-1", "0"] and len(order) > 3:
        order = order[1:]
    index = {cell: number for number, cell in enumerate(order)}
    y = np.array([index.get(cell, -1) for cell in cells])
    labelled = int((y >= 0).sum())
    if labelled < FEWEST_NODES:
        raise LensError(
            f"{name}: {labelled} node(s) have a '{label}', and training needs at least {FEWEST_NODES}."
        )
    if len(order) < 2:
        raise LensError(f"{name}: '{label}' holds only the class '{order[0]}'; training needs two.")
    if len(order) > min(MAX_CLASSES, labelled / 2):
        raise LensError(
            f"{name}: '{label}' has {len(order):,} different values, too many for classes. Is it the label?"
        )
    return y, order


def _split(name: str, graph: Graph, y: np.ndarray, config: Config) -> tuple[np.ndarray, str, list[str]]:
    """Each node's part, a sentence on the shift, and the attributes that the split used up."""
    rng = np.random.default_rng(config.data_seed)
    part = np.full(len(y), -1)
    column = config.split_column and _attribute(name, graph, config.split_column)
    column = column or next((attribute for attribute in graph.node_data if key(attribute) == "split"), "")
    stated = config.split in ("auto", "column")
    if stated and column:
        cells = np.char.lower(_cells(name, graph, column)).tolist()
        if odd := [cell for cell in cells if cell and cell not in _PART_NUMBERS]:
            raise LensError(
                f"{name}: '{column}' must say train, val or test, not '{odd[0]}'. Or set split=random."
            )
        part, shift = (
            np.array([_PART_NUMBERS.get(cell, -1) for cell in cells]),
            f"The split that '{column}' states.",
        )
    elif stated and _MASKS[0] in graph.node_data:
        for number, mask in enumerate(_MASKS):
            if mask in graph.node_data:
                part[~np.isin(_cells(name, graph, mask), ["", "0"])] = number
        shift = "The split that the file's masks state."
    elif config.split == "column":
        raise LensError(f"{name}: a column split needs split_column, one of: {_listed(graph)}.")
    else:
        nodes = rng.permutation(np.flatnonzero(y >= 0))
        if config.split == "degree":
            place, shift = (
                -graph.degrees()[nodes],
                "Training has the best linked nodes and the test the least linked.",
            )
        else:
            # Each node's relative place within its class, so that every part gets its share of each.
            rank = np.empty(len(nodes))
            for members in (np.flatnonzero(y[nodes] == label) for label in np.unique(y[nodes])):
                rank[members] = np.arange(len(members)) / len(members)
            place, shift = rank, "None: the split is random."
        part[nodes[np.argsort(place, kind="stable")]] = np.digitize(
            np.arange(len(nodes)) / len(nodes), [0.6, 0.8]
        )
    part[y < 0] = -1
    if not (part == 1).any():
        train = rng.permutation(np.flatnonzero(part == 0))
        part[train[: -(-len(train) // 5)]] = 1
    if empty := [split for number, split in enumerate(PARTS) if not (part == number).any()]:
        raise LensError(f"{name}: this split leaves no labelled node in '{empty[0]}'. Or set split=random.")
    return part, shift, [column] * bool(column)


def _encoder(
    name: str, graph: Graph, y: np.ndarray, wanted: str, label: str, reserved: list[str]
) -> tuple[Encoder, list[str]]:
    if wanted not in ("auto", "none"):
        chosen = [_attribute(name, graph, attribute.strip()) for attribute in wanted.split(",")]
        if label in chosen:
            raise LensError(f"{name}: '{label}' is the label, so it cannot be a feature too.")
        wanted, reserved = ",".join(chosen), []
    usable = {
        attribute: values
        for attribute, values in graph.node_data.items()
        if attribute not in (label, *reserved)
        and (values.dtype.kind in "fiub" or len(set(category_names(values))) <= graph.num_nodes / 2)
    }
    texts = [attribute for attribute in graph.node_data if attribute not in (label, *reserved, *usable)]
    if unfit := [attribute for attribute in texts if attribute in wanted.split(",")]:
        raise LensError(f"{name}: {_why_unfit(graph, unfit[0])}")
    described = replace(graph, node_data=usable)
    encoder, notes = fit_encoder(name, [described], [described], wanted)
    left_out = [
        f"Left out: {_why_unfit(graph, a)}" for a in texts if key(a) not in ("label", "name", "sharedname")
    ]
    if not isinstance(encoder, AttributeEncoder):
        note = (
            "No attribute serves as a feature, so nodes are described by their degree; expect low accuracy."
        )
        return DegreeEncoder(max_degree=min(int(graph.degrees().max()), MAX_DEGREE)), [*left_out, note]
    for column in encoder.columns:
        if column.width == 1:
            cells = category_names(usable[column.name])[y >= 0].tolist()
            if len(set(cells)) == len(set(zip(cells, y[y >= 0].tolist(), strict=True))) <= y.max() + 1:
                notes.append(
                    f"The feature '{column.name}' gives the label away. Leave it out with features=..."
                )
    return encoder, notes + left_out


def _why_unfit(graph: Graph, attribute: str) -> str:
    cells = _cells(graph.name, graph, attribute).tolist() if graph.node_data[attribute].ndim == 1 else []
    words = [row for row, cell in enumerate(cells) if cell and not is_number(cell)]
    if 0 < len(words) < len(cells) / 2:
        cell, node = cells[words[0]], graph.ids[words[0]]
        return f"'{attribute}' is no feature, as '{cell[:40]}' (node {node}) is not a number."
    return f"'{attribute}' is no feature, as it is text that differs for most nodes."
