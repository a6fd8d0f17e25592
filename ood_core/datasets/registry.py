"""Benchmarks by name."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ood_core.datasets.base import Dataset, Settings
from ood_core.errors import LensError, validated
from ood_core.lazy import resolve
from ood_core.levels import Level


@dataclass(frozen=True)
class Benchmark:
    """`module` has a `Config(Settings)`, `load(name, config)` and, for real data, `files(name)`."""

    module: str
    level: Level = "graph"
    real: bool = False


MOLECULENET = ("bace", "bbbp", "clintox", "sider", "tox21", "toxcast", "hiv", "esol", "freesolv")

BENCHMARKS: dict[str, Benchmark] = {
    "spurious-motif": Benchmark("spurious_motif"),
    "sst2": Benchmark("sst2", real=True),
    "ames": Benchmark("ames", real=True),
    "mutagenicity": Benchmark("mutagenicity", real=True),
    "benzene": Benchmark("benzene", real=True),
    **dict.fromkeys(MOLECULENET, Benchmark("moleculenet", real=True)),
    "mnist-75sp": Benchmark("mnist", real=True),
    "triangles": Benchmark("triangles"),
    "factors": Benchmark("factors"),
    "multimodal": Benchmark("multimodal"),
    "planted-communities": Benchmark("planted_communities", "node"),
    "cora": Benchmark("citation", "node", real=True),
    "citeseer": Benchmark("citation", "node", real=True),
    "planted-neighbours": Benchmark("planted_neighbours", "dynamic"),
    "frequency-sbm": Benchmark("frequency_sbm", "dynamic"),
    "collegemsg": Benchmark("collegemsg", "dynamic", real=True),
    "bitcoin-alpha": Benchmark("bitcoin_alpha", "dynamic", real=True),
}


def benchmark(name: str) -> Benchmark:
    if name not in BENCHMARKS:
        raise LensError(f"'{name}' is neither a file nor a benchmark. Benchmarks: {', '.join(BENCHMARKS)}.")
    return BENCHMARKS[name]


def own_name(file_name: str) -> str:
    """The dataset name of a user's file. It never equals a benchmark's, whose runs it must not mix with."""
    stem = file_name.split(".")[0] or "data"
    return f"{stem}-own" if stem.lower().replace("_", "-").replace(" ", "-") in BENCHMARKS else stem


def config_class(name: str) -> type[Settings]:
    return resolve(f"datasets.{benchmark(name).module}:Config")


def required_files(name: str) -> list[str]:
    entry = benchmark(name)
    return resolve(f"datasets.{entry.module}:files")(name) if entry.real else []


def load_benchmark(name: str, settings: Mapping[str, Any] | None = None) -> Dataset:
    config = validated(config_class(name), settings or {}, name)
    return _load(name, config.model_dump_json())


@lru_cache(maxsize=6)
def _load(name: str, config: str) -> Dataset:
    load = resolve(f"datasets.{benchmark(name).module}:load")
    return load(name, config_class(name).model_validate(json.loads(config)))
