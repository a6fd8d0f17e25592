"""Feature encoders: a graph's features are a function of that graph alone.

A run stores its encoder's settings, so an upload is encoded exactly as the training graphs were.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict

from ood_core.errors import LensError
from ood_core.graphs.graph import Graph, Kind
from ood_core.graphs.task import DataSpec, Task
from ood_core.lazy import resolve


class Encoder(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: ClassVar[Kind] = "plain"
    type: str

    @property
    def node_dim(self) -> int:
        raise NotImplementedError

    def spec(self, task: Task, environments: int = 0) -> DataSpec:
        return DataSpec(task=task, node_dim=self.node_dim, environments=environments)

    def prepare(self, graphs: Sequence[Graph]) -> list[Graph]:
        """The graphs as the model sees them, such as with hydrogens added."""
        return list(graphs)

    def warnings(self, graph: Graph) -> list[str]:
        """What in a prepared graph this encoder cannot represent."""
        return []

    def node_features(self, graphs: Sequence[Graph]) -> np.ndarray:
        raise NotImplementedError

    def edge_features(self, graphs: Sequence[Graph]) -> np.ndarray | None:
        return None


class ConstantEncoder(Encoder):
    """Every node alike, so only structure can matter."""

    type: str = "constant"

    @property
    def node_dim(self) -> int:
        return 1

    def node_features(self, graphs: Sequence[Graph]) -> np.ndarray:
        return np.ones((sum(graph.num_nodes for graph in graphs), 1), np.float32)


class DegreeEncoder(Encoder):
    """One-hot degree, clipped."""

    type: str = "degree"
    max_degree: int

    @property
    def node_dim(self) -> int:
        return self.max_degree + 1

    def node_features(self, graphs: Sequence[Graph]) -> np.ndarray:
        degrees = np.concatenate([graph.degrees() for graph in graphs])
        return np.eye(self.node_dim, dtype=np.float32)[np.minimum(degrees, self.max_degree)]


class Column(BaseModel):
    """A node attribute: one-hot over `categories`, or else `width` standardised numbers."""

    name: str
    categories: list[str] = []
    width: int = 1
    mean: float = 0.0
    scale: float = 1.0

    def encode(self, graph: Graph) -> np.ndarray:
        values = graph.node_data.get(self.name)
        if values is None:
            raise LensError(
                f"{graph.name}: this run needs the node attribute '{self.name}', which is missing."
            )
        if self.categories:
            return category_names(values)[:, None] == np.array(self.categories)
        try:
            numbers = values.astype(np.float64).reshape(graph.num_nodes, self.width)
        except ValueError:
            raise LensError(
                f"{graph.name}: the node attribute '{self.name}' must hold {self.width} number(s) per node."
            ) from None
        return np.nan_to_num((numbers - self.mean) / self.scale, nan=0.0, posinf=0.0, neginf=0.0)


class AttributeEncoder(Encoder):
    """Named node attributes, side by side."""

    type: str = "attributes"
    columns: list[Column]

    @property
    def node_dim(self) -> int:
        return sum(len(column.categories) or column.width for column in self.columns)

    def spec(self, task: Task, environments: int = 0) -> DataSpec:
        widths = [[column.name, len(column.categories) or column.width] for column in self.columns]
        return super().spec(task, environments).model_copy(update={"extra": {"attributes": widths}})

    def node_features(self, graphs: Sequence[Graph]) -> np.ndarray:
        blocks = [np.concatenate([column.encode(graph) for graph in graphs]) for column in self.columns]
        return np.concatenate(blocks, axis=1, dtype=np.float32)

    def warnings(self, graph: Graph) -> list[str]:
        return [
            f"The attribute '{column.name}' has values that training never saw."
            for column in self.columns
            if column.categories and not column.encode(graph).any(axis=1).all()
        ]


class DigitEncoder(AttributeEncoder):
    """Superpixels: three intensity channels and the centre."""

    kind: ClassVar[Kind] = "digit"
    type: str = "digit"


def number_name(value: float) -> str:
    return str(int(value)) if float(value).is_integer() else f"{value:g}"


def category_names(values: np.ndarray) -> np.ndarray:
    """Values as text, with 1 and 1.0 alike, since file formats disagree on which they store."""
    if values.dtype.kind in "fiub":
        return np.array([number_name(value) for value in values.ravel().tolist()])
    return values.astype(str).ravel()


ENCODERS = {
    "constant": "graphs.encoders:ConstantEncoder",
    "degree": "graphs.encoders:DegreeEncoder",
    "attributes": "graphs.encoders:AttributeEncoder",
    "digit": "graphs.encoders:DigitEncoder",
    "atoms": "graphs.molecule_encoders:AtomEncoder",
    "elements": "graphs.molecule_encoders:ElementEncoder",
    "words": "graphs.word_encoder:WordEncoder",
    "snapshots": "graphs.snapshots:SnapshotEncoder",
}


def load_encoder(stored: Mapping[str, Any]) -> Encoder:
    if stored.get("type") not in ENCODERS:
        raise LensError(f"This run uses an unknown feature encoder, '{stored.get('type')}'.")
    return resolve(ENCODERS[stored["type"]]).model_validate(stored)
