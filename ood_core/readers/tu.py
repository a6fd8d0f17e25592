"""TU Dortmund's folder format: `NAME_A.txt`, `NAME_graph_indicator.txt` and their companions."""

import io
from collections.abc import Mapping

import numpy as np

from ood_core.errors import LensError
from ood_core.graphs.graph import numbered
from ood_core.readers import limits
from ood_core.readers.draft import simple_graph
from ood_core.readers.reading import Reading
from ood_core.readers.tables import cell_text
from ood_core.readers.text import decode

INDICATOR = "_graph_indicator.txt"


def read_tu(name: str, files: Mapping[str, bytes]) -> Reading:
    stem = next(path for path in files if path.endswith(INDICATOR)).removesuffix(INDICATOR)

    def part(suffix: str, rows: int | None = None) -> np.ndarray | None:
        path = f"{stem}_{suffix}.txt"
        if path not in files:
            return None
        limits.check(name, f"lines in {path}", files[path].count(b"\n"), 10 * limits.MAX_EDGES)
        text = decode(f"{name}: {path}", files[path])[0].replace(",", " ")
        try:
            values = np.loadtxt(io.StringIO(text), ndmin=2) if text.strip() else np.zeros((0, 2))
        except ValueError as error:
            cause = str(error).split(";")[0].rstrip(".")
            raise LensError(
                f"{name}: {path} must hold equally many numbers on each line ({cause})."
            ) from None
        if suffix in ("A", "graph_indicator", "node_labels") and not np.isfinite(values).all():
            raise LensError(f"{name}: {path} holds a NaN or an infinity, where whole numbers are needed.")
        if rows is not None and len(values) != rows:
            raise LensError(f"{name}: {path} has {len(values):,} rows, but {rows:,} are needed.")
        return values

    indicator, listed = part("graph_indicator"), part("A")
    if indicator is None or listed is None or listed.shape[1] != 2:
        raise LensError(f"{name}: a TU folder needs {stem}_A.txt, with two node numbers a line.")
    owner = np.unique(indicator[:, 0], return_inverse=True)[1]
    pairs = listed.astype(np.int64) - 1
    if len(pairs) and (pairs.min() < 0 or pairs.max() >= len(owner) or (np.diff(owner[pairs]) != 0).any()):
        raise LensError(
            f"{name}: an edge in {stem}_A.txt joins two graphs or names a node that does not exist."
        )
    count = int(owner.max()) + 1

    def parts(suffixes: Mapping[str, str], rows: int) -> dict[str, np.ndarray]:
        found = {
            key: values for key, suffix in suffixes.items() if (values := part(suffix, rows)) is not None
        }
        return {key: values[:, 0] if values.shape[1] == 1 else values for key, values in found.items()}

    node_data = parts({"node_label": "node_labels", "x": "node_attributes"}, len(owner))
    if "node_label" in node_data:  # as text, so that they become categories
        node_data["node_label"] = node_data["node_label"].astype(np.int64).astype(str).astype(object)
    edge_data = parts({"edge_label": "edge_labels", "truth": "edge_gt"}, len(pairs))
    graph_data = parts({"label": "graph_labels", "value": "graph_attributes"}, count)
    local = np.empty(len(owner), np.int64)
    graphs = []
    for number, (nodes, edges) in enumerate(
        zip(_groups(owner, count), _groups(owner[pairs[:, 0]], count), strict=True)
    ):
        local[nodes] = np.arange(len(nodes))
        graph, _ = simple_graph(
            f"{stem.rpartition('/')[2]} {number + 1}",
            numbered(len(nodes)),
            local[pairs[edges]],
            {key: values[nodes] for key, values in node_data.items()},
            {key: values[edges] for key, values in edge_data.items()},
            {key: cell_text(values[number].tolist()) for key, values in graph_data.items()},
        )
        graphs.append(graph)
    return Reading(
        graphs, "TU folder", [f"{name}: read as a TU folder; both directions of an edge count as one."]
    )


def _groups(owner: np.ndarray, count: int) -> list[np.ndarray]:
    return np.split(np.argsort(owner, kind="stable"), np.cumsum(np.bincount(owner, minlength=count))[:-1])
