"""What the molecule benchmarks share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ood_core.datasets.base import DatasetInfo, GraphDataset
from ood_core.errors import LensError
from ood_core.graphs.graph import Graph
from ood_core.graphs.molecule_encoders import AtomEncoder
from ood_core.readers.molecules import smiles_graph

SCAFFOLD_SHIFT = "Validation and test molecules have ring scaffolds that training never saw."


def labelled_molecules(rows: Iterable[tuple[str, Any]]) -> list[Graph]:
    """Graphs from (SMILES, label), without the few that RDKit rejects."""
    graphs = []
    for smiles, y in rows:
        try:
            graphs.append(smiles_graph(smiles.strip()))
        except LensError:
            continue
        graphs[-1].meta["y"] = y
    return graphs


def atom_encoder(train: Sequence[Graph]) -> AtomEncoder:
    return AtomEncoder(elements=sorted({symbol for graph in train for symbol in graph.node_labels}))


def molecule_dataset(
    splits: Mapping[str, list[Graph]], tags: Sequence[str] = (), **info: Any
) -> GraphDataset:
    described = DatasetInfo(kind="molecule", tags=["molecule", *tags], **{"shift": SCAFFOLD_SHIFT, **info})
    return GraphDataset.of(described, atom_encoder(splits["train"]), splits)
