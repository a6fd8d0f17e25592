"""Explanations as files to take away."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ood_core.errors import LensError
from ood_core.figures.draw import draw, figure, shared_frame
from ood_core.figures.marks import rationale_legend, rationale_marks, score_range
from ood_core.figures.palette import LIGHT
from ood_core.figures.report import html_report
from ood_core.figures.svg import ILLEGAL_IN_XML
from ood_core.graphs.explanation import Explanation
from ood_core.runs.run import Run

FORMATS = ("csv", "json", "graphml", "svg", "png", "html")
_PNG_ZOOM = 3


def inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    formula = (
        isinstance(cell, str)
        and cell.lstrip()[:1] in tuple("=+-@")
        and not re.fullmatch(r"-\d+(\.\d+)?", cell)
    )
    return f"'{cell}" if formula else cell


def csv_bytes(rows: Iterable[Sequence[Any]]) -> bytes:
    """With a byte-order mark, without which Excel misreads UTF-8."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows([inert(cell) for cell in row] for row in rows)
    return buffer.getvalue().encode("utf-8-sig", "replace")


def as_csv(explanations: Sequence[Explanation]) -> bytes:
    """A row for each edge, and one for each node that has none."""
    columns = ["source", "target", "source_label", "target_label", "score", "invariant", "support"]
    timed = any("snapshot" in explanation.graph.edge_data for explanation in explanations)
    rows: list[list[Any]] = [["graph", *columns, *["time"] * timed, "prediction", "probability", "warnings"]]
    for explanation in explanations:
        result = explanation.to_json()
        labels = {node["id"]: node["label"] for node in result["nodes"]}
        lone = [
            {"source": node}
            for node, degree in zip(labels, explanation.graph.degrees(), strict=True)
            if not degree
        ]
        verdict = [explanation.prediction, explanation.confidence, " ".join(explanation.warnings)]
        for edge in result["edges"] + lone:
            edge |= {f"{end}_label": labels.get(edge.get(end)) for end in ("source", "target")}
            values = [edge.get(column) for column in columns + ["time"] * timed] + verdict
            rows.append([result["name"], *(float(f"{v:.6g}") if isinstance(v, float) else v for v in values)])
    return csv_bytes(rows)


def as_json(run: Run, explanations: Sequence[Explanation], notes: Sequence[str] = ()) -> dict[str, Any]:
    graphs = [explanation.to_json() for explanation in explanations]
    return {"run": run.id, "predicts": run.info.predicts, "graphs": graphs, "notes": list(notes)}


def as_graphml(explanations: Sequence[Explanation]) -> bytes:
    """Numeric node attributes come along, so the file can be explained again."""
    root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    keys: dict[tuple[str, str], str] = {}

    def add(parent: ElementTree.Element, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            if (parent.tag, name) not in keys:
                keys[parent.tag, name] = f"d{len(keys)}"
                kind = (
                    "boolean" if isinstance(value, bool) else "string" if isinstance(value, str) else "double"
                )
                attributes = {
                    "id": keys[parent.tag, name],
                    "for": parent.tag,
                    "attr.name": name,
                    "attr.type": kind,
                }
                root.insert(len(keys) - 1, ElementTree.Element("key", attributes))
            data = ElementTree.SubElement(parent, "data", key=keys[parent.tag, name])
            data.text = value if isinstance(value, str) else json.dumps(value)

    for explanation in explanations:
        result, source = explanation.to_json(), explanation.graph
        graph = ElementTree.SubElement(root, "graph", id=result["name"], edgedefault="undirected")
        add(graph, {"prediction": str(result["prediction"]), "kind": source.kind})
        attributes = {
            name: v.tolist() for name, v in source.node_data.items() if v.ndim == 1 and name != "truth"
        }
        for position, node in enumerate(result["nodes"]):
            element = ElementTree.SubElement(graph, "node", id=node.pop("id"))
            add(element, {name: values[position] for name, values in attributes.items()} | node)
        for edge in result["edges"]:
            add(
                ElementTree.SubElement(graph, "edge", source=edge.pop("source"), target=edge.pop("target")),
                edge,
            )
    text = ElementTree.tostring(root, encoding="unicode", xml_declaration=False)
    # XML cannot hold control characters. Spelling them out keeps distinct ids distinct.
    text = ILLEGAL_IN_XML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}'.encode()


def as_svg(run: Run, explanation: Explanation) -> str:
    frame = shared_frame([explanation])
    plain = frame is not None
    picture = draw(explanation.graph, rationale_marks(explanation), LIGHT, 720, 440, frame, labels=plain)
    name = "" if explanation.graph.kind == "sentence" else f" · {explanation.graph.name[:48]}"
    notes = [f"{run.id}; {score_range(explanation)}.", frame.caption if frame else "", *explanation.warnings]
    title = f"{run.record.method_title}: {explanation.verdict}{name}"
    return figure(picture, title, rationale_legend([explanation], LIGHT), notes, LIGHT)


def as_png(run: Run, explanation: Explanation) -> bytes:
    from resvg_py import svg_to_bytes

    return bytes(svg_to_bytes(svg_string=as_svg(run, explanation), zoom=_PNG_ZOOM))


def to_bytes(form: str, results: Mapping[Run, Sequence[Explanation]], notes: Sequence[str] = ()) -> bytes:
    """A report holds all the runs; the other formats hold the first, and a picture its first graph."""
    run, explanations = next(iter(results.items()))
    if form == "html":
        about = [f"{r.id} was trained to predict {r.info.predicts}. {r.info.caveat}" for r in results]
        return html_report({r.id: explained for r, explained in results.items()}, [*about, *notes]).encode(
            "utf-8", "replace"
        )
    if form == "json":
        return json.dumps(as_json(run, explanations, notes), indent=1).encode()
    if form in ("svg", "png"):
        return as_svg(run, explanations[0]).encode() if form == "svg" else as_png(run, explanations[0])
    return as_csv(explanations) if form == "csv" else as_graphml(explanations)


def check_format(path: Path) -> str:
    if (form := path.suffix.lower().lstrip(".")) not in FORMATS:
        raise LensError(f"{path}: the file name must end in {', '.join('.' + form for form in FORMATS)}.")
    return form


def write(path: Path, results: Mapping[Run, Sequence[Explanation]], notes: Sequence[str] = ()) -> None:
    """Pictures of several graphs go to numbered files."""
    form = check_format(path)
    run, explanations = next(iter(results.items()))
    parts = {path: results}
    if form in ("svg", "png") and len(explanations) > 1:
        parts = {path.with_stem(f"{path.stem}-{n}"): {run: [one]} for n, one in enumerate(explanations, 1)}
    for target, part in parts.items():
        try:
            target.write_bytes(to_bytes(form, part, notes))
        except OSError as error:
            raise LensError(f"{target} could not be written: {error.strerror}.") from None
