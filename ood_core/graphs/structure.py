"""Local structural features of nodes."""

import numpy as np
from scipy import sparse

from ood_core.graphs.graph import adjacency

STRUCTURE_DIM = 10
# Walks through busier nodes are not followed. They rarely return, they would make the cost quadratic
# in a hub's degree, and leaving them out keeps a hub's surroundings the same as the hub grows.
HUB_DEGREE = 12
_ROWS_AT_ONCE = 20_000


def structure_features(edges: np.ndarray, num_nodes: int) -> np.ndarray:
    """[N,10]: return probabilities of walks of 2 to 6 steps, cycles of 3 to 5 edges, and the degree twice."""
    degree = np.bincount(edges.ravel(), minlength=num_nodes)
    quiet = adjacency(edges[(degree[edges] <= HUB_DEGREE).all(axis=1)], num_nodes).astype(np.float64)
    scale = sparse.diags_array(np.maximum(degree, 1) ** -0.5)
    # This symmetric form has the same diagonals as the powers of the walk matrix.
    returns = closed_walks((scale @ quiet @ scale).tocsr())
    clipped = np.clip(degree, 1, HUB_DEGREE + 1)
    # Roots and logarithms spread the small values, where one cycle differs from none.
    columns = [
        4 * np.sqrt(returns) - 1,
        2 * np.log1p(cycle_counts(quiet)) - 0.5,
        4 / clipped - 1,
        np.log(clipped) - 1,
    ]
    return np.column_stack(columns).astype(np.float32)


def closed_walks(matrix: sparse.csr_array) -> np.ndarray:
    """[N,5]: the diagonals of a symmetric matrix's powers 2 to 6."""
    diagonals = np.zeros((matrix.shape[0], 5))
    for start in range(0, matrix.shape[0], _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        one = matrix[rows]
        two = one @ matrix
        three = two @ matrix
        for column, (a, b) in enumerate([(one, one), (one, two), (two, two), (two, three), (three, three)]):
            diagonals[rows, column] = a.multiply(b).sum(axis=1)
    return diagonals


def cycle_counts(links: sparse.csr_array) -> np.ndarray:
    """[N,3]: simple cycles of 3, 4 and 5 edges through each node: closed walks, less those that turn back."""
    degree, walks3, walks4, walks5, _ = closed_walks(links).T
    squares = walks4 - degree**2 - links @ degree + degree
    pentagons = (
        walks5 + (5 - 2 * degree) * walks3 - links @ walks3 - 2 * (links.multiply(links @ links) @ degree)
    )
    return np.column_stack([walks3, squares, pentagons]) / 2
