"""Numbers and dates as people type them. A column is read as a whole, so its cells settle each other."""

import re
import warnings
from collections.abc import Sequence

import numpy as np

from ood_core.errors import LensError

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "?"}
_NUMBER = re.compile(
    r"[+\-−]?(\d[\d.,'’ \u00a0\u202f]*|[.,]\d+)([eE][+\-]?\d+)?\s?%?|[+\-]?inf(inity)?", re.IGNORECASE
)
_GROUPED = re.compile(r"[+\-]?[1-9]\d{0,2},\d{3}")
_CLEAN = str.maketrans({"−": "-", **dict.fromkeys("'’ \u00a0\u202f")})
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_NUMERIC_DATE = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def numbers(cells: Sequence[str], where: str) -> np.ndarray:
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
            raise LensError(f"{where}: '{cells[row][:40]}' (entry {row + 1}) is not a number.") from None
    return values


def typed(cells: Sequence[str]) -> np.ndarray:
    """Floats if the column is plainly numeric, else its text."""
    try:
        return numbers(cells, "")
    except LensError:
        return np.array(cells, dtype=object)


def times(cells: Sequence[str], where: str, day_first: bool | None = None) -> np.ndarray:
    """Seconds since 1970 for dates in ordinary spellings. Plain numbers, such as Unix times, pass through."""
    import pandas as pd

    if (gap := next((row for row, cell in enumerate(cells) if is_missing(cell)), None)) is not None:
        raise LensError(f"{where}: entry {gap + 1} has no time.")
    if all(
        is_number(cell) and not _NUMERIC_DATE.match(cell) and cell.count(".") < 2 for cell in cells
    ) and not all(map(_COMPACT_DATE.fullmatch, cells)):
        return numbers(cells, where)
    if day_first is None:
        day_first = _day_first(cells, where)
    # Year first is never ambiguous, and pandas would swap its day and month if told "day first".
    iso = [
        _NUMERIC_DATE.sub(lambda match: _iso(match, day_first), cell, 1)
        if _NUMERIC_DATE.match(cell)
        else cell
        for cell in cells
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        parsed = pd.to_datetime(pd.Series(iso), format="ISO8601", utc=True, errors="coerce")
        if parsed.isna().any():
            parsed = pd.to_datetime(pd.Series(iso), format="mixed", utc=True, errors="coerce")
    if parsed.isna().any():
        row = int(parsed.isna().argmax())
        raise LensError(f"{where}: '{cells[row][:40]}' (entry {row + 1}) is not a date or a number.")
    return (parsed - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()


def _iso(match: re.Match[str], day_first: bool) -> str:
    day, month = (match[1], match[3]) if day_first else (match[3], match[1])
    year = int(match[4]) if len(match[4]) == 4 else int(match[4]) + (2000 if int(match[4]) < 69 else 1900)
    return f"{year}-{int(month):02}-{int(day):02}"


def _day_first(cells: Sequence[str], where: str) -> bool:
    matches = [match for cell in cells if (match := _NUMERIC_DATE.match(cell))]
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
