"""The baseline that a chemist would try first: a random forest on Morgan fingerprints."""

from collections.abc import Sequence

import numpy as np

from ood_core.analysis.metrics import task_metrics
from ood_core.datasets.base import GraphDataset
from ood_core.graphs.batch import labels_of
from ood_core.graphs.graph import Graph

TREES = 200
MAX_TASKS = 30


def applies_to(dataset: GraphDataset) -> bool:
    task = dataset.info.task
    return dataset.info.kind == "molecule" and (task.type == "classes" or task.outputs <= MAX_TASKS)


def forest_metrics(dataset: GraphDataset) -> dict[str, float]:
    """Test figures of one forest per task, trained on the training split."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    task, train, test = dataset.info.task, dataset.split("train"), dataset.split("test")
    x, y, x_test = _fingerprints(train), labels_of(train, task), _fingerprints(test)
    predicted = np.zeros((len(test), task.outputs))
    if task.type == "classes":
        forest = RandomForestClassifier(TREES, random_state=0).fit(x, y)
        predicted[:, forest.classes_] = forest.predict_proba(x_test)
    else:
        features = 0.3 if task.type == "regression" else "sqrt"
        for column, known in enumerate(~np.isnan(y.T)):
            if known.any():
                forest = RandomForestRegressor(TREES, max_features=features, random_state=0)
                predicted[:, column] = forest.fit(x[known], y[known, column]).predict(x_test)
    return task_metrics(predicted, labels_of(test, task), task)


def _fingerprints(graphs: Sequence[Graph]) -> np.ndarray:
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    from ood_core.graphs.molecules import molecule_of

    generator = GetMorganGenerator(radius=2, fpSize=2048)
    return np.stack([generator.GetCountFingerprintAsNumPy(molecule_of(graph)) for graph in graphs]).astype(
        np.float32
    )
