"""Ways to cut a collection into training, validation and test rows."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from ood_core.graphs.graph import Graph

Split = dict[str, list[int]]
TRAIN_SHARE, VAL_SHARE = 0.8, 0.1
# What a user's split column may say.
PART_WORDS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "dev": "val",
    "test": "test",
    "testing": "test",
}


def by_order(order: Sequence[int] | np.ndarray) -> Split:
    """The first 80% train, and the last 10% test."""
    rows = [int(row) for row in order]
    train, val = int(TRAIN_SHARE * len(rows)), int((TRAIN_SHARE + VAL_SHARE) * len(rows))
    return {"train": rows[:train], "val": rows[train:val], "test": rows[val:]}


def at_random(count: int, seed: int = 0) -> Split:
    return by_order(np.random.default_rng(seed).permutation(count))


def by_value(values: np.ndarray, seed: int = 0) -> Split:
    """Small values train and large ones test. Ties fall at random, never by the file's order."""
    shuffled = np.random.default_rng(seed).permutation(len(values))
    return by_order(shuffled[np.argsort(values[shuffled], kind="stable")])


def by_group(keys: Sequence[Hashable]) -> Split:
    """Whole groups, largest first, as in the Open Graph Benchmark's scaffold split."""
    groups = defaultdict(list)
    for row, key in enumerate(keys):
        groups[key].append(row)
    train: list[int] = []
    val: list[int] = []
    test: list[int] = []
    for rows in sorted(groups.values(), key=lambda rows: (len(rows), rows[0]), reverse=True):
        if len(train) + len(rows) <= TRAIN_SHARE * len(keys):
            train += rows
        elif len(train) + len(val) + len(rows) <= (TRAIN_SHARE + VAL_SHARE) * len(keys):
            val += rows
        else:
            test += rows
    return {"train": sorted(train), "val": sorted(val), "test": sorted(test)}


def scaffold(smiles: str) -> str:
    """The Bemis-Murcko scaffold, with chirality; empty for a molecule without rings."""
    from rdkit import rdBase
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    with rdBase.BlockLogs():
        return MurckoScaffoldSmiles(smiles, includeChirality=True)


def by_scaffold(graphs: Sequence[Graph]) -> Split:
    return by_group([scaffold(graph.meta["smiles"]) for graph in graphs])


def apply(split: Split, graphs: Sequence[Graph]) -> dict[str, list[Graph]]:
    return {name: [graphs[row] for row in rows] for name, rows in split.items()}
