"""TRIANGLES (Knyazev et al., NeurIPS 2019): count a random graph's triangles, then do so on larger graphs."""

from functools import cache, partial

import numpy as np
from pydantic import Field

from ood_core.datasets.base import DatasetInfo, GraphDataset, Settings
from ood_core.graphs.encoders import DegreeEncoder
from ood_core.graphs.graph import Graph, numbered
from ood_core.graphs.task import Task

MOST = 10
SMALL, LARGE = (4, 25), (26, 100)


class Config(Settings):
    train_graphs: int = Field(3000, ge=MOST, le=200_000, description="Number of training graphs")
    data_seed: int = Field(0, ge=0, description="Seed of the generator")


def load(name: str, config: Config) -> GraphDataset:
    info = DatasetInfo(
        name=name,
        title="TRIANGLES",
        task=Task(type="classes", names=[str(count) for count in range(1, MOST + 1)]),
        predicts=f"how many triangles (1 to {MOST}) a random graph holds",
        shift="Training graphs have {}–{} nodes and test graphs {}–{}.".format(*SMALL, *LARGE),
        caveat="Plain message passing cannot count triangles, so scores are low; chance is 10%.",
        credit="Generated after Knyazev, Taylor and Amer (NeurIPS 2019).",
        settings=config.model_dump(),
    )
    held_out = max(3 * MOST, min(500, config.train_graphs // 2))

    @cache
    def small() -> dict[str, list[Graph]]:
        """The small splits are drawn together, so that no adjacency matrix is in two of them."""
        rng, seen = np.random.default_rng([config.data_seed, 0]), set[bytes]()
        counts = {"val": held_out, "test-small": held_out, "train": config.train_graphs}
        return {split: generate(count, SMALL, rng, seen, split) for split, count in counts.items()}

    def split(which: str) -> list[Graph]:
        if which == "test":
            return generate(held_out, LARGE, np.random.default_rng([config.data_seed, 1]), set(), which)
        return small()[which]

    splits = {which: partial(split, which) for which in ("train", "val", "test", "test-small")}
    return GraphDataset(info, DegreeEncoder(max_degree=14), splits)


def generate(
    count: int, sizes: tuple[int, int], rng: np.random.Generator, seen: set[bytes], prefix: str
) -> list[Graph]:
    """`count` graphs in equal classes. Those in `seen` are not drawn again, and the new ones join it."""
    wanted = np.bincount(np.arange(count) % MOST, minlength=MOST)
    graphs: list[Graph] = []
    while len(graphs) < count:
        size = int(rng.integers(sizes[0], sizes[1] + 1))
        pairs = _all_pairs(size)
        chosen = rng.choice(len(pairs), min(int((1 + rng.random()) * size), len(pairs)), replace=False)
        edges = pairs[np.sort(chosen)]
        links = np.zeros((size, size), np.float32)
        links[edges[:, 0], edges[:, 1]] = links[edges[:, 1], edges[:, 0]] = 1
        through = (links @ links)[edges[:, 0], edges[:, 1]]
        label = int(through.sum()) // 3 - 1
        if 0 <= label < MOST and wanted[label] and (key := bytes([size]) + edges.tobytes()) not in seen:
            seen.add(key)
            wanted[label] -= 1
            graphs.append(Graph(numbered(size), edges, edge_data={"truth": through > 0}, meta={"y": label}))
    # The rare classes fill up last.
    graphs = [graphs[index] for index in rng.permutation(count)]
    for index, graph in enumerate(graphs):
        graph.name = f"{prefix} {index}"
    return graphs


@cache
def _all_pairs(size: int) -> np.ndarray:
    return np.column_stack(np.triu_indices(size, 1))
