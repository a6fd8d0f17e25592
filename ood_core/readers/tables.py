"""Delimited text and workbooks, as people save them: any separator, with titles, gaps and totals."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ood_core.errors import LensError
from ood_core.readers import archives, limits
from ood_core.readers.text import counted, decode
from ood_core.readers.values import is_missing, is_number

Row = tuple[int, list[str]]  # a line number and its cells
_SAMPLE = 200
_TEXT_HEADERS = {"sentence", "text", "review", "phrase"}
_MAX_COLUMNS = 20_000
_FOOTER = re.compile(
    r"(grand |sub)?totals?\b|sum\b|end of |\(?\d+ (rows?|records?)\b|(generated|exported|printed) ",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"\s*(#|%|//)")
_MARKDOWN_RULE = re.compile(r"\|?( *:?-{3,}:? *\|)+( *:?-{3,}:? *)?")
_PROTECTED = re.compile(r"""="(.*)"|'([=+\-@].*)""", re.DOTALL)


def key(name: str) -> str:
    """A column name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass
class Table:
    name: str
    columns: list[str]
    rows: list[list[str]]  # all as wide as `columns`
    lines: list[int]
    has_header: bool
    notes: list[str] = field(default_factory=list)
    overlong: list[int] = field(default_factory=list)  # lines with more cells than the header

    def find(self, names: Iterable[str]) -> int | None:
        """The column with the first of these names, spelt in any way."""
        keys = [key(column) for column in self.columns] if self.has_header else []
        return next((keys.index(key(name)) for name in names if key(name) in keys), None)

    def position(self, column: str) -> int:
        """A column that a user named, or numbered from 1."""
        if column in self.columns:
            return self.columns.index(column)
        if (found := self.find([column])) is not None:
            return found
        if column.isdecimal() and 1 <= int(column) <= len(self.columns):
            return int(column) - 1
        raise LensError(f"{self.name} has no column '{column}'. Its columns: {', '.join(self.columns[:30])}.")

    def cells(self, position: int) -> list[str]:
        return [row[position] for row in self.rows]

    def all_notes(self) -> list[str]:
        if not self.overlong:
            return self.notes
        return [*self.notes, f"{self.name}: found {self._overlong()}, so check that the columns line up."]

    def without_overlong_rows(self) -> "Table":
        """A separator inside a cell cuts its text short and shifts the rest, such as a label."""
        shifted = set(self.overlong)
        if not shifted or len(shifted) == len(self.rows):
            return self
        kept = [row for row, line in enumerate(self.lines) if line not in shifted]
        used = [
            c
            for c, n in enumerate(self.columns)
            if n != f"column {c + 1}" or any(self.rows[r][c] for r in kept)
        ]
        return replace(
            self,
            columns=[self.columns[c] for c in used],
            rows=[[self.rows[row][c] for c in used] for row in kept],
            lines=[self.lines[row] for row in kept],
            notes=[
                *self.notes,
                f"{self.name}: left out {self._overlong()}. Put quotes around cells that hold the separator.",
            ],
            overlong=[],
        )

    def _overlong(self) -> str:
        rows = counted(len(self.overlong), "row")
        return f"{rows} with more cells than the header (first on line {self.overlong[0]})"


def read_table(name: str, content: bytes, known: Collection[str] = (), header: bool | None = None) -> Table:
    """The table in a text file (gzipped or zipped too) or on a workbook's sheet with most `known` columns.

    `known` column names help to find the header row; `header` says whether there is one.
    """
    if content.startswith(b"\x1f\x8b"):
        content = archives.gunzip(name, content)
    if content.startswith(b"PK\x03\x04"):
        files = archives.unzip(name, content)
        if "xl/workbook.xml" in files:
            sheets = workbook_tables(name, content, known, header)
            return max(sheets, key=lambda sheet: sum(sheet.find([word]) is not None for word in known))
        if len(files) != 1:
            raise LensError(f"{name} holds {counted(len(files), 'file')}, where one table is needed.")
        (content,) = files.values()
    text, notes = decode(name, content)
    table = text_table(name, text, known, header)
    table.notes[:0] = notes
    return table


def text_table(name: str, text: str, known: Collection[str] = (), header: bool | None = None) -> Table:
    limits.check(name, "lines", text.count("\n"), limits.MAX_EDGES + 1000)
    lines = text.split("\n")
    separator = None
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0].strip("\n "), re.IGNORECASE):
        separator, lines[0] = declared[1], ""
    known_keys = {key(column) for column in known}
    in_data = of_texts = False
    comments = {}
    hashtags = _mostly_hashtags(lines)
    for number, line in enumerate(lines):
        if line[:1] in "#%/ " and _COMMENT.match(line) and not (hashtags and re.match(r"#\w", line)):
            if of_texts and re.match(r"#\S", line):  # "#1 film of the year", or a compound's number
                continue
            if in_data:
                comments[number + 1] = line
            cells = re.split(r"[\s,;|]+", line.strip("#%/ \t"))
            names_columns = not in_data and len(cells) > 1 and {key(cell) for cell in cells[:2]} <= known_keys
            lines[number] = line.lstrip("#%/ \t") if names_columns else ""
        elif _MARKDOWN_RULE.fullmatch(line):
            lines[number] = ""
        elif not in_data and line.strip():
            in_data = True
            of_texts = any(key(cell) in (*_TEXT_HEADERS, "smiles") for cell in re.split(r"[\t,;|]", line))
    first = next((line for line in lines if line.strip()), "")
    # Under a lone header such as "sentence", spaces and commas belong to the one column.
    lone = (
        re.fullmatch(r'\s*"?\w+"?\s*', first)
        and key(first) in known_keys & _TEXT_HEADERS
        and "\t" not in text
    )
    separator = separator or ("\t" if lone else _separator(lines))
    rows = _split(name, lines, separator)
    if header is not False and first.startswith('"'):
        _name_row_numbers(rows)
    table = _tidy(name, rows, known_keys, header, ragged=separator is None)
    if separator is None:
        table.overlong = []  # a space inside a cell, as in a date, is usual there
    elif row_like := [
        number
        for number, line in comments.items()
        if re.match(r"\s*[#%]\S", line) and line.count(separator) == len(table.columns) - 1 > 0
    ]:
        table.notes.append(
            f"{name}: left out {counted(len(row_like), 'row')} as comments (first on line {row_like[0]}). "
            "Put quotes around an id that starts with # or %."
        )
    return table


def _name_row_numbers(rows: list[Row]) -> None:
    """R's `write.table` numbers the rows, and gives that column no place in the header."""
    filled = [cells for _, cells in rows if any(cells)]
    if len(filled) > 2 and all(
        len(cells) == len(filled[0]) + 1 and cells[0] == str(number)
        for number, cells in enumerate(filled[1:], 1)
    ):
        filled[0].insert(0, "")


def workbook_tables(
    name: str, content: bytes, known: Collection[str] = (), header: bool | None = None
) -> list[Table]:
    """One table for each sheet that holds anything."""
    import openpyxl

    archives.unzip(name, content)  # for its limits
    tables = []
    try:
        for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # the stated size may be absurd
            rows = []
            for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                limits.check(name, "rows", number, limits.MAX_EDGES)
                if any(value is not None for value in values):
                    rows.append((number, [cell_text(value) for value in values]))
            if rows:
                table = _tidy(name, rows, {key(column) for column in known}, header)
                tables.append(replace(table, overlong=[]))  # no separator can shift a sheet's cells
    except LensError:
        raise
    except Exception as error:  # openpyxl has no error type of its own
        raise LensError(f"{name} is not a readable workbook ({error}).") from None
    if not tables:
        raise LensError(f"{name} is an empty workbook.")
    return tables


def cell_text(value: Any) -> str:
    if value is None:
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def _mostly_hashtags(lines: Sequence[str]) -> bool:
    """Whether `#word` is an id here: it also stands after a separator."""
    return any(re.match(r"[^#%].*[,;\t]#\w|#\w+[,;\t ]#\w", line) for line in lines[:_SAMPLE])


def _separator(lines: Sequence[str]) -> str | None:
    """The one that splits most lines into equally many cells; None for runs of white space."""
    sample = [re.sub(r'"[^"]*"', "q", line) for line in lines[: 50 * _SAMPLE] if line.strip()][:_SAMPLE]
    if not sample:
        return None

    def agreement(counts: Iterable[int]) -> float:
        return max((times for count, times in Counter(counts).items() if count), default=0) / len(sample)

    scores: dict[str | None, float] = {
        mark: agreement(line.count(mark) for line in sample) for mark in "\t;|,"
    }
    # In "a b 0,5" the comma is a decimal mark.
    if all(re.fullmatch(r"\s*[^\s,]+ +[^\s,]+( +-?\d+(,\d+)?)+\s*", line) for line in sample if "," in line):
        scores[","] = 0
    best = max(scores, key=scores.__getitem__)
    spaces = agreement(len(line.split()) - 1 for line in sample)
    if best == "\t" and scores[best] < 1 and spaces == 1 and not any('"' in line for line in sample):
        return None
    return best if scores[best] >= 0.5 or (scores[best] > 0.25 and scores[best] >= spaces) else None


def _split(name: str, lines: list[str], separator: str | None) -> list[Row]:
    if separator is None:
        quoted = re.compile(r'"([^"]*)"|(\S+)')
        return [
            (number, [a or b for a, b in quoted.findall(line)] if '"' in line else line.split())
            for number, line in enumerate(lines, 1)
        ]
    quoting: Any = csv.QUOTE_NONE if separator == "\t" and _has_bare_quotes(lines) else csv.QUOTE_MINIMAL
    reader = csv.reader(
        (line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, quoting=quoting
    )
    rows, start = [], 1
    try:
        for cells in reader:
            if (
                reader.line_num > start
                and sum(line.count('"') for line in lines[start - 1 : reader.line_num]) % 2
            ):
                raise csv.Error("a quote is never closed")
            rows.append((start, [_unprotected(cell.strip()) for cell in cells]))
            start = reader.line_num + 1
    except csv.Error as error:
        raise LensError(f"{name}, line {start}: {error}.") from None
    return rows


def _has_bare_quotes(lines: list[str]) -> bool:
    """Tab-separated text often has quotes that belong to its cells and enclose nothing."""
    try:
        rows = csv.reader((line + "\n" for line in lines), delimiter="\t", strict=True)
        return any("\t" in cell and "\n" in cell for row in rows for cell in row)
    except csv.Error:
        return True


def _unprotected(cell: str) -> str:
    """Undo the two ways of keeping a spreadsheet from evaluating a cell."""
    match = _PROTECTED.fullmatch(cell) if cell[:1] in "='" else None
    return cell if match is None else match[1] or match[2] or ""


def _filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def _tidy(name: str, rows: list[Row], known: set[str], header: bool | None, ragged: bool = False) -> Table:
    rows = [row for row in rows if any(row[1])]
    if not rows:
        raise LensError(f"{name} is empty.")
    notes = []
    start, named = _first_row(rows, known, ragged)
    if start:
        notes.append(
            f"{name}: skipped {counted(start, 'title row')} ('{' '.join(rows[0][1]).strip()[:40]}')."
        )
    rows = rows[start:]
    while len(rows) > 2 and _is_footer(rows[-1][1], rows[0][1], ragged):
        notes.append(
            f"{name}: skipped the closing row on line {rows[-1][0]} ('{' '.join(rows[-1][1]).strip()[:40]}')."
        )
        rows.pop()
    width = max(len(cells) for _, cells in rows)
    limits.check(name, "columns", width, _MAX_COLUMNS)
    limits.check(name, "cells", width * len(rows), 25 * limits.MAX_EDGES)
    grid = [cells if len(cells) == width else cells + [""] * (width - len(cells)) for _, cells in rows]
    used = [column for column in range(width) if any(cells[column] for cells in grid)]
    if len(used) < width:
        grid = [[cells[column] for column in used] for cells in grid]
    has_header = (named or _looks_like_header(grid)) if header is None else header
    body = [row for row in range(has_header, len(grid)) if not (has_header and grid[row] == grid[0])]
    names = [(cell if has_header else "") or f"column {number}" for number, cell in enumerate(grid[0], 1)]
    seen: Counter[str] = Counter()
    for position, column in enumerate(names):
        seen[column] += 1
        names[position] = column if seen[column] == 1 else f"{column} ({seen[column]})"
    overlong = [line for line, cells in rows if any(cells[len(rows[0][1]) :])] if has_header else []
    lines = [rows[row][0] for row in body]
    return Table(name, names, [grid[row] for row in body], lines, has_header, notes, overlong)


def _first_row(rows: list[Row], known: set[str], ragged: bool) -> tuple[int, bool]:
    """Where the table begins, and whether that row has known column names."""
    usual = Counter(_filled(cells) for _, cells in rows[:_SAMPLE][::-1]).most_common(1)[0][0]
    for start, (_, cells) in enumerate(rows[:12]):
        hits = sum(key(cell) in known for cell in cells if cell)
        wide_enough = _filled(cells) == usual if ragged else _filled(cells) >= max(min(usual, 2), usual - 1)
        # A data frame's index has no name, and one 'time' may head both a date and a time of day.
        wide_enough |= _filled(cells) == usual - 1 and (not cells[0] or hits == len(cells) > 2)
        # Below the first row, one word such as "target" may just be somebody's id.
        after_data = any(_filled(earlier) >= usual for _, earlier in rows[:start])
        if wide_enough and hits >= (2 if after_data else 1):
            return start, True
    start = 0
    while start < min(8, len(rows) - 1) and _is_title(rows[start][1], rows[-1][1], usual, ragged):
        start += 1
    return start, False


def _is_title(cells: list[str], last: list[str], usual: int, ragged: bool) -> bool:
    if is_number(next(filter(None, cells))):
        return False
    if ragged:
        return (
            len(cells) != usual and is_number(last[0]) and not is_number(cells[-1 if len(cells) < 3 else 1])
        )
    return usual >= 2 and _filled(cells) == 1 and (" " in "".join(cells) or is_number(last[0]))


def _is_footer(cells: list[str], first: list[str], ragged: bool) -> bool:
    return _FOOTER.match(" ".join(filter(None, cells)) + " ") is not None and (
        len(cells) != len(first) if ragged else _filled(cells) < _filled(first)
    )


def _looks_like_header(grid: list[list[str]]) -> bool:
    """Text on top of a column of numbers."""
    body = grid[1:_SAMPLE]
    return (
        len(body) > 1
        and any(
            not (is_number(top) or (top and is_missing(top)))
            and any(is_number(row[column]) for row in body)
            and all(is_number(row[column]) or is_missing(row[column]) for row in body)
            # Among mixed ids such as 1 and "a", one letter on top is no column name.
            and (column > 1 or not any(map(is_number, grid[0][:2])) or not top)
            for column, top in enumerate(grid[0])
        )
    )
