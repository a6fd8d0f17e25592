"""GML, also without labels and with repeated edges, both of which networkx refuses."""

import html
import re
from typing import Any

from ood_core.errors import LensError
from ood_core.readers import limits
from ood_core.readers.draft import Draft, gather
from ood_core.readers.reading import Reading
from ood_core.readers.text import line_of

_TOKEN = re.compile(r'"[^"]*"|#[^\n]*|[\[\]]|[^\s\[\]"]+|"')
_ID_KEYS = ("id", "source", "target")
Block = list[tuple[str, Any]]


def read_gml(name: str, text: str) -> Reading:
    blocks = [
        value for key, value in _parse(name, text) if key.lower() == "graph" and isinstance(value, list)
    ]
    finished = []
    for number, block in enumerate(blocks, 1):
        draft = Draft(name if len(blocks) == 1 else f"{name} #{number}")
        draft.attributes = _scalars(block)
        draft.directed = draft.attributes.pop("directed", "0") == "1"
        for kind, ends in (("node", ["id"]), ("edge", ["source", "target"])):
            for item in (
                _scalars(value) for key, value in block if key.lower() == kind and isinstance(value, list)
            ):
                if missing := [end for end in ends if end not in item]:
                    raise LensError(f"{name}: a {kind} has no '{missing[0]}'.")
                ids = [item.pop(end) for end in ends]
                if kind == "node":
                    draft.add_node(ids[0], item)
                else:
                    draft.add_edge(ids[0], ids[1], item)
        finished.append(draft.finish())
    graphs, notes = gather(finished, name)
    return Reading(graphs, "GML", notes)


def _scalars(block: Block) -> dict[str, Any]:
    """A repeated key is a list, which is how networkx writes one."""
    found: dict[str, list[str]] = {}
    for key, value in block:
        if isinstance(value, str) and value != "_networkx_list_start":
            found.setdefault(key.lower() if key.lower() in _ID_KEYS else key, []).append(value)
    return {
        key: values if len(values) > 1 and key not in _ID_KEYS else values[-1]
        for key, values in found.items()
    }


def _parse(name: str, text: str) -> Block:
    stack: list[Block] = [[]]
    key = None
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token[0] == "#":
            continue
        if token == "]" and key is None and len(stack) > 1:
            stack.pop()
        elif token in ("]", '"') or (key is None and token[0] in '["'):
            raise LensError(f"{name}, line {line_of(text, match.start())}: unexpected {token[:20]} in GML.")
        elif key is None:
            key = token
        else:
            value: Any = [] if token == "[" else html.unescape(token[1:-1]) if token[0] == '"' else token
            stack[-1].append((key, value))
            if token == "[":
                stack.append(value)
                limits.check(name, "levels of nesting", len(stack), limits.MAX_NESTING)
            key = None
    if len(stack) > 1:
        raise LensError(f"{name} ends inside a '[' block: the GML is cut short.")
    return stack[0]
