"""NumPy archives, never unpickled."""

import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from ood_core.errors import LensError
from ood_core.graphs.graph import Graph, numbered
from ood_core.readers import archives, limits
from ood_core.readers.draft import as_text, simple_graph
from ood_core.readers.edge_tables import matrix_graph
from ood_core.readers.reading import Reading

_ALIASES = {
    "edges": "edge_index",
    "features": "x",
    "node_feat": "x",
    "labels": "y",
    "valid_mask": "val_mask",
    "adj": "adjacency",
    "A": "adjacency",
}
_MAX_FEATURES = 100_000_000


def load_arrays(name: str, content: bytes) -> dict[str, np.ndarray]:
    """The arrays of an `.npz`. Those that hold Python objects are passed over unopened."""
    arrays = {}
    for member, data in archives.unzip(name, content).items():
        try:
            stream = io.BytesIO(data)
            old = np.lib.format.read_magic(stream) == (1, 0)
            shape, _, dtype = (
                np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
            )(stream)
            if dtype.hasobject:
                continue
            if math.prod(shape) * max(dtype.itemsize, 1) > len(data):
                raise ValueError(f"it claims the shape {shape} but has {len(data)} bytes")
            arrays[member.removesuffix(".npy")] = np.load(io.BytesIO(data), allow_pickle=False)
        except Exception as error:  # a damaged header fails in NumPy's tokenizer, with any type
            raise LensError(f"{name}: '{member}' is not a readable array ({error}).") from None
    return arrays


def read_npz(name: str, content: bytes) -> Reading:
    graph, notes = graph_from_arrays(name, load_arrays(name, content))
    return Reading([graph], "NumPy archive", notes)


def graph_from_arrays(
    name: str, given: Mapping[str, np.ndarray], attributes: Mapping[str, Any] | None = None
) -> tuple[Graph, list[str]]:
    arrays = {_ALIASES.get(key, key): values for key, values in given.items()}
    if "attr_indptr" in arrays:
        features = _sparse(name, arrays, "attr_")
        limits.check(name, "feature values", features.shape[0] * features.shape[1], _MAX_FEATURES)
        arrays["x"] = features.astype(np.float32).toarray()
    prefix = next((prefix for prefix in ("adj_", "") if f"{prefix}shape" in arrays), None)
    dense = arrays.get("adjacency", next(iter(arrays.values())) if len(arrays) == 1 else None)
    if "edge_index" in arrays:
        graph, notes = _from_edge_index(name, arrays, transposed="edges" in given)
    elif prefix is not None:
        matrix = _sparse(name, arrays, prefix)
        if matrix.shape[0] != matrix.shape[1]:
            raise LensError(f"{name}: an adjacency matrix must be square, not {list(matrix.shape)}.")
        graph, notes = simple_graph(
            name, numbered(matrix.shape[0]), np.column_stack(matrix.nonzero()).astype(np.int64)
        )
    elif dense is not None and dense.ndim == 2 and dense.shape[0] == dense.shape[1]:
        graph, notes = matrix_graph(name, numbered(len(dense)), dense.astype(np.float64))
    else:
        raise LensError(
            f"{name} needs 'edge_index' [2,E], a square 'adjacency' or a SciPy sparse matrix, but has "
            f"{', '.join(given) or 'no array without Python objects'}."
        )
    graph.meta["columns"] = {key: as_text(value) for key, value in (attributes or {}).items()}
    for key, values in arrays.items():
        structural = key in ("edge_index", "adjacency", "num_nodes", "format") or values is dense
        if structural or key.removeprefix("adj_").removeprefix("attr_") in (
            "data",
            "indices",
            "indptr",
            "shape",
            "row",
            "col",
        ):
            continue
        if values.ndim in (1, 2) and len(values) == graph.num_nodes and (graph.num_nodes > 1 or key != "y"):
            graph.node_data[key] = values.astype(np.float32 if values.dtype.kind in "fiub" else object)
        elif values.size == 1:
            graph.meta["columns"][key] = as_text(values.item())
    return graph, notes


def _from_edge_index(
    name: str, arrays: Mapping[str, np.ndarray], transposed: bool
) -> tuple[Graph, list[str]]:
    index = arrays["edge_index"].reshape(2, 0) if not arrays["edge_index"].size else arrays["edge_index"]
    if index.ndim != 2 or 2 not in index.shape or index.dtype.kind not in "iuf" or (index % 1 != 0).any():
        raise LensError(
            f"{name}: 'edge_index' must hold whole numbers in the shape [2,E], not {list(index.shape)}."
        )
    pairs = index if index.shape[0] != 2 or (transposed and index.shape[1] == 2) else index.T
    stated = int(arrays["num_nodes"].item()) if "num_nodes" in arrays else len(arrays.get("x", ()))
    count = stated or int(pairs.max(initial=-1)) + 1
    limits.check_size(name, count, len(pairs))
    return simple_graph(name, numbered(count), pairs.astype(np.int64))


def _sparse(name: str, arrays: Mapping[str, np.ndarray], prefix: str) -> sparse.csr_array:
    shape = tuple(int(size) for size in arrays[f"{prefix}shape"])
    limits.check_size(name, nodes=max(shape))
    if f"{prefix}row" in arrays:
        return sparse.csr_array(
            (arrays[f"{prefix}data"], (arrays[f"{prefix}row"], arrays[f"{prefix}col"])), shape
        )
    if f"{prefix}indptr" not in arrays or arrays[f"{prefix}data"].ndim != 1:
        raise LensError(f"{name}: save the sparse matrix as CSR, CSC or COO, such as with .tocsr().")
    matrix = sparse.csr_array(tuple(arrays[prefix + part] for part in ("data", "indices", "indptr")), shape)
    matrix.check_format(full_check=True)
    return matrix
