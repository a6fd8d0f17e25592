"""A node-link drawing as plain data, which both the SVG writer and the interactive view draw."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ood_core.figures import layout
from ood_core.figures.marks import Marks
from ood_core.figures.palette import TRUTH, Theme, mix
from ood_core.graphs.graph import Graph

_LONGEST_LABEL = 16


@dataclass
class Frame:
    """Which part of a graph is drawn, and where. Drawings that share a frame share coordinates."""

    graph: Graph
    points: np.ndarray
    edge_mask: np.ndarray
    node_mask: np.ndarray
    in_pixels: bool = False  # the points are final, as on the editing canvas

    @property
    def caption(self) -> str:
        if self.node_mask.all() and self.edge_mask.all():
            return ""
        return (
            f"Showing the best edges and their surroundings: {self.graph.num_nodes} of "
            f"{len(self.node_mask):,} nodes."
        )


def fixed_frame(graph: Graph, pixels: np.ndarray) -> Frame:
    return Frame(
        graph, pixels, np.ones(graph.num_edges, bool), np.ones(graph.num_nodes, bool), in_pixels=True
    )


def frame_for(graph: Graph, focus: np.ndarray | None = None, scores: np.ndarray | None = None) -> Frame:
    """All of a graph if that stays legible, else its `focus` edges (the best by `scores`) in context."""
    edge_mask, node_mask = np.ones(graph.num_edges, bool), np.ones(graph.num_nodes, bool)
    if not layout.is_drawable(graph):
        candidates = np.flatnonzero(edge_mask if focus is None else focus)
        if scores is not None:
            candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
        core = np.zeros(graph.num_edges, bool)
        core[candidates[: layout.CROP_EDGES]] = True
        edge_mask, node_mask = layout.surroundings(graph, core)
        graph, focus = graph.subgraph(edge_mask, node_mask), core[edge_mask]
    return Frame(graph, layout.layout(graph, focus), edge_mask, node_mask)


def scene(
    frame: Frame,
    marks: Marks,
    theme: Theme,
    width: int,
    height: int,
    labels: bool = False,
    zoom: bool = False,
) -> dict[str, Any]:
    """Pixel coordinates and styles. `zoom` fills the picture with the shown edges alone."""
    graph, marks = frame.graph, marks.cropped(frame.edge_mask, frame.node_mask)
    active = graph.touched(marks.shown) | (graph.degrees() == 0)
    visible = active if zoom and active.any() else np.ones(graph.num_nodes, bool)
    points = frame.points.astype(np.float64)
    if not frame.in_pixels:
        points[visible] = layout.fit_to(frame.points[visible], width, height, 34 if labels else 14)
    radius = float(np.clip(0.13 * np.sqrt(width * height / max(visible.sum(), 1)), 1.5, 6.5))
    trace = mix(theme.background, theme.variant, 0.25)
    roomy = visible.sum() <= width * height / 3500
    nodes = []
    for node in np.flatnonzero(visible).tolist():
        colour, text = marks.node_colours[node], graph.node_labels[node]
        named = labels and active[node] and (roomy or (colour and (marks.node_colours != "").sum() <= 16))
        nodes.append(
            {
                "id": node,
                "key": graph.ids[node],
                "x": round(points[node, 0], 1),
                "y": round(points[node, 1], 1),
                "radius": max(radius * 1.15, 3.5) if colour else radius * 0.85,
                "colour": _tint(colour, marks.node_strength[node], theme) if active[node] else trace,
                "label": (text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…")
                if named
                else "",
                "tooltip": text if text == graph.ids[node] else f"{text} ({graph.ids[node]})",
            }
        )
    edges = []
    for edge in np.argsort(marks.lit, kind="stable").tolist():
        u, v = graph.edges[edge].tolist()
        if visible[u] and visible[v]:
            colour, strength = marks.edge_colours[edge], float(marks.edge_strength[edge])
            note = "" if marks.edge_notes is None else f": {marks.edge_notes[edge]:.3f}"
            edges.append(
                {
                    "id": edge,
                    "from": u,
                    "to": v,
                    "colour": _tint(colour, strength, theme) if marks.shown[edge] else trace,
                    "width": round(1.8 + 2.2 * strength, 2) if colour else 1.1,
                    "outlined": bool(marks.outlined[edge]),
                    "tooltip": f"{graph.node_labels[u]} – {graph.node_labels[v]}{note}",
                }
            )
    colours = {"text": theme.text, "background": theme.background, "truth": TRUTH}
    return {"width": width, "height": height, "nodes": nodes, "edges": edges, **colours}


def _tint(colour: str, strength: float, theme: Theme) -> str:
    return mix(theme.background, colour, 0.45 + 0.55 * float(strength)) if colour else theme.variant
