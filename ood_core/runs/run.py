"""A run's folder: reading it, and writing it whole or not at all."""

import io
import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import ValidationError

from ood_core.datasets.base import Dataset, DatasetInfo
from ood_core.datasets.registry import load_benchmark
from ood_core.errors import LensError, validated
from ood_core.graphs.encoders import Encoder, load_encoder
from ood_core.lazy import resolve
from ood_core.levels import LEVELS
from ood_core.methods.registry import method_class
from ood_core.runs.record import RunRecord, parse_record

if TYPE_CHECKING:
    from ood_core.methods.base import Method

RECORD, WEIGHTS, ARRAYS = "run.json", "weights.safetensors", "arrays.npz"
PARTIAL = ".partial-"
Files = dict[str, bytes]


class _Arrays(dict[str, np.ndarray]):
    """The arrays of one run, in which a gap is damage and not a bug."""

    folder: Path

    def __missing__(self, name: str) -> np.ndarray:
        raise LensError(f"{self.folder} is damaged: {ARRAYS} lacks '{name}'.")


class Run:
    """A stored run. Its parts load on first use, and its model is only ever used in eval mode."""

    def __init__(self, folder: Path, shipped: bool = False, device: str = "cpu") -> None:
        self.folder = folder
        self.shipped = shipped
        self.device = device
        try:
            stored = json.loads((folder / RECORD).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            raise LensError(f"{folder} is not a run: it has no {RECORD}.") from None
        except (OSError, ValueError, RecursionError) as error:
            raise LensError(f"{folder} is damaged: {RECORD} cannot be read ({error}).") from None
        self.record = parse_record(stored, str(folder))

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def info(self) -> DatasetInfo:
        return self.record.dataset

    @cached_property
    def has_weights(self) -> bool:
        return (self.folder / WEIGHTS).is_file()

    @cached_property
    def encoder(self) -> Encoder:
        try:
            return load_encoder(self.record.encoder)
        except (ValidationError, TypeError):
            raise LensError(f"{self.folder} is damaged: the encoder in {RECORD} is not valid.") from None

    @cached_property
    def model(self) -> "Method[Any]":
        from safetensors import SafetensorError
        from safetensors.torch import load

        if not self.has_weights:
            raise LensError(f"The run {self.id} holds metrics only: it has no {WEIGHTS}.")
        cls = method_class(self.record.method, self.info.level)
        config = validated(cls.config_class, self.record.config, self.id)
        if self.record.spec.task.names != self.info.task.names:
            raise LensError(f"{self.folder} is damaged: {RECORD} names two different tasks.")
        try:
            model = cls(config, self.record.spec)
            weights = load((self.folder / WEIGHTS).read_bytes())
            if any(values.isnan().any() for values in weights.values()):
                raise RuntimeError("some are not numbers")
            model.load_state_dict(weights)
        except (SafetensorError, RuntimeError, OSError) as error:
            cause = " ".join(str(error).split())[:200]
            raise LensError(f"{self.folder} is damaged: {WEIGHTS} cannot be loaded ({cause}).") from None
        model.epoch = model.config.epochs
        return model.to(self.device).eval().requires_grad_(False)

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        if not self.has_weights:
            return {}
        try:
            with np.load(self.folder / ARRAYS, allow_pickle=False) as stored:
                arrays = _Arrays(stored)
            arrays.folder = self.folder
            return arrays
        except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise LensError(f"{self.folder} is damaged: {ARRAYS} cannot be read ({error}).") from None

    def dataset(self) -> Dataset:
        """The data it was trained on. A real benchmark may need a download first."""
        return self._own_dataset if self.info.own_data else load_benchmark(self.info.name, self.info.settings)

    @cached_property
    def _own_dataset(self) -> Dataset:
        return resolve(LEVELS[self.info.level].restore_dataset)(self.info, self.encoder, self.folder)

    def files(self) -> Files:
        return {path.name: path.read_bytes() for path in sorted(self.folder.iterdir()) if path.is_file()}


def record_bytes(record: RunRecord) -> bytes:
    return json.dumps({"id": record.id, **record.model_dump()}, ensure_ascii=False, allow_nan=False).encode()


def array_bytes(arrays: Mapping[str, np.ndarray]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise LensError(f"{folder} already exists and is not empty. Choose another folder, or remove it.")
    # Asked before training too, so that no finished run is lost to a mistyped path.
    above = next(parent for parent in folder.absolute().parents if parent.exists())
    if not (above.is_dir() and os.access(above, os.W_OK)):
        raise LensError(f"A run cannot be stored in {folder}: {above} is not a folder that you can write to.")


def write_run(folder: Path, files: Files) -> None:
    """Fill a hidden sibling and rename it, so that a crash or a full disk leaves no half run."""
    check_free(folder)
    staging = None
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=PARTIAL, dir=folder.parent))
        staging.chmod(0o755)
        for name, content in files.items():
            (staging / name).write_bytes(content)
        if folder.exists():
            folder.rmdir()
        staging.rename(folder)
    except OSError as error:
        raise LensError(f"The run could not be stored in {folder}: {error.strerror}.") from None
    finally:
        if staging is not None:
            shutil.rmtree(staging, ignore_errors=True)


def replace_file(path: Path, content: bytes) -> None:
    staging = path.with_name(PARTIAL + path.name)
    try:
        staging.write_bytes(content)
        staging.replace(path)
    except OSError as error:
        staging.unlink(missing_ok=True)
        raise LensError(f"{path} could not be written: {error.strerror}.") from None
