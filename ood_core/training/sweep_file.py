"""A sweep's TOML file: grids of datasets, methods, settings and seeds."""

import tomllib
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from ood_core.datasets.registry import BENCHMARKS, benchmark, own_name
from ood_core.errors import LensError, validated
from ood_core.methods.registry import method_levels
from ood_core.runs.record import slug, variant_name

# Which seeds keep their weights: all, the one that validates best, none, or that many of the best.
Keep = Literal["all", "best", "metrics"] | PositiveInt


class Grid(BaseModel):
    """A setting given as a list is an axis of the grid. `variant` may name axes, as in `bias={bias}`."""

    model_config = ConfigDict(extra="forbid")

    datasets: list[str] = Field(min_length=1)
    methods: list[str] = Field(min_length=1)
    seeds: list[int] = Field([0], min_length=1)
    settings: dict[str, Any] = {}
    variant: str = ""
    keep: Keep = "all"
    projection: bool = True


class SweepFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    out: str = ""  # relative to the file; the user's runs by default
    grid: list[Grid] = Field(min_length=1)


@dataclass(frozen=True)
class Group:
    """Runs that differ in their seed alone."""

    dataset: str
    method: str
    variant: str
    settings: dict[str, Any]
    seeds: list[int]
    keep: Keep
    projection: bool

    @property
    def id(self) -> str:
        name = self.dataset if self.dataset in BENCHMARKS else own_name(Path(self.dataset).name)
        return f"{slug(name)}/{self.method}/{self.variant}"


def read_sweep(path: Path) -> tuple[list[Group], Path | None]:
    try:
        sweep = validated(SweepFile, tomllib.loads(path.read_text(encoding="utf-8-sig")), str(path))
    except OSError as error:
        raise LensError(f"{path} cannot be read: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise LensError(f"{path} is not valid TOML: {error}.") from None
    groups = [group for grid in sweep.grid for group in _expand(grid, path)]
    ids = [group.id for group in groups]
    if repeated := [name for name in ids if ids.count(name) > 1]:
        raise LensError(
            f"{path}: two entries would both be stored as {repeated[0]}. Give them different variants."
        )
    return groups, (path.parent / sweep.out).resolve() if sweep.out else None


def _expand(grid: Grid, path: Path) -> list[Group]:
    axes = {key: values if isinstance(values, list) else [values] for key, values in grid.settings.items()}
    groups = []
    for dataset, method, values in product(grid.datasets, grid.methods, product(*axes.values())):
        settings = dict(zip(axes, values, strict=True))
        if dataset not in BENCHMARKS and (path.parent / dataset).is_file():
            dataset = str((path.parent / dataset).resolve())
        else:
            benchmark(dataset)
        method_levels(method)
        try:
            variant = grid.variant.format(**settings)
        except (KeyError, IndexError, ValueError):
            raise LensError(
                f"{path}: the variant '{grid.variant}' names something that is no setting."
            ) from None
        variant = variant_name(variant, settings)
        groups.append(Group(dataset, method, variant, settings, grid.seeds, grid.keep, grid.projection))
    return groups
