"""Where a run's graphs come from on a page: our examples, or a split of its data."""

from ood_core.datasets.base import GraphDataset
from ood_core.datasets.examples import labelled_examples
from ood_core.graphs.graph import Graph
from ood_core.runs.run import Run
from ood_ui import catalogue, url_state

EXAMPLES = "examples"
_TITLES = {EXAMPLES: "Our examples", "test": "Test", "val": "Validation", "train": "Training"}


def pick_split(run: Run) -> str:
    """Real benchmarks open on the examples, which need no download."""
    measured = [split for split in run.record.metrics if split not in _TITLES]
    splits = ["test", *measured, "val", "train"]
    if run.info.kind != "plain":
        splits.insert(len(splits) if run.info.own_data else 0, EXAMPLES)
    titles = {split: _TITLES.get(split, f"Test: {split}") for split in splits}
    return url_state.select("Split", "split", titles, resets=["graph", "page", "keep"])


def graphs_of(run: Run, split: str) -> list[Graph]:
    """Empty, under a download button, where the data is not on this machine."""
    if split == EXAMPLES:
        return labelled_examples(
            run.info.kind, tuple(run.info.task.names) if run.info.task.type == "classes" else ()
        )
    dataset = catalogue.dataset_of(run)
    return dataset.split(split) if isinstance(dataset, GraphDataset) else []
