"""Node-link, adjacency and Cytoscape JSON, alone, in a list or as JSON Lines."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ood_core.errors import LensError
from ood_core.graphs.graph import Graph
from ood_core.readers import limits
from ood_core.readers.draft import Draft, as_text, gather
from ood_core.readers.edge_tables import SOURCES, TARGETS
from ood_core.readers.npz import graph_from_arrays
from ood_core.readers.reading import Reading
from ood_core.readers.tables import Table
from ood_core.readers.tables import key as plain_name

_STRUCTURE = ("nodes", "links", "edges", "elements", "adjacency", "edge_index")
_MAX_TARGETS = 1_000
_SPACE = re.compile(r"\s*")


def parse_json(name: str, text: str) -> list[Any]:
    """The records of a JSON value, a JSON list, or JSON Lines."""
    decoder, values, position = json.JSONDecoder(), [], 0
    try:
        while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            value, position = decoder.raw_decode(text, position)
            values.append(value)
    except json.JSONDecodeError as error:
        raise LensError(f"{name}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise LensError(f"{name} is nested deeper than the limit of {limits.MAX_NESTING} levels.") from None
    if len(values) == 1 and isinstance(values[0], dict) and isinstance(values[0].get("graphs"), list):
        return values[0]["graphs"]
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def is_graph(record: Any) -> bool:
    inner = record.get("graph") if isinstance(record, dict) else None
    return isinstance(record, dict) and (
        any(str(key).lower() in _STRUCTURE for key in record) or is_graph(inner)
    )


def as_table(name: str, records: list[Any], known: Collection[str]) -> Table | None:
    """Flat records as rows, if one of their keys is `known`."""
    if not all(isinstance(r, dict) and not is_graph(r) and "data" not in r for r in records):
        return None
    columns = list(dict.fromkeys(key for record in records for key in record))
    if not any(plain_name(column) in known for column in columns):
        return None
    limits.check(name, "cells", len(columns) * len(records), 25 * limits.MAX_EDGES)
    rows = [[as_text(record.get(column)) for column in columns] for record in records]
    return Table(name, columns, rows, list(range(1, len(rows) + 1)), True)


def _from_rows(name: str, rows: list[list[Any]]) -> Reading | None:
    """Bare lists that are no edges: a matrix, or the two rows of an `edge_index`."""
    if len({len(row) for row in rows}) > 1 or not all(
        isinstance(v, int | float) for row in rows for v in row
    ):
        return None
    values = np.array(rows, np.float64)
    height, width = values.shape
    if height == width and (width > 3 or (width == 3 and np.isin(values, (0, 1)).all())):
        form, arrays = "an adjacency matrix", {"adjacency": values}
    elif height == 2 and width > 3:
        form, arrays = "a row of sources and a row of targets", {"edge_index": values}
    else:
        return None
    graph, notes = graph_from_arrays(name, arrays)
    return Reading([graph], "JSON", [f"{name}: read as {form}.", *notes])


def read_json_graphs(name: str, records: list[Any]) -> Reading:
    if records and all(
        isinstance(record, dict) and "data" in record and not is_graph(record) for record in records
    ):
        records = [{"elements": records}]
    elif records and all(isinstance(record, list) for record in records):
        if (reading := _from_rows(name, records)) is not None:
            return reading
        records = [{"edges": records}]
    finished = []
    for number, record in enumerate(records, 1):
        if not is_graph(record):
            raise LensError(f"{name}: entry {number} is no graph: it has none of {', '.join(_STRUCTURE)}.")
        finished.append(_graph(name if len(records) == 1 else f"{name} #{number}", record))
    graphs, notes = gather(finished, name)
    return Reading(graphs, "JSON", notes)


def _graph(name: str, record: dict[str, Any]) -> tuple[Graph, list[str]]:
    record = {key.lower() if key.lower() in _STRUCTURE else key: value for key, value in record.items()}
    if not any(key in record for key in _STRUCTURE):
        return _graph(name, record["graph"])
    inner = [record[key] for key in ("graph", "data") if isinstance(record.get(key), dict)]
    attributes = {
        key: value[0] if isinstance(value, list) else value
        for part in (record, *inner)
        for key, value in part.items()
        if key not in (*_STRUCTURE, "directed", "multigraph", "x", "num_nodes")
        and (
            not isinstance(value, list | dict) or (key == "y" and isinstance(value, list) and len(value) == 1)
        )
    }
    name = as_text(attributes.get("name")) or name
    if isinstance(targets := record.get("y"), list) and len(targets) > 1:
        attributes |= {f"y{number}": value for number, value in enumerate(targets[:_MAX_TARGETS])}
    numbered = "nodes" not in record and any(isinstance(record.get(key), list) for key in ("x", "node_feat"))
    if "edge_index" in record or (numbered and "edges" in record):
        arrays: dict[str, np.ndarray] = {
            key: np.array(record[key])
            for key in ("edge_index" if "edge_index" in record else "edges", "x", "node_feat", "num_nodes")
            if record.get(key) is not None
        }
        return graph_from_arrays(name, arrays, attributes)
    draft = Draft(name, record.get("directed") is True)
    draft.attributes = attributes
    nodes, edges = _parts(name, record)
    limits.check_size(name, len(nodes), len(edges))
    ids = []
    for position, node in enumerate(nodes):
        values = _flat(node) if isinstance(node, dict) else {"id": node}
        ids.append(as_text(values.pop("id", values.pop("key", position))))
        draft.add_node(ids[-1], values)
    links = [_link(name, number, edge) for number, edge in enumerate(edges, 1)]
    if "adjacency" in record:
        links += [
            (node, other["id"], {})
            for node, others in zip(ids, record["adjacency"], strict=True)
            for other in others
        ]
    ends = {end for source, target, _ in links for end in (as_text(source), as_text(target))}
    named = {as_text(label): ids[row] for row, label in draft.node_values.get("name", {}).items()}
    alias: Mapping[str, str] = {}
    if not ends <= set(ids):  # links then name their ends, or give their places in the list
        by_place = {str(position): node for position, node in enumerate(ids)}
        numeric = all(isinstance(end, int) for source, target, _ in links for end in (source, target))
        alias = named if ends <= named.keys() else by_place if numeric and ends <= by_place.keys() else {}
    for source, target, values in links:
        source, target = as_text(source), as_text(target)
        draft.add_edge(alias.get(source, source), alias.get(target, target), values)
    return draft.finish()


def _parts(name: str, record: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    record = record.get("elements", record)
    if isinstance(record, list):
        return [e for e in record if "source" not in e["data"]], [e for e in record if "source" in e["data"]]
    nodes, edges = record.get("nodes") or [], record.get("links") or record.get("edges") or []
    if isinstance(nodes, dict):
        nodes = [
            {"id": node, **(values if isinstance(values, dict) else {})} for node, values in nodes.items()
        ]
    if not isinstance(nodes, list) or not isinstance(edges, list):
        raise LensError(f"{name}: 'nodes' and 'links' (or 'edges') must be lists.")
    return nodes, edges


def _flat(item: dict[str, Any]) -> dict[str, Any]:
    """Cytoscape and graphology keep attributes one level down."""
    if isinstance(item.get("data"), dict):
        item = item["data"]
    merged = {**item, **(item["attributes"] if isinstance(item.get("attributes"), dict) else {})}
    return {
        "id" if key.lower() == "id" else key: value for key, value in merged.items() if key != "attributes"
    }


def _link(name: str, number: int, edge: Any) -> tuple[Any, Any, dict[str, Any]]:
    if isinstance(edge, list) and len(edge) >= 2:
        extra = edge[2] if len(edge) > 2 else {}
        return edge[0], edge[1], extra if isinstance(extra, dict) else {"weight": extra}
    values = _flat(edge) if isinstance(edge, dict) else {}
    keys = {key.lower(): key for key in values}
    ends = [
        next((values.pop(keys[key]) for key in names if key in keys), None) for names in (SOURCES, TARGETS)
    ]
    if ends[0] is None or ends[1] is None:
        raise LensError(f"{name}: edge {number} lacks a 'source' or a 'target'.")
    source, target = (end.get("id", end.get("index")) if isinstance(end, dict) else end for end in ends)
    return source, target, values
