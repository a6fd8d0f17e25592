"""A dynamic graph: one node set, and its edges at each of T steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ood_core.errors import LensError
from ood_core.graphs.encoders import Encoder

ACTIVITY_DECAYS = (0.0, 0.5, 0.8, 1.0)


@dataclass(eq=False)
class Snapshots:
    """`edges` [E,2] lists a pair at most once per step, in the order of `time` [E], without loops.

    Messages flow both ways, unless `directed` sends them from the first end to the second only.
    """

    ids: Sequence[str]
    edges: np.ndarray
    time: np.ndarray
    steps: int
    features: np.ndarray | None = None  # [N,F], or [T,N,F] where they change
    edge_data: dict[str, np.ndarray] = field(default_factory=dict)
    node_data: dict[str, np.ndarray] = field(default_factory=dict)
    captions: Sequence[str] = ()  # what each step spans, such as its dates
    directed: bool = False

    @classmethod
    def merged(
        cls, ids: Sequence[str], pairs: np.ndarray, time: np.ndarray, steps: int, **edge_data: np.ndarray
    ) -> "Snapshots":
        """From events in any order. Of a pair's repeats within a step, the first one given stands."""
        rows = np.unique(pair_keys(pairs, time, len(ids)), return_index=True)[1]
        rows = rows[pairs[rows, 0] != pairs[rows, 1]]
        return cls(ids, pairs[rows], time[rows], steps, edge_data={k: v[rows] for k, v in edge_data.items()})

    @property
    def num_nodes(self) -> int:
        return len(self.ids)

    def name(self, node: int) -> str:
        """An id as it reads in a sentence."""
        return f"node {self.ids[node]}" if self.ids[node].isdecimal() else self.ids[node]

    def where(self, mask: np.ndarray) -> "Snapshots":
        data = {key: values[mask] for key, values in self.edge_data.items()}
        return replace(self, edges=self.edges[mask], time=self.time[mask], edge_data=data)

    def prefix(self, steps: int) -> "Snapshots":
        """The first `steps` snapshots, with nothing left of the later ones."""
        features = (
            self.features[:steps] if self.features is not None and self.features.ndim == 3 else self.features
        )
        return replace(
            self.where(self.time < steps), steps=steps, features=features, captions=self.captions[:steps]
        )

    def keys(self) -> np.ndarray:
        return pair_keys(self.edges, self.time, self.num_nodes)

    def messages(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sender, receiver and edge number of every message, ordered by time, receiver and sender."""
        edge = np.arange(len(self.edges))
        sender, receiver = self.edges.T
        if not self.directed:
            sender, receiver, edge = np.r_[sender, receiver], np.r_[receiver, sender], np.r_[edge, edge]
        order = np.argsort((self.time[edge] * self.num_nodes + receiver) * self.num_nodes + sender)
        return sender[order], receiver[order], edge[order]

    def degrees(self) -> np.ndarray:
        """[T,N]."""
        cells = (self.time[:, None] * self.num_nodes + self.edges).ravel()
        return np.bincount(cells, minlength=self.steps * self.num_nodes).reshape(self.steps, -1)

    def activity(self, decay: float) -> np.ndarray:
        """[T,N]: each node's degrees so far, those of age a weighted by decay^a."""
        total = self.degrees().astype(np.float32)
        for step in range(1, self.steps):
            total[step] += decay * total[step - 1]
        return total


def pair_keys(pairs: np.ndarray, time: np.ndarray, num_nodes: int) -> np.ndarray:
    """One integer per step and unordered pair; they sort by step first."""
    return (time * num_nodes + pairs.min(axis=1)) * num_nodes + pairs.max(axis=1)


class SnapshotEncoder(Encoder):
    """How active a node has been, by each of the `decays`, and then the `given` features of the data."""

    type: str = "snapshots"
    given: int = 0
    decays: tuple[float, ...] = ACTIVITY_DECAYS
    # One per column, from training data; empty leaves the features as they are.
    mean: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()

    @property
    def node_dim(self) -> int:
        return len(self.decays) + self.given

    def encode(self, snapshots: Snapshots) -> np.ndarray:
        """[T,N,F]. Row t is a function of the steps up to t."""
        blocks = [np.log1p(snapshots.activity(decay))[..., None] for decay in self.decays]
        if self.given:
            found = 0 if snapshots.features is None else snapshots.features.shape[-1]
            if snapshots.features is None or found != self.given:
                raise LensError(
                    f"this run needs {self.given} features per node and the data has {found}. "
                    "Give them as 'x' in an .npz file, or use a run that was trained without features."
                )
            blocks.append(np.broadcast_to(snapshots.features, (snapshots.steps, snapshots.num_nodes, found)))
        x = np.concatenate(blocks, axis=2, dtype=np.float32)
        return ((x - self.mean) / self.scale).astype(np.float32) if self.mean else x

    def standardised(
        self, snapshots: Snapshots, nodes: np.ndarray | slice = slice(None)
    ) -> "SnapshotEncoder":
        """This encoder, set to give the `nodes` of these training snapshots mean 0 and variance 1."""
        x = self.encode(snapshots)[:, nodes].reshape(-1, self.node_dim).astype(np.float64)
        scale = np.where(x.std(0) > 0, x.std(0), 1)
        return self.model_copy(update={"mean": tuple(x.mean(0).tolist()), "scale": tuple(scale.tolist())})
