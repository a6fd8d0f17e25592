"""Labelled nodes of one graph, or of one graph per split."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ood_core.datasets.base import Dataset, DatasetInfo
from ood_core.graphs.encoders import AttributeEncoder, DegreeEncoder, Encoder
from ood_core.graphs.graph import Graph


@dataclass(eq=False)
class NodeSplit:
    """A graph, and which of its n nodes this split may read the labels of."""

    graph: Graph
    nodes: np.ndarray  # [n] positions
    y: np.ndarray  # [n]
    env: np.ndarray | None = None  # [N]: the true environment of every node of the graph


class NodeDataset(Dataset):
    """`train`, `val`, `test` and any further test splits, each made on first use.

    `roles` says of each feature column whether it is stable, spurious or noise, where that is known.
    """

    def __init__(
        self,
        info: DatasetInfo,
        encoder: Encoder,
        splits: Mapping[str, Callable[[], NodeSplit]],
        roles: list[str] | None = None,
    ) -> None:
        super().__init__(info, encoder)
        self.roles = roles
        self._makers = dict(splits)
        self._splits: dict[str, NodeSplit] = {}

    @property
    def split_names(self) -> list[str]:
        return list(self._makers)

    def split(self, name: str) -> NodeSplit:
        if name not in self._splits:
            self._splits[name] = self._makers[name]()
        return self._splits[name]


def feature_names(encoder: Encoder) -> list[str]:
    """One name per column of the encoded features."""
    if isinstance(encoder, DegreeEncoder):
        return [
            f"degree {degree}{'+' * (degree == encoder.max_degree)}" for degree in range(encoder.node_dim)
        ]
    if not isinstance(encoder, AttributeEncoder):
        return [f"feature {number}" for number in range(encoder.node_dim)]
    names = []
    for column in encoder.columns:
        if column.categories:
            names += [f"{column.name} = {category}" for category in column.categories]
        else:
            names += (
                [column.name] if column.width == 1 else [f"{column.name}[{i}]" for i in range(column.width)]
            )
    return names
