"""Sentences as graphs of words, linked to their neighbours or by a dependency parse."""

import re
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from ood_core.graphs.graph import Graph, edge_array, numbered

PARSER_MODEL = "en_core_web_sm"
# As in the treebank: "isn't" is "is" and "n't", and punctuation stands alone.
_TOKEN = re.compile(
    r"(?i)\w+?(?=n['’]t\b)|n['’]t\b|['’](?:s|re|ve|ll|d|m)\b|\d+(?:[.,]\d+)+|\w+(?:-\w+)*|\.\.\.|--|[^\w\s]"
)
_PARSER_LOCK = threading.Lock()


def tokenise(text: str) -> list[str]:
    return _TOKEN.findall(text)


def chain(count: int) -> np.ndarray:
    return np.column_stack([np.arange(count - 1), np.arange(1, count)])


def sentence_graph(words: Sequence[str], name: str = "") -> Graph:
    """Neighbouring words linked. `meta["links"]` says `chain` here and `parse` after parsing."""
    return Graph(
        numbered(len(words)),
        chain(len(words)),
        name or " ".join(words),
        "sentence",
        words,
        meta={"links": "chain"},
    )


def parser_available() -> bool:
    return find_spec("spacy") is not None and find_spec(PARSER_MODEL) is not None


@cache
def _parser() -> Any:
    import spacy

    return spacy.load(PARSER_MODEL, exclude=["tagger", "attribute_ruler", "lemmatizer", "ner", "senter"])


def parse(graphs: Sequence[Graph]) -> list[Graph]:
    """The same words under spaCy's dependency arcs, each graph one tree."""
    from spacy.tokens import Doc

    with _PARSER_LOCK:
        nlp = _parser()
        docs = (
            Doc(nlp.vocab, words=list(g.node_labels), sent_starts=[True] + [False] * (g.num_nodes - 1))
            for g in graphs
        )
        arcs = [
            [(word.head.i, word.i) for word in doc if word.head.i != word.i]
            for doc in nlp.pipe(docs, batch_size=128)
        ]
    return [with_links(graph, edge_array(pairs), "parse") for graph, pairs in zip(graphs, arcs, strict=True)]


def with_links(graph: Graph, edges: np.ndarray, links: str) -> Graph:
    return replace(graph, edges=edges, edge_data={}, meta={**graph.meta, "links": links})
