"""A molecule as a structure, with its bonds shaded."""

import re

from rdkit import Chem, rdBase
from rdkit.Chem import rdDepictor
from rdkit.Chem.Draw import rdMolDraw2D

from ood_core.figures import svg
from ood_core.figures.marks import Marks
from ood_core.figures.palette import LIGHT, Theme, mix
from ood_core.graphs.graph import Graph
from ood_core.graphs.molecules import molecule_of


def draw_molecule(
    graph: Graph, marks: Marks, theme: Theme, width: int, height: int, labels: bool = False
) -> str:
    mol, nodes = _without_idle_hydrogens(graph, marks)
    drawer = rdMolDraw2D.MolDraw2DSVG(width, height)
    options = drawer.drawOptions()
    if theme is not LIGHT:
        rdMolDraw2D.SetDarkMode(options)
    # One ink for all elements: here colour means the score, and red or blue letters would drown in it.
    options.setAtomPalette({-1: (0.0, 0.0, 0.0) if theme is LIGHT else (0.95, 0.95, 0.95)})
    options.clearBackground = False
    options.padding = 0.09
    options.bondLineWidth = 1.5
    options.fixedBondLength = 42
    options.annotationFontScale = 0.6
    if labels:
        for atom, node in zip(mol.GetAtoms(), nodes, strict=True):
            atom.SetProp("atomNote", graph.ids[node])
    with rdBase.BlockLogs():
        rdDepictor.Compute2DCoords(mol)
        try:
            mol = rdMolDraw2D.PrepareMolForDrawing(mol, addChiralHs=False)
        except Chem.MolSanitizeException:
            mol = rdMolDraw2D.PrepareMolForDrawing(mol, kekulize=False, addChiralHs=False)
        options.prepareMolsBeforeDrawing = False
        drawer.DrawMolecule(mol)
    drawer.FinishDrawing()
    at = {node: tuple(drawer.GetDrawCoords(atom)) for atom, node in enumerate(nodes)}
    bonds = {edge: (at[u], at[v]) for edge, (u, v) in enumerate(graph.edges.tolist()) if u in at and v in at}
    length = min([abs(complex(*a) - complex(*b)) for a, b in bonds.values()], default=30)
    band = min(max(0.42 * length, 6), 17)
    under = svg.outlines(
        [ends for edge, ends in bonds.items() if marks.outlined[edge]], theme.background, band + 6
    )
    for edge in sorted(bonds, key=lambda edge: marks.edge_strength[edge]):
        if marks.edge_colours[edge]:
            shade = 0.08 + 0.47 * float(marks.edge_strength[edge]) ** 2
            under.append(svg.line(*bonds[edge], mix(theme.background, marks.edge_colours[edge], shade), band))
    if not marks.lit.any():
        under += [
            svg.circle(at[node], 0.75 * band, colour, 0.55)
            for node in nodes
            if (colour := marks.node_colours[node])
        ]
    active = graph.touched(marks.shown) | (graph.degrees() == 0)

    def faded(match: re.Match[str]) -> str:
        owners = [nodes[int(atom)] for atom in re.findall(r"atom-(\d+)", match[1])]
        edges = [edge for edge in bonds if set(graph.edges[edge]) == set(owners)] if len(owners) == 2 else []
        hidden = not marks.shown[edges[0]] if edges else bool(owners) and not active[owners[0]]
        return match[0] + " opacity='0.13'" * hidden

    structure = drawer.GetDrawingText().partition("<!-- END OF HEADER -->")[2].rpartition("</svg>")[0]
    if not marks.shown.all():
        structure = re.sub(r"<path class='([^']*)'", faded, structure)
    return svg.document(width, height, [*under, structure])


def _without_idle_hydrogens(graph: Graph, marks: Marks) -> tuple[Chem.Mol, list[int]]:
    """Chemists leave hydrogens out, so only strongly marked ones are drawn. Also gives each atom's node."""
    mol = Chem.RWMol(molecule_of(graph))
    marked = graph.touched((marks.lit & (marks.edge_strength > 0.5)) | marks.outlined)
    idle = [
        atom.GetIdx()
        for atom in mol.GetAtoms()
        if atom.GetAtomicNum() == 1 and atom.GetDegree() == 1 and atom.GetNeighbors()[0].GetAtomicNum() > 1
        if not (marked[atom.GetIdx()] or atom.GetIsotope())
    ]
    for index in reversed(idle):
        owner = mol.GetAtomWithIdx(index).GetNeighbors()[0]
        owner.SetNumExplicitHs(owner.GetNumExplicitHs() + 1)
        mol.RemoveAtom(index)
    if idle:
        mol.UpdatePropertyCache(strict=False)
        Chem.GetSymmSSSR(mol)
    return mol.GetMol(), sorted(set(range(graph.num_nodes)) - set(idle))
