"""One simple undirected graph, under its owner's node ids."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from scipy import sparse

Kind = Literal["plain", "molecule", "sentence", "digit"]


@dataclass(eq=False)
class Graph:
    """`edges` is [E,2] and lists each undirected edge once, by node position, without loops.

    Reserved keys: `truth` in `node_data` and `edge_data` (the known rationale), `y` in `meta` (a class
    index, or a list with one number or None per task) and `env` in `meta` (the true environment's index).
    """

    ids: Sequence[str]
    edges: np.ndarray
    name: str = "graph"
    kind: Kind = "plain"
    labels: Sequence[str] | None = None
    node_data: dict[str, np.ndarray] = field(default_factory=dict)
    edge_data: dict[str, np.ndarray] = field(default_factory=dict)
    meta: dict[str, Any] = field(default_factory=dict)

    @property
    def num_nodes(self) -> int:
        return len(self.ids)

    @property
    def num_edges(self) -> int:
        return len(self.edges)

    @property
    def node_labels(self) -> Sequence[str]:
        return self.ids if self.labels is None else self.labels

    @property
    def truth(self) -> np.ndarray | None:
        return self.edge_data.get("truth")

    def degrees(self) -> np.ndarray:
        return np.bincount(self.edges.ravel(), minlength=self.num_nodes)

    def adjacency(self) -> sparse.csr_array:
        return adjacency(self.edges, self.num_nodes)

    def touched(self, edge_mask: np.ndarray) -> np.ndarray:
        """Which nodes are an end of a marked edge."""
        nodes = np.zeros(self.num_nodes, bool)
        nodes[self.edges[edge_mask].ravel()] = True
        return nodes

    def subgraph(self, edge_mask: np.ndarray, node_mask: np.ndarray | None = None) -> "Graph":
        """The marked edges among the marked nodes (by default, the nodes those edges touch)."""
        nodes = self.touched(edge_mask) if node_mask is None else node_mask
        edge_mask = edge_mask & nodes[self.edges].all(axis=1)
        positions = np.flatnonzero(nodes).tolist()
        return replace(
            self,
            ids=[self.ids[i] for i in positions],
            labels=None if self.labels is None else [self.labels[i] for i in positions],
            edges=(np.cumsum(nodes) - 1)[self.edges[edge_mask]],
            node_data={key: values[nodes] for key, values in self.node_data.items()},
            edge_data={key: values[edge_mask] for key, values in self.edge_data.items()},
            meta=dict(self.meta),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "kind": self.kind,
            "ids": list(self.ids),
            "labels": None if self.labels is None else list(self.labels),
            "edges": self.edges.tolist(),
            "node_data": {key: values.tolist() for key, values in self.node_data.items()},
            "edge_data": {key: values.tolist() for key, values in self.edge_data.items()},
            "meta": self.meta,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Graph":
        return cls(
            ids=stored["ids"],
            edges=edge_array(stored["edges"]),
            name=stored["name"],
            kind=stored["kind"],
            labels=stored["labels"],
            node_data={key: np.array(values) for key, values in stored["node_data"].items()},
            edge_data={key: np.array(values) for key, values in stored["edge_data"].items()},
            meta=stored["meta"],
        )


def edge_array(pairs: Any) -> np.ndarray:
    return np.asarray(pairs, dtype=np.int64).reshape(-1, 2)


def numbered(count: int) -> list[str]:
    return list(map(str, range(count)))


def adjacency(edges: np.ndarray, num_nodes: int) -> sparse.csr_array:
    ends = np.concatenate([edges, edges[:, ::-1]]).astype(np.int32)
    values = np.ones(len(ends), np.float32)
    return sparse.csr_array((values, (ends[:, 0], ends[:, 1])), shape=(num_nodes, num_nodes))


def first_of_each_edge(pairs: np.ndarray) -> np.ndarray:
    """Row numbers, in order, of the first mention of each undirected edge that is not a loop."""
    if not len(pairs):
        return np.zeros(0, np.int64)
    low, high = pairs.min(axis=1), pairs.max(axis=1)
    first = np.sort(np.unique(low * (high.max() + 1) + high, return_index=True)[1])
    return first[low[first] != high[first]]
