"""A multimodal benchmark: a clique carries the label, and each modality's style is a shortcut."""

from functools import partial
from itertools import combinations

import numpy as np
from pydantic import Field

from ood_core.datasets import shapes
from ood_core.datasets.base import DatasetInfo, GraphDataset, Settings
from ood_core.graphs.encoders import AttributeEncoder, Column
from ood_core.graphs.graph import Graph, edge_array, numbered
from ood_core.graphs.task import Task

CLASSES = ["A", "B", "C"]
MODALITIES = ("text", "image")
WIDTH = 16
CLIQUE = 5
SIGNAL = 0.9
STYLE = 1.0
STYLE_COLUMN = 4
UNBIASED = 1 / 3
# Indexed by 2 * (the text's style misleads) + (the image's does).
ENVIRONMENTS = ["both styles agree", "image misleads", "text misleads", "both mislead"]


class Config(Settings):
    bias: float = Field(0.9, ge=0, le=1, description="How often a training style agrees with the label")
    val_bias: float = Field(0.6, ge=0, le=1, description="The same for validation graphs; 1/3 is no bias")
    train_graphs: int = Field(3000, ge=3, le=1_000_000, description="Number of training graphs")
    data_seed: int = Field(0, ge=0, description="Seed of the generator")


def load(name: str, config: Config) -> GraphDataset:
    info = DatasetInfo(
        name=name,
        title="Multimodal",
        task=Task(type="classes", names=CLASSES),
        predicts="which class the text and image vectors of a five-node clique carry",
        shift=f"In training each modality's style agrees with the label for {config.bias:.0%} of the graphs; "
        "in the test both agree by chance only.",
        caveat=f"Validation styles agree {config.val_bias:.0%} of the time, so choosing on them uses some "
        "knowledge of the shift.",
        credit="Generated; this project's own design.",
        environments=ENVIRONMENTS,
        environment_name="styles",
        settings=config.model_dump(),
    )
    held_out = max(30, min(1000, config.train_graphs // 3))
    plans = {
        "train": (config.train_graphs, (config.bias, config.bias)),
        "val": (max(30, held_out * 3 // 5), (config.val_bias, config.val_bias)),
        "test": (held_out, (UNBIASED, UNBIASED)),
        "test-image-shift": (held_out, (config.bias, UNBIASED)),
        "test-no-shift": (held_out, (config.bias, config.bias)),
    }
    splits = {
        split: partial(generate, *plan, seed=[config.data_seed, number], prefix=split)
        for number, (split, plan) in enumerate(plans.items())
    }
    encoder = AttributeEncoder(columns=[Column(name=modality, width=WIDTH) for modality in MODALITIES])
    return GraphDataset(info, encoder, splits)


def generate(count: int, biases: tuple[float, float], seed: list[int], prefix: str) -> list[Graph]:
    rng = np.random.default_rng(seed)
    return [_graph(index % 3, biases, rng, f"{prefix} {index}") for index in range(count)]


def _graph(label: int, biases: tuple[float, float], rng: np.random.Generator, name: str) -> Graph:
    tree_nodes, tree = shapes.random_tree(int(rng.integers(10, 21)), rng)
    size = tree_nodes + CLIQUE
    clique = edge_array(list(combinations(range(tree_nodes, size), 2)))
    pairs = rng.permutation(np.concatenate([tree, clique, [[rng.integers(tree_nodes), tree_nodes]]]))
    # Nodes and edges are shuffled so that order tells nothing.
    position = rng.permutation(size)
    in_clique = position.argsort() >= tree_nodes
    node_data: dict[str, np.ndarray] = {"truth": in_clique}
    styles = []
    for modality, bias in zip(MODALITIES, biases, strict=True):
        styles.append(label if rng.random() < bias else (label + int(rng.integers(1, 3))) % 3)
        vectors = rng.standard_normal((size, WIDTH), np.float32)
        vectors[in_clique, label] += SIGNAL
        vectors[:, STYLE_COLUMN + styles[-1]] += STYLE
        node_data[modality] = vectors
    return Graph(
        ids=numbered(size),
        edges=position[pairs],
        name=name,
        node_data=node_data,
        edge_data={"truth": np.asarray((pairs >= tree_nodes).all(axis=1))},
        meta={"y": label, "env": 2 * (styles[0] != label) + (styles[1] != label), "styles": styles},
    )
