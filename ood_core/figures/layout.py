"""Fixed, repeatable coordinates for node-link drawings, and a crop for graphs too large to draw."""

from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from ood_core.graphs.graph import Graph

MAX_DRAWN_NODES = 420
MAX_DRAWN_EDGES = 520
MAX_MEAN_DEGREE = 7
CROP_EDGES = 40
CROP_NODES = 90
MAX_ENLARGED_EDGES = 14
_STEPS = 45


def is_drawable(graph: Graph) -> bool:
    """Whether the whole of it can be drawn without becoming a hairball."""
    dense = graph.num_edges > 150 and 2 * graph.num_edges > MAX_MEAN_DEGREE * graph.num_nodes
    return graph.num_nodes <= MAX_DRAWN_NODES and graph.num_edges <= MAX_DRAWN_EDGES and not dense


def surroundings(graph: Graph, core: np.ndarray, nodes: int = CROP_NODES, fan: int = 4) -> tuple[np.ndarray, np.ndarray]:
    """Edge and node masks: the `core` edges, and a tree that grows from them by `fan` neighbours a node."""
    edge_of = sparse.csr_array(
        (np.tile(np.arange(1, graph.num_edges + 1), 2), (graph.edges.T.ravel(), graph.edges.T[::-1].ravel())),
        shape=(graph.num_nodes, graph.num_nodes),
    )
    edge_mask, node_mask = core.copy(), graph.touched(core)
    queue = np.flatnonzero(node_mask).tolist()
    for node in queue:
        slots = slice(edge_of.indptr[node], edge_of.indptr[node + 1])
        fresh = np.flatnonzero(~node_mask[edge_of.indices[slots]])[: max(0, min(fan, nodes - len(queue)))]
        node_mask[edge_of.indices[slots][fresh]] = True
        edge_mask[edge_of.data[slots][fresh] - 1] = True
        queue += edge_of.indices[slots][fresh].tolist()
    among = node_mask[graph.edges].all(axis=1)
    if not queue:
        node_mask[:nodes] = True
    return (among if among.sum() <= 1.8 * len(queue) else edge_mask), node_mask


def layout(graph: Graph, focus: np.ndarray | None = None) -> np.ndarray:
    """[N,2], centred and widest along x. A few `focus` edges are drawn long, so a motif shows in a large graph."""
    enlarged = np.zeros(graph.num_edges, bool)
    if focus is not None and focus.sum() <= MAX_ENLARGED_EDGES:
        enlarged = focus.astype(bool)
    return _layout(graph.num_nodes, graph.edges.astype(np.int32).tobytes(), enlarged.tobytes())


@lru_cache(maxsize=512)
def _layout(count: int, edge_bytes: bytes, focus_bytes: bytes) -> np.ndarray:
    edges, focus = np.frombuffer(edge_bytes, np.int32).reshape(-1, 2), np.frombuffer(focus_bytes, bool)
    if count == 1:
        return np.zeros((1, 2))
    degree = np.bincount(edges.ravel(), minlength=count)
    # Edges at a hub need room, about as the root of its degree.
    lengths = np.sqrt(np.maximum(degree[edges].max(axis=1, initial=0), 3) / 3)
    spoke = degree[edges].max(axis=1, initial=0) > 12
    lengths[spoke] = np.maximum(lengths[spoke], degree[edges][spoke].max(axis=1, initial=0) / 7)
    distances = _distances(count, edges, lengths)
    if focus.any():
        long = max(1.3, distances.max() / 5.5)
        touching = np.isin(edges, edges[focus]).any(axis=1)
        lengths[touching] = np.maximum(lengths[touching], long * 0.8)
        lengths[focus] = long
        distances = _distances(count, edges, lengths)
    points = _stress_majorisation(distances)
    points -= points.mean(0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T
    if focus.any():
        points *= np.where(points[edges[focus].ravel()].mean(0) < 0, -1, 1)
    return points


def _distances(count: int, edges: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    matrix = sparse.csr_array((lengths, (edges[:, 0], edges[:, 1])), shape=(count, count))
    distances = csgraph.shortest_path(matrix, directed=False)
    apart = np.isinf(distances)
    distances[apart] = 0.6 * distances[~apart].max() + 1.5
    return distances


def _stress_majorisation(distances: np.ndarray) -> np.ndarray:
    """Guttman's iteration, started from pivot MDS."""
    count = len(distances)
    rng = np.random.default_rng(0)
    squares = distances[:, rng.permutation(count)[:40]] ** 2
    centred = squares - squares.mean(0) - squares.mean(1, keepdims=True) + squares.mean()
    vectors, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    points = vectors[:, :2] * sizes[:2] ** 0.5
    points = points / (np.abs(points).max() + 1e-9) + rng.normal(0, 0.02, (count, 2))
    weights = (distances + np.eye(count)) ** -2.0 - np.eye(count)
    inverse = np.linalg.inv(np.diag(weights.sum(1)) - weights + 1 / count)
    wanted = weights * distances
    for _ in range(_STEPS if count > 150 else 3 * _STEPS):
        pull = wanted / (cdist(points, points) + 1e-9)
        points = inverse @ (pull.sum(1)[:, None] * points - pull @ points)
    return points


def fit_to(points: np.ndarray, width: float, height: float, margin: float, stretch: float = 1.35) -> np.ndarray:
    """Scale into a frame, distorting by at most `stretch`."""
    low, high = points.min(0), points.max(0)
    scale = (np.array([width, height]) - 2 * margin) / np.maximum(high - low, 1e-6)
    return (points - (low + high) / 2) * np.minimum(scale, stretch * scale.min()) + np.array([width, height]) / 2
