"""Nodes and edges as a file lists them, on their way to a simple undirected graph."""

import json
from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np

from ood_core.errors import LensError
from ood_core.graphs.graph import Graph, edge_array, first_of_each_edge
from ood_core.readers import limits
from ood_core.readers.tables import cell_text, key
from ood_core.readers.text import counted
from ood_core.readers.values import typed

Attributes = Mapping[str, Any]
_LABEL_KEYS = ("label", "name", "sharedname")
_WEIGHT_KEYS = ("weight", "value")
_MAX_ATTRIBUTE_CELLS = 50_000_000


def as_text(value: Any) -> str:
    """An id or attribute as text, so that 1 and "1" are one node."""
    if isinstance(value, str):
        return value
    return json.dumps(value, default=str) if isinstance(value, list | dict) else cell_text(value)


class Draft:
    def __init__(self, name: str, directed: bool = False) -> None:
        self.name = name
        self.directed = directed
        self.positions: dict[str, int] = {}
        self.ends: list[int] = []
        self.node_values: dict[str, dict[int, Any]] = {}
        self.edge_values: dict[str, dict[int, Any]] = {}
        self.attributes: dict[str, Any] = {}
        self.declared: set[int] = set()

    def position(self, node: str) -> int:
        return self.positions.setdefault(node, len(self.positions))

    def add_node(self, node: str, attributes: Attributes | None = None) -> None:
        position = self.position(node)
        self.declared.add(position)
        limits.check(self.name, "nodes", position + 1, limits.MAX_NODES)
        for name, value in (attributes or {}).items():
            self.node_values.setdefault(name, {})[position] = value

    def add_edge(self, source: str, target: str, attributes: Attributes | None = None) -> None:
        row = len(self.ends) // 2
        if row >= limits.MAX_EDGES:
            limits.check_size(self.name, edges=row + 1)
        self.ends += (self.position(source), self.position(target))
        if attributes:
            for name, value in attributes.items():
                self.edge_values.setdefault(name, {})[row] = value

    def finish(self) -> tuple[Graph, list[str]]:
        nodes, edges = len(self.positions), len(self.ends) // 2
        cells = nodes * len(self.node_values) + edges * len(self.edge_values)
        limits.check(self.name, "attribute values", cells, _MAX_ATTRIBUTE_CELLS)
        graph, notes = simple_graph(
            self.name,
            list(self.positions),
            edge_array(self.ends),
            {
                name: column([values.get(row) for row in range(nodes)])
                for name, values in self.node_values.items()
            },
            {
                name: column([values.get(row) for row in range(edges)])
                for name, values in self.edge_values.items()
            },
            self.attributes,
            self.directed,
        )
        if (
            label := next((name for k in _LABEL_KEYS for name in self.node_values if key(name) == k), None)
        ) is not None:
            graph.labels = [
                as_text(self.node_values[label].get(row)) or node for row, node in enumerate(graph.ids)
            ]
        if self.declared and (undeclared := nodes - len(self.declared)):
            notes.append(f"{self.name}: added {counted(undeclared, 'node')} that only edges mention.")
        return graph, notes


def column(values: Sequence[Any]) -> np.ndarray:
    """Numbers, equally long lists of numbers, or else text."""
    if values and all(isinstance(value, list) for value in values):
        try:
            return np.array(values, dtype=np.float64).reshape(len(values), -1)
        except (ValueError, TypeError, OverflowError):
            pass
    cells = [as_text(value) for value in values]
    words = {cell.lower() for cell in cells}
    if words - {""} and words <= {"true", "false", ""}:
        # A gap means false only where false is never spelt out.
        meaning = {"true": 1.0, "false": 0.0, "": np.nan if "false" in words else 0.0}
        return np.array([meaning[cell.lower()] for cell in cells])
    return typed(cells)


def simple_graph(
    name: str,
    ids: Sequence[str],
    pairs: np.ndarray,
    node_data: dict[str, np.ndarray] | None = None,
    edge_data: dict[str, np.ndarray] | None = None,
    attributes: Attributes | None = None,
    directed: bool = False,
) -> tuple[Graph, list[str]]:
    """Merge directions and repeats, set loops aside, and say what was done."""
    limits.check_size(name, len(ids), len(pairs))
    if not len(ids):
        raise LensError(f"{name} has no nodes.")
    if len(pairs) and (pairs.min() < 0 or pairs.max() >= len(ids)):
        raise LensError(f"{name}: an edge points to a node outside the {len(ids)} that exist.")
    rows = first_of_each_edge(pairs)
    loops = int((pairs[:, 0] == pairs[:, 1]).sum())
    notes = [f"{name}: edge directions are ignored."] * (directed and len(pairs) > 0)
    if merged := len(pairs) - loops - len(rows):
        notes.append(f"{name}: merged {counted(merged, 'repeated or reversed edge')}.")
    if loops:
        notes.append(f"{name}: set aside {counted(loops, 'self-loop')}.")
    notes += look_alikes(name, ids)
    edge_data = edge_data or {}
    for attribute, values in edge_data.items():
        if key(attribute) in _WEIGHT_KEYS and values.dtype.kind == "f" and (values != 1).any():
            odd = int((~(values > 0) | np.isinf(values)).sum())
            detail = f", also the {odd} whose weight is zero, negative or missing" * bool(odd)
            notes.append(f"{name}: edge weights are not used; every listed edge counts once{detail}.")
    columns = {str(k): as_text(value) for k, value in (attributes or {}).items()}
    graph = Graph(
        ids=ids,
        edges=pairs[rows],
        name=name,
        kind="digit" if columns.get("kind") == "digit" else "plain",
        node_data=node_data or {},
        edge_data={attribute: values[rows] for attribute, values in edge_data.items()},
        meta={"columns": columns},
    )
    return graph, notes


def look_alikes(name: str, ids: Sequence[str]) -> list[str]:
    """Ids are never merged, but two that differ only in spelling may be a slip."""
    seen: dict[str, str] = {}
    for node in ids:
        if (
            not node.isdigit()
            and (first := seen.setdefault(normalize("NFKC", node).casefold().strip(" ."), node)) != node
        ):
            return [f"{name}: the ids '{first[:40]}' and '{node[:40]}' look alike, but count as two nodes."]
    return []


def gather(finished: Sequence[tuple[Graph, list[str]]], name: str) -> tuple[list[Graph], list[str]]:
    """The graphs of one file, with its notes cut short where there are many."""
    if not finished:
        raise LensError(f"{name} holds no graph.")
    return [graph for graph, _ in finished], shortened(
        [note for _, notes in finished for note in notes], name
    )


def shortened(notes: list[str], name: str, most: int = 8) -> list[str]:
    return (
        notes
        if len(notes) <= most
        else [*notes[:most], f"{name}: and {len(notes) - most:,} more notes like these."]
    )
