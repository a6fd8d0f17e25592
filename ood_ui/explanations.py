"""Explanations that pages ask for again and again."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import streamlit as st

from ood_core.analysis.explain import explain
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph
from ood_core.runs.run import Run
from ood_core.training.devices import memory_advice

T = TypeVar("T")
_REMEMBERED = 24


def remembered(key: Hashable, compute: Callable[[], T]) -> T:
    """A small cache in the visitor's own session, for results that come from an upload."""
    cache: OrderedDict[Hashable, Any] = st.session_state.setdefault("remembered", OrderedDict())
    if key not in cache:
        with memory_advice():
            cache[key] = compute()
        while len(cache) > _REMEMBERED:
            cache.popitem(last=False)
    cache.move_to_end(key)
    return cache[key]


def explain_own(run: Run, graph: Graph, task: str | None = None) -> Explanation:
    return remembered(("explanation", run, graph, task), lambda: explain(run, [graph], task)[0])


def explain_shared(run: Run, graphs: Sequence[Graph], task: str | None = None) -> list[Explanation]:
    """For a dataset's graphs and the examples, which are the same objects for every visitor."""
    return _explain_shared(run, tuple(graphs), task)


@lru_cache(maxsize=160)
def _explain_shared(run: Run, graphs: tuple[Graph, ...], task: str | None) -> list[Explanation]:
    with memory_advice():
        return explain(run, graphs, task)
