"""MNIST-75sp: digits as graphs of superpixels, with noise at test time."""

import gzip
from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import Field

from ood_core.datasets import stored_graphs
from ood_core.datasets.base import DatasetInfo, GraphDataset, Settings
from ood_core.datasets.downloads import fetch
from ood_core.graphs.digits import CHANNELS, digit_graph
from ood_core.graphs.encoders import Column, DigitEncoder
from ood_core.graphs.graph import Graph
from ood_core.graphs.task import Task

_HELD_OUT = {"val": slice(0, 500), "clean": slice(500, 1500)}


class Config(Settings):
    noise: float = Field(0.4, ge=0, description="Standard deviation of the test digits' colour noise")


def files(name: str) -> list[str]:
    return ["mnist/mnist_5k.csv.gz", "mnist/t10k-images-idx3-ubyte.gz", "mnist/t10k-labels-idx1-ubyte.gz"]


def load(name: str, config: Config) -> GraphDataset:
    info = DatasetInfo(
        name=name,
        title="MNIST-75sp",
        kind="digit",
        task=Task(type="classes", names=list("0123456789")),
        predicts="which handwritten digit a graph of superpixels shows",
        shift=(
            f"Test digits get colour noise of standard deviation {config.noise:g}; `clean` holds them "
            "without it."
        ),
        caveat="A subset of MNIST: 5,000 training, 500 validation and 1,000 test digits.",
        credit="MNIST (LeCun, Cortes and Burges).",
        tags=["digit"],
        settings=config.model_dump(),
    )
    columns = [Column(name=channel, scale=0.5) for channel in CHANNELS]
    columns += [Column(name=axis, mean=0.5, scale=0.25) for axis in ("row", "column")]
    makers = {
        "train": partial(_clean, "train"),
        "val": partial(_clean, "val"),
        "test": partial(_noisy, config.noise),
        "clean": partial(_clean, "clean"),
    }
    return GraphDataset(info, DigitEncoder(columns=columns), makers)


def _clean(split: str) -> list[Graph]:
    def make() -> list[Graph]:
        training, images_file, labels_file = files("mnist-75sp")
        if split == "train":
            rows = np.random.default_rng(0).permutation(
                np.loadtxt(fetch(training), delimiter=",", dtype=np.uint8)
            )
            images, labels = rows[:, :-1], rows[:, -1]
        else:
            pixels = np.frombuffer(gzip.decompress(fetch(images_file).read_bytes()), np.uint8, offset=16)
            images = pixels.reshape(-1, 28 * 28)[_HELD_OUT[split]]
            labels = np.frombuffer(gzip.decompress(fetch(labels_file).read_bytes()), np.uint8, offset=8)[
                _HELD_OUT[split]
            ]
        graphs = [
            digit_graph(image.reshape(28, 28) / 255, f"digit {row}") for row, image in enumerate(images)
        ]
        return [replace(graph, meta={"y": int(y)}) for graph, y in zip(graphs, labels, strict=True)]

    return stored_graphs.cached(f"mnist-75sp-{split}-1", make)


def _noisy(noise: float) -> list[Graph]:
    rng = np.random.default_rng(0)
    graphs = _clean("clean")
    for graph in graphs:
        for channel in CHANNELS:
            graph.node_data[channel] = graph.node_data[channel] + noise * rng.standard_normal(graph.num_nodes)
    return graphs
