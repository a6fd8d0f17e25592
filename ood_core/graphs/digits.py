"""A 28 by 28 image as a graph of at most 75 superpixels."""

import numpy as np

from ood_core.graphs.graph import Graph, numbered

CHANNELS = ("red", "green", "blue")
MAX_SUPERPIXELS = 75
# The distance at which the benchmark's edge weight, exp(-d / (0.1π)²), falls to 0.1.
REACH = (0.1 * np.pi) ** 2 * np.log(10)


def digit_graph(image: np.ndarray, name: str) -> Graph:
    """`image` holds intensities from 0 to 1. Superpixels with any ink are the truth."""
    from skimage.segmentation import slic

    for asked in range(95, 0, -7):
        segments = slic(image, n_segments=asked, compactness=0.25, channel_axis=None, start_label=0).ravel()
        if segments.max() < MAX_SUPERPIXELS:
            break
    segments = np.random.default_rng(0).permutation(segments.max() + 1)[segments]
    sizes = np.bincount(segments)
    ink, row, column = (
        (np.bincount(segments, values.ravel()) / sizes).round(4)
        for values in (image, *np.indices(image.shape) / 28)
    )
    edges = np.argwhere(np.triu(np.hypot(row[:, None] - row, column[:, None] - column) < REACH, 1))
    inked = np.asarray(ink > 0)
    return Graph(
        numbered(len(sizes)),
        edges,
        name,
        "digit",
        node_data={**dict.fromkeys(CHANNELS, ink), "row": row, "column": column, "truth": inked},
        edge_data={"truth": inked[edges[:, 0]] & inked[edges[:, 1]]},
    )
