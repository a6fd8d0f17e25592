"""Environment swaps that stay valid chemistry: only plain single bonds outside rings are cut or made."""

from typing import Any

import numpy as np
from rdkit import Chem, rdBase
from scipy.sparse import csgraph

from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph, adjacency, edge_array
from ood_core.graphs.molecules import molecule_of
from ood_core.readers.molecules import smiles_graph

# A rationale may be most of a molecule, which would leave nothing to swap. Its best bonds stand for it.
CORE_SHARE = 0.25
_CUTTABLE = Chem.MolFromSmarts("[!#1;!-]-&!@[!#1;!-]")


def graft_molecule(explanation: Explanation, donor: Explanation) -> Graph | None:
    if not explanation.graph.num_edges or not donor.graph.num_edges:
        return None
    with rdBase.BlockLogs():
        core, rest = _piece(explanation, invariant=True), _piece(donor, invariant=False)
        if core is None or rest is None:
            return None
        joined = Chem.RWMol(Chem.CombineMols(core[0], rest[0]))
        ends = core[1], core[0].GetNumAtoms() + rest[1]
        for atom in map(joined.GetAtomWithIdx, ends):
            atom.SetNumExplicitHs(atom.GetNumExplicitHs() - 1)
        joined.AddBond(*ends, Chem.BondType.SINGLE)
        if Chem.SanitizeMol(joined, catchErrors=True) != Chem.SANITIZE_NONE:
            return None
        smiles = Chem.MolToSmiles(Chem.RemoveHs(joined), isomericSmiles=False)
        return smiles_graph(smiles, f"on part of {donor.graph.name}") if Chem.MolFromSmiles(smiles) else None


def _components(graph: Graph, edges: np.ndarray) -> np.ndarray:
    return csgraph.connected_components(adjacency(edge_array(graph.edges[edges]), graph.num_nodes))[1]


def _piece(explanation: Explanation, invariant: bool) -> tuple[Any, int] | None:
    """The core, or the largest piece of the rest, capped with hydrogens; and the atom to bond from."""
    graph, mol = explanation.graph, Chem.RWMol(molecule_of(explanation.graph))
    cuts = {frozenset(pair) for pair in mol.GetSubstructMatches(_CUTTABLE, maxMatches=10_000)}
    unit = _components(graph, np.array([frozenset(edge) not in cuts for edge in graph.edges.tolist()]))
    best = explanation.invariant & explanation.top(int(np.ceil(CORE_SHARE * graph.num_edges)))
    inside = np.isin(unit, unit[graph.touched(best)]) == invariant
    heavy = np.array(graph.node_labels) != "H"
    inside &= heavy
    if not inside.any():
        return None
    piece = _components(graph, inside[graph.edges].all(axis=1))
    anchor = max(graph.edges[explanation.edge_scores.argmax()], key=lambda end: heavy[end])
    inside &= piece == (piece[anchor] if invariant else np.bincount(piece[inside]).argmax())
    broken = graph.edges[inside[graph.edges].sum(axis=1) == 1]
    capped = np.bincount(broken.ravel(), minlength=graph.num_nodes)
    lost = np.bincount(broken[heavy[broken].all(axis=1)].ravel(), minlength=graph.num_nodes)
    atoms = [mol.GetAtomWithIdx(int(index)) for index in np.flatnonzero(inside)]
    for atom in atoms:
        atom.SetNumExplicitHs(atom.GetTotalNumHs() + int(capped[atom.GetIdx()]))
        atom.SetNoImplicit(True)
        atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
    # The new bond goes to a carbon on the donor's side, so it makes no reactive group of its own.
    free = [
        a
        for a in atoms
        if a.GetNumExplicitHs() and (a.GetAtomicNum() == 6 or (invariant and lost[a.GetIdx()]))
    ]
    if not free or (not invariant and len(atoms) < 2):
        return None
    joint = atoms.index(max(free, key=lambda atom: lost[atom.GetIdx()]))
    for index in np.flatnonzero(~inside)[::-1].tolist():
        mol.RemoveAtom(index)
    return mol.GetMol(), joint
