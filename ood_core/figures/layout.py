"""Fixed, repeatable coordinates for node-link drawings, and a crop for graphs too large to draw."""

from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from ood_core.graphs.graph import Graph, adjacency

MAX_DRAWN_NODES = 420
MAX_DRAWN_EDGES = 520
MAX_MEAN_DEGREE = 7
CROP_EDGES = 40
CROP_NODES = 90
MAX_ENLARGED_EDGES = 14
_MAX_CROSSING = 4
_STEPS = 45


def is_drawable(graph: Graph) -> bool:
    """Whether the whole of it can be drawn without becoming a hairball."""
    dense = graph.num_edges > 150 and 2 * graph.num_edges > MAX_MEAN_DEGREE * graph.num_nodes
    return graph.num_nodes <= MAX_DRAWN_NODES and graph.num_edges <= MAX_DRAWN_EDGES and not dense


def surroundings(
    graph: Graph, core: np.ndarray, nodes: int = CROP_NODES, fan: int = 4
) -> tuple[np.ndarray, np.ndarray]:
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
    """[N,2], widest along x.

    A small, well separated `focus` is drawn large, so a motif shows in a large graph.
    """
    enlarged = np.zeros(graph.num_edges, bool)
    if focus is not None and focus.sum() <= MAX_ENLARGED_EDGES:
        enlarged = focus.astype(bool)
    return _layout(graph.num_nodes, graph.edges.astype(np.int32).tobytes(), enlarged.tobytes())


@lru_cache(maxsize=512)
def _layout(count: int, edge_bytes: bytes, focus_bytes: bytes) -> np.ndarray:
    edges, focus = np.frombuffer(edge_bytes, np.int32).reshape(-1, 2), np.frombuffer(focus_bytes, bool)
    inside = np.isin(np.arange(count), edges[focus])
    crossing = edges[inside[edges].sum(axis=1) == 1]
    one_piece = (
        focus.any() and csgraph.connected_components(adjacency(edges[focus], count))[0] == (~inside).sum() + 1
    )
    if one_piece and len(crossing) <= _MAX_CROSSING and (~inside).sum() >= 4:
        return _side_by_side(edges, inside, crossing)
    return _plain_layout(count, edges)


def _side_by_side(edges: np.ndarray, inside: np.ndarray, crossing: np.ndarray) -> np.ndarray:
    """The focus large on the right and the rest on the left, each turned so that their links face."""
    points = np.zeros((len(inside), 2))
    for members, facing in ((~inside, 1), (inside, -1)):
        local = np.cumsum(members) - 1
        part = _plain_layout(int(members.sum()), local[edges[members[edges].all(axis=1)]])
        if len(crossing):
            towards = part[local[crossing[members[crossing]]]].mean(0) @ [1, 1j]
            if facing < 0 or np.ptp(part[:, 0]) < 1.5 * np.ptp(part[:, 1]):
                turned = part @ [1, 1j] * facing * np.exp(-1j * np.angle(towards))
                part = np.column_stack([turned.real, turned.imag])
            elif towards.real < 0:  # a long base stays level
                part = -part
        points[members] = part
    rest, motif = points[~inside], points[inside]
    extent = np.ptp(rest, axis=0).max()
    motif *= max(1.0, 0.42 * extent / np.ptp(motif, axis=0).max())
    gap = max(0.8, 0.14 * extent)
    points[inside] = motif + np.array(
        [rest[:, 0].max() - motif[:, 0].min() + gap, (rest[:, 1].min() + rest[:, 1].max()) / 2]
    )
    return points


def _plain_layout(count: int, edges: np.ndarray) -> np.ndarray:
    if count == 1:
        return np.zeros((1, 2))
    links = adjacency(edges, count)
    degree = np.bincount(edges.ravel(), minlength=count)
    if count > 7 and degree.max() == count - 1 and np.median(degree) <= 3:
        return _around_hub(links, degree)
    # Edges at a hub need room, about as the root of its degree.
    lengths = np.sqrt(np.maximum(degree[edges].max(axis=1, initial=0), 3) / 3)
    # In a mesh, an edge on no short cycle is a shortcut. Drawn short, it would fold the mesh.
    dense = links.toarray()
    two = dense @ dense
    meshed = (two + two @ dense)[tuple(edges.T)] - degree[edges].sum(axis=1) + 1 > 0
    if len(edges) > 12 and meshed.mean() > 0.8:
        lengths[~meshed & np.isin(edges, edges[meshed]).all(axis=1)] *= count**0.5
    distances = _distances(count, edges, lengths)
    points = _tidiest(edges, distances) if count <= 8 else _stress_majorisation(distances, 0)
    points -= points.mean(0)
    return points @ np.linalg.svd(points, full_matrices=False)[2].T


def _tidiest(edges: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """One start can leave a small graph twisted, so try until two agree on a drawing without crossings."""
    attempts: dict[tuple[int, float], np.ndarray] = {}
    for seed in range(8):
        points = _stress_majorisation(distances, seed)
        score = _untidiness(points, edges, distances)
        if score[0] == 0 and score == min(attempts, default=None):
            break
        attempts.setdefault(score, points)
    return attempts[min(attempts)]


def _untidiness(points: np.ndarray, edges: np.ndarray, distances: np.ndarray) -> tuple[int, float]:
    """Crossings first, then stress."""
    a, b = (points @ [1, 1j])[edges.T]
    sides = [((end - a[:, None]) * (b - a)[:, None].conj()).imag for end in (a, b)]
    straddles = sides[0] * sides[1] < -1e-9
    stress = (((cdist(points, points) - distances) / (distances + 1e-9)) ** 2).sum()
    return int((straddles & straddles.T).sum()), round(float(stress), 3)


def _around_hub(links: sparse.csr_array, degree: np.ndarray) -> np.ndarray:
    """A wheel or a star: the hub in the middle, and the others on a circle in the order of a walk along the
    rim.
    """
    waiting = set(range(len(degree))) - {int(degree.argmax())}
    order: list[int] = []
    while waiting:
        nearby = waiting.intersection(links[[order[-1]]].indices.tolist()) if order else set()
        order.append(min(nearby or waiting, key=lambda node: (degree[node], node)))
        waiting.remove(order[-1])
    angles = np.linspace(0, 2 * np.pi, len(order), endpoint=False)
    points = np.zeros((len(degree), 2))
    points[order] = max(1.5, len(order) / 8) * np.column_stack([np.cos(angles), np.sin(angles)])
    return points


def _distances(count: int, edges: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    matrix = sparse.csr_array((lengths, (edges[:, 0], edges[:, 1])), shape=(count, count))
    distances = csgraph.shortest_path(matrix, directed=False)
    apart = np.isinf(distances)
    distances[apart] = 0.6 * distances[~apart].max() + 1.5
    return distances


def _stress_majorisation(distances: np.ndarray, seed: int) -> np.ndarray:
    """Guttman's iteration, started from pivot MDS."""
    count = len(distances)
    rng = np.random.default_rng(seed)
    squares = distances[:, rng.permutation(count)[:40]] ** 2
    centred = squares - squares.mean(0) - squares.mean(1, keepdims=True) + squares.mean()
    vectors, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    points = vectors[:, :2] * sizes[:2] ** 0.5
    points = points / (np.abs(points).max() + 1e-9) + rng.normal(0, 0.02 + seed, (count, 2))
    weights = (distances + np.eye(count)) ** -2.0 - np.eye(count)
    inverse = np.linalg.inv(np.diag(weights.sum(1)) - weights + 1 / count)
    wanted = weights * distances
    for _ in range(2 * _STEPS if 8 < count < 150 else _STEPS):
        pull = wanted / (cdist(points, points) + 1e-9)
        points = inverse @ (pull.sum(1)[:, None] * points - pull @ points)
    return points


def fit_to(
    points: np.ndarray, width: float, height: float, margin: float, stretch: float = 1.35
) -> np.ndarray:
    """Scale into a frame, distorting by at most `stretch`."""
    low, high = points.min(0), points.max(0)
    scale = (np.array([width, height]) - 2 * margin) / np.maximum(high - low, 1e-6)
    return (points - (low + high) / 2) * np.minimum(scale, stretch * scale.min()) + np.array(
        [width, height]
    ) / 2
