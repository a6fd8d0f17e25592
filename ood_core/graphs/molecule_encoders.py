"""Two ways to show a molecule to a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from rdkit import Chem, rdBase

from ood_core.graphs.encoders import Encoder
from ood_core.graphs.graph import Graph, Kind, edge_array, numbered
from ood_core.graphs.molecules import ATOM_CATEGORIES, BOND_CATEGORIES, graph_from_mol, molecule_of
from ood_core.graphs.task import DataSpec, Task

_CHIRALITY, _HYDROGENS = 1, 4  # their columns among the atom codes


class MoleculeEncoder(Encoder):
    kind: ClassVar[Kind] = "molecule"
    elements: list[str]  # those seen in training

    def warnings(self, graph: Graph) -> list[str]:
        unknown = ", ".join(sorted(set(graph.node_labels) - set(self.elements)))
        return (
            [f"Training never saw {unknown}, so the model knows nothing of that element."] if unknown else []
        )


class AtomEncoder(MoleculeEncoder):
    """The Open Graph Benchmark's nine atom and three bond features, with hydrogens implicit."""

    type: str = "atoms"

    @property
    def node_dim(self) -> int:
        return sum(ATOM_CATEGORIES)

    def spec(self, task: Task, environments: int = 0) -> DataSpec:
        changes = {"node_categories": ATOM_CATEGORIES, "edge_dim": sum(BOND_CATEGORIES)}
        return super().spec(task, environments).model_copy(update=changes)

    def prepare(self, graphs: Sequence[Graph]) -> list[Graph]:
        return [
            _without_hydrogens(g) if "atom_order" in g.meta and "H" in g.node_labels else g for g in graphs
        ]

    def node_features(self, graphs: Sequence[Graph]) -> np.ndarray:
        codes = np.concatenate([graph.node_data["atom"] for graph in graphs]).astype(np.int16)
        # Clockwise or not depends on the order of the atoms in a file, so both mean "a stereocentre".
        codes[codes[:, _CHIRALITY] == 2, _CHIRALITY] = 1
        return codes

    def edge_features(self, graphs: Sequence[Graph]) -> np.ndarray:
        codes = np.concatenate([graph.edge_data["bond"].reshape(-1, 3) for graph in graphs]).astype(np.int64)
        features = np.zeros((len(codes), sum(BOND_CATEGORIES)), np.float32)
        np.put_along_axis(features, codes + np.cumsum([0, *BOND_CATEGORIES[:-1]]), 1, axis=1)
        return features


class ElementEncoder(MoleculeEncoder):
    """One-hot elements with explicit hydrogens. Bond orders are left out: they depend on the Kekulé form."""

    type: str = "elements"

    @property
    def node_dim(self) -> int:
        return len(self.elements)

    def prepare(self, graphs: Sequence[Graph]) -> list[Graph]:
        return [_with_hydrogens(graph) if "atom" in graph.node_data else graph for graph in graphs]

    def node_features(self, graphs: Sequence[Graph]) -> np.ndarray:
        columns = {symbol: column for column, symbol in enumerate(self.elements)}
        rows = [columns.get(symbol, self.node_dim) for graph in graphs for symbol in graph.node_labels]
        return np.eye(self.node_dim + 1, self.node_dim, dtype=np.float32)[rows]


def _with_hydrogens(graph: Graph) -> Graph:
    """Hydrogens follow the other atoms, in the order of RDKit's `AddHs`."""
    owners = np.repeat(np.arange(graph.num_nodes), graph.node_data["atom"][:, _HYDROGENS].astype(np.int64))
    total = graph.num_nodes + len(owners)
    return replace(
        graph,
        ids=numbered(total),
        labels=[*graph.node_labels, *["H"] * len(owners)],
        edges=np.concatenate(
            [graph.edges, edge_array(np.column_stack([owners, np.arange(graph.num_nodes, total)]))]
        ),
        node_data={},
        edge_data={"bond": np.pad(graph.edge_data["bond"].reshape(-1, 3), ((0, len(owners)), (0, 0)))},
    )


def _without_hydrogens(graph: Graph) -> Graph:
    """The remaining atoms keep the indices that they have in the file."""
    mol = molecule_of(graph)
    for atom, node in zip(mol.GetAtoms(), graph.ids, strict=True):
        atom.SetProp("node", node)
    with rdBase.BlockLogs():
        heavy = Chem.RemoveHs(mol, sanitize=False)
        Chem.SanitizeMol(heavy, catchErrors=True)
    stripped = graph_from_mol(heavy, graph.name)
    return replace(
        stripped, ids=[atom.GetProp("node") for atom in heavy.GetAtoms()], meta=graph.meta | stripped.meta
    )
