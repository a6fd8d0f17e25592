"""A readable part of a dynamic graph: a few focal nodes, and everyone they ever hear from."""

from dataclasses import dataclass

import numpy as np

from ood_core.graphs.snapshots import Snapshots

MIN_FOCAL, MAX_FOCAL = 3, 12
EDGES_PER_STEP = 110
MAX_OUTER = 500
INNER_RADIUS = 0.42


@dataclass(frozen=True)
class Cast:
    """`xy` [N,2] puts the `focal` nodes on an inner ring and the `outer` ones around them; else NaN."""

    focal: np.ndarray
    outer: np.ndarray
    xy: np.ndarray
    complete: bool  # whether every neighbour has a place


def regulars(snapshots: Snapshots) -> np.ndarray:
    """Nodes that hear from others in most snapshots, as many as one picture can hold."""
    _, receiver, edge = snapshots.messages()
    count = snapshots.num_nodes
    steps_active = np.bincount(np.unique(snapshots.time[edge] * count + receiver) % count, minlength=count)
    messages = np.bincount(receiver, minlength=count)
    ranked = np.lexsort((messages, -steps_active))[: min(MAX_FOCAL, np.count_nonzero(messages))]
    fitting = int((np.cumsum(messages[ranked]) <= EDGES_PER_STEP * snapshots.steps).sum())
    return ranked[: max(MIN_FOCAL, fitting)]


def cast_of(snapshots: Snapshots, focal: np.ndarray) -> Cast:
    """The outer ring is sorted by group, and then by where a node's focal neighbours lie."""
    sender, receiver, _ = snapshots.messages()
    xy = np.full((snapshots.num_nodes, 2), np.nan)
    xy[focal] = INNER_RADIUS * _ring(len(focal))
    heard = np.isin(receiver, focal) & ~np.isin(sender, focal)
    others, place, counts = np.unique(sender[heard], return_inverse=True, return_counts=True)
    pull = np.zeros((len(others), 2))
    np.add.at(pull, place, xy[receiver[heard]])
    shown = np.argsort(-counts, kind="stable")[:MAX_OUTER]
    angle = (np.arctan2(*pull[shown].T) + np.pi / len(focal)) % (2 * np.pi)
    groups = snapshots.node_data.get("group", np.zeros(snapshots.num_nodes))
    outer = others[shown][np.lexsort((angle, groups[others[shown]]))]
    xy[outer] = _ring(len(outer))
    return Cast(focal, outer, xy, len(outer) == len(others))


def _ring(count: int) -> np.ndarray:
    """Clockwise from the top."""
    angles = 2 * np.pi * np.arange(count) / max(count, 1)
    return np.stack([np.sin(angles), np.cos(angles)], axis=1)
