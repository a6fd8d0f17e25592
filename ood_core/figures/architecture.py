"""Architectures as layered diagrams, and a generated graph against its parent."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ood_core.figures import svg
from ood_core.figures.draw import draw
from ood_core.figures.layout import is_drawable
from ood_core.figures.marks import LegendEntry, edge_marks
from ood_core.figures.palette import AGAINST, INVARIANT, TRUTH, Theme, category, mix
from ood_core.figures.scene import frame_for
from ood_core.graphs.graph import Graph, edge_array
from ood_core.methods.architecture.operations import OPERATIONS

BLUE = category(0)
# A share this large gets the full colour. The scale is fixed, so any two diagrams compare.
FULL_SHARE = 0.45
_LABELS = 74
_TOP = 22


def layered(
    shares: np.ndarray,
    layers: Sequence[str],
    theme: Theme,
    width: int = 360,
    height: int = 200,
    branches: int = 1,
) -> str:
    """`shares` [L,O]: each layer fans out to its operations and sums them. `branches` run side by side."""
    gap, depth = 16, len(layers) // branches
    # Many layers widen the picture, which then shrinks to fit.
    step = max(62.0, (width - _LABELS - 6 - gap * (branches - 1)) / len(layers))
    row = (height - _TOP) / len(OPERATIONS)
    ys = _TOP + row * (np.arange(len(OPERATIONS)) + 0.5)
    middle, box = float(ys.mean()), min(46.0, step * 0.55)
    paths, boxes = [], []
    for column, (name, layer) in enumerate(zip(layers, shares, strict=True)):
        left = _LABELS + column * step + gap * (column // depth)
        centre = left + step / 2
        boxes.append(svg.text((centre, 13), name, theme.muted, 12))
        for y, share in zip(ys, layer.tolist(), strict=True):
            strength = min(1.0, share / FULL_SHARE)
            stroke = BLUE, 0.5 + 7 * share, 0.2 + 0.7 * strength
            paths.append(_curve((left, middle), (centre - box / 2, y), *stroke))
            paths.append(_curve((centre + box / 2, y), (left + step, middle), *stroke))
            ink = "#FFFFFF" if strength > 0.72 else theme.text
            fill = mix(theme.grid, BLUE, strength)
            boxes += _box((centre, y), box, min(row - 5, 22), fill, f"{share:.0%}", ink)
        boxes += [svg.circle((x, middle), 4.5, theme.muted) for x in (left, left + step)]
    names = [
        svg.text((_LABELS - 8, y + 4), op, theme.text, 12, "end")
        for op, y in zip(OPERATIONS, ys, strict=True)
    ]
    return svg.document(
        _LABELS + 6 + step * len(layers) + gap * (branches - 1), height, [*paths, *boxes, *names]
    )


def two_branches(modalities: Sequence[str], chosen: Sequence[str], theme: Theme) -> str:
    """`chosen` lists each modality's operations, then both readouts, the fusion and the head."""
    depth, step, ys = (len(chosen) - 4) // 2, 150, (46, 104)
    middle = sum(ys) / 2
    xs = [66 + step * column for column in range(depth + 4)]
    titles = ["modality", *(f"layer {n + 1}" for n in range(depth)), "readout", "fusion", "head"]
    paths = [svg.line((xs[-2], middle), (xs[-1], middle), theme.variant, 2)]
    boxes = [svg.text((x, 14), title, theme.muted, 13) for x, title in zip(xs, titles, strict=True)]
    for number, (modality, y) in enumerate(zip(modalities, ys, strict=True)):
        colour = category(number)
        paths.append(svg.line((xs[0], y), (xs[-3] + 56, y), colour, 2))
        paths.append(_curve((xs[-3] + 56, y), (xs[-2] - 56, middle), colour, 2, 1))
        names = [modality[:14], *chosen[number * depth : (number + 1) * depth], chosen[2 * depth + number]]
        for x, name in zip(xs, names, strict=False):
            boxes += _box((x, y), 112, 34, mix(theme.background, colour, 0.3), name, theme.text, 14)
    for x, name in zip(xs[-2:], chosen[-2:], strict=True):
        boxes += _box((x, middle), 112, 34, theme.grid, name, theme.text, 14)
    return svg.document(xs[-1] + 66, 128, [*paths, *boxes])


def against_parent(parent: Graph, relative: Graph, theme: Theme, width: int, height: int) -> str:
    """On the parent's coordinates, with the edges that were added and removed."""
    before, after = ([tuple(edge) for edge in np.sort(g.edges, axis=1).tolist()] for g in (parent, relative))
    kept, added = set(after), sorted(set(after) - set(before))
    both = replace(parent, edges=edge_array(before + added), edge_data={})
    marks = edge_marks(both, ["" if edge in kept else INVARIANT for edge in before] + [AGAINST] * len(added))
    marks.edge_strength, marks.node_colours = marks.edge_strength * 0.6, np.full(both.num_nodes, "", object)
    if parent.truth is not None:
        marks.outlined[: len(before)] = parent.truth
    whole = frame_for(parent, parent.truth)
    frame = replace(whole, graph=both, edge_mask=marks.shown) if is_drawable(parent) else None
    return draw(both, marks, theme, width, height, frame)


def lineage_legend(parent: Graph, theme: Theme) -> list[LegendEntry]:
    entries = [
        ("added", AGAINST, "line"),
        ("removed", INVARIANT, "line"),
        ("unchanged", theme.variant, "thin"),
    ]
    return entries + [("the parent's motif", TRUTH, "outline")] * (parent.truth is not None)


def _curve(a: svg.Point, b: svg.Point, colour: str, width: float, opacity: float) -> str:
    bend = (a[0] + b[0]) / 2
    return (
        f'<path d="M{a[0]:.1f} {a[1]:.1f}C{bend:.1f} {a[1]:.1f} {bend:.1f} {b[1]:.1f} {b[0]:.1f} {b[1]:.1f}" '
        f'fill="none" stroke="{colour}" stroke-width="{width:.1f}" opacity="{opacity:.2f}"/>'
    )


def _box(
    centre: svg.Point, width: float, height: float, fill: str, content: str, ink: str, size: float = 12
) -> list[str]:
    x, y = centre
    return [
        f'<rect x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" height="{height:.1f}" '
        f'rx="5" fill="{fill}"/>',
        svg.text((x, y + size * 0.35), content, ink, size),
    ]
