"""The Ames mutagenicity benchmark of Hansen et al. (2009)."""

import csv

from ood_core.datasets import splits
from ood_core.datasets.base import GraphDataset, Settings
from ood_core.datasets.downloads import fetch
from ood_core.datasets.molecule_sets import labelled_molecules, molecule_dataset
from ood_core.graphs.task import Task


class Config(Settings):
    pass


def files(name: str) -> list[str]:
    return ["ames/AMES_All_Data.csv"]


def load(name: str, config: Config) -> GraphDataset:
    with fetch(files(name)[0]).open(encoding="utf-8-sig", newline="") as table:
        graphs = labelled_molecules((smiles, 1 - int(mutagen)) for smiles, mutagen in csv.reader(table))
    return molecule_dataset(
        splits.apply(splits.by_scaffold(graphs), graphs),
        name=name,
        title="Ames",
        task=Task(type="classes", names=["mutagen", "non-mutagen"], metric="roc_auc"),
        predicts="whether a molecule is mutagenic in the Ames test",
        caveat="A research model, not a safety assessment.",
        credit="Experimental labels collected by Hansen et al. (2009).",
    )
