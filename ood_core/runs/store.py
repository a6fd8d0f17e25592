"""The shipped runs and a user's own, by id."""

import io
import json
import shutil
import zipfile
from functools import lru_cache
from itertools import count
from pathlib import Path

from ood_core import paths
from ood_core.errors import LensError
from ood_core.readers.archives import unzip
from ood_core.runs.record import RunRecord, parse_record
from ood_core.runs.run import (
    ARRAYS,
    PARTIAL,
    RECORD,
    WEIGHTS,
    Files,
    Run,
    record_bytes,
    replace_file,
    write_run,
)

SHIPPED = paths.ASSETS / "runs"
DEFAULT_VARIANT = "default"


@lru_cache(maxsize=4096)
def _open(folder: Path, modified: int, shipped: bool, device: str) -> Run:
    return Run(folder, shipped, device)


def _scan(root: Path, shipped: bool, device: str) -> tuple[list[Run], list[str]]:
    runs, problems = [], []
    for path in sorted(root.glob(f"*/*/*/*/{RECORD}")):
        try:
            if not path.parent.name.startswith(PARTIAL):
                runs.append(_open(path.parent, path.stat().st_mtime_ns, shipped, device))
        except LensError as error:
            problems.append(str(error))
        except FileNotFoundError:
            continue  # deleted since it was listed
    return runs, problems


@lru_cache
def _shipped(device: str) -> list[Run]:
    return _scan(SHIPPED, True, device)[0]


def preference(run: Run) -> tuple[object, ...]:
    """Which of several runs a short id means: one with weights, the default, the best on validation data."""
    return run.has_weights, run.record.variant == DEFAULT_VARIANT, run.shipped, run.record.validation_key


class RunStore:
    """`home` holds one user's runs. Shipped runs are read-only."""

    def __init__(self, home: Path | None = None, device: str = "cpu") -> None:
        self.home = home or paths.home()
        self.root = self.home / "runs"
        self.device = device

    def own_runs(self) -> list[Run]:
        return _scan(self.root, False, self.device)[0]

    def runs(self) -> list[Run]:
        return [*_shipped(self.device), *self.own_runs()]

    def problems(self) -> list[str]:
        """Why some of the user's folders could not be listed."""
        return _scan(self.root, False, self.device)[1]

    def find(self, reference: str | Path) -> Run:
        """A run by its folder, its id, or a start of its id such as `spurious-motif/gil`."""
        if (Path(reference) / RECORD).is_file():
            return Run(Path(reference), device=self.device)
        if Path(reference).is_file():
            raise LensError(
                f"{reference} is a file, but a run is a folder. Name the folder, or unzip it first."
            )
        parts = str(reference).strip("/").split("/")
        runs = self.runs()
        matches = [run for run in runs if len(parts) > 1 and run.id.split("/")[: len(parts)] == parts]
        if matches:
            return max(matches, key=preference)
        for folder in (Path(reference), self.root.joinpath(*parts)):
            if folder.is_dir():
                return Run(folder)  # raises, with what is wrong there
        near = sorted({"/".join(run.id.split("/")[:2]) for run in runs if run.id.startswith(f"{parts[0]}/")})
        hint = f"Runs on {parts[0]}: {', '.join(near)}." if near else "`ood-lens runs` lists them."
        raise LensError(f"There is no run '{reference}'. {hint}")

    def add(self, files: Files, where: str = "The run") -> Run:
        """Store a run under its id or, if that is taken, under a numbered variant."""
        try:
            record = parse_record(json.loads(files[RECORD]), where)
        except (KeyError, UnicodeDecodeError, json.JSONDecodeError, RecursionError):
            raise LensError(f"{where} is damaged: it has no readable {RECORD}.") from None
        variants = (record.variant if n == 1 else f"{record.variant}-{n}" for n in count(1))
        candidates = (record.model_copy(update={"variant": variant}) for variant in variants)
        record = next(candidate for candidate in candidates if self._has_room(candidate, files))
        write_run(self.root / record.id, {**files, RECORD: record_bytes(record)})
        return Run(self.root / record.id, device=self.device)

    def _has_room(self, record: RunRecord, files: Files) -> bool:
        """Runs under one variant are averaged as seeds, so they must differ in nothing else."""
        if (self.root / record.id).exists() or (SHIPPED / record.group).exists():
            return False
        sibling = next((run for run in self.own_runs() if run.record.group == record.group), None)
        if sibling is None:
            return True
        data = {
            name: content
            for name, content in sibling.files().items()
            if name not in (RECORD, WEIGHTS, ARRAYS)
        }
        same_data = sibling.info == record.dataset and all(files.get(name) == data[name] for name in data)
        return same_data and sibling.record.config == record.config

    def rename(self, run: Run, title: str) -> None:
        self._check_own(run)
        replace_file(
            run.folder / RECORD, record_bytes(run.record.model_copy(update={"title": title.strip()}))
        )

    def delete(self, run: Run) -> None:
        self._check_own(run)
        # Renamed first, so that nobody lists a half-deleted run.
        shutil.rmtree(run.folder.rename(run.folder.with_name(PARTIAL + run.folder.name)))

    def add_archive(self, name: str, content: bytes) -> Run:
        """Store a run that `archive` packed, after checking that all of it loads."""
        files = {Path(member).name: data for member, data in unzip(name, content).items()}
        if WEIGHTS not in files:
            raise LensError(f"{name} is not a whole run: it has no {WEIGHTS}.")
        run = self.add(files, name)
        try:
            _ = run.model, run.encoder, run.arrays, run.info.own_data and run.dataset()
        except LensError as error:
            self.delete(run)
            raise LensError(str(error).replace(str(run.folder), name)) from None
        return run

    def _check_own(self, run: Run) -> None:
        if not run.folder.is_relative_to(self.root):
            raise LensError(f"{run.id} is not one of your stored runs, so it cannot be changed.")


def archive(run: Run) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in run.files().items():
            packed.writestr(name, content)
    return buffer.getvalue()
