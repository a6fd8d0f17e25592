"""Families of base graphs, each as (number of nodes, edges [E,2])."""

from collections.abc import Callable

import numpy as np

from ood_core.graphs.graph import edge_array, first_of_each_edge

Shape = tuple[int, np.ndarray]


def balanced_tree(branching: int, height: int) -> Shape:
    size = sum(branching**level for level in range(height + 1))
    children = np.arange(1, size)
    return size, np.column_stack([(children - 1) // branching, children])


def grid(rows: int, columns: int) -> Shape:
    cells = np.arange(rows * columns).reshape(rows, columns)
    across = np.column_stack([cells[:, :-1].ravel(), cells[:, 1:].ravel()])
    down = np.column_stack([cells[:-1].ravel(), cells[1:].ravel()])
    return cells.size, np.concatenate([across, down])


def ladder(rungs: int) -> Shape:
    return grid(2, rungs)


def star(size: int) -> Shape:
    return size, np.column_stack([np.zeros(size - 1, np.int64), np.arange(1, size)])


def ring(size: int) -> Shape:
    return size, np.column_stack([np.arange(size), (np.arange(size) + 1) % size])


def wheel(size: int) -> Shape:
    return size, np.concatenate([star(size)[1], ring(size - 1)[1] + 1])


def random_tree(size: int, rng: np.random.Generator) -> Shape:
    """Each node hangs from a uniformly drawn earlier one."""
    children = np.arange(1, size)
    return size, np.column_stack([rng.integers(children), children])


def scale_free(size: int, rng: np.random.Generator, links: int = 2) -> Shape:
    """Barabási-Albert growth."""
    ends = [0, 1]
    for node in range(2, size):
        for draw in rng.integers(len(ends), size=links):
            ends += [ends[draw], node]
    pairs = edge_array(ends)
    return size, pairs[first_of_each_edge(pairs)]


def sparse_random(size: int, rng: np.random.Generator, extra: float = 0.4) -> Shape:
    """A random tree plus `extra` uniformly drawn edges per node."""
    pairs = np.concatenate([random_tree(size, rng)[1], rng.integers(size, size=(round(extra * size), 2))])
    return size, pairs[first_of_each_edge(pairs)]


def _tree_of_size(size: int, rng: np.random.Generator) -> Shape:
    children = np.arange(1, size)
    return size, np.column_stack([(children - 1) // rng.integers(2, 4), children])


# Any family at about a given number of nodes.
FAMILIES: dict[str, Callable[[int, np.random.Generator], Shape]] = {
    "tree": _tree_of_size,
    "ladder": lambda size, rng: ladder(size // 2),
    "wheel": lambda size, rng: wheel(size),
    "random tree": random_tree,
    "scale-free": scale_free,
    "sparse random": sparse_random,
    "ring": lambda size, rng: ring(size),
    "path": lambda size, rng: grid(1, size),
    "star": lambda size, rng: star(size),
    "grid": lambda size, rng: grid(max(3, round(size**0.5)), max(3, round(size**0.5))),
}
# Never used to train, augment or choose anything, so that results on them measure real novelty.
HELD_OUT = ("path", "star", "grid")
