"""Numbers and dates as people type them. A column is read as a whole, so its cells settle each other."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from unicodedata import normalize

import numpy as np

from ood_core.errors import LensError

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "?"}
_NUMBER = re.compile(
    r"[+\-−]?(\d[\d.,'’ \u00a0\u202f]*|[.,]\d+)([eE][+\-]?\d+)?\s?%?|[+\-]?inf(inity)?", re.IGNORECASE
)
_GROUPED = re.compile(r"[+\-]?[1-9]\d{0,2},\d{3}")
_CLEAN = str.maketrans({"−": "-", "．": ".", **dict.fromkeys("'’ \u00a0\u202f")})
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){1,2})?")
_NUMERIC_DATE = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)")
_YEAR_MONTH = re.compile(r"(0[1-9]|1[0-2])\.((?:19|20)\d\d)")
_CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?", re.IGNORECASE)
Place = Callable[[int], str]  # where the cell at a position stands, for an error


def _entry(row: int) -> str:
    return f"entry {row + 1}"


def is_clock(cell: str) -> bool:
    return _CLOCK.fullmatch(cell) is not None


def folded(cell: str) -> str:
    """A category without the differences that typing makes: case, spacing, accents' form, a full stop."""
    return " ".join(normalize("NFKC", cell).casefold().split()).removesuffix(".")


def one_spelling(cells: Sequence[str]) -> list[str]:
    """Each category in its commonest spelling."""
    counts = Counter(cells)
    best = {folded(cell): cell for cell in sorted(counts, key=lambda cell: (counts[cell], cell))}
    spelling = {cell: best[folded(cell)] for cell in counts}
    return [spelling[cell] for cell in cells]


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def numbers(cells: Sequence[str], where: str, place: Place = _entry) -> np.ndarray:
    """Floats, NaN for a missing cell. `where` names the file and column in an error."""
    try:
        return np.array(cells, dtype=np.float64)
    except ValueError:
        pass
    cleaned = ["nan" if is_missing(cell) else cell.translate(_CLEAN) for cell in cells]
    with_comma = [cell for cell in cleaned if "," in cell]
    with_dot = any("." in cell for cell in cleaned)
    if with_comma and not with_dot and all(_GROUPED.fullmatch(cell) for cell in with_comma):
        raise LensError(
            f"{where}: '{with_comma[0]}' could hold a decimal comma or a thousands separator. "
            "Write it with a decimal point or without the separator."
        )
    # A comma is decimal if some cell cannot be explained by thousands.
    decimal_comma = any(
        not re.fullmatch(r"[+\-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?%?", cell) for cell in with_comma
    )
    values = np.empty(len(cells))
    for row, cell in enumerate(cleaned):
        if decimal_comma:
            cell = cell.replace(".", "").replace(",", ".") if "," in cell else cell
        try:
            values[row] = float(cell.replace(",", "").removesuffix("%")) / (100 if cell.endswith("%") else 1)
        except ValueError:
            raise LensError(f"{where}: '{cells[row][:40]}' ({place(row)}) is not a number.") from None
    return values


def typed(cells: Sequence[str]) -> np.ndarray:
    """Floats if the column is plainly numeric, else its text."""
    try:
        return numbers(cells, "")
    except LensError:
        return np.array(cells, dtype=object)


def are_dates(cells: Sequence[str]) -> bool:
    """Whether `times` gives seconds since 1970 for these."""
    if all(map(_COMPACT_DATE.fullmatch, cells)) or all(map(_YEAR_MONTH.fullmatch, cells)):
        return True
    plain = (is_number(cell) and not _NUMERIC_DATE.match(cell) and cell.count(".") < 2 for cell in cells)
    return not all(plain) and not all(map(is_clock, cells))


def times(
    cells: Sequence[str], where: str, day_first: bool | None = None, place: Place = _entry
) -> np.ndarray:
    """Seconds since 1970 for dates in ordinary spellings, or since midnight for times of day alone.

    Plain numbers, such as Unix times, pass through.
    """
    import pandas as pd

    if (gap := next((row for row, cell in enumerate(cells) if is_missing(cell)), None)) is not None:
        raise LensError(f"{where}: {place(gap)} has no time.")
    if all(map(is_clock, cells)):
        return times([f"1970-01-01 {cell}" for cell in cells], where, place=place)
    if not are_dates(cells):
        return numbers(cells, where, place)
    if day_first is None:
        day_first = _day_first(cells, where)
    # Year first is never ambiguous, and pandas would swap its day and month if told "day first".
    iso = [
        _NUMERIC_DATE.sub(lambda match: _iso(match, day_first), cell, 1)
        if _NUMERIC_DATE.match(cell)
        else _YEAR_MONTH.sub(r"\2-\1", cell)
        if len(cell) == 7
        else cell
        for cell in cells
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        parsed = pd.to_datetime(pd.Series(iso), format="ISO8601", utc=True, errors="coerce")
        if parsed.isna().any():
            parsed = pd.to_datetime(pd.Series(iso), format="mixed", utc=True, errors="coerce")
    # Without a year of its own, as in "Jan-20", a date gets the year 1.
    if (bad := ~(parsed.dt.year >= 1000)).any():
        row = int(bad.argmax())
        raise LensError(
            f"{where}: '{cells[row][:40]}' ({place(row)}) is not a date or a number. "
            "Write dates as YYYY-MM-DD."
        )
    return parsed.dt.tz_localize(None).to_numpy("datetime64[us]").astype(np.int64) / 1e6


def _iso(match: re.Match[str], day_first: bool) -> str:
    day, month = (match[1], match[3]) if day_first else (match[3], match[1])
    year = int(match[4]) if len(match[4]) == 4 else int(match[4]) + (2000 if int(match[4]) < 69 else 1900)
    return f"{year}-{int(month):02}-{int(day):02}"


def _day_first(cells: Sequence[str], where: str) -> bool:
    matches = [match for cell in cells if (match := _NUMERIC_DATE.match(cell))]
    short = [match for match in matches if len(match[4]) == 2 and int(match[3]) <= 12 and int(match[4]) <= 31]
    # Years change less often than days.
    if (
        len(short) == len(matches)
        and len({m[4] for m in short}) > len({m[1] for m in short})
        and all(int(m[1]) > 12 for m in short)
    ):
        raise LensError(
            f"{where}: '{short[0].string}' could be year first or year last. Write dates as YYYY-MM-DD."
        )
    if any(int(match[1]) > 12 or match[2] == "." for match in matches):
        return True
    doubtful = [match for match in matches if int(match[1]) != int(match[3])]
    if doubtful and all(int(match[3]) <= 12 for match in matches):
        raise LensError(
            f"{where}: '{doubtful[0].string}' could be day first or month first, and no other date "
            "settles it. "
            "Write dates as YYYY-MM-DD."
        )
    return False
