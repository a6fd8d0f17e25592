"""From bytes to the right reader: by content first, then by extension."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath

from ood_core.errors import LensError
from ood_core.readers import archives, json_graphs, layouts, limits, line_formats, tables
from ood_core.readers.dot import read_dot
from ood_core.readers.draft import shortened
from ood_core.readers.foreign import refuse_foreign
from ood_core.readers.gml import read_gml
from ood_core.readers.merging import Source, as_one_graph, merge
from ood_core.readers.npz import read_npz
from ood_core.readers.numbered_formats import read_matrix_market, read_pajek
from ood_core.readers.reading import Reading, ReadOptions
from ood_core.readers.sentences import read_conllu, read_sentences
from ood_core.readers.text import decode
from ood_core.readers.tu import INDICATOR, read_tu
from ood_core.readers.xml_graphs import read_xml

_MAX_WRAPPINGS = 3
_HEAD = 20_000
# The first two lines, with short names: prose has dashes too, and a SMILES may have a dative bond.
_ARROW_LINES = (
    r"\A(\s*+#.*\n)*+(\s*+[^\s,;]+( [^\s,;]+)?([ \t]++(--|-+>|<-+>|→)[ \t]++[^\s,;]+( [^\s,;]+)??)++"
    r"[;, ]*(\n|\Z)|\s*\Z){2}"
)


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
    (rf"\A(\s*+#.*\n)*+\s*+(?m:{line_formats.NETWORKX})", (), line_formats.read_networkx_edges),
    (rf"\A\s*+\[?\s*+{line_formats.TUPLE}[ \t]*[,\]\n]", (), line_formats.read_tuples),
    (_ARROW_LINES, (), line_formats.read_arrows),
    ("", (".sif",), line_formats.read_sif),
    ("", (".adjlist",), line_formats.read_adjacency_list),
    ("", (".tgf",), line_formats.read_tgf),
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


def read_files(paths: Sequence[Path], options: ReadOptions) -> list[tuple[str, Reading]]:
    """Each file's name and reading; a single one for an edge table that comes with its node table."""
    readings = [(read_file(path, options), partial(read_file, path)) for path in paths]
    if (pair := as_one_graph(readings)) is not None:
        return [(" and ".join(map(str, paths)), pair)]
    return [(str(path), reading) for path, (reading, _) in zip(paths, readings, strict=True)]


def file_bytes(path: Path) -> bytes:
    """A file's content, if it is within the limit and no pickle."""
    refuse_foreign(path.name, b"")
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
    readings: list[tuple[Reading, Source]] = []
    problems = []
    for path, content in files.items():
        try:
            if not re.match(r"(?i)readme|licen[cs]e", PurePosixPath(path).name):
                source = partial(_read, path, content, depth=depth)
                readings.append((source(options or ReadOptions()), source))
        except LensError as error:
            problems.append(str(error))
    if not readings:
        raise LensError(f"{name}: {problems[0]}" if problems else f"{name} holds no file.")
    merged = merge(readings)
    return replace(
        merged, notes=shortened([f"Left out: {problem}" for problem in problems], name) + merged.notes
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


def _read(name: str, content: bytes, options: ReadOptions, depth: int) -> Reading:
    refuse_foreign(name, content)
    limits.check(name, "archives inside each other", depth, _MAX_WRAPPINGS)
    if content.startswith(b"\x1f\x8b"):
        return _read(re.sub(r"(?i)\.gz$", "", name), archives.gunzip(name, content), options, depth + 1)
    if content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        if depth > 1:
            raise LensError(f"{name} is an archive inside an archive. Unpack the outer one first.")
        return _guarded(name, partial(_read_zip, name, content, options))
    text, notes = decode(name, content)
    if not text.strip():
        raise LensError(f"{name} is empty.")
    reading = _guarded(name, partial(_read_text, name, text, options))
    return replace(reading, notes=notes + reading.notes)


def _read_zip(name: str, content: bytes, options: ReadOptions) -> Reading:
    files = archives.unzip(name, content)
    if "xl/workbook.xml" in files:
        sheets = lru_cache(partial(tables.workbook_tables, name, content, layouts.KNOWN_COLUMNS))
        readings: list[tuple[Reading, Source]] = []
        problems = []
        for number in range(len(sheets(options.header))):
            try:
                source = partial(layouts.read_layout, lambda header, n=number: sheets(header)[n])  # type: ignore[misc]
                readings.append((source(options), source))
            except LensError as error:
                problems.append(f"Sheet {number + 1} of {error}")
        if not readings:
            raise LensError(problems[0])
        merged = merge(readings)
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
    reader = next((read for pattern, _, read in _TEXT_FORMATS if pattern and re.search(pattern, head)), None)
    if options.expected == "sentence" and reader in (line_formats.read_arrows, line_formats.read_tuples):
        reader = None
    reader = reader or next((read for _, suffixes, read in _TEXT_FORMATS if suffix in suffixes), None)
    if reader is not None:
        return reader(name, text)
    limits.check(name, "lines", text.count("\n"), limits.MAX_EDGES + 1000)
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    uncommented = [(number, line) for number, line in lines if line[0] not in "#%"]
    if uncommented and re.fullmatch(r"(?i)smiles +(name|title|id)", uncommented[0][1]):
        return layouts.read_smiles_lines(name, uncommented[1:])  # as RDKit writes them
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
    if (table := json_graphs.as_table(name, records, layouts.KNOWN_COLUMNS)) is None:
        return json_graphs.read_json_graphs(name, records)
    return layouts.read_layout(lambda _: table, options)
