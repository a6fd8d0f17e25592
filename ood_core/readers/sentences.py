"""Plain sentences, and CoNLL-U with its own parse."""

import re
from collections.abc import Iterable, Mapping
from unicodedata import normalize

from ood_core.errors import LensError
from ood_core.graphs.graph import Graph, edge_array, first_of_each_edge
from ood_core.graphs.sentences import sentence_graph, tokenise
from ood_core.readers import limits
from ood_core.readers.reading import Reading


def read_sentences(name: str, entries: Iterable[tuple[int, str, Mapping[str, str]]]) -> Reading:
    """Each entry is a line number, a sentence and the row's other columns."""
    graphs, empty = [], []
    for line, text, columns in entries:
        words = tokenise(normalize("NFC", text))  # else an accent saved apart cuts its word in two
        limits.check(f"{name}, line {line}", "words in one sentence", len(words), limits.MAX_WORDS)
        if words:
            graphs.append(sentence_graph(words, " ".join(text.split())))
            graphs[-1].meta |= {"columns": dict(columns), "line": line}
        else:
            empty.append(line)
    if not graphs:
        raise LensError(f"{name} holds no sentence.")
    notes = (
        [f"{name}: left out {len(empty)} row(s) without text, the first on line {empty[0]}."] if empty else []
    )
    return Reading(graphs, "sentences", notes)


def read_conllu(name: str, text: str) -> Reading:
    graphs = []
    rows: list[tuple[int, list[str]]] = []
    comments: dict[str, str] = {}
    for line, content in enumerate([*text.split("\n"), ""], 1):
        if content.startswith("#"):
            key, _, value = content[1:].partition("=")
            comments[key.strip()] = value.strip()
        elif content.strip():
            fields = content.strip().split("\t") if "\t" in content else content.split()
            if len(fields) < 7:
                raise LensError(
                    f"{name}, line {line}: CoNLL-U has ten columns, but this line has {len(fields)}."
                )
            if not re.fullmatch(r"\d+[-.]\d+", fields[0]):  # ranges and empty nodes are not words
                rows.append((line, fields))
        elif rows:
            graphs.append(_parsed_sentence(name, rows, comments))
            rows, comments = [], {}
    if not graphs:
        raise LensError(f"{name} holds no sentence.")
    return Reading(graphs, "CoNLL-U")


def _parsed_sentence(name: str, rows: list[tuple[int, list[str]]], comments: dict[str, str]) -> Graph:
    limits.check(name, "words in one sentence", len(rows), limits.MAX_WORDS)
    words = [fields[1] for _, fields in rows]
    graph = sentence_graph(words, comments.pop("text", "") or " ".join(words))
    graph.meta["columns"] = comments
    positions = {fields[0]: position for position, (_, fields) in enumerate(rows)}
    arcs = []
    for position, (line, fields) in enumerate(rows):
        if fields[6] in positions:
            arcs.append((positions[fields[6]], position))
        elif fields[6] not in ("0", "_"):
            raise LensError(
                f"{name}, line {line}: the head '{fields[6][:20]}' is not a word of this sentence."
            )
    if any(fields[6] != "_" for _, fields in rows):
        graph.edges = edge_array(arcs)[first_of_each_edge(edge_array(arcs))]
        graph.meta["links"] = "parse"
    return graph
