"""Four shapes, each present or absent, on a random tree: graphs whose generating factors are known."""

from functools import partial

import numpy as np
from pydantic import Field

from ood_core.datasets import shapes
from ood_core.datasets.base import DatasetInfo, GraphDataset, Settings
from ood_core.graphs.encoders import DegreeEncoder
from ood_core.graphs.graph import Graph, edge_array, numbered
from ood_core.graphs.task import Task

FACTORS: dict[str, shapes.Shape] = {
    "clique": (5, np.column_stack(np.triu_indices(5, 1))),
    "star": shapes.star(8),
    "ring": shapes.ring(8),
    "cube": (8, edge_array([(v, v | bit) for v in range(8) for bit in (1, 2, 4) if not v & bit])),
}
NO_FACTOR = -1


class Config(Settings):
    bias: float = Field(0.5, ge=0, le=1, description="How often star and clique agree; 0.5 is independent")
    train_graphs: int = Field(3000, ge=4, le=1_000_000, description="Number of training graphs")
    data_seed: int = Field(0, ge=0, description="Seed of the generator")


def load(name: str, config: Config) -> GraphDataset:
    correlated = (
        f"The star comes and goes with the clique in {config.bias:.0%} of training graphs, and 50% in test."
    )
    info = DatasetInfo(
        name=name,
        title="Four shapes",
        task=Task(type="classes", names=["no clique", "clique"]),
        predicts="whether a five-clique is among the shapes that hang off a random tree",
        shift="None: the four shapes come and go independently." if config.bias == 0.5 else correlated,
        caveat="This set is an easy one: even an untrained encoder detects each shape. "
        "It tests whether channels keep the shapes apart.",
        credit="Generated; our own design.",
        environments=["no star", "star"],
        environment_name="star",
        settings=config.model_dump(),
    )
    held_out = max(30, min(1500, config.train_graphs // 2))
    plans = {
        "train": (config.train_graphs, config.bias),
        "val": (max(30, held_out // 3), (config.bias + 0.5) / 2),
        "test": (held_out, 0.5),
    }
    splits = {
        split: partial(generate, *plan, seed=[config.data_seed, number], prefix=split)
        for number, (split, plan) in enumerate(plans.items())
    }
    return GraphDataset(info, DegreeEncoder(max_degree=8), splits)


def generate(count: int, bias: float, seed: list[int], prefix: str) -> list[Graph]:
    rng = np.random.default_rng(seed)
    present = rng.random((count, len(FACTORS))) < 0.5
    present[:, 1] = present[:, 0] == (rng.random(count) < bias)
    return [assemble(row, rng, f"{prefix} {index}") for index, row in enumerate(present)]


def assemble(present: np.ndarray, rng: np.random.Generator, name: str) -> Graph:
    """A tree of 6 to 12 nodes, and one bridge to each shape that is `present` [4]."""
    tree_size, tree = shapes.random_tree(int(rng.integers(6, 13)), rng)
    node_factor, parts = [NO_FACTOR] * tree_size, [tree]
    for factor, (size, edges) in enumerate(FACTORS.values()):
        if present[factor]:
            start = len(node_factor)
            parts += [edges + start, edge_array([rng.integers(tree_size), start + rng.integers(size)])]
            node_factor += [factor] * size
    pairs = rng.permutation(np.concatenate(parts))
    ends = np.array(node_factor)[pairs]
    edge_factor = np.where(ends[:, 0] == ends[:, 1], ends[:, 0], NO_FACTOR)
    position = rng.permutation(len(node_factor))
    return Graph(
        ids=numbered(len(node_factor)),
        edges=position[pairs],
        name=name,
        node_data={"factor": np.array(node_factor)[position.argsort()]},
        edge_data={"factor": edge_factor, "truth": edge_factor == 0},
        meta={
            "y": int(present[0]),
            "env": int(present[1]),
            "factors": dict(zip(FACTORS, map(int, present), strict=True)),
        },
    )
