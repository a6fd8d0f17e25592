"""What a run relies on across the data: the fragments, words or small subgraphs that top its rationales."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ood_core.analysis.explain import task_column
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph
from ood_core.graphs.task import Task

FEWEST = 2
_BONDS, _EDGES = 3, 6


@dataclass
class Finding:
    name: str
    members: list[Explanation]
    masks: list[np.ndarray]  # each member's edges that form the pattern
    label: str  # the class it goes with most; empty for a regression
    share: float  # of that class among the members, or their mean value
    overall: float  # the same over all graphs

    @property
    def enrichment(self) -> str:
        if not self.label:
            return f"mean {self.share:.3g}, against {self.overall:.3g} overall"
        return (
            f"{self.share:.0%} {self.label}, against {self.overall:.0%} overall "
            f"({self.share / self.overall:.1f}×)"
        )


def find_patterns(explanations: Sequence[Explanation], task: Task) -> list[Finding]:
    """Commonest first. Each labelled graph counts once, for the pattern at the top of its rationale."""
    known = [(e, y) for e in explanations if e.graph.num_edges and not np.isnan(y := _label(e, task))]
    everyone = np.array([y for _, y in known])
    groups = defaultdict(list)
    for explanation, y in known:
        name, mask = _pattern(explanation)
        groups[name].append((explanation, mask, y))
    findings = []
    for name, rows in sorted(groups.items(), key=lambda group: -len(group[1])):
        members, masks, ys = map(list, zip(*rows, strict=True))
        name = name.partition("\n")[0]
        if len(rows) < FEWEST:
            break
        if task.type == "regression":
            findings.append(Finding(name, members, masks, "", float(np.mean(ys)), float(everyone.mean())))
            continue
        y = max(set(ys), key=lambda y: ys.count(y) / (everyone == y).mean())
        label = task.names[int(y)] if task.type == "classes" else ("no", "yes")[int(y)]
        findings.append(Finding(name, members, masks, label, ys.count(y) / len(ys), (everyone == y).mean()))
    return findings


def _label(explanation: Explanation, task: Task) -> float:
    y = explanation.graph.meta["y"]
    return float(y if task.type == "classes" else y[task_column(task, explanation.target.task)])


def strongest_piece(explanation: Explanation, size: int) -> np.ndarray:
    """A connected mask, grown from the best edge along the best kept edges that touch it."""
    graph = explanation.graph
    mask = explanation.top(1)
    for _ in range(size - 1):
        frontier = graph.touched(mask)[graph.edges].any(axis=1) & ~mask & explanation.invariant
        if frontier.any():
            mask[np.where(frontier, explanation.edge_scores, -np.inf).argmax()] = True
    return mask


def _pattern(explanation: Explanation) -> tuple[str, np.ndarray]:
    """A name that is equal for equal patterns (anything after a newline only tells them apart), and the
    edges.
    """
    graph = explanation.graph
    if graph.kind == "sentence":
        word = int(explanation.node_scores.argmax())
        return graph.node_labels[word].lower(), (graph.edges == word).any(axis=1)
    if graph.kind == "molecule":
        mask = strongest_piece(explanation, _BONDS)
        return _fragment(graph, mask), mask
    mask = strongest_piece(explanation, _EDGES)
    piece = graph.subgraph(mask)
    # At this size, degrees and spectrum together tell shapes apart.
    spectrum = np.linalg.eigvalsh(piece.adjacency().toarray().astype(np.float64)).round(3) + 0.0
    return f"{piece.num_nodes} nodes, {piece.num_edges} edges\n{np.sort(piece.degrees())}{spectrum}", mask


def _fragment(graph: Graph, mask: np.ndarray) -> str:
    from rdkit import Chem

    from ood_core.graphs.molecules import molecule_of

    mol = molecule_of(graph)
    bonds = [mol.GetBondBetweenAtoms(u, v).GetIdx() for u, v in graph.edges[mask].tolist()]
    return Chem.MolToSmiles(Chem.PathToSubmol(mol, bonds), isomericSmiles=False)
