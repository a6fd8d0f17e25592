"""Many graphs as one set of tensors.

A whole split is collated once into a `Batch` and stays on its device. An epoch reorders it with a
few gathers and then cuts mini-batches as slices, so a training step copies nothing and never syncs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ood_core.graphs.encoders import Encoder
from ood_core.graphs.graph import Graph
from ood_core.graphs.structure import structure_features
from ood_core.graphs.task import Task

_NODE_FIELDS = ("x", "structure")
_GRAPH_FIELDS = ("y", "env", "index")


@dataclass(eq=False)
class Batch:
    """B graphs, N nodes and E undirected edges, each graph's nodes and edges in one run."""

    x: Tensor  # [N,F]
    edges: Tensor  # [2,E], each undirected edge once
    node_graph: Tensor  # [N]
    edge_graph: Tensor  # [E]
    node_ptr: Tensor  # [B+1]
    edge_ptr: Tensor  # [B+1]
    offsets: Tensor  # [N+1]: node v's slots are offsets[v]:offsets[v+1]
    neighbours: Tensor  # [2E]: the node at the other end of each slot
    slot_edge: Tensor  # [2E]: the edge of each slot
    max_nodes: int  # no graph here has more; known on the host, so padding needs no sync
    index: Tensor  # [B]: each graph's position in its split
    edge_x: Tensor | None = None  # [E,Fe]
    structure: Tensor | None = None  # [N,STRUCTURE_DIM]
    y: Tensor | None = None  # [B] classes, or [B,T] with NaN for gaps
    env: Tensor | None = None  # [B]: true environments, for the baselines that need them
    readout_gate: Tensor | None = None  # [N] ones, whose gradient is each node's share of a prediction

    @property
    def num_graphs(self) -> int:
        return len(self.node_ptr) - 1

    @property
    def num_nodes(self) -> int:
        return len(self.node_graph)

    @property
    def num_edges(self) -> int:
        return len(self.edge_graph)

    @property
    def device(self) -> torch.device:
        return self.x.device

    @property
    def labels(self) -> Tensor:
        if self.y is None:
            raise ValueError("This batch has no labels.")
        return self.y

    @cached_property
    def node_range(self) -> Tensor:
        return torch.arange(self.num_nodes, device=self.device)

    @cached_property
    def degree(self) -> Tensor:
        return self.offsets.diff()

    @classmethod
    def build(cls, x: Tensor, edges: Tensor, node_counts: Tensor, **optional: Any) -> "Batch":
        """Index `edges` [2,E], which are in batch-wide node numbers and ordered by graph."""
        graphs = torch.arange(len(node_counts), device=x.device)
        node_graph = graphs.repeat_interleave(node_counts, output_size=len(x))
        edge_graph = node_graph[edges[0]]
        owners = edges.reshape(-1)
        order = owners.argsort(stable=True)
        return cls(
            x=x,
            edges=edges.contiguous(),
            node_graph=node_graph,
            edge_graph=edge_graph,
            node_ptr=_pointers(node_counts),
            edge_ptr=_pointers(torch.bincount(edge_graph, minlength=len(graphs))),
            offsets=_pointers(torch.bincount(owners, minlength=len(x))),
            neighbours=edges.flip(0).reshape(-1)[order],
            slot_edge=order % max(edges.shape[1], 1),
            max_nodes=int(node_counts.max()),
            **{"index": graphs, **optional},
        )

    def to(self, device: torch.device | str) -> "Batch":
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: v.to(device) for k, v in values.items() if isinstance(v, Tensor)})  # type: ignore[arg-type]

    def select(self, graphs: Tensor) -> "Batch":
        """The given graphs, in the given order."""
        nodes, node_graph, node_ptr = _runs(self.node_ptr, graphs)
        edges, edge_graph, edge_ptr = _runs(self.edge_ptr, graphs)
        slots, slot_graph, _ = _runs(2 * self.edge_ptr, graphs)
        node_shift = node_ptr[:-1] - self.node_ptr[graphs]
        edge_shift = edge_ptr[:-1] - self.edge_ptr[graphs]
        return Batch(
            edges=self.edges.index_select(1, edges) + node_shift.index_select(0, edge_graph),
            node_graph=node_graph,
            edge_graph=edge_graph,
            node_ptr=node_ptr,
            edge_ptr=edge_ptr,
            offsets=_pointers(self.degree.index_select(0, nodes)),
            neighbours=self.neighbours.index_select(0, slots) + node_shift.index_select(0, slot_graph),
            slot_edge=self.slot_edge.index_select(0, slots) + edge_shift.index_select(0, slot_graph),
            max_nodes=self.max_nodes,
            **self._payload(nodes, edges, graphs),
        )

    def chunks(self, size: int) -> Iterator["Batch"]:
        """Consecutive mini-batches of at most `size` graphs."""
        node_ptr, edge_ptr = self.node_ptr.cpu().numpy(), self.edge_ptr.cpu().numpy()
        for first in range(0, self.num_graphs, size):
            last = min(first + size, self.num_graphs)
            n0, n1, e0, e1 = map(int, (node_ptr[first], node_ptr[last], edge_ptr[first], edge_ptr[last]))
            yield Batch(
                edges=self.edges[:, e0:e1] - n0,
                node_graph=self.node_graph[n0:n1] - first,
                edge_graph=self.edge_graph[e0:e1] - first,
                node_ptr=self.node_ptr[first : last + 1] - n0,
                edge_ptr=self.edge_ptr[first : last + 1] - e0,
                offsets=self.offsets[n0 : n1 + 1] - 2 * e0,
                neighbours=self.neighbours[2 * e0 : 2 * e1] - n0,
                slot_edge=self.slot_edge[2 * e0 : 2 * e1] - e0,
                max_nodes=int(np.diff(node_ptr[first : last + 1]).max()),
                **self._payload(slice(n0, n1), slice(e0, e1), slice(first, last)),
            )

    def _payload(
        self, nodes: Tensor | slice, edges: Tensor | slice, graphs: Tensor | slice
    ) -> dict[str, Any]:
        rows = {**dict.fromkeys(_NODE_FIELDS, nodes), "edge_x": edges, **dict.fromkeys(_GRAPH_FIELDS, graphs)}
        return {name: _rows(getattr(self, name), which) for name, which in rows.items()}


def collate(
    graphs: Sequence[Graph], encoder: Encoder, structure: bool = False, task: Task | None = None
) -> Batch:
    """Encode prepared graphs on the CPU. With a `task`, labels and environments come along."""
    node_counts = np.array([graph.num_nodes for graph in graphs])
    starts = np.repeat(np.cumsum(node_counts) - node_counts, [graph.num_edges for graph in graphs])
    edges = np.concatenate([graph.edges for graph in graphs]) + starts[:, None]
    arrays = {"edge_x": encoder.edge_features(graphs)}
    if structure:
        arrays["structure"] = structure_features(edges, int(node_counts.sum()))
    if task is not None:
        arrays["y"] = labels_of(graphs, task)
        if all("env" in graph.meta for graph in graphs):
            arrays["env"] = np.array([graph.meta["env"] for graph in graphs], np.int64)
    return Batch.build(
        torch.from_numpy(encoder.node_features(graphs)),
        torch.from_numpy(np.ascontiguousarray(edges.T)),
        torch.from_numpy(node_counts),
        **{name: torch.from_numpy(array) for name, array in arrays.items() if array is not None},
    )


def labels_of(graphs: Sequence[Graph], task: Task) -> np.ndarray:
    return np.array([graph.meta["y"] for graph in graphs], np.int64 if task.type == "classes" else np.float32)


def _rows(values: Tensor | None, which: Tensor | slice) -> Tensor | None:
    if values is None:
        return None
    return values[which] if isinstance(which, slice) else values.index_select(0, which)


def _pointers(counts: Tensor) -> Tensor:
    return torch.cat([counts.new_zeros(1), counts.cumsum(0)])


def _runs(ptr: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The rows of the chosen runs, the new run of each row, and the new pointers."""
    counts = ptr.diff()[chosen]
    new_ptr = _pointers(counts)
    run = torch.repeat_interleave(counts)
    shift = (ptr[chosen] - new_ptr[:-1]).index_select(0, run)
    return torch.arange(len(run), device=ptr.device) + shift, run, new_ptr
