"""Small methods on small data, for the tests of the vector-space family."""

import torch

from ood_core.datasets.registry import load_benchmark
from ood_core.training.graph_feed import GraphFeed


def build(cls, dataset="factors", seed=0, train_graphs=64, **settings):
    """A fresh method and its feed. `dataset` is a benchmark's name or a dataset."""
    if isinstance(dataset, str):
        dataset = load_benchmark(dataset, {"train_graphs": train_graphs})
    config = cls.configure(dataset.info, settings)
    torch.manual_seed(seed)
    return cls(config, dataset.spec), GraphFeed(dataset, config, torch.device("cpu"))


def same_state(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))
