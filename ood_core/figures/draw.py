"""Any graph as SVG, each kind in its own way."""

import re
import textwrap
from collections.abc import Sequence

import numpy as np

from ood_core.figures import svg
from ood_core.figures.layout import is_drawable
from ood_core.figures.marks import LegendEntry, Marks, rationale_marks
from ood_core.figures.palette import Theme
from ood_core.figures.scene import Frame, frame_for, scene
from ood_core.figures.sentence import draw_sentence
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph


def draw(
    graph: Graph,
    marks: Marks,
    theme: Theme,
    width: int = 360,
    height: int = 260,
    frame: Frame | None = None,
    labels: bool = False,
) -> str:
    if graph.kind == "molecule":
        from ood_core.figures.molecule import draw_molecule

        return draw_molecule(graph, marks, theme, width, height, labels)
    if graph.kind == "sentence":
        return draw_sentence(graph, marks, theme, width)
    if graph.kind == "digit":
        from ood_core.figures.digit import draw_digit

        return draw_digit(graph, marks, width, height)
    frame = frame or frame_for(graph, marks.lit, marks.edge_strength)
    return svg.node_link(scene(frame, marks, theme, width, height, labels))


def shared_frame(explanations: Sequence[Explanation]) -> Frame | None:
    """One frame for several explanations of one plain graph. It enlarges the truth, or else a rationale."""
    graph = explanations[0].graph
    if graph.kind != "plain":
        return None
    lead = next((explanation for explanation in explanations if not explanation.post_hoc), explanations[0])
    truth = graph.truth
    if is_drawable(graph):
        return frame_for(graph, truth if truth is not None and truth.dtype == bool else lead.invariant)
    kept = np.any([explanation.invariant for explanation in explanations], axis=0)
    # By rank, as scores of different methods are on different scales.
    ranks = np.min([(-explanation.edge_scores).argsort().argsort() for explanation in explanations], axis=0)
    return frame_for(graph, kept, -ranks)


def draw_rationale(
    explanation: Explanation, theme: Theme, width: int = 360, height: int = 260, labels: bool = False
) -> str:
    frame = shared_frame([explanation])
    return draw(explanation.graph, rationale_marks(explanation), theme, width, height, frame, labels)


def figure(
    picture: str, title: str, entries: Sequence[LegendEntry], footnotes: Sequence[str], theme: Theme
) -> str:
    """A picture with its title, legend and footnotes, to stand alone in a paper."""
    width, height = map(float, re.findall(r'(?:width|height)="(\d+)"', picture)[:2])
    key, key_height = svg.legend(entries, height + 32, width, theme)
    bottom = height + 32 + key_height
    lines = [line for note in footnotes if note for line in textwrap.wrap(note, int(width / 6.2))]
    parts = [
        svg.text(
            (10, 21),
            textwrap.shorten(title, int(width / 8.6), placeholder="…"),
            theme.text,
            15,
            "start",
            'font-weight="600"',
        ),
        f'<g transform="translate(0 30)">{picture}</g>',
        *key,
        *(
            svg.text((10, bottom + 14 + 15 * row), line, theme.muted, 11, "start")
            for row, line in enumerate(lines)
        ),
    ]
    return svg.document(width, bottom + 15 * len(lines) + 8, parts, theme.background)
