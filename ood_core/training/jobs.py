"""Training in a process of its own, which outlives the page that started it.

A job is a folder: `job.json` says what to train, and the worker keeps `state.json` current.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil
from pydantic import BaseModel

from ood_core.errors import LensError
from ood_core.runs.run import replace_file

JOB, STATE, PROCESS, CANCELLED, LOG = "job.json", "state.json", "process.json", "cancelled", "log.txt"


class JobState(BaseModel):
    status: Literal["running", "done", "failed", "cancelled"] = "running"
    message: str = "Starting"
    current: int = 0  # which of the job's requests is training
    epochs: int = 0
    history: list[dict[str, Any]] = []
    seconds_left: float | None = None
    run_ids: list[str] = []


@dataclass(frozen=True)
class Job:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    def description(self) -> dict[str, Any]:
        """`title`, `page`, and `requests`: the fields of each `Request`."""
        return json.loads((self.folder / JOB).read_text(encoding="utf-8"))

    def state(self) -> JobState:
        alive = self._process() is not None  # asked first: a worker may end between the two reads
        path = self.folder / STATE
        state = JobState.model_validate_json(path.read_bytes()) if path.exists() else JobState()
        if state.status != "running":
            return state
        if (self.folder / CANCELLED).exists():
            return state.model_copy(
                update={"status": "cancelled", "message": "Cancelled. Finished runs are kept."}
            )
        if alive:
            return state
        log = (self.folder / LOG).read_text(errors="replace").strip().splitlines()
        last = f" Its last words: {log[-1][:300]}" if log else ""
        message = (
            "The training process ended early: it was killed, or memory or the disk ran out. "
            f"Finished runs are kept.{last}"
        )
        return state.model_copy(update={"status": "failed", "message": message})

    def cancel(self) -> None:
        (self.folder / CANCELLED).touch()
        if (process := self._process()) is not None:
            process.kill()

    def dismiss(self) -> None:
        self.cancel()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _process(self) -> psutil.Process | None:
        try:
            pid, created = json.loads((self.folder / PROCESS).read_text())
            process = psutil.Process(pid)
            # Process ids are reused, so the start time must match too.
            same = abs(process.create_time() - created) < 2
            return process if same and process.status() != psutil.STATUS_ZOMBIE else None
        except (OSError, psutil.Error):
            return None


def start_job(
    home: Path,
    title: str,
    requests: Sequence[Mapping[str, Any]],
    upload: tuple[str, bytes] | None = None,
    page: str = "train",
) -> Job:
    """Train `requests` in turn into the store at `home`. With an `upload`, that file is their dataset."""
    folder = home / "jobs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
    try:
        (folder / "data").mkdir(parents=True)
        if upload is not None:
            path = folder / "data" / (Path(upload[0].replace("\\", "/")).name.lstrip(".") or "upload")
            path.write_bytes(upload[1])
            requests = [{**request, "dataset": str(path.resolve())} for request in requests]
        (folder / JOB).write_text(
            json.dumps({"title": title, "page": page, "requests": requests}), encoding="utf-8"
        )
        # A checkout that was never installed is importable only by its path.
        search = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
        threads = str(max(1, min(8, (os.cpu_count() or 2) - 1)))  # a core stays free for the pages
        with (folder / LOG).open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "ood_core.training.worker", str(folder)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={
                    "OMP_NUM_THREADS": threads,
                    "NUMBA_NUM_THREADS": threads,
                    **os.environ,
                    "PYTHONPATH": os.pathsep.join(search),
                },
                start_new_session=True,
            )
        replace_file(
            folder / PROCESS, json.dumps([process.pid, psutil.Process(process.pid).create_time()]).encode()
        )
    except OSError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise LensError(f"Training could not start in {home}: {error.strerror}.") from None
    threading.Thread(target=process.wait, daemon=True).start()
    return Job(folder)


def list_jobs(home: Path, page: str | None = None) -> list[Job]:
    """Newest first."""
    jobs = [Job(path.parent) for path in sorted((home / "jobs").glob(f"*/{PROCESS}"), reverse=True)]
    return [job for job in jobs if page is None or job.description()["page"] == page]
