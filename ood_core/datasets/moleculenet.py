"""The nine MoleculeNet sets of the Open Graph Benchmark, with its features and scaffold split."""

from dataclasses import dataclass

import pandas as pd

from ood_core.datasets import splits
from ood_core.datasets.base import GraphDataset, Settings
from ood_core.datasets.downloads import fetch
from ood_core.datasets.molecule_sets import labelled_molecules, molecule_dataset
from ood_core.graphs.task import Task


@dataclass(frozen=True)
class _Set:
    title: str
    file: str
    predicts: str
    classes: tuple[str, ...] = ()
    target: str = ""


def _ogb(name: str) -> str:
    return f"ogb/ogbg_mol{name}/mapping/mol.csv.gz"


_SETS = {
    "bace": _Set(
        "BACE", _ogb("bace"), "whether a molecule inhibits human β-secretase 1", ("inactive", "inhibitor")
    ),
    "bbbp": _Set(
        "BBBP", _ogb("bbbp"), "whether a molecule crosses the blood-brain barrier", ("blocked", "crosses")
    ),
    "hiv": _Set(
        "HIV", "moleculenet/HIV.csv", "whether a molecule inhibits HIV replication", ("inactive", "active")
    ),
    "clintox": _Set("ClinTox", "moleculenet/clintox.csv", "FDA approval, and toxicity in clinical trials"),
    "sider": _Set("SIDER", "moleculenet/sider.csv", "a drug's side effects, in 27 organ classes"),
    "tox21": _Set("Tox21", "moleculenet/tox21.csv", "activity in 12 toxicity assays"),
    "toxcast": _Set("ToxCast", "moleculenet/toxcast_data.csv.gz", "activity in 617 toxicity assays"),
    "esol": _Set("ESOL", _ogb("esol"), "a molecule's solubility in water", target="log solubility (mol/L)"),
    "freesolv": _Set("FreeSolv", _ogb("freesolv"), "the free energy of hydration", target="ΔG (kcal/mol)"),
}


class Config(Settings):
    pass


def files(name: str) -> list[str]:
    return [_SETS[name].file]


def load(name: str, config: Config) -> GraphDataset:
    entry = _SETS[name]
    table = pd.read_csv(fetch(entry.file))
    labels = table.drop(columns=["smiles", "mol_id", "activity"], errors="ignore")
    ys = (labels.iloc[:, 0].astype(int) if entry.classes else labels.astype(float)).to_numpy().tolist()
    graphs = labelled_molecules(zip(table["smiles"].astype(str), ys, strict=True))
    parts = splits.apply(splits.by_scaffold(graphs), graphs)
    if entry.target:
        task = Task(type="regression", names=[entry.target], metric="rmse").scaled_to(
            [g.meta["y"] for g in parts["train"]]
        )
    else:
        task = Task(
            type="classes" if entry.classes else "multilabel",
            names=list(entry.classes or labels),
            metric="roc_auc",
        )
    return molecule_dataset(
        parts,
        ["moleculenet"],
        name=name,
        title=entry.title,
        task=task,
        predicts=entry.predicts,
        credit="MoleculeNet (Wu et al. 2018), as split by the Open Graph Benchmark (Hu et al. 2020).",
    )
