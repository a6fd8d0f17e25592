"""Timestamped edge lists: a table, or an `.npz` that may also hold node features."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ood_core.errors import LensError
from ood_core.graphs.graph import numbered
from ood_core.readers import archives, json_graphs, limits, values
from ood_core.readers.detect import file_bytes
from ood_core.readers.draft import look_alikes
from ood_core.readers.edge_tables import SOURCES, TARGETS, align_whole_ids
from ood_core.readers.foreign import refuse_foreign
from ood_core.readers.layouts import SMILES_COLUMNS
from ood_core.readers.npz import load_arrays
from ood_core.readers.tables import Table, key, read_table
from ood_core.readers.text import counted, decode

TIMES = (
    "time", "timestamp", "datetime", "date", "unixtime", "unixts", "ts", "t", "snapshot", "step",
    "when", "day", "week", "month", "year", "datum", "zeit",
)  # fmt: skip
TYPES = ("type", "edgetype", "kind", "relation", "category", "label")
# Numbers in this range are seconds since 1970; 1e3, 1e6 or 1e9 times larger, they count parts of a second.
UNIX_RANGE = (1e8, 5e9)
_SAMPLE = 200
_KNOWN = (*SOURCES, *TARGETS, *TIMES)
_ROW_IDS = ("id", "index", "eventid", "edgeid", "messageid")
_AMOUNTS = ("weight", "value", "rating", "score", "count", "amount")
_USERS, _ITEMS = ("user", "userid", "customer", "customerid"), ("item", "itemid", "movieid", "productid")


@dataclass(frozen=True)
class Columns:
    """Corrections to how a table is read. Columns go by name, or by position counted from 1."""

    source: str | None = None
    target: str | None = None
    time: str | None = None
    type: str | None = None
    header: bool | None = None
    day_first: bool | None = None


@dataclass
class Events:
    name: str
    ids: list[str]
    pairs: np.ndarray  # [E,2]
    times: np.ndarray  # [E]; seconds since 1970 where `dated`
    dated: bool = False
    types: np.ndarray | None = None  # [E] text
    features: np.ndarray | None = None  # [N,F], or [T,N,F] with `times` counting from 0
    notes: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)


def read_events_file(path: Path, columns: Columns | None = None) -> Events:
    return read_events(path.name, file_bytes(path), columns)


def read_events(name: str, content: bytes, columns: Columns | None = None) -> Events:
    refuse_foreign(name, content)
    if name.lower().endswith(".npz"):
        events = _from_arrays(name, load_arrays(name, content))
    else:
        columns = columns or Columns()
        events = _from_table(_table(name, content, columns.header), columns)
    if not np.isfinite(events.times).all():
        raise LensError(f"{name}: entry {int(np.isfinite(events.times).argmin()) + 1} has no finite time.")
    if (loops := events.pairs[:, 0] == events.pairs[:, 1]).all():
        raise LensError(f"{name} has no edge between two different nodes.")
    if loops.any():
        events.notes.append(f"{name}: dropped {counted(int(loops.sum()), 'self-loop')}.")
        types = None if events.types is None else events.types[~loops]
        events = replace(events, pairs=events.pairs[~loops], times=events.times[~loops], types=types)
    limits.check_size(name, len(events.ids), len(events.pairs))
    for unit in (1, 1e3, 1e6, 1e9):
        if (
            not events.dated
            and UNIX_RANGE[0] < events.times.min() / unit <= events.times.max() / unit < UNIX_RANGE[1]
        ):
            events = replace(events, times=events.times / unit, dated=True)
    return events


def _table(name: str, content: bytes, header: bool | None) -> Table:
    if content.startswith(b"\x1f\x8b"):
        content = archives.gunzip(name, content)
    text = "" if content.startswith(b"PK\x03\x04") else decode(name, content)[0]
    if re.match(r'\s*(\[\s*)?\{\s*"', text):
        records = json_graphs.parse_json(name, text)
        if len(records) == 1 and isinstance(records[0], dict):  # node-link
            listed = records[0].get("links", records[0].get("edges"))
            records = listed if isinstance(listed, list) else records
        if (table := json_graphs.as_table(name, records, _KNOWN)) is not None:
            return table
    elif not re.match(r"(?i)\s*(<[?!g]|(di)?graph\b[^,;\t\n]*[\[{]|\*(vertices|network))", text):
        return read_table(name, content, _KNOWN, header)
    raise LensError(f"{name} is no list of events. Export its edges as a table of source, target and time.")


def _from_table(table: Table, columns: Columns) -> Events:
    name = table.name
    if (molecules := table.find(SMILES_COLUMNS[:3])) is not None and not columns.source:
        raise LensError(
            f"{name} holds molecules (in '{table.columns[molecules]}'), not timestamped edges. "
            "Use a method or run for whole graphs, such as gil or ames/gil."
        )
    table = table if columns.time else _with_whole_dates(table)
    if len(table.columns) < 3 or not table.rows:
        raise LensError(
            f"{name} needs rows of source, target and time, but has {counted(len(table.columns), 'column')} "
            f"and {counted(len(table.rows), 'row')}."
        )
    source, target, time, kind = (
        table.position(given) if given else table.find(names)
        for given, names in zip(
            (columns.source, columns.target, columns.time, columns.type),
            (SOURCES, TARGETS, TIMES, TYPES),
            strict=True,
        )
    )
    if (
        len(table.columns) > 3
        and source is not None
        and not columns.source
        and key(table.columns[source]) == "start"
        and time is None
    ):
        source, target, time = None, target if columns.target else None, source  # when a link starts and ends
    # A first column without a name is a data frame's index.
    start = int(table.has_header and table.columns[0] == "column 1" and len(table.columns) > 3)
    free = [c for c in range(start, len(table.columns)) if c not in (source, target, time, kind)]
    if len(free) < (source, target, time).count(None):
        raise LensError(f"{name} needs a source, a target and a time, but has {', '.join(table.columns)}.")
    time = _time_column(table, free, source is None or target is None) if time is None else time
    time, stamps, clock = _stamps(table, time)
    free = [c for c in free if c not in (time, clock)]
    if len(free) < (source, target).count(None):
        raise LensError(
            f"{name} has a time but not both ends of an edge: its columns are {', '.join(table.columns)}."
        )
    if len(free) > (source, target).count(None):
        free.sort(key=lambda c: key(table.columns[c]) in _ROW_IDS)
    source = free.pop(0) if source is None else source
    target = free.pop(0) if target is None else target
    if len({source, target, time}) < 3:
        raise LensError(f"{name}: source, target and time must be three different columns.")
    for column, cells in ((source, table.cells(source)), (target, table.cells(target)), (time, stamps)):
        if "" in cells:
            raise LensError(
                f"{name}, line {table.lines[cells.index('')]}: '{table.columns[column]}' is empty."
            )
    notes = align_whole_ids(table, source, target)
    sources, targets = table.cells(source), table.cells(target)
    ends = sources + targets
    first, second = key(table.columns[source]), key(table.columns[target])
    if first in _USERS and second in _ITEMS and not set(sources).isdisjoint(targets):
        first, second = first.removesuffix("id"), second.removesuffix("id")
        ends = [f"{first} {node}" for node in sources] + [f"{second} {node}" for node in targets]
        notes.append(
            f"{name}: the two sides share ids, so nodes are named like '{ends[0]}' and '{ends[-1]}'."
        )
    ids = sorted(set(ends), key=lambda node: (not node.isdecimal(), len(node) * node.isdecimal(), node))
    position = {node: number for number, node in enumerate(ids)}
    where = f"{name}, column '{table.columns[time]}'"
    times = values.times(stamps, where, columns.day_first, lambda row: f"line {table.lines[row]}")
    roles = {"source": source, "target": target, "time": time, "time of day": clock, "type": kind}
    read_as = ", ".join(f"'{table.columns[c]}' as {role}" for role, c in roles.items() if c is not None)
    return Events(
        name,
        ids,
        np.array([position[node] for node in ends]).reshape(2, -1).T,
        times,
        dated=values.are_dates(stamps),
        types=None if kind is None else np.array(values.one_spelling(table.cells(kind))),
        notes=[*table.all_notes(), f"{name}: read {read_as}.", *notes, *look_alikes(name, ids)],
        columns=table.columns,
    )


def _with_whole_dates(table: Table) -> Table:
    """Separate year, month and day columns as one date. Any one alone would misorder the events."""
    year, month, day = (table.find([word]) for word in ("year", "month", "day"))
    if year is None or month is None or table.find(TIMES[:4]) is not None:
        return table
    rows = [[*row, f"{row[year]}-{row[month]}-{'1' if day is None else row[day]}"] for row in table.rows]
    return replace(table, columns=[*table.columns, "date"], rows=rows)


def _stamps(table: Table, time: int) -> tuple[int, list[str], int | None]:
    """The date's column, its cells, and the column of the time of day if that stands apart."""
    sample = table.rows[:_SAMPLE]
    clocks = [c for c in range(len(table.columns)) if all(values.is_clock(row[c]) for row in sample)]
    dates = [c for c in range(len(table.columns)) if c not in clocks and _is_date([row[c] for row in sample])]
    if len(clocks) == 1 and len(dates) == 1 and time in (*clocks, *dates):
        return dates[0], [f"{row[dates[0]]} {row[clocks[0]]}".strip() for row in table.rows], clocks[0]
    return time, table.cells(time), None


def _is_date(cells: list[str]) -> bool:
    spelt = re.compile(
        r"\d{1,4}[./-]\d{1,2}[./-]\d{1,4}|\d{4}-\d\d$"
        r"|[^\W\d]{3,}[ ,.-]+\d.*\d\d|\d+[ .-]+[^\W\d]{3,}[ ,.-]+\d\d"
    )
    return sum(spelt.match(cell) is not None for cell in cells) > len(cells) / 2


def _time_column(table: Table, free: list[int], ends_unknown: bool) -> int:
    """A column that no known name marks: a name like `created_at`, dates, Unix times, or the last numbers."""
    sample = {c: [row[c] for row in table.rows[:_SAMPLE]] for c in free}
    numeric = {c: v for c in free if (v := values.typed(sample[c])).dtype != object}
    named = [c for c in free if re.search("time|date|created|sent", key(table.columns[c]))]
    dates = [c for c in free if _is_date(sample[c])]
    unix = [c for c, v in numeric.items() if v.min() > UNIX_RANGE[0]]
    if ends_unknown and unix[:2] == free[:2]:  # long ids
        unix = unix[2:]
    if found := named or dates or unix:
        return found[0]
    if ends_unknown and free[0] in numeric and (np.diff(numeric[free[0]]) >= 0).all() and len(free) > 2:
        # Contact data put the time first. Two ends draw on the same ids, which a time does not.
        first, second, third = (set(table.cells(c)) for c in free[:3])
        if len(second & third) / len(second | third) > 0.5 > 2 * len(first & second) / len(first | second):
            return free[0]
    if late := [
        c
        for c in numeric
        if (not ends_unknown or c not in free[:2]) and key(table.columns[c]) not in _AMOUNTS
    ]:
        return late[-1]
    raise LensError(
        f"{table.name} has no column of times among {', '.join(table.columns[:30])}. "
        "Call one 'time', or name it with time_column."
    )


def _from_arrays(name: str, arrays: dict[str, np.ndarray]) -> Events:
    index = arrays["edges"].T if "edges" in arrays else arrays.get("edge_index")
    times = next(
        (arrays[word] for word in ("time", "t", "times", "timestamp", "snapshot") if word in arrays), None
    )
    if index is None or times is None:
        raise LensError(
            f"{name} needs 'edge_index' [2,E] and 'time' [E], but has {', '.join(arrays) or 'nothing'}."
        )
    if (
        index.ndim != 2
        or len(index) != 2
        or not index.size
        or index.dtype.kind not in "iu"
        or index.min() < 0
    ):
        raise LensError(f"{name}: 'edge_index' must hold node numbers from 0 in the shape [2,E].")
    types, ids, x = arrays.get("type"), arrays.get("ids"), arrays.get("x", arrays.get("features"))
    for word, column in (("time", times), ("type", types)):
        if column is not None and column.shape != index.shape[1:]:
            raise LensError(
                f"{name}: '{word}' has the shape {list(column.shape)}, for {index.shape[1]} edges."
            )
    dated = times.dtype.kind not in "iuf"
    times = values.times(times.astype(str).tolist(), f"{name}, 'time'") if dated else times.astype(np.float64)
    if x is not None:
        if x.ndim not in (2, 3) or not x.size or x.dtype.kind not in "biuf" or not np.isfinite(x).all():
            raise LensError(f"{name}: 'x' must hold finite numbers in the shape [N,F] or [T,N,F].")
        if x.ndim == 3 and not np.isin(times, np.arange(len(x))).all():
            raise LensError(
                f"{name}: 'x' has {len(x)} steps, so 'time' must hold whole numbers from 0 to {len(x) - 1}."
            )
    count = x.shape[-2] if x is not None else ids.size if ids is not None else int(index.max()) + 1
    limits.check_size(name, count)
    if index.max() >= count:
        raise LensError(f"{name}: 'edge_index' names node {index.max()}, but there are only {count} nodes.")
    names = numbered(count) if ids is None else ids.astype(str).ravel().tolist()
    if not len(set(names)) == len(names) == count:
        raise LensError(f"{name}: 'ids' must name each of the {count} nodes once.")
    types, x = None if types is None else types.astype(str), None if x is None else x.astype(np.float32)
    return Events(name, names, index.T.astype(np.int64), times, dated, types, x)
