"""Swap the environment: keep a graph's invariant part, and graft it onto other variant parts."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csgraph

from ood_core.datasets.shapes import FAMILIES
from ood_core.graphs.digits import CHANNELS
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph, edge_array, numbered
from ood_core.graphs.sentences import sentence_graph, tokenise

_CLAUSE_BREAK = re.compile(r"[,;:.!?]|but|yet|although|though")
_JOINERS = ("and", "but", "yet", "so")


def swaps(explanation: Explanation, donors: Sequence[Explanation]) -> list[Graph]:
    """A new graph for each donor that has a usable variant part. Donors are explained by the same run."""
    donors = [donor for donor in donors if donor.graph.name != explanation.graph.name]
    if explanation.graph.kind == "molecule":
        from ood_core.analysis.swap_molecules import graft_molecule

        grafts = [graft_molecule(explanation, donor) for donor in donors]
    elif explanation.graph.kind == "sentence":
        grafts = [_graft_sentence(explanation, donor) for donor in donors]
    elif explanation.graph.kind == "digit":
        grafts = [_graft_digit(explanation, donor) for donor in donors]
    else:
        grafts = [_graft_plain(explanation, _variant_part(donor)) for donor in donors]
    return list({graph.name: graph for graph in grafts if graph is not None}.values())


def on_bases(explanation: Explanation, families: Sequence[str], size: int) -> list[Graph]:
    """The invariant part of a bare graph on a fresh base of each family."""
    rng = np.random.default_rng(0)
    bases = [(family, *FAMILIES[family](size, rng)) for family in families]
    grafts = [
        _graft_plain(explanation, Graph(numbered(nodes), edges, f"a {family}"))
        for family, nodes, edges in bases
    ]
    return [graph for graph in grafts if graph is not None]


def stability(original: Explanation, swapped: Sequence[Explanation]) -> float:
    """The share of swaps that leave the prediction as it was; for a regression, the mean change."""
    if original.probabilities:
        return float(np.mean([other.prediction == original.prediction for other in swapped]))
    return float(np.mean([abs(float(other.prediction) - float(original.prediction)) for other in swapped]))


def _variant_part(donor: Explanation) -> Graph:
    return donor.graph.subgraph(~donor.invariant, ~donor.graph.touched(donor.invariant))


def _graft_plain(explanation: Explanation, base: Graph) -> Graph | None:
    """Each piece of the rationale gets one bridge, from the node where it met the old environment."""
    graph, kept = explanation.graph, explanation.invariant
    if not kept.any() or not base.num_nodes:
        return None
    core = graph.subgraph(kept)
    lost = graph.degrees()[graph.touched(kept)] - core.degrees()
    pieces, piece = csgraph.connected_components(core.adjacency())
    rng = np.random.default_rng(base.num_edges)
    bridges = [
        [np.where(piece == p, lost, -1).argmax(), core.num_nodes + rng.integers(base.num_nodes)]
        for p in range(pieces)
    ]
    return Graph(
        ids=[*core.ids, *(f"new {node}" for node in range(base.num_nodes))],
        edges=np.concatenate([core.edges, base.edges + core.num_nodes, edge_array(bridges)]),
        name=f"on {base.name}",
        node_data={
            name: np.concatenate([values, base.node_data[name]])
            for name, values in core.node_data.items()
            if name in base.node_data and values.shape[1:] == base.node_data[name].shape[1:]
        },
    )


def _graft_digit(explanation: Explanation, donor: Explanation) -> Graph | None:
    """The superpixels outside the rationale take the colours of the donor's."""
    graph = explanation.graph
    outside, pool = (
        ~graph.touched(explanation.invariant),
        np.flatnonzero(~donor.graph.touched(donor.invariant)),
    )
    if not len(pool):
        return None
    picks = np.random.default_rng(0).choice(pool, graph.num_nodes)
    colours = {c: np.where(outside, donor.graph.node_data[c][picks], graph.node_data[c]) for c in CHANNELS}
    return replace(graph, name=f"on {donor.graph.name}", node_data=graph.node_data | colours)


def _clauses(explanation: Explanation) -> list[tuple[int, int, float]]:
    """Each clause's first word, its end, and how much its strongest word counts."""
    words = [word.lower() for word in explanation.graph.node_labels]
    weights = (
        explanation.node_scores if explanation.node_support is None else np.abs(explanation.node_support)
    )
    breaks = [-1, *(at for at, word in enumerate(words) if _CLAUSE_BREAK.fullmatch(word)), len(words)]
    spans = [(a + 1 + (words[a + 1] in _JOINERS), b) for a, b in pairwise(breaks) if b - a > 1]
    return [(start, end, float(weights[start:end].max())) for start, end in spans if end > start]


def _graft_sentence(explanation: Explanation, donor: Explanation) -> Graph | None:
    """Whole clauses move, so that the result still reads: the donor's emptiest, then the ones that matter."""
    own, theirs = _clauses(explanation), _clauses(donor)
    if not own or len(theirs) < 2:
        return None
    best = max(score for _, _, score in own)
    strong = [(start, end) for start, end, score in own if score >= 0.5 * best]
    start, end, score = min(theirs, key=lambda clause: clause[2])
    if end - start < 4 or score > 0.4 * max(score for _, _, score in theirs):
        return None
    context = " ".join(donor.graph.node_labels[start:end])
    core = " ".join(explanation.graph.node_labels[strong[0][0] : strong[-1][1]])
    text = (
        f"{context[0].upper()}{context[1:]}, and {core if core[:2] == 'I ' else core[0].lower() + core[1:]}."
    )
    return sentence_graph(tokenise(text), text)
