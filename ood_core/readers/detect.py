"""From bytes to the right reader: by content first, then by extension."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath

from ood_core.errors import LensError
from ood_core.readers import archives, json_graphs, layouts, limits, tables
from ood_core.readers.dot import read_dot
from ood_core.readers.draft import as_text, shortened
from ood_core.readers.edge_tables import join_nodes
from ood_core.readers.gml import read_gml
from ood_core.readers.npz import read_npz
from ood_core.readers.numbered_formats import read_matrix_market, read_pajek
from ood_core.readers.reading import Reading, ReadOptions
from ood_core.readers.sentences import read_conllu, read_sentences
from ood_core.readers.text import decode
from ood_core.readers.tu import INDICATOR, read_tu
from ood_core.readers.xml_graphs import read_xml

_PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".gpickle", ".joblib", ".ckpt")
_HOW_TO_EXPORT = (
    "is a pickle, which can run code when opened, so it is refused unopened. Export a PyG graph with:\n"
    "  import numpy as np\n"
    '  np.savez("graph.npz", edge_index=data.edge_index.numpy(), num_nodes=data.num_nodes)'
)
_MAX_WRAPPINGS = 3
_HEAD = 20_000


def _read_sdf(name: str, text: str) -> Reading:
    from ood_core.readers.molecules import read_sdf

    return read_sdf(name, text)


# A pattern for the start of the text, extensions to fall back on, and the reader.
_TEXT_FORMATS: list[tuple[str, tuple[str, ...], Callable[[str, str], Reading]]] = [
    (r"\A\s*<(\?xml|!--|!DOCTYPE|(\w+:)?graphml|gexf)", (".graphml", ".gexf", ".xml"), read_xml),
    (r"(?i)\A\s*%+\s?MatrixMarket", (), read_matrix_market),
    (r"(?im)^[ \t]*\*vertices\b", (), read_pajek),
    (r"(?m)V[23]000 *$|^M  END", (".sdf", ".sd", ".mol"), _read_sdf),
    (r'(?im)^[ \t]*(strict\s+)?(di)?graph(\s+[\w.]+|\s*"[^"\n]*")?\s*\{', (".dot", ".gv"), read_dot),
    (r"(?im)(^|[\d\"] )[ \t]*graph\s*\[", (".gml",), read_gml),
    (
        r"(?m)^1(\t[^\t\n]+){5}\t(\d+|_)\t([a-zA-Z_][^\t\n]*)(\t[^\t\n]+){2}$",
        (".conllu", ".conll"),
        read_conllu,
    ),
]


def read_file(path: Path | str, options: ReadOptions | None = None) -> Reading:
    path = Path(path)
    try:
        if path.is_dir():
            members = [
                member for member in sorted(path.iterdir()) if member.is_file() and member.name[0] != "."
            ]
            limits.check(
                str(path),
                "bytes",
                sum(member.stat().st_size for member in members),
                limits.MAX_UNPACKED_BYTES,
            )
            return read_together(path.name, {member.name: member.read_bytes() for member in members}, options)
        return read_bytes(path.name, file_bytes(path), options)
    except OSError as error:
        raise LensError(f"{path} cannot be read: {error.strerror}.") from None


def file_bytes(path: Path) -> bytes:
    """A file's content, if it is within the limit and no pickle."""
    _refuse_pickle(path.name, b"")
    try:
        limits.check(path.name, "bytes", path.stat().st_size, limits.MAX_BYTES)
        with path.open("rb") as stream:
            return stream.read(limits.MAX_BYTES + 1)  # a pipe states no size
    except OSError as error:
        raise LensError(f"{path} cannot be read: {error.strerror}.") from None


def read_bytes(name: str, content: bytes, options: ReadOptions | None = None) -> Reading:
    limits.check(name, "bytes", len(content), limits.MAX_BYTES)
    return _read(name, content, options or ReadOptions(), 0)


def read_together(
    name: str, files: Mapping[str, bytes], options: ReadOptions | None = None, depth: int = 0
) -> Reading:
    """Files that belong together: a TU folder, a node table with its edge table, or just several graphs."""
    if any(path.endswith(INDICATOR) for path in files):
        return _guarded(name, partial(read_tu, name, files))
    readings, problems = [], []
    for path, content in files.items():
        try:
            if not re.match(r"(?i)readme|licen[cs]e", PurePosixPath(path).name):
                readings.append(_read(path, content, options or ReadOptions(), depth))
        except LensError as error:
            problems.append(str(error))
    if not readings:
        raise LensError(f"{name}: {problems[0]}" if problems else f"{name} holds no file.")
    merged = _merge(readings)
    return replace(
        merged, notes=shortened([f"Left out: {problem}" for problem in problems], name) + merged.notes
    )


def _merge(readings: Sequence[Reading]) -> Reading:
    if len(readings) == 1:
        return readings[0]
    by_format = {reading.format: reading for reading in readings}
    if (
        len(readings) == 2
        and by_format.keys() == {"edge list", "node table"}
        and len(by_format["edge list"].graphs) == 1
    ):
        edges, nodes = by_format["edge list"], by_format["node table"]
        return Reading([join_nodes(edges.graphs[0], nodes.graphs[0])], "node and edge tables", edges.notes)
    graphs = [graph for reading in readings for graph in reading.graphs]
    return Reading(
        graphs, ", ".join(by_format), shortened([n for r in readings for n in r.notes], "The files", 20)
    )


def _guarded(name: str, read: Callable[[], Reading]) -> Reading:
    """A structure that no reader expected is still bad input, not a crash."""
    try:
        return read()
    except LensError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise LensError(
            f"{name} is not laid out as its format requires ({type(error).__name__}: {str(error)[:120]})."
        ) from None


def _refuse_pickle(name: str, content: bytes) -> None:
    if name.lower().endswith(_PICKLES) or re.match(
        rb"\x80[\x02-\x05]|PK\x03\x04.{26,200}?data\.pkl", content, re.DOTALL
    ):
        raise LensError(f"{name} {_HOW_TO_EXPORT}")


def _read(name: str, content: bytes, options: ReadOptions, depth: int) -> Reading:
    _refuse_pickle(name, content)
    limits.check(name, "archives inside each other", depth, _MAX_WRAPPINGS)
    if content.startswith(b"\x1f\x8b"):
        return _read(re.sub(r"(?i)\.gz$", "", name), archives.gunzip(name, content), options, depth + 1)
    if content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        if depth > 1:
            raise LensError(f"{name} is an archive inside an archive. Unpack the outer one first.")
        return _guarded(name, partial(_read_zip, name, content, options))
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise LensError(f"{name} is an old Excel workbook or a protected one. Save it as .xlsx or CSV.")
    text, notes = decode(name, content)
    if not text.strip():
        raise LensError(f"{name} is empty.")
    reading = _guarded(name, partial(_read_text, name, text, options))
    return replace(reading, notes=notes + reading.notes)


def _read_zip(name: str, content: bytes, options: ReadOptions) -> Reading:
    files = archives.unzip(name, content)
    if "xl/workbook.xml" in files:
        sheets = lru_cache(partial(tables.workbook_tables, name, content, layouts.KNOWN_COLUMNS))
        readings, problems = [], []
        for number in range(len(sheets(options.header))):
            try:
                readings.append(layouts.read_layout(lambda header, n=number: sheets(header)[n], options))  # type: ignore[misc]
            except LensError as error:
                problems.append(f"Sheet {number + 1} of {error}")
        if not readings:
            raise LensError(problems[0])
        merged = _merge(readings)
        return replace(merged, notes=[f"Left out: {problem}" for problem in problems] + merged.notes)
    if files and all(path.endswith(".npy") for path in files):
        return read_npz(name, content)
    # Only a zip's own members may be zips again, and only arrays or workbooks: no bombs by nesting.
    if any(data.startswith((b"\x1f\x8b", b"PK")) for data in files.values()):
        limits.check(name, "packed files beside an inner archive", len(files), 4)
    return read_together(name, files, options, 1 + any(path.lower().endswith(".zip") for path in files))


def _read_text(name: str, text: str, options: ReadOptions) -> Reading:
    suffix, head = PurePosixPath(name.lower()).suffix, text[:_HEAD]
    as_table = partial(tables.text_table, name, text, layouts.KNOWN_COLUMNS)
    if options.layout is not None or options.text or options.source:
        return layouts.read_layout(as_table, options)
    if comments := re.match(r"(?:\s*(?://|#)[^\n]*\n)++(?=\s*[{\[])", head):
        text = "\n" * comments[0].count("\n") + text[comments.end() :]
        head = text[:_HEAD]
    if re.match(r'\s*(\{\s*["}]|\[\s*[\[{])', head) or (
        suffix in (".json", ".jsonl", ".cyjs") and head.lstrip()[:1] in "{["
    ):
        return _read_json(name, text, options)
    reader = next((read for pattern, _, read in _TEXT_FORMATS if re.search(pattern, head)), None)
    reader = reader or next((read for _, suffixes, read in _TEXT_FORMATS if suffix in suffixes), None)
    if reader is not None:
        return reader(name, text)
    limits.check(name, "lines", text.count("\n"), limits.MAX_EDGES + 1000)
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    uncommented = [(number, line) for number, line in lines if line[0] not in "#%"]
    molecular = suffix in (".smi", ".smiles") or options.expected == "molecule"
    if (
        uncommented
        and suffix != ".tsv"
        and layouts.are_smiles_lines(uncommented, molecular)
        and not (options.expected == "sentence" and any(" " in line for _, line in lines))
    ):
        return layouts.read_smiles_lines(name, uncommented)
    told = options.expected == "sentence"
    if suffix not in (".csv", ".tsv") and (
        (told and suffix == ".txt" and "\t" not in head)
        or (uncommented and layouts.are_sentence_lines(uncommented, told))
    ):
        return read_sentences(name, ((number, line, {}) for number, line in lines))
    return layouts.read_layout(as_table, options)


def _read_json(name: str, text: str, options: ReadOptions) -> Reading:
    records = json_graphs.parse_json(name, text)
    flat = records and all(
        isinstance(r, dict) and not json_graphs.is_graph(r) and "data" not in r for r in records
    )
    columns = list(dict.fromkeys(key for record in records for key in record)) if flat else []
    if not any(tables.key(column) in layouts.KNOWN_COLUMNS for column in columns):
        return json_graphs.read_json_graphs(name, records)
    limits.check(name, "cells", len(columns) * len(records), 25 * limits.MAX_EDGES)
    rows = [[as_text(record.get(column)) for column in columns] for record in records]
    return layouts.read_layout(
        lambda _: tables.Table(name, columns, rows, list(range(1, len(rows) + 1)), True), options
    )
