"""Between RDKit molecules and graphs. Atom and bond codes are those of the Open Graph Benchmark."""

import json
from typing import Any

import numpy as np
from rdkit import Chem, rdBase

from ood_core.graphs.graph import Graph, edge_array, numbered

# Element, chirality, degree, charge, hydrogens, radicals, hybridisation, aromatic, in a ring.
ATOM_CATEGORIES = [119, 5, 12, 12, 10, 6, 6, 2, 2]
# Type, stereo, conjugated.
BOND_CATEGORIES = [5, 6, 2]
_HYBRIDS = {
    getattr(Chem.HybridizationType, name): code
    for code, name in enumerate(["SP", "SP2", "SP3", "SP3D", "SP3D2"])
}
_BOND_TYPES = [Chem.BondType.SINGLE, Chem.BondType.DOUBLE, Chem.BondType.TRIPLE, Chem.BondType.AROMATIC]
_BOND_CODES = {kind: code for code, kind in enumerate(_BOND_TYPES)}
# A MOL file marks unknown stereo where a SMILES says nothing; both get 0.
_STEREO_CODES = {
    getattr(Chem.BondStereo, f"STEREO{name}"): code
    for code, name in enumerate(["NONE", "Z", "E", "CIS", "TRANS"])
}


def _atom_codes(atom: Any) -> tuple[int, ...]:
    number, charge = atom.GetAtomicNum(), atom.GetFormalCharge()
    return (
        number - 1 if 1 <= number <= 118 else 118,
        min(int(atom.GetChiralTag()), 4),
        min(atom.GetTotalDegree(), 11),
        charge + 5 if -5 <= charge <= 5 else 11,
        min(atom.GetTotalNumHs(), 9),
        min(atom.GetNumRadicalElectrons(), 5),
        _HYBRIDS.get(atom.GetHybridization(), 5),
        atom.GetIsAromatic(),
        atom.IsInRing(),
    )


def graph_from_mol(mol: Any, name: str, smiles: str | None = None) -> Graph:
    """Nodes follow RDKit's atom indices. Pass `smiles` only if parsing it gives exactly this molecule."""
    atoms = [mol.GetAtomWithIdx(index) for index in range(mol.GetNumAtoms())]
    bonds = [mol.GetBondWithIdx(index) for index in range(mol.GetNumBonds())]
    meta: dict[str, Any] = {"smiles": smiles or Chem.MolToSmiles(mol)}
    if smiles is None:
        meta["atom_order"] = json.loads(mol.GetProp("_smilesAtomOutputOrder").replace(",]", "]"))
    bond_codes = [
        (_BOND_CODES.get(b.GetBondType(), 4), _STEREO_CODES.get(b.GetStereo(), 0), b.GetIsConjugated())
        for b in bonds
    ]
    return Graph(
        ids=numbered(len(atoms)),
        edges=edge_array([(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds]),
        name=name,
        kind="molecule",
        labels=[atom.GetSymbol() for atom in atoms],
        node_data={"atom": np.array([_atom_codes(atom) for atom in atoms], np.uint8)},
        edge_data={"bond": np.array(bond_codes, np.uint8).reshape(-1, 3)},
        meta=meta,
    )


def molecule_of(graph: Graph) -> Any:
    """The RDKit molecule whose atom indices are the graph's node positions."""
    with rdBase.BlockLogs():
        mol = _from_smiles(graph) if "smiles" in graph.meta else None
        if mol is None or mol.GetNumAtoms() > graph.num_nodes:
            return _from_bonds(graph)
        return mol if mol.GetNumAtoms() == graph.num_nodes else Chem.AddHs(mol)


def _from_smiles(graph: Graph) -> Any:
    order = graph.meta.get("atom_order")
    options = Chem.SmilesParserParams()
    options.removeHs = order is None
    mol = Chem.MolFromSmiles(graph.meta["smiles"], options)
    return mol if order is None or mol is None else Chem.RenumberAtoms(mol, np.argsort(order).tolist())


def _from_bonds(graph: Graph) -> Any:
    """For data that give elements, explicit hydrogens and bond orders, but no charges."""
    mol = Chem.RWMol()
    for symbol in graph.node_labels:
        atom = Chem.Atom(symbol)
        atom.SetNoImplicit(True)
        mol.AddAtom(atom)
    for (u, v), code in zip(
        graph.edges.tolist(), graph.edge_data["bond"].reshape(-1, 3)[:, 0].tolist(), strict=True
    ):
        mol.AddBond(u, v, _BOND_TYPES[code % 4])
    for atom in mol.GetAtoms():
        valence = sum(bond.GetBondTypeAsDouble() for bond in atom.GetBonds())
        atom.SetFormalCharge({("N", 4): 1, ("O", 1): -1, ("O", 3): 1}.get((atom.GetSymbol(), valence), 0))
    mol.UpdatePropertyCache(strict=False)
    Chem.SanitizeMol(mol, Chem.SANITIZE_ALL ^ Chem.SANITIZE_FINDRADICALS, catchErrors=True)
    return mol.GetMol()
