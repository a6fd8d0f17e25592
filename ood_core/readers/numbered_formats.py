"""Pajek and Matrix Market: formats that announce a size and then number their nodes from 1."""

import re

import numpy as np

from ood_core.errors import LensError
from ood_core.graphs.graph import edge_array
from ood_core.readers import limits
from ood_core.readers.draft import simple_graph
from ood_core.readers.edge_tables import matrix_graph
from ood_core.readers.reading import Reading
from ood_core.readers.values import is_number, numbers

_WORD = re.compile(r'"([^"]*)"|(\S+)')


def _node(name: str, line: int, word: str, count: int) -> int:
    if not (word.isdecimal() and len(word) < 12 and 1 <= int(word) <= count):
        raise LensError(f"{name}, line {line}: '{word[:30]}' is not a node number from 1 to {count}.")
    return int(word) - 1


def _from_one(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]


def read_pajek(name: str, text: str) -> Reading:
    limits.check(name, "lines", text.count("\n"), limits.MAX_NODES + limits.MAX_EDGES)
    section, count, first_mode, matrix_row, directed = "", 0, 0, 0, False
    labels: dict[int, str] = {}
    ends: list[int] = []
    weights: list[str] = []
    for line, content in enumerate(text.split("\n"), 1):
        words = [a or b for a, b in _WORD.findall(content)] if '"' in content else content.split()
        if not words or words[0].startswith("%"):
            continue
        if words[0].startswith("*"):
            section, matrix_row = words[0][1:].lower(), 0
            if section in ("partition", "vector", "permutation", "cluster", "network") and count:
                break  # a project file goes on with other objects, which have vertex lists of their own
            if section == "vertices":
                if len(words) < 2 or not words[1].isdecimal():
                    raise LensError(f"{name}, line {line}: *Vertices needs the number of nodes.")
                count = int(words[1][:18])
                first_mode = int(words[2][:18]) if len(words) > 2 and words[2].isdecimal() else 0
                limits.check_size(name, nodes=count)
        elif section == "vertices":
            labels[_node(name, line, words[0], count)] = words[min(1, len(words) - 1)]
        elif section == "matrix":
            row = numbers(words, f"{name}, line {line}")
            for target in np.flatnonzero(row):
                ends += (matrix_row, first_mode + int(target))
                weights.append(words[target])
            matrix_row += 1
        elif section in ("arcs", "edges", "arcslist", "edgeslist"):
            words = words[words[0].endswith(":") :]  # a relation's number
            listed = section.endswith("list")
            if len(words) < 2 - listed:
                raise LensError(f"{name}, line {line}: an edge needs two ends.")
            directed = directed or section.startswith("arcs")
            for word in words[1:] if listed else words[1:2]:
                ends += (_node(name, line, words[0], count), _node(name, line, word.lstrip("-"), count))
                weights.append(words[2] if not listed and len(words) > 2 and is_number(words[2]) else "1")
    data = {"weight": numbers(weights, name)}
    graph, notes = simple_graph(name, _from_one(count), edge_array(ends), None, data, directed=directed)
    if labels:
        graph.labels = [labels.get(position, node) for position, node in enumerate(graph.ids)]
    return Reading([graph], "Pajek", notes)


def read_matrix_market(name: str, text: str) -> Reading:
    limits.check(name, "lines", text.count("\n"), 10 * limits.MAX_EDGES)
    lines = text.lstrip().split("\n")
    banner = lines[0].lower().split()
    rows = (
        (line, words)
        for line, content in enumerate(lines, 1)
        if (words := content.split()) and words[0][0] != "%"
    )
    line, size = next(rows, (1, []))
    dense, general = "array" in banner, "general" in banner
    if len(size) != 3 - dense or not all(word.isdecimal() for word in size):
        raise LensError(
            f"{name}, line {line}: Matrix Market needs a size line here: rows, columns and entries."
        )
    height, width, *entries = (int(word[:18]) for word in size)
    limits.check_size(name, max(height, width), entries[0] if entries else height * width // 10)
    body = list(rows)
    full = height * width if general else height * (height + (-1 if "skew-symmetric" in banner else 1)) // 2
    if len(body) != (expected := entries[0] if entries else full):
        raise LensError(f"{name} announces {expected:,} entries but holds {len(body):,}.")
    if dense:
        if height != width:
            raise LensError(f"{name}: a dense adjacency matrix must be square, not {height} by {width}.")
        values = np.zeros((height, height))
        places = (
            np.ones(values.shape, bool)
            if general
            else np.triu(np.ones(values.shape, bool), "skew-symmetric" in banner)
        )
        values[places] = numbers([words[0] for _, words in body], name)
        graph, notes = matrix_graph(
            name, _from_one(height), values.T if general else values + np.triu(values, 1).T
        )
        return Reading([graph], "Matrix Market", notes)
    offset = 0 if height == width else height
    ends = [
        (
            _node(name, line, words[0], height),
            offset + _node(name, line, words[1] if len(words) > 1 else "", width),
        )
        for line, words in body
    ]
    ids = (
        [f"r{n}" for n in _from_one(height)] + [f"c{n}" for n in _from_one(width)]
        if offset
        else _from_one(height)
    )
    data = {"weight": numbers([words[2] if len(words) > 2 else "1" for _, words in body], name)}
    graph, notes = simple_graph(name, ids, edge_array(ends), None, data, directed=general and not offset)
    return Reading(
        [graph],
        "Matrix Market",
        notes + [f"{name} is not square, so rows and columns are two sets of nodes."] * bool(offset),
    )
