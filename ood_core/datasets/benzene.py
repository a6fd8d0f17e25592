"""Does a molecule hold a benzene ring? The ring's bonds are the truth."""

import numpy as np
import pandas as pd
from rdkit import Chem

from ood_core.datasets import splits
from ood_core.datasets.base import GraphDataset, Settings
from ood_core.datasets.downloads import fetch
from ood_core.datasets.molecule_sets import molecule_dataset
from ood_core.graphs.graph import Graph
from ood_core.graphs.molecules import graph_from_mol
from ood_core.graphs.task import Task

_RING = Chem.MolFromSmarts("c1ccccc1")
_VALIDATION = 1000


class Config(Settings):
    pass


def files(name: str) -> list[str]:
    return ["graph_attribution/benzene_smiles.csv", "graph_attribution/benzene_traintest_indices.npz"]


def load(name: str, config: Config) -> GraphDataset:
    table, indices = map(fetch, files(name))
    rows = pd.read_csv(table)
    graphs = [_graph(smiles, int(y)) for smiles, y in zip(rows["smiles"], rows["label"], strict=True)]
    with np.load(indices, allow_pickle=False) as official:
        train = np.random.default_rng(0).permutation(official["train_index"]).tolist()
        split = {
            "train": train[_VALIDATION:],
            "val": train[:_VALIDATION],
            "test": official["test_index"].tolist(),
        }
    return molecule_dataset(
        splits.apply(split, graphs),
        ["substructure"],
        name=name,
        title="Benzene",
        task=Task(type="classes", names=["no benzene", "benzene"]),
        predicts="whether a molecule holds a benzene ring",
        shift="None: the split is random. This set tests the rationale, not generalisation.",
        credit="ZINC molecules, labelled by rule by Sanchez-Lengeling et al. (2020).",
    )


def _graph(smiles: str, y: int) -> Graph:
    mol = Chem.MolFromSmiles(smiles)
    graph = graph_from_mol(mol, smiles, smiles)
    truth = np.zeros(graph.num_edges, bool)
    for ring in mol.GetSubstructMatches(_RING):
        truth |= np.isin(graph.edges, ring).all(axis=1)
    graph.edge_data["truth"] = truth
    graph.meta["y"] = y
    return graph
