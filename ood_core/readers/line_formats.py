"""Graphs written a line at a time that are no tables: their first two words are not an edge's ends."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from ood_core.errors import LensError
from ood_core.readers.draft import Draft
from ood_core.readers.reading import Reading

_ARROW = re.compile(r"(?<=\s)(?:--|<-++>)(?=\s)|(?<!-)-++>|→")
_ID = r"""\s*+("[^"\n]*+"|'[^'\n]*+'|[^\s,()'"]++)\s*+"""
TUPLE = rf"\({_ID},{_ID}(?:,([^()\n]*+))?\)"
# networkx writes ids as Python prints them, so those of a grid hold a space.
_NETWORKX_ID = r"(\([^()\n]*\)|[^\s(]\S*)"
_NETWORKX_LINE = rf"{_NETWORKX_ID} {_NETWORKX_ID}(?: (\{{(?:'.*)?\}}))?[ \t]*$"
NETWORKX = rf"(?=\(.*\) \(|.*\}}[ \t]*$){_NETWORKX_LINE}"  # without attributes or tuples, it is a table
_MAX_ATTRIBUTE_TEXT = 10_000


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        if (line := line.strip()) and line[0] != "#":
            yield number, line


def _reading(draft: Draft, form: str) -> Reading:
    draft.declared.clear()  # these formats need not list their nodes
    graph, notes = draft.finish()
    return Reading([graph], form, [f"{draft.name}: read as {form}.", *notes])


def read_sif(name: str, text: str) -> Reading:
    """Cytoscape's `source relation target...`. With a tab anywhere, names may hold spaces."""
    draft, separator = Draft(name), "\t" if "\t" in text else None
    for number, line in _lines(text):
        source, *rest = (word.strip() for word in line.split(separator) if word.strip())
        if len(rest) == 1:
            raise LensError(f"{name}, line {number}: SIF needs a source, a relation and a target.")
        draft.add_node(source)
        for target in rest[1:]:
            draft.add_edge(source, target, {"interaction": rest[0]})
    return _reading(draft, "SIF")


def read_adjacency_list(name: str, text: str) -> Reading:
    draft = Draft(name)
    for _, line in _lines(text):
        source, *targets = re.split(r"[\s,]+", line.strip(","))
        draft.add_node(source)
        for target in targets:
            draft.add_edge(source, target)
    return _reading(draft, "an adjacency list")


def read_tgf(name: str, text: str) -> Reading:
    """yEd's Trivial Graph Format: nodes with their labels, a `#`, then edges."""
    draft, in_edges = Draft(name), False
    for number, line in enumerate(text.split("\n"), 1):
        if not (words := line.split()):
            continue
        if words[0] == "#":
            in_edges = True
        elif not in_edges:
            draft.add_node(words[0], {"label": " ".join(words[1:])})
        elif len(words) < 2:
            raise LensError(f"{name}, line {number}: an edge needs two ends.")
        else:
            draft.add_edge(words[0], words[1])
    return _reading(draft, "TGF")


def read_arrows(name: str, text: str) -> Reading:
    """`a -> b -> c`, as people type it."""
    draft = Draft(name, directed="->" in text or "→" in text)
    for number, line in _lines(text):
        nodes = [node.strip(' \t"') for node in _ARROW.split(line.rstrip(";,"))]
        if "" in nodes:
            raise LensError(f"{name}, line {number}: an edge needs two ends.")
        draft.add_node(nodes[0])
        for position in range(1, len(nodes)):
            draft.add_edge(nodes[position - 1], nodes[position])
    return _reading(draft, "edges joined by arrows")


def read_tuples(name: str, text: str) -> Reading:
    """`[(0, 1), (1, 2)]`, as Python prints a graph's edges."""
    if rest := re.search(r"[^\s,\[\]].{0,30}", re.sub(TUPLE, "", text)):
        raise LensError(f"{name}: '{rest[0]}' is not a pair such as (1, 2).")
    draft = Draft(name)
    for source, target, weight in re.findall(TUPLE, text):
        draft.add_edge(source.strip("'\""), target.strip("'\""), {"weight": weight} if weight else None)
    return _reading(draft, "a list of pairs")


def read_networkx_edges(name: str, text: str) -> Reading:
    """`a b {'weight': 2}`, the default of `networkx.write_edgelist`."""
    draft = Draft(name)
    for number, line in _lines(text):
        if (match := re.match(_NETWORKX_LINE, line)) is None:
            raise LensError(f"{name}, line {number}: this is not two ids and a {{...}} of attributes.")
        draft.add_edge(match[1], match[2], _attributes(match[3] or "{}"))
    return _reading(draft, "a networkx edge list")


def _attributes(text: str) -> dict[str, object]:
    """Only literals are read, never run. Anything else, such as a printed date, costs the attributes."""
    if text == "{}" or len(text) > _MAX_ATTRIBUTE_TEXT:
        return {}
    if '"' not in text and "\\" not in text:
        with suppress(ValueError, RecursionError):
            return json.loads(text.replace("'", '"'))  # the usual case, and several times quicker
    try:
        found = ast.literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", text))
        return {str(name): value for name, value in found.items()}
    except (ValueError, SyntaxError, TypeError, AttributeError, MemoryError):
        return {}
