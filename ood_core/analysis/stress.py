"""How a motif run holds up as test bias, graph size and the family of the base move away from training."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from ood_core.analysis.explain import run_model
from ood_core.analysis.inference import measure
from ood_core.datasets import shapes, spurious_motif
from ood_core.graphs.graph import Graph
from ood_core.runs.run import Run

TEST_BIASES = (0.0, 1 / 3, 0.6, 0.9)
SIZE_FACTORS = (1, 3, 10, 30)
TRAINING_NODES = 20  # about the mean size of a training graph
FAMILY_NODES = 60
GRAPHS = 150
_SEED = 2024


def applies_to(run: Run) -> bool:
    return run.info.name == "spurious-motif" and not run.info.own_data


def _conditions() -> Iterator[tuple[str, str, list[Graph]]]:
    for bias in TEST_BIASES:
        yield "bias", f"{bias:.2f}", spurious_motif.generate(GRAPHS, bias, False, [_SEED], "stress")
    for factor in SIZE_FACTORS:
        size, count = (
            factor * TRAINING_NODES - spurious_motif.MOTIF_NODES,
            GRAPHS // (3 if factor < 10 else 5),
        )
        yield (
            "size",
            str(factor),
            [g for base in spurious_motif.BASES for g in spurious_motif.on_family(base, size, count, _SEED)],
        )
    for family in shapes.FAMILIES:
        yield "family", family, spurious_motif.on_family(family, FAMILY_NODES, GRAPHS, _SEED)


@cache
def conditions() -> list[tuple[str, str, list[Graph]]]:
    return list(_conditions())


def stress_arrays(run: Run) -> dict[str, np.ndarray]:
    """`stress/axis`, `level`, `accuracy` and `precision`, a row per condition; the stored ones if any."""
    if not applies_to(run):
        return {}
    if "stress/axis" in run.arrays:
        return {key: values for key, values in run.arrays.items() if key.startswith("stress/")}
    figures = [measure(run_model(run, graphs), graphs, run.info.task) for _, _, graphs in conditions()]
    return {
        "stress/axis": np.array([axis for axis, _, _ in conditions()]),
        "stress/level": np.array([level for _, level, _ in conditions()]),
        **{f"stress/{name}": np.array([row[name] for row in figures]) for name in ("accuracy", "precision")},
    }
