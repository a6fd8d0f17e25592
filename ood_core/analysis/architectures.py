"""What the architecture views of a stored run say, and experiments on one graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ood_core.analysis.explain import graph_model
from ood_core.errors import LensError
from ood_core.graphs.batch import collate
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph
from ood_core.methods.architecture.customiser import total_variation
from ood_core.methods.architecture.diffusion import MOST_NODES, graph_with
from ood_core.methods.graph_method import as_array
from ood_core.runs.run import Run

# Under this mean distance from the mean mix, two diagrams look alike.
COLLAPSED = 0.03


def layer_names(run: Run) -> list[str]:
    named = run.arrays.get("architecture/layers")
    return [f"layer {n + 1}" for n in range(run.record.config["layers"])] if named is None else named.tolist()


def mix_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The total variation between mixes [...,L,O], averaged over layers."""
    return total_variation(torch.tensor(first), torch.tensor(second)).numpy()


def mean_mix(run: Run) -> np.ndarray:
    return run.arrays["view/architecture"].mean(0)


def collapsed(run: Run) -> bool:
    """Whether all validation graphs get nearly one architecture."""
    mixes = run.arrays["view/architecture"][run.arrays["atlas/split"] == "val"]
    return bool(mix_distance(mixes, mixes.mean(0)).mean() < COLLAPSED)


def groupings(run: Run) -> dict[str, np.ndarray]:
    """Ways to sort the stored graphs into groups: a name for each graph."""
    arrays, info = run.arrays, run.info
    found = {}
    if "atlas/env" in arrays and info.environments:
        found[info.environment_name] = np.array(info.environments)[arrays["atlas/env"]]
    if info.task.type == "classes":
        found["class"] = np.array(info.task.names)[arrays["atlas/y"]]
    sizes = arrays["atlas/nodes"]
    low, high = np.quantile(sizes, [1 / 3, 2 / 3]).astype(int)
    bands = np.array([f"up to {low} nodes", f"{low + 1} to {high} nodes", f"over {high} nodes"])
    return found | {
        "split": arrays["atlas/split"],
        "size": bands[np.digitize(sizes, [low, high], right=True)],
    }


def group_mixes(run: Run, groups: np.ndarray, view: str = "architecture") -> dict[str, np.ndarray]:
    """Each group's mean mix: environments and classes in their own order, other groups by graph size."""
    known = [*run.info.environments, *run.info.task.names, "train", "val", "test"]
    by_size = groups[np.argsort(run.arrays["atlas/nodes"], kind="stable")].tolist()
    names = [name for name in dict.fromkeys([*known, *by_size]) if name in by_size]
    return {name: run.arrays[f"view/{view}"][groups == name].mean(0) for name in names}


def intervened_mixes(run: Run, explanation: Explanation, strength: float) -> np.ndarray:
    """[donors,L,O]: the graph's mix with the non-causal part of each stored graph blended in."""
    model: Any = graph_model(run)
    causal = torch.tensor(explanation.views["causal_code"], device=run.device)[None]
    donors = torch.tensor(run.arrays["view/spurious_code"], device=run.device)
    return as_array(model.intervene(causal, donors, strength)[0])


@dataclass(frozen=True)
class Lineage:
    parent: Graph
    steps: dict[int, Graph]  # by step of noise, from the deepest down to the child at 0

    @property
    def child(self) -> Graph:
        return self.steps[0]


def lineage(run: Run, parent: Graph, depth: int, guidance: float, seed: int) -> Lineage:
    """Noise a prepared graph and denoise it again, the same way for the same seed."""
    if parent.num_nodes > MOST_NODES:
        raise LensError(
            f"{parent.name} has {parent.num_nodes} nodes; the generator takes up to {MOST_NODES}."
        )
    model: Any = graph_model(run)
    batch = collate([parent], run.encoder, model.config.structure).to(run.device)
    rng = torch.Generator(run.device).manual_seed(seed)
    (states,) = model.lineages([parent], batch, depth, guidance, rng)
    return Lineage(parent, {depth - n: graph_with(parent, state) for n, state in enumerate(states)})
