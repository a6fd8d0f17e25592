"""Spurious-Motif (Wu et al., ICLR 2022): the motif is the label and the base is the shortcut."""

from functools import partial

import numpy as np
from pydantic import Field

from ood_core.datasets import shapes
from ood_core.datasets.base import DatasetInfo, GraphDataset, Settings
from ood_core.graphs.encoders import ConstantEncoder
from ood_core.graphs.graph import Graph, edge_array, first_of_each_edge, numbered
from ood_core.graphs.task import Task

MOTIFS = {
    "cycle": edge_array([0, 1, 1, 2, 2, 3, 3, 4, 0, 4]),
    "house": edge_array([1, 2, 2, 3, 3, 4, 1, 4, 0, 1, 0, 4]),
    "crane": edge_array([1, 2, 2, 3, 3, 4, 1, 4, 0, 1, 0, 3]),
}
CLASSES = list(MOTIFS)
BASES = ["tree", "ladder", "wheel"]
MOTIF_NODES = 5
NOISE = 0.05


class Config(Settings):
    bias: float = Field(0.9, ge=0, le=1, description="How often a training motif sits on its favoured base")
    test_bias: float = Field(1 / 3, ge=0, le=1, description="The same for test graphs; 1/3 is no bias")
    size_shift: bool = Field(True, description="Test on much larger bases")
    train_graphs: int = Field(3000, ge=3, le=1_000_000, description="Number of training graphs")
    data_seed: int = Field(0, ge=0, description="Seed of the generator")


def load(name: str, config: Config) -> GraphDataset:
    size = "much larger graphs" if config.size_shift else "graphs of the same size"
    info = DatasetInfo(
        name=name,
        title="Spurious-Motif",
        task=Task(type="classes", names=CLASSES),
        predicts="which five-node motif (cycle, house or crane) hangs off a larger base graph",
        shift=f"In training {config.bias:.0%} of the motifs sit on their favoured base; "
        f"the test has {config.test_bias:.0%}, on {size}.",
        caveat=(
            "Validation graphs are unbiased, so choosing the epoch on them uses some knowledge of the shift."
        ),
        credit="Generated after Wu et al. (ICLR 2022).",
        environments=BASES,
        environment_name="base",
        settings=config.model_dump(),
    )
    held_out = max(30, min(1500, config.train_graphs // 2))
    plans = {
        "train": (config.train_graphs, config.bias, False),
        "val": (max(30, held_out * 3 // 5), 1 / 3, False),
        "test": (held_out, config.test_bias, config.size_shift),
    }
    splits = {
        split: partial(generate, *plan, seed=[config.data_seed, number], prefix=split)
        for number, (split, plan) in enumerate(plans.items())
    }
    return GraphDataset(info, ConstantEncoder(), splits)


def generate(count: int, bias: float, large: bool, seed: list[int], prefix: str) -> list[Graph]:
    rng = np.random.default_rng(seed)
    graphs = []
    for index in range(count):
        label = index % 3
        base = label if rng.random() < bias else (label + int(rng.integers(1, 3))) % 3
        graph = attach_motif(_base(base, large, rng), label, rng, f"{prefix} {index}")
        graph.meta["env"] = base
        graphs.append(graph)
    return graphs


def on_family(family: str, size: int, count: int, seed: int) -> list[Graph]:
    """Graphs with equal classes on bases of any family, within a quarter of `size` nodes."""
    rng = np.random.default_rng([seed, size, list(shapes.FAMILIES).index(family)])
    sizes = rng.integers(size - size // 4, size + size // 4 + 1, count)
    return [
        attach_motif(shapes.FAMILIES[family](int(nodes), rng), index % 3, rng, f"{family} {index}")
        for index, nodes in enumerate(sizes)
    ]


def attach_motif(base: shapes.Shape, label: int, rng: np.random.Generator, name: str) -> Graph:
    """Base, motif, one bridge and noise edges, with nodes and edges shuffled so that order tells nothing."""
    base_nodes, base_edges = base
    size = base_nodes + MOTIF_NODES
    pairs = np.concatenate(
        [base_edges, MOTIFS[CLASSES[label]] + base_nodes, [[rng.integers(base_nodes), base_nodes]]]
    )
    present = set((pairs.min(axis=1) * size + pairs.max(axis=1)).tolist())
    noise: list[list[int]] = []
    while len(noise) < int(NOISE * len(pairs)):
        low, high = sorted(rng.integers(size, size=2).tolist())
        if low != high and low * size + high not in present:
            present.add(low * size + high)
            noise.append([low, high])
    pairs = np.concatenate([pairs, edge_array([pair for pair in noise if pair[0] < base_nodes])])
    pairs = pairs[rng.permutation(first_of_each_edge(pairs))]
    return Graph(
        ids=numbered(size),
        edges=rng.permutation(size)[pairs],
        name=name,
        edge_data={"truth": (pairs >= base_nodes).all(axis=1)},
        meta={"y": label},
    )


def _base(base: int, large: bool, rng: np.random.Generator) -> shapes.Shape:
    small_range, large_range = [((0, 2), (3, 5)), ((8, 11), (30, 49)), ((15, 19), (60, 79))][base]
    low, high = large_range if large else small_range
    size = int(rng.integers(low, high + 1))
    if base == 0:
        return shapes.balanced_tree(int(rng.integers(2, 4)), size)
    return shapes.ladder(size) if base == 1 else shapes.wheel(size)
