"""Static word vectors from the shipped table, which `scripts/build_word_table.py` makes."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import ClassVar, Literal

import numpy as np

from ood_core import paths
from ood_core.graphs import sentences
from ood_core.graphs.encoders import Encoder
from ood_core.graphs.graph import Graph, Kind

WORD_TABLE = paths.ASSETS / "word_table.npz"
WORD_DIM = 192
NO_PARSER = (
    "No dependency parser is installed, so neighbouring words are linked, which is not what this run "
    "trained on."
)
BY_CHAIN = "Neighbouring words are linked, as in this run's training."


@cache
def _table() -> tuple[dict[str, int], np.ndarray]:
    with np.load(WORD_TABLE, allow_pickle=False) as stored:
        pieces = stored["pieces"].tobytes().decode().split("\n")
        return {piece: row for row, piece in enumerate(pieces)}, stored["codes"] * stored["step"]


@lru_cache(maxsize=200_000)
def _pieces(word: str) -> tuple[int, ...]:
    """WordPiece's greedy split, after BERT's lower-casing and stripping of accents."""
    rows = _table()[0]
    word = unicodedata.normalize("NFD", word.lower().replace("’", "'"))
    word = "".join(letter for letter in word if unicodedata.category(letter) != "Mn")[:100]
    # The table has no piece for the contraction, and its three letters would say nothing of negation.
    parts = ["not"] if word == "n't" else "".join(c if c.isalnum() else f" {c} " for c in word).split()
    found: list[int] = []
    for part in parts:
        start = 0
        own: list[int] = []
        while start < len(part):
            prefix = "##" * (start > 0)
            end = next((end for end in range(len(part), start, -1) if prefix + part[start:end] in rows), None)
            if end is None:
                own = []
                break
            own.append(rows[prefix + part[start:end]])
            start = end
        found += own
    return tuple(found)


class WordEncoder(Encoder):
    """A word is the mean of its pieces.

    Static vectors keep a highlighted word honest about its own meaning.
    """

    kind: ClassVar[Kind] = "sentence"
    type: str = "words"
    links: Literal["parse", "chain"]

    @property
    def node_dim(self) -> int:
        return WORD_DIM

    def prepare(self, graphs: Sequence[Graph]) -> list[Graph]:
        """A graph that brings its own parse keeps it; `meta["fixed"]` keeps any links as they are."""
        waiting = [g for g in graphs if g.meta["links"] == "chain" and not g.meta.get("fixed")]
        if self.links == "parse" and waiting and sentences.parser_available():
            linked = sentences.parse(waiting)
        else:
            note = NO_PARSER if self.links == "parse" else BY_CHAIN
            linked = [replace(graph, meta={**graph.meta, "notes": [note]}) for graph in waiting]
        changed = dict(zip(waiting, linked, strict=True))
        return [changed.get(graph, graph) for graph in graphs]

    def warnings(self, graph: Graph) -> list[str]:
        unknown = [word for word in graph.node_labels if not _pieces(word) and any(map(str.isalpha, word))]
        return [f"The English word table has nothing for: {', '.join(unknown[:8])}."] if unknown else []

    def node_features(self, graphs: Sequence[Graph]) -> np.ndarray:
        words: dict[str, int] = {}
        rows = [words.setdefault(word, len(words)) for graph in graphs for word in graph.node_labels]
        table = _table()[1]
        vectors = np.zeros((len(words), WORD_DIM), np.float32)
        for word, row in words.items():
            if pieces := _pieces(word):
                vectors[row] = table[list(pieces)].mean(0)
        return vectors[rows]
