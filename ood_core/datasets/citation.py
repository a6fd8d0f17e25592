"""Cora and CiteSeer with spurious columns, whose bias differs between three regions of the graph."""

from collections import deque
from functools import cache, partial

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import svds

from ood_core.datasets import spurious_columns as columns
from ood_core.datasets.base import DatasetInfo
from ood_core.datasets.downloads import fetch
from ood_core.datasets.nodes import NodeDataset, NodeSplit
from ood_core.graphs.graph import Graph, adjacency, first_of_each_edge, numbered
from ood_core.graphs.task import Task

TITLES = {"cora": "Cora", "citeseer": "CiteSeer"}
CLASSES = {
    "cora": [
        "case based",
        "genetic algorithms",
        "neural networks",
        "probabilistic methods",
        "reinforcement learning",
        "rule learning",
        "theory",
    ],
    "citeseer": ["AI", "Agents", "DB", "HCI", "IR", "ML"],
}
COMPONENTS = 32
SHARES = {"train": (0.0, 0.5), "val": (0.5, 0.7), "test": (0.7, 1.0)}


class Config(columns.BiasSettings):
    pass


def files(name: str) -> list[str]:
    return [f"citation/{name}.npz"]


def load(name: str, config: Config) -> NodeDataset:
    classes = CLASSES[name]
    widths = {"stable": COMPONENTS, "spurious": 2 * len(classes)}
    info = DatasetInfo(
        name=name,
        title=f"{TITLES[name]} with spurious columns",
        level="node",
        task=Task(type="classes", names=classes),
        predicts="a paper's subject from its words and the papers it is linked to",
        shift=config.shift("regions", len(classes)),
        caveat="The spurious columns and the regions are planted. Validation nodes are unbiased, "
        "so choosing the epoch on them uses some knowledge of the shift.",
        credit="Sen et al. (2008), as packed by Shchur et al. (2018).",
        environments=config.environment_names,
        environment_name="region",
        tags=["planted-columns", "citation"],
        settings=config.model_dump(),
    )
    plans = config.plans(len(classes))

    def split(which: str) -> NodeSplit:
        """The whole graph, with this split's own draw of the spurious columns and share of the labels."""
        edges, words, y, env = _read(name)
        rng = np.random.default_rng([config.data_seed, list(plans).index(which)])
        spurious, shown = columns.spurious_columns(
            y, plans[which][env], len(classes), widths["spurious"], rng
        )
        features = columns.as_node_data({"stable": words, "spurious": spurious})
        named = {"class": np.array(classes)[y], "shortcut": np.array(classes)[shown]}
        first, last = (round(share * len(y)) for share in SHARES.get(which, SHARES["test"]))
        nodes = np.sort(np.random.default_rng(config.data_seed).permutation(len(y))[first:last])
        return NodeSplit(
            Graph(numbered(len(y)), edges, which, node_data=features | named), nodes, y[nodes], env
        )

    makers = {which: partial(split, which) for which in plans}
    return NodeDataset(info, columns.column_encoder(widths), makers, columns.column_roles(widths))


@cache
def _read(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Edges, word components, labels and regions."""
    with np.load(fetch(files(name)[0]), allow_pickle=False) as stored:
        links, words = (
            sparse.csr_array(
                (stored[f"{part}_data"], stored[f"{part}_indices"], stored[f"{part}_indptr"]),
                stored[f"{part}_shape"],
            )
            for part in ("adj", "attr")
        )
        y = stored["labels"].astype(np.int64)
    pairs = np.column_stack(links.nonzero()).astype(np.int64)
    edges = pairs[first_of_each_edge(pairs)]
    return edges, word_components(words), y, grow_regions(edges, len(y), columns.ENVIRONMENTS)


def word_components(words: sparse.csr_array, count: int = COMPONENTS) -> np.ndarray:
    """[N,count]: the leading singular vectors of the tf-idf matrix, standardised. No label is read."""
    present = (words > 0).astype(np.float64)
    weighted = present @ sparse.diags_array(np.log(words.shape[0] / np.maximum(present.sum(0), 1)))
    lengths = np.sqrt(weighted.multiply(weighted).sum(1)).clip(1e-12)
    vectors, values, _ = svds(sparse.diags_array(1 / lengths) @ weighted, count, v0=np.ones(min(words.shape)))
    vectors = vectors[:, np.argsort(-values)]
    vectors = (vectors - vectors.mean(0)) / vectors.std(0)
    # A singular vector's sign is arbitrary, and stored weights depend on it.
    return vectors * np.sign(vectors[np.abs(vectors).argmax(0), np.arange(count)])


def grow_regions(edges: np.ndarray, size: int, count: int) -> np.ndarray:
    """[N]: regions spread in turns from the busiest nodes; small components are dealt out whole."""
    links = adjacency(edges, size)
    component = csgraph.connected_components(links, directed=False)[1]
    largest = component == np.bincount(component).argmax()
    region = np.where(largest, -1, component % count)
    queues = [
        deque([int(node)]) for node in np.argsort(-np.diff(links.indptr) * largest, kind="stable")[:count]
    ]
    while any(queues):
        for number, queue in enumerate(queues):
            while queue and region[queue[0]] >= 0:
                queue.popleft()
            if queue:
                node = queue.popleft()
                region[node] = number
                queue.extend(links.indices[links.indptr[node] : links.indptr[node + 1]].tolist())
    return region.astype(np.int64)
