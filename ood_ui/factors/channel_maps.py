"""One map per channel, and a graph's nearest neighbours in each."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import streamlit as st

from ood_core.analysis.atlas import Atlas
from ood_core.analysis.channels import Channels
from ood_core.analysis.projection import place
from ood_core.datasets.base import GraphDataset
from ood_core.figures import charts
from ood_core.figures.draw import draw
from ood_core.figures.factors import factor_marks, narrow_map
from ood_core.figures.palette import category
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph
from ood_core.runs.run import Run
from ood_ui import catalogue, maps
from ood_ui.graph_view import line, picture
from ood_ui.page import legend, plain, theme

OWN_FACTOR, OWN_CLUSTERS = "each channel's leading factor", "each channel's own environments"
ACROSS = 4
NEIGHBOURS = 3


def colour_options(run: Run) -> list[str]:
    channels = Channels(run)
    clustered = [OWN_CLUSTERS] * ("view/channel_environments" in run.arrays)
    # The true environment of a generated set is one of its factors.
    general = [name for name in Atlas(run).colourings() if name.removeprefix("true ") not in channels.factors]
    return [*channels.factors, OWN_FACTOR, *clustered, *general]


def _colouring(run: Run, colour: str, channel: int) -> maps.Colouring:
    channels = Channels(run)
    if colour == OWN_CLUSTERS:
        names = [f"env. {number + 1}" for number in range(run.record.config["environments"])]
        return run.arrays["view/channel_environments"][:, channel], names
    factor = channels.lead(channel)[0] if colour == OWN_FACTOR else colour
    if factor not in channels.factors:
        return Atlas(run).colourings()[colour]
    return channels.values(factor), [f"no {factor}", factor] if channels.known else factor


def _grid(channels: Sequence[int]) -> Iterator[tuple[int, Any]]:
    for start in range(0, len(channels), ACROSS):
        yield from zip(channels[start : start + ACROSS], st.columns(ACROSS), strict=False)


def _title(channels: Channels, channel: int) -> None:
    factor, share = channels.lead(channel)
    line(f"{share:.0%} {factor}", f"Channel {channel + 1}")


def show_maps(run: Run, colour: str, own: Explanation | None) -> None:
    channels, hover = Channels(run), Atlas(run).hover()
    for channel, column in _grid(channels.order):
        space = channels.space(channel)
        star = None if own is None else place(run.arrays, space, maps.own_point(run, space, own))[0]
        coordinates, colouring = run.arrays[f"coords/{space}"], _colouring(run, colour, channel)
        figure = charts.scatter_map(coordinates, *colouring, hover, theme(), maps.selection(run), star, 330)
        with column.container(gap="xsmall"):
            _title(channels, channel)
            maps.selectable(narrow_map(figure), run, f"map:{run.id}:{space}")


def _card(graph: Graph, text: str, height: int = 130) -> None:
    picture(draw(graph, factor_marks(graph), theme(), 210, height), graph.name)
    line(text)


def show_neighbours(run: Run, own: Explanation | None, key: str = "neighbours") -> None:
    """Of `own` or else of the first selected graph, or of a test graph."""
    dataset = catalogue.dataset_of(run, key)
    if not isinstance(dataset, GraphDataset):
        return
    channels, atlas = Channels(run), Atlas(run)
    row = None if own is not None else [*maps.selection(run), _example(run)][0]
    graph = own.graph if own is not None else atlas.graphs(dataset, [row or 0])[0]
    st.caption(
        "Neighbours should agree on the channel's leading factor. The very nearest often agree on more, "
        "because a channel keeps faint traces of the other factors."
    )
    if channels.known:
        legend([(name, category(number), "line") for number, name in enumerate(channels.factors)])
    left, right = st.columns([1, ACROSS])
    with left.container(border=True, gap="xsmall"):
        line("", "This graph")
        _card(graph, graph.name, 200)
        if row is not None and not channels.known:
            st.caption("  \n".join(plain(_fact(channels, factor, row)) for factor in channels.factors))
    with right:
        for channel, column in _grid(channels.order):
            point = (
                channels.points(channel)[row]
                if own is None
                else maps.own_point(run, channels.space(channel), own)
            )
            rows = channels.neighbours(channel, point, NEIGHBOURS, row)
            with column.container(border=True, gap="xsmall"):
                _title(channels, channel)
                for near, neighbour in zip(rows, atlas.graphs(dataset, rows), strict=True):
                    fact = _fact(channels, channels.lead(channel)[0], near)
                    _card(neighbour, f"{atlas['split'][near]} {atlas['index'][near]} · {fact}")


def _fact(channels: Channels, factor: str, row: int) -> str:
    value = channels.values(factor)[row]
    return "no " * (not value) + factor if channels.known else f"{factor} {value:.3g}"


def _example(run: Run) -> int:
    """A test graph of median size."""
    atlas = Atlas(run)
    rows = np.flatnonzero(atlas["split"] == "test")
    return int(rows[np.argsort(atlas["nodes"][rows], kind="stable")[len(rows) // 2]])
