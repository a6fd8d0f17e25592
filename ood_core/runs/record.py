"""`run.json`: everything about a run but its tensors."""

import re
import zlib
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ood_core.datasets.base import DatasetInfo
from ood_core.errors import LensError, validated
from ood_core.graphs.task import DataSpec

FORMAT_VERSION = 1
# MIGRATIONS[n] turns the JSON of version n into that of version n + 1.
MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {}
# Each part of an id is a folder name, also in runs that come from another machine.
_PART = r"^[a-z0-9][a-z0-9._=+-]{0,79}$"


class RunRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    dataset: DatasetInfo
    method: str = Field(pattern=_PART)
    variant: str = Field(pattern=_PART)
    seed: int = Field(ge=0)
    title: str = ""  # a user's own name for the run
    method_title: str
    views: list[str]
    config: dict[str, Any]
    encoder: dict[str, Any]
    spec: DataSpec
    metrics: dict[str, dict[str, float]]
    history: list[dict[str, Any]]
    notes: list[str] = []  # what became of the data on its way in
    kept_epoch: int
    seconds: float
    seconds_per_epoch: float
    device: str
    versions: dict[str, str]

    @property
    def group(self) -> str:
        """The id without its seed."""
        return f"{slug(self.dataset.name)}/{self.method}/{self.variant}"

    @property
    def id(self) -> str:
        return f"{self.group}/{self.seed}"

    @property
    def validation_key(self) -> tuple[float, float]:
        return self.dataset.task.merit(self.metrics.get("val", {}))

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "dataset": self.dataset.name,
            "method": self.method,
            "variant": self.variant,
            "seed": self.seed,
            "metrics": self.metrics,
            "seconds": self.seconds,
            "seconds_per_epoch": self.seconds_per_epoch,
        }


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9._=+-]+", "-", text.lower())[:64].strip("-._=+") or "data"


def variant_name(given: str, settings: Mapping[str, Any]) -> str:
    """The given name or else one made of the settings, with a digest in place of what does not fit."""
    text = given or "+".join(f"{key}={value}" for key, value in sorted(settings.items())) or "own"
    return slug(text) if len(text) <= 64 else f"{slug(text[:54])}-{zlib.crc32(text.encode()):08x}"


def parse_record(stored: Any, where: str) -> RunRecord:
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if not isinstance(version, int) or version < 1:
        raise LensError(f"{where} is damaged: run.json names no format version.")
    if version > FORMAT_VERSION:
        raise LensError(
            f"{where} was stored in format {version} by a newer OOD Lens; this one reads up to "
            f"{FORMAT_VERSION}. Upgrade to open it."
        )
    for step in range(version, FORMAT_VERSION):
        stored = MIGRATIONS[step](stored)
    return validated(RunRecord, {**stored, "format_version": FORMAT_VERSION}, f"{where} is damaged: run.json")
