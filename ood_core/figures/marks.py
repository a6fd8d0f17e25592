"""What to emphasise in a graph, whichever way that graph is then drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ood_core.figures.palette import AGAINST, INVARIANT, TRUTH, Theme
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph

Part = Literal["whole", "invariant", "variant"]
# A swatch's label, colour and form: line, thin, outline or dot.
LegendEntry = tuple[str, str, str]
WEAKEST = 0.15
PARTLY_AGREED = "#8C6BB1"


@dataclass
class Marks:
    """An empty colour means thin and grey. Strengths run from 0 to 1."""

    edge_colours: np.ndarray
    edge_strength: np.ndarray
    node_colours: np.ndarray
    node_strength: np.ndarray
    outlined: np.ndarray  # edges
    shown: np.ndarray  # edges; the others leave only a trace
    edge_notes: np.ndarray | None = None  # a number for each edge's tooltip

    @classmethod
    def blank(cls, graph: Graph) -> "Marks":
        edges, nodes = graph.num_edges, graph.num_nodes
        colours = np.full(edges, "", object), np.full(nodes, "", object)
        return cls(
            colours[0],
            np.ones(edges),
            colours[1],
            np.ones(nodes),
            np.zeros(edges, bool),
            np.ones(edges, bool),
        )

    @property
    def lit(self) -> np.ndarray:
        return self.edge_colours != ""

    def cropped(self, edge_mask: np.ndarray, node_mask: np.ndarray) -> "Marks":
        masks = {name: node_mask if name.startswith("node") else edge_mask for name in vars(self)}
        return Marks(**{name: None if v is None else v[masks[name]] for name, v in vars(self).items()})  # type: ignore[arg-type]


def edge_marks(
    graph: Graph, colours: Sequence[str] | np.ndarray, strength: np.ndarray | None = None
) -> Marks:
    """Coloured edges, each node taking after its strongest edge."""
    marks = replace(Marks.blank(graph), edge_colours=np.array(colours, object))
    marks.edge_strength = marks.edge_strength if strength is None else strength
    lit = np.flatnonzero(marks.lit)
    weakest_first = lit[np.argsort(marks.edge_strength[lit], kind="stable")]
    ends = graph.edges[weakest_first].ravel()
    marks.node_colours[ends] = marks.edge_colours[weakest_first].repeat(2)
    marks.node_strength[ends] = marks.edge_strength[weakest_first].repeat(2)
    return marks


def node_marks(graph: Graph, colours: Sequence[str], strength: np.ndarray | None = None) -> Marks:
    marks = replace(Marks.blank(graph), node_colours=np.array(colours, object))
    return marks if strength is None else replace(marks, node_strength=strength)


def relative(scores: np.ndarray) -> np.ndarray:
    """Scores over their own range, since no fixed cut suits every model."""
    spread = np.ptp(scores) if len(scores) else 0
    if spread <= 1e-4 * np.abs(scores).max(initial=0):
        return np.ones(len(scores))
    return WEAKEST + (1 - WEAKEST) * (scores - scores.min()) / spread


def is_signed(explanation: Explanation) -> bool:
    """In a motif every edge serves one shape, so for and against would be noise."""
    return explanation.graph.kind != "plain" and explanation.edge_support is not None


def _against(support: np.ndarray) -> np.ndarray:
    return support < -0.05 * np.abs(support).max(initial=0)


def rationale_marks(explanation: Explanation, kept: np.ndarray | None = None, part: Part = "whole") -> Marks:
    graph = explanation.graph
    kept = explanation.invariant if kept is None else kept
    colours = np.where(kept & (part != "variant"), INVARIANT, "").astype(object)
    by_word = graph.kind == "sentence" and explanation.node_support is not None
    if is_signed(explanation) and explanation.edge_support is not None:
        support = explanation.edge_support
        if by_word and explanation.node_support is not None:
            support = explanation.node_support[graph.edges].sum(axis=1)
        colours[(colours != "") & _against(support)] = AGAINST
    marks = edge_marks(graph, colours, relative(explanation.edge_scores))
    if by_word and explanation.node_support is not None:
        lit = (marks.node_colours != "") | (graph.num_edges == 0)
        marks.node_colours = np.where(
            lit, np.where(_against(explanation.node_support), AGAINST, INVARIANT), ""
        ).astype(object)
        marks.node_strength = relative(explanation.node_scores)
    marks.shown = {"whole": marks.shown, "invariant": kept, "variant": ~kept}[part]
    if graph.truth is not None and graph.truth.dtype == bool and graph.kind != "digit":
        marks.outlined = graph.truth & marks.shown
    marks.edge_notes = explanation.edge_scores
    return marks


def rationale_legend(explanations: Sequence[Explanation], theme: Theme) -> list[LegendEntry]:
    first = explanations[0]
    name = "post-hoc top edges" if all(e.post_hoc for e in explanations) else "invariant"
    entries = [(name, INVARIANT, "line")]
    if is_signed(first):
        numeric = not first.probabilities
        entries = [
            (f"{name}, {'raises the value' if numeric else 'for the prediction'}", INVARIANT, "line"),
            ("lowers it" if numeric else "against it", AGAINST, "line"),
        ]
    entries.append(("the rest" if name != "invariant" else "variant", theme.variant, "thin"))
    if first.graph.kind != "digit" and any(
        e.graph.truth is not None and e.graph.truth.any() for e in explanations
    ):
        entries.append(("known truth", TRUTH, "outline"))
    if first.graph.kind == "sentence" and any("truth" in e.graph.node_data for e in explanations):
        entries.append(("non-neutral in the treebank", TRUTH, "thin"))
    return entries


def score_range(explanation: Explanation) -> str:
    scores = explanation.edge_scores
    return f"scores {scores.min():.2f} (faint) to {scores.max():.2f} (strong)" if len(scores) else "no edges"


def agreement_marks(graph: Graph, picks: Sequence[np.ndarray]) -> Marks:
    votes = np.sum(picks, axis=0)
    colours = np.select([votes == len(picks), votes > 1, votes == 1], [INVARIANT, PARTLY_AGREED, AGAINST], "")
    return edge_marks(graph, colours, votes / len(picks))


def agreement_legend(methods: int) -> list[LegendEntry]:
    some = [("some", PARTLY_AGREED, "line")] * (methods > 2)
    return [("kept by all", INVARIANT, "line"), *some, ("by one only", AGAINST, "line")]
