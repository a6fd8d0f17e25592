"""A sentence as its words in order, with arcs above them."""

from ood_core.figures import svg
from ood_core.figures.marks import Marks
from ood_core.figures.palette import TRUTH, Theme, mix
from ood_core.graphs.graph import Graph

_SIZE, _PAD, _GAP, _MARGIN = 15, 5, 4, 8
_WORD_HEIGHT, _HIGHEST_ARC = 24, 46


def draw_sentence(graph: Graph, marks: Marks, theme: Theme, width: int) -> str:
    """Long sentences wrap, and the picture is as tall as they need."""
    words = [word if len(word) <= 30 else word[:29] + "…" for word in graph.node_labels]
    boxes = [svg.text_width(word, _SIZE) + 2 * _PAD for word in words]
    one_line = round(sum(boxes) + _GAP * len(boxes)) + 2 * _MARGIN
    if width < one_line < 1.3 * width:
        width = one_line  # shown a little smaller, it reads better than with one word wrapped
    centres, rows, x, row = [], [], float(_MARGIN), 0
    for box in boxes:
        if x > _MARGIN and x + box > width - _MARGIN:
            x, row = _MARGIN, row + 1
        centres.append(x + box / 2)
        rows.append(row)
        x += box + _GAP
    headroom = _HIGHEST_ARC if graph.meta.get("links") == "parse" else 22
    tops = [headroom + row * (headroom + _WORD_HEIGHT + 10) for row in rows]

    parts = []
    for edge in marks.lit.argsort(kind="stable"):
        u, v = sorted(graph.edges[edge].tolist())
        colour, strength = marks.edge_colours[edge], float(marks.edge_strength[edge])
        style = (
            f'fill="none" stroke="{colour or theme.variant}" '
            f'stroke-width="{1 + 1.8 * strength if colour else 1:.1f}"'
        )
        opacity = (0.4 + 0.6 * strength if colour else 1) if marks.shown[edge] else 0.15
        a, b = centres[u], centres[v]
        rise = min(headroom - 4, 5 + 1.9 * abs(b - a) ** 0.5)
        if rows[u] == rows[v]:
            peak = tops[u] - 1.3 * rise
            path = (
                f"M{a + 2:.0f} {tops[u]}C{a + 2:.0f} {peak:.0f} {b - 2:.0f} {peak:.0f} {b - 2:.0f} {tops[u]}"
            )
        else:  # it leaves one line at the right edge and enters the other at the left
            rise = headroom - 4 - 3 * (u % 4)
            path = (
                f"M{a:.0f} {tops[u]}Q{a:.0f} {tops[u] - rise} {width} {tops[u] - rise}M{b:.0f} "
                f"{tops[v]}Q{b:.0f} {tops[v] - rise} 0 {tops[v] - rise}"
            )
        parts.append(f'<path d="{path}" {style} opacity="{opacity:.2f}"/>')

    active = graph.touched(marks.shown) | (graph.degrees() == 0)
    truth = graph.node_data.get("truth")
    for node, (word, centre, box, top) in enumerate(zip(words, centres, boxes, tops, strict=True)):
        if colour := marks.node_colours[node]:
            fill = mix(theme.background, colour, 0.06 + 0.56 * float(marks.node_strength[node]) ** 2)
            parts.append(
                f'<rect x="{centre - box / 2:.1f}" y="{top + 2}" width="{box:.1f}" '
                f'height="{_WORD_HEIGHT}" rx="5" fill="{fill}"/>'
            )
        ink = (
            theme.text if colour else theme.muted if active[node] else mix(theme.background, theme.muted, 0.3)
        )
        parts.append(svg.text((centre, top + 19), word, ink, _SIZE))
        if truth is not None and truth[node]:
            y = top + _WORD_HEIGHT + 4
            parts.append(svg.line((centre - box / 2 + 3, y), (centre + box / 2 - 3, y), TRUTH, 2))
    return svg.document(width, tops[-1] + _WORD_HEIGHT + 10, parts)
