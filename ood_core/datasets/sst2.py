"""Graph-SST2: word graphs from the Stanford Sentiment Treebank, trained long and tested short."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

import numpy as np
from pydantic import Field

from ood_core.datasets import stored_graphs
from ood_core.datasets.base import DatasetInfo, GraphDataset, Settings
from ood_core.datasets.downloads import fetch
from ood_core.errors import LensError
from ood_core.graphs import sentences
from ood_core.graphs.graph import Graph
from ood_core.graphs.task import Task
from ood_core.graphs.word_encoder import WordEncoder

NEUTRAL = 2
SHORTEST_TRAINING = 9
TEST_LENGTHS = (3, 4)
# Longer parts of a sentence mostly repeat the sentence itself.
LONGEST_PART = 16
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "``": '"', "''": '"', "`": "'"}


class Config(Settings):
    links: Literal["auto", "parse", "chain"] = Field(
        "auto", description="Dependency arcs, or neighbouring words"
    )


@dataclass(frozen=True)
class Phrase:
    words: tuple[str, ...]
    word_labels: tuple[int, ...]
    label: int  # 0 to 4
    whole: bool

    @property
    def text(self) -> tuple[str, ...]:
        return tuple(word.lower() for word in self.words)


def files(name: str) -> list[str]:
    return [f"sst/trees/{part}.txt" for part in ("train", "dev", "test")]


def load(name: str, config: Config) -> GraphDataset:
    parsed = config.links == "parse" or (config.links == "auto" and sentences.parser_available())
    links: Literal["parse", "chain"] = "parse" if parsed else "chain"
    info = DatasetInfo(
        name=name,
        title="Graph-SST2",
        kind="sentence",
        task=Task(type="classes", names=["negative", "positive"]),
        predicts="whether a sentence from a film review is negative or positive",
        shift=(
            "Training texts have 9 or more tokens and test phrases 3 or 4; `sentences` is the standard "
            "test set."
        ),
        credit="Stanford Sentiment Treebank (Socher et al. 2013), labelled by crowd workers.",
        tags=["sentence"],
        settings={"links": links},
    )
    makers = {split: partial(_graphs, split, links) for split in ("train", "val", "test", "sentences")}
    return GraphDataset(info, WordEncoder(links=links), makers)


def _graphs(split: str, links: str) -> list[Graph]:
    def chains() -> list[Graph]:
        return [_graph(phrase) for phrase in phrases()[split]]

    def parses() -> list[Graph]:
        if not sentences.parser_available():
            raise LensError(
                'These graphs need the parser: pip install ".[parser]", then python -m spacy download '
                f"{sentences.PARSER_MODEL}. Without it, choose the run with links=chain."
            )
        return sentences.parse(chains())

    return stored_graphs.cached(f"sst2-{split}-parse-1", parses) if links == "parse" else chains()


def _graph(phrase: Phrase) -> Graph:
    graph = sentences.sentence_graph(phrase.words)
    graph.node_data["truth"] = np.array(phrase.word_labels) != NEUTRAL
    graph.meta["y"] = int(phrase.label > NEUTRAL)
    return graph


@cache
def phrases() -> dict[str, list[Phrase]]:
    """No test text is a training text, and no short test phrase occurs anywhere inside one."""
    train, dev, test = (
        [
            phrase
            for line in fetch(file).read_text(encoding="utf-8").split("\n")
            for phrase in _phrases_of(line)
        ]
        for file in files("sst2")
    )

    def polar(candidates: Iterator[Phrase]) -> list[Phrase]:
        return [phrase for phrase in candidates if phrase.label != NEUTRAL]

    def distinct(candidates: list[Phrase], barred: set[tuple[str, ...]]) -> list[Phrase]:
        return [phrase for text, phrase in {p.text: p for p in candidates}.items() if text not in barred]

    val, standard = polar(p for p in dev if p.whole), polar(p for p in test if p.whole)
    long = polar(
        p for p in train if len(p.words) >= SHORTEST_TRAINING and (p.whole or len(p.words) <= LONGEST_PART)
    )
    texts = [phrase.text for phrase in train if phrase.whole]
    spans = {text[i : i + n] for text in texts for n in TEST_LENGTHS for i in range(len(text) - n + 1)}
    return {
        "train": distinct(long, {phrase.text for phrase in val + standard}),
        "val": val,
        "test": distinct(polar(p for p in test if len(p.words) in TEST_LENGTHS), spans),
        "sentences": standard,
    }


def _phrases_of(tree: str) -> Iterator[Phrase]:
    words: list[str] = []
    word_labels: list[int] = []
    opened: list[tuple[int, int]] = []
    # Only an ASCII space separates: a few tokens hold a no-break space.
    for token in re.findall(r"\(\d|\)|[^ ()]+", tree):
        if token[0] == "(":
            opened.append((int(token[1]), len(words)))
        elif token == ")":
            label, start = opened.pop()
            if len(words) - start >= min(TEST_LENGTHS) or not opened:
                yield Phrase(tuple(words[start:]), tuple(word_labels[start:]), label, not opened)
        else:
            words.append(_ESCAPES.get(token, token.replace("\\", "")))
            word_labels.append(opened[-1][0])
