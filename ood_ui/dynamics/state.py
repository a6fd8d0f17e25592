"""What the page's views share: a run's pass over its data, and the node and snapshot in the URL."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import streamlit as st

from ood_core.analysis.cast import regulars
from ood_core.analysis.explain_dynamic import Inspection
from ood_core.datasets.dynamic import DynamicDataset, LinkDataset, NodeDataset
from ood_core.runs.run import Run
from ood_ui import catalogue, url_state

LISTED_NODES = 2000


@dataclass(frozen=True, eq=False)
class Study:
    run: Run
    dataset: DynamicDataset
    inspection: Inspection
    regulars: np.ndarray  # the focal nodes until the visitor picks another
    choices: np.ndarray  # nodes that hear from anyone, busiest first

    @property
    def first_test_view(self) -> int:
        """The snapshot that predicts the first test snapshot; the last where nodes are classified."""
        dataset = self.dataset
        return (dataset.bounds[1] if isinstance(dataset, LinkDataset) else dataset.snapshots.steps) - 1

    def focal(self, node: int) -> np.ndarray:
        return self.regulars if node in self.regulars else np.r_[node, self.regulars[1:]]


@lru_cache(maxsize=4)
def _study(run: Run) -> Study:
    dataset = run.dataset()
    assert isinstance(dataset, DynamicDataset)
    heard = np.bincount(dataset.snapshots.messages()[1], minlength=dataset.snapshots.num_nodes)
    choices = np.argsort(-heard, kind="stable")[: np.count_nonzero(heard)]
    focal = regulars(dataset.snapshots)
    inspection = Inspection(run, dataset.snapshots)
    if isinstance(dataset, NodeDataset):
        # Typical test nodes: those around the median confidence in the true class.
        test = dataset.nodes("test")
        right = inspection.trace.z.log_softmax(1).cpu().numpy()[test, dataset.snapshots.node_data["y"][test]]
        focal = test[right.argsort(kind="stable")][len(test) // 2 :][: len(focal)]
    return Study(run, dataset, inspection, focal, choices)


def study_of(run: Run) -> Study | None:
    """None, after a download button, where the run's data is not on this machine."""
    if catalogue.dataset_of(run) is None:
        return None
    with st.spinner("Running the model"):
        return _study(run)


def pick_node(study: Study) -> int:
    ids = study.dataset.snapshots.ids
    asked = st.query_params.get("node", "")
    listed = [*study.regulars, *study.choices[:LISTED_NODES], *([ids.index(asked)] if asked in ids else [])]
    positions = {ids[node]: int(node) for node in listed}
    return positions[url_state.select("Node", "node", {name: name for name in positions})]


def pick_time(study: Study) -> int:
    return url_state.slider("Snapshot", "time", 0, study.dataset.snapshots.steps - 1, study.first_test_view)


def phase(study: Study, time: int) -> str:
    """A snapshot's dates, and which split it is used to predict."""
    dataset = study.dataset
    words = f"Snapshot {time}" + (
        f" ({dataset.snapshots.captions[time]})" if dataset.snapshots.captions else ""
    )
    if not isinstance(dataset, LinkDataset) or time == dataset.snapshots.steps - 1:
        return f"{words}."
    split = ("training", "validation", "test")[sum(time + 1 >= bound for bound in dataset.bounds)]
    return f"{words} predicts a {split} snapshot."
