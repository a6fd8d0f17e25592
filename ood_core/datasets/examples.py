"""Example graphs of our own, which need no download."""

import json
from dataclasses import replace
from functools import cache

import numpy as np

from ood_core import paths
from ood_core.datasets import shapes
from ood_core.datasets.spurious_motif import CLASSES, attach_motif
from ood_core.graphs.graph import Graph, Kind, edge_array, numbered
from ood_core.readers import read_file

FOLDER = paths.ASSETS / "examples"
ABOUT: dict[Kind, str] = {
    "plain": "Generated graphs, and Zachary's karate club.",
    "molecule": "Well-known compounds. Some are also in the public training sets.",
    "sentence": "Sentences of our own; their labels are model-labelled.",
    "digit": "Digits of our own drawing.",
}


@cache
def examples(kind: Kind) -> list[Graph]:
    """`meta["known"]` is the name of the class, where there is one."""
    return {"plain": _plain, "molecule": _molecules, "sentence": _sentences, "digit": _digits}[kind]()


@cache
def labelled_examples(kind: Kind, classes: tuple[str, ...]) -> list[Graph]:
    """With `y` set wherever a run's classes include the example's."""
    return [
        replace(graph, meta={**graph.meta, "y": classes.index(known)})
        if (known := graph.meta.get("known")) in classes
        else graph
        for graph in examples(kind)
    ]


def _plain() -> list[Graph]:
    import networkx

    rng = np.random.default_rng(1)
    plans = [
        ("house", "wheel", 14),
        ("cycle", "ladder", 20),
        ("crane", "tree", 30),
        ("house", "grid", 36),
        ("crane", "star", 12),
    ]
    graphs = [
        replace(
            attach_motif(shapes.FAMILIES[base](size, rng), CLASSES.index(motif), rng, f"{motif} on a {base}"),
            meta={"known": motif},
        )
        for motif, base, size in plans
    ]
    club = networkx.karate_club_graph()
    return [
        *graphs,
        Graph(numbered(len(club)), edge_array(list(club.edges)), "karate club"),
        Graph(numbered(6), shapes.ring(6)[1], "plain 6-cycle"),
    ]


def _molecules() -> list[Graph]:
    return read_file(FOLDER / "molecules.smi").graphs


def _sentences() -> list[Graph]:
    graphs = read_file(FOLDER / "sentences.tsv").graphs
    return [replace(graph, meta={**graph.meta, "known": graph.meta["columns"]["label"]}) for graph in graphs]


def _digits() -> list[Graph]:
    from PIL import Image, ImageDraw

    from ood_core.graphs.digits import digit_graph

    graphs, zoom = [], 10
    for digit, strokes in json.loads((FOLDER / "digit_strokes.json").read_text()).items():
        canvas = Image.new("L", (28 * zoom, 28 * zoom))
        for stroke in strokes:
            ImageDraw.Draw(canvas).line([zoom * value for value in stroke], 255, round(2.6 * zoom), "curve")
        image = np.asarray(canvas.reduce(zoom)) / 255
        graphs.append(replace(digit_graph(image, f"a drawn {digit}"), meta={"known": digit}))
    return graphs
