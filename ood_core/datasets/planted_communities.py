"""Planted communities: each community is an environment, with its own rate of spurious agreement."""

from functools import partial

import numpy as np
from pydantic import Field

from ood_core.datasets import spurious_columns as columns
from ood_core.datasets.base import DatasetInfo
from ood_core.datasets.nodes import NodeDataset, NodeSplit
from ood_core.graphs.graph import Graph, first_of_each_edge, numbered
from ood_core.graphs.task import Task

CLASSES = ["alpha", "beta", "gamma"]
WIDTHS = {"stable": 9, "spurious": 9, "noise": 6}
STABLE_NOISE = 2.5
# Edges drawn per node, so that a node has about 3 stable and 4 community edges.
STABLE_EDGES, COMMUNITY_EDGES = 1.5, 2.0
# Stable edges that ignore communities. If all did, the neighbours' spurious columns would be equally
# reliable in every environment, and nothing in the training data would mark them as spurious.
FAR_SHARE = 0.15


class Config(columns.BiasSettings):
    train_nodes: int = Field(3000, ge=60, le=1_000_000, description="Nodes in the training graph")


def load(name: str, config: Config) -> NodeDataset:
    info = DatasetInfo(
        name=name,
        title="Planted communities",
        level="node",
        task=Task(type="classes", names=CLASSES),
        predicts="a node's class (alpha, beta or gamma) from its features and its neighbours'",
        shift=config.shift("communities", len(CLASSES)),
        caveat="The validation graph is unbiased, "
        "so choosing the epoch on it uses some knowledge of the shift.",
        credit="Generated.",
        environments=config.environment_names,
        environment_name="community",
        tags=["planted-columns"],
        settings=config.model_dump(),
    )
    held_out = max(60, min(1500, config.train_nodes // 2))
    splits = {
        split: partial(
            generate,
            config.train_nodes if split == "train" else held_out,
            biases,
            [config.data_seed, number],
            split,
        )
        for number, (split, biases) in enumerate(config.plans(len(CLASSES)).items())
    }
    return NodeDataset(info, columns.column_encoder(WIDTHS), splits, columns.column_roles(WIDTHS))


def generate(size: int, biases: np.ndarray, seed: list[int], name: str) -> NodeSplit:
    """Stable edges join nodes of one class; community edges join any nodes of one community."""
    rng = np.random.default_rng(seed)
    classes = len(CLASSES)
    env, y = np.divmod(rng.permutation(size) % (len(biases) * classes), classes)
    local = _pairs_within(env * classes + y, round((1 - FAR_SHARE) * STABLE_EDGES * size), rng)
    stable = np.concatenate([local, _pairs_within(y, round(FAR_SHARE * STABLE_EDGES * size), rng)])
    pairs = np.concatenate([stable, _pairs_within(env, round(COMMUNITY_EDGES * size), rng)])
    rows = rng.permutation(first_of_each_edge(pairs))
    spurious, shown = columns.spurious_columns(y, biases[env], classes, WIDTHS["spurious"], rng)
    blocks = {
        "stable": columns.noisy(columns.class_patterns(classes, WIDTHS["stable"])[y], STABLE_NOISE, rng),
        "spurious": spurious,
        "noise": rng.normal(size=(size, WIDTHS["noise"])),
    }
    graph = Graph(
        ids=numbered(size),
        edges=pairs[rows],
        name=name,
        node_data={
            **columns.as_node_data(blocks),
            "class": np.array(CLASSES)[y],
            "shortcut": np.array(CLASSES)[shown],
        },
        edge_data={"truth": rows < len(stable)},
    )
    return NodeSplit(graph, np.arange(size), y, env)


def _pairs_within(group: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """[count,2]: a random node, and a random member of its group."""
    members, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    first = rng.integers(len(group), size=count)
    second = members[(np.cumsum(sizes) - sizes)[group[first]] + rng.integers(sizes[group[first]])]
    return np.column_stack([first, second])
