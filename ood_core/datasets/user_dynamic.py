"""A user's timestamped edges, cut into snapshots for link prediction."""

from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ood_core.datasets.base import DatasetInfo, Settings
from ood_core.datasets.dynamic import (
    LINK,
    MIN_SNAPSHOTS,
    Binning,
    LinkDataset,
    Pool,
    bin_times,
    hold_out,
    split_steps,
)
from ood_core.datasets.registry import own_name
from ood_core.errors import LensError, validated
from ood_core.graphs.snapshots import SnapshotEncoder, Snapshots
from ood_core.readers import limits
from ood_core.readers.detect import file_bytes
from ood_core.readers.timed_edges import Columns, Events, read_events, read_events_file
from ood_core.readers.values import folded

STORED = "events.npz"
MAX_STATES = 4_000_000


class Config(Settings):
    snapshots: int = Field(16, ge=1, le=1000, description="Number of snapshots to cut the time into")
    binning: Binning = Field("count", description="Equally many edges in each snapshot, or equal durations")
    held_out: str = Field("", description="An edge type that training never sees and the test asks for")
    negatives: Literal["any", "seen"] = Field(
        "any", description="Non-links join any nodes, or those seen so far"
    )
    source_column: str = Field("", description="Name or number of the column; found by itself if empty")
    target_column: str = Field("", description="Name or number of the column")
    time_column: str = Field("", description="Name or number of the column")
    type_column: str = Field("", description="Name or number of the column")
    header: bool | None = Field(None, description="Whether the first row holds column names")
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is the first of February")

    def columns(self) -> Columns:
        return Columns(
            self.source_column,
            self.target_column,
            self.time_column,
            self.type_column,
            self.header,
            self.day_first,
        )


class UserLinks(LinkDataset):
    events: Events

    def files(self) -> dict[str, bytes]:
        events, buffer = self.events, BytesIO()
        optional: dict[str, Any] = {"type": events.types, "x": events.features}
        arrays: dict[str, Any] = {"edges": events.pairs, "time": events.times, "ids": np.array(events.ids)}
        np.savez_compressed(
            buffer, **arrays, **{key: value for key, value in optional.items() if value is not None}
        )
        return {STORED: buffer.getvalue()}


def load(path: Path, settings: Mapping[str, Any]) -> UserLinks:
    config = validated(Config, settings, path.name)
    return build(read_events_file(path, config.columns()), config)


def restore(info: DatasetInfo, encoder: SnapshotEncoder, folder: Path) -> UserLinks:
    events = read_events(STORED, file_bytes(folder / STORED))
    dataset = build(events, validated(Config, info.settings, str(folder)))
    dataset.info, dataset.encoder = info, encoder
    return dataset


def cut(events: Events, config: Config) -> tuple[Snapshots, np.ndarray]:
    """All events as snapshots, and the step of each event."""
    if events.features is not None and events.features.ndim == 3:
        time, steps = events.times.astype(np.int64), len(events.features)
    else:
        time = bin_times(events.times, config.snapshots, config.binning)
        steps = int(time.max()) + 1
    limits.check(events.name, "node states (nodes × snapshots)", steps * len(events.ids), MAX_STATES)
    snapshots = Snapshots.merged(events.ids, events.pairs, time, steps)
    snapshots.features = events.features
    snapshots.captions = [_caption(events.times[time == step], events.dated) for step in range(steps)]
    return snapshots, time


def build(events: Events, config: Config) -> UserLinks:
    snapshots, time = cut(events, config)
    if config.held_out:  # explaining compares it with the file's types as they are spelt
        config = config.model_copy(update={"held_out": _spelling(events, config.held_out)})
    name, steps = events.name, snapshots.steps
    if steps < MIN_SNAPSHOTS:
        distinct = len(np.unique(events.times))
        advice = "Ask for more snapshots, or cut by duration."
        if distinct < MIN_SNAPSHOTS:
            advice = f"The file has only {distinct} distinct time(s): give finer times or a longer period."
        raise LensError(
            f"{name} gives too few snapshots: {steps}, where at least {MIN_SNAPSHOTS} are needed "
            f"(three to train, one to validate and one to test). {advice}"
        )
    first, second = split_steps(steps)
    notes = [
        *events.notes,
        f"{name}: {len(events.ids):,} nodes and {len(snapshots.edges):,} edges in {steps} snapshots; "
        f"{first} train, {second - first} validate and {steps - second} test.",
    ]
    shift, held_out = f"The test is the last {steps - second} of {steps} snapshots.", None
    if config.held_out:
        kept, held_out = hold_out(
            events.ids, events.pairs, time, steps, of_type(events, config.held_out), name
        )
        snapshots = replace(snapshots, edges=kept.edges, time=kept.time)
        shift = f"Edges of the type '{config.held_out}' are never seen, and the test asks for exactly those."
    sides = [np.unique(end) for end in events.pairs.T]
    if np.intersect1d(sides[0], sides[1]).size:
        sides = [np.arange(len(events.ids))] * 2
    else:
        notes.append(f"{name}: no source is ever a target, so non-links also join a source to a target.")
    left, right = (
        Pool.seen_so_far(side, snapshots) if config.negatives == "seen" else Pool.of(side, steps)
        for side in sides
    )
    info = DatasetInfo(
        name=own_name(name),
        title=name,
        level="dynamic",
        task=LINK,
        predicts="which nodes link in the next snapshot",
        shift=shift,
        environment_name="snapshot",
        tags=["dynamic", "own-dynamic"],
        settings=config.model_dump(),
        own_data=True,
    )
    dataset = UserLinks(info, _encoder(snapshots.prefix(first - 1)), snapshots, None, held_out, (left, right))
    dataset.events, dataset.notes = events, notes
    _ = dataset.pairs  # an empty split should fail now, not after training
    return dataset


def _spelling(events: Events, kind: str) -> str:
    known = [] if events.types is None else np.unique(events.types).tolist()
    return kind if kind in known else next((word for word in known if folded(word) == folded(kind)), kind)


def of_type(events: Events, kind: str) -> np.ndarray:
    if events.types is None:
        raise LensError(
            f"{events.name} has no column of edge types to hold one out. Name it with type_column."
        )
    if not (chosen := events.types == kind).any():
        known = ", ".join(np.unique(events.types)[:30])
        raise LensError(f"{events.name} has no edge of the type '{kind}'. Its types: {known}.")
    return chosen


def _encoder(training: Snapshots) -> SnapshotEncoder:
    if training.features is None:
        return SnapshotEncoder()
    return SnapshotEncoder(given=training.features.shape[-1]).standardised(training)


def _caption(times: np.ndarray, dated: bool) -> str:
    if not len(times):
        return "no edges"
    ends = [times.min(), times.max()]
    unit = "m" if 0 < ends[1] - ends[0] < 2 * 86_400 else "D"
    words = [
        str(np.datetime64(int(end), "s").astype(f"datetime64[{unit}]")).replace("T", " ")
        if dated
        else f"{end:.10g}"
        for end in ends
    ]
    return " to ".join(dict.fromkeys(words))
