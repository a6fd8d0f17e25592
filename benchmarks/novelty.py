"""How well the "unlike the training data" warning separates: `python -m benchmarks.novelty`."""

import networkx as nx
import numpy as np

from ood_core.analysis.explain import UNUSUAL, explain
from ood_core.analysis.metrics import roc_auc
from ood_core.datasets import shapes
from ood_core.datasets.base import GraphDataset
from ood_core.graphs.graph import Graph, numbered
from ood_core.readers.objects import as_graph
from ood_core.runs.store import RunStore

EACH = 40


def without_motif() -> list[Graph]:
    """Every base family with nothing attached, and three models of social networks."""
    rng = np.random.default_rng(0)
    bases = [make(int(rng.integers(20, 120)), rng) for make in shapes.FAMILIES.values() for _ in range(EACH)]
    social = [
        make
        for seed, size in enumerate(rng.integers(20, 120, EACH).tolist())
        for make in (
            nx.powerlaw_cluster_graph(size, 2, 0.5, seed),
            nx.connected_watts_strogatz_graph(size, 4, 0.2, seed=seed),
            nx.relaxed_caveman_graph(size // 6, 6, 0.15, seed),
        )
    ]
    return [
        *(Graph(numbered(size), edges) for size, edges in bases),
        *(as_graph(graph, "social") for graph in social),
    ]


def main() -> None:
    strangers = without_motif()
    for name in ("gil", "dir", "gsat", "erm", "erm/strong"):
        run = RunStore().find(f"spurious-motif/{name}")
        dataset = run.dataset()
        assert isinstance(dataset, GraphDataset)
        explained = explain(run, [*dataset.split("test"), *strangers])
        strange = np.arange(len(explained)) >= len(dataset.split("test"))
        warned = np.array([UNUSUAL in explanation.warnings for explanation in explained])
        auroc = roc_auc(strange, np.array([explanation.views["distance"] for explanation in explained]))
        print(
            f"{run.id}: AUROC {auroc:.3f}; warned: {warned[~strange].mean():.1%} of test graphs, "
            f"{warned[strange].mean():.1%} without a motif",
            flush=True,
        )


if __name__ == "__main__":
    main()
