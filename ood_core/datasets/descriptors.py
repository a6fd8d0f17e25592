"""Numbers that describe each graph, to hold against what a model learned. Nothing trains on them."""

from collections.abc import Sequence

import numpy as np

from ood_core.datasets.base import DatasetInfo
from ood_core.graphs.graph import Graph


def has_known_factors(graphs: Sequence[Graph]) -> bool:
    return all("factors" in graph.meta for graph in graphs)


def describe(graphs: Sequence[Graph], info: DatasetInfo) -> dict[str, np.ndarray]:
    """The generating factors if known; else RDKit descriptors for molecules; else simple structure."""
    if has_known_factors(graphs):
        rows = [graph.meta["factors"] for graph in graphs]
    elif info.kind == "molecule" and all("smiles" in graph.meta for graph in graphs):
        rows = [_chemistry(graph.meta["smiles"]) for graph in graphs]
    else:
        rows = [_structure(graph) for graph in graphs]
    return {name: np.array([row[name] for row in rows], np.float32) for name in rows[0]}


def _chemistry(smiles: str) -> dict[str, float]:
    from rdkit import Chem, rdBase
    from rdkit.Chem import Crippen, rdMolDescriptors

    measures = {
        "heavy atoms": rdMolDescriptors.CalcNumHeavyAtoms,
        "logP": Crippen.MolLogP,
        "polar surface": rdMolDescriptors.CalcTPSA,
        "aromatic rings": rdMolDescriptors.CalcNumAromaticRings,
        "sp3 carbon share": rdMolDescriptors.CalcFractionCSP3,
        "H-bond donors": rdMolDescriptors.CalcNumHBD,
    }
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles)
    return {name: np.nan if molecule is None else measure(molecule) for name, measure in measures.items()}


def _structure(graph: Graph) -> dict[str, float]:
    degrees = graph.degrees()
    return {
        "nodes": graph.num_nodes,
        "mean degree": float(degrees.mean()),
        "largest degree": int(degrees.max()),
        "share of leaves": float((degrees == 1).mean()),
    }
