"""A digit as its superpixels."""

import numpy as np
from scipy.spatial import Voronoi

from ood_core.figures import svg
from ood_core.figures.marks import Marks
from ood_core.graphs.digits import CHANNELS
from ood_core.graphs.graph import Graph


def draw_digit(graph: Graph, marks: Marks, width: int, height: int) -> str:
    """Each cell is the region nearest to a superpixel's centre, which is all that the graph knows of it."""
    side = min(width, height) - 4
    centres = (
        np.column_stack([graph.node_data["column"], graph.node_data["row"]]).clip(0.001, 0.97) + 0.5 / 28
    )
    # Mirror images across the four borders close every cell.
    mirrors = [
        centres * flip + shift
        for flip, shift in (((-1, 1), 0), ((1, -1), 0), ((-1, 1), (2, 0)), ((1, -1), (0, 2)))
    ]
    cells = Voronoi(np.concatenate([centres, *mirrors]))
    corner = np.array([width - side, height - side]) / 2
    colours = (
        np.column_stack([graph.node_data[channel] for channel in CHANNELS]).clip(0, 1) * 225 + 14
    ).astype(int)
    active = graph.touched(marks.shown)
    parts = []
    for node in range(graph.num_nodes):
        outline = " ".join(
            f"{x:.1f},{y:.1f}"
            for x, y in cells.vertices[cells.regions[cells.point_region[node]]] * side + corner
        )
        fill = "#{:02x}{:02x}{:02x}".format(*colours[node])
        parts.append(
            f'<polygon points="{outline}" fill="{fill}" stroke="#555" stroke-width="0.4" '
            f'opacity="{1 if active[node] else 0.15}"/>'
        )
    at = centres * side + corner
    for edge in np.flatnonzero(marks.lit):
        u, v = graph.edges[edge]
        strength = float(marks.edge_strength[edge])
        parts.append(svg.line(at[u], at[v], marks.edge_colours[edge], side / 300, 0.1 + 0.3 * strength**2))
    for node in np.flatnonzero(marks.node_colours != "").tolist():
        parts.append(
            svg.circle(at[node], side / 150 * (1 + 2 * marks.node_strength[node]), marks.node_colours[node])
        )
    return svg.document(width, height, parts)
