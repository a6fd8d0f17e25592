"""Mutagenicity as GSAT filters it: only mutagens that hold an NO2 or NH2 group remain."""

from dataclasses import replace

import numpy as np

from ood_core.datasets import splits
from ood_core.datasets.base import DatasetInfo, GraphDataset, Settings
from ood_core.datasets.downloads import fetch
from ood_core.graphs.graph import Graph
from ood_core.graphs.molecule_encoders import ElementEncoder
from ood_core.graphs.task import Task
from ood_core.readers import read_file

ELEMENTS = ["C", "O", "Cl", "H", "N", "F", "Br", "S", "P", "I", "Na", "K", "Li", "Ca"]
MUTAGEN = 0


class Config(Settings):
    pass


def files(name: str) -> list[str]:
    return ["mutagenicity/Mutagenicity.zip"]


def load(name: str, config: Config) -> GraphDataset:
    molecules = map(_molecule, read_file(fetch(files(name)[0])).graphs)
    graphs = [graph for graph in molecules if graph.meta["y"] != MUTAGEN or graph.edge_data["truth"].any()]
    info = DatasetInfo(
        name=name,
        title="Mutagenicity",
        kind="molecule",
        task=Task(type="classes", names=["mutagen", "non-mutagen"]),
        predicts="mutagenicity, on a set whose mutagens all hold a nitro or amino group",
        shift="None: the split is random. This set tests the rationale, not generalisation.",
        caveat=(
            "These filtered labels teach only NO2 and NH2. For a molecule of your own, use the Ames model."
        ),
        credit="Kazius et al. (2005); groups marked by the authors of PGExplainer (Luo et al. 2020).",
        tags=["molecule", "substructure"],
    )
    return GraphDataset.of(
        info, ElementEncoder(elements=ELEMENTS), splits.apply(splits.at_random(len(graphs)), graphs)
    )


def _molecule(graph: Graph) -> Graph:
    y = int(graph.meta["columns"]["label"])
    bonds = np.zeros((graph.num_edges, 3), np.uint8)
    bonds[:, 0] = graph.edge_data["edge_label"]
    return replace(
        graph,
        kind="molecule",
        labels=[ELEMENTS[int(code)] for code in graph.node_data["node_label"]],
        node_data={},
        edge_data={"bond": bonds, "truth": (graph.edge_data["truth"] > 0) & (y == MUTAGEN)},
        meta={"y": y},
    )
