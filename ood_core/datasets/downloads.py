"""Public data files: looked up in `OOD_LENS_DATA`, then in the download folder, then fetched by hash."""

import csv
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ood_core import paths
from ood_core.errors import LensError

# Called with the file's name, the bytes so far and the total.
OnBytes = Callable[[str, int, int], None]
_listener: ContextVar[OnBytes | None] = ContextVar("download_listener", default=None)


@dataclass(frozen=True)
class Source:
    size: int
    sha256: str
    url: str


@cache
def sources() -> dict[str, Source]:
    with Path(__file__).with_name("sources.tsv").open(encoding="utf-8", newline="") as table:
        rows = csv.DictReader(table, delimiter="\t")
        return {row["path"]: Source(int(row["bytes"]), row["sha256"], row["url"]) for row in rows}


def download_folder() -> Path:
    return Path(os.environ.get("OOD_LENS_DOWNLOADS") or paths.home() / "data")


def local_copy(name: str) -> Path | None:
    folders = [Path(os.environ.get("OOD_LENS_DATA") or download_folder()), download_folder()]
    return next((path for folder in folders if (path := folder / name).is_file()), None)


@contextmanager
def reporting_to(listener: OnBytes) -> Iterator[None]:
    """Send download progress to `listener` in place of a bar on stderr."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


class _Progress:
    """The part of tqdm's interface that pooch calls."""

    def __init__(self, name: str, listener: OnBytes) -> None:
        self.name, self.listener = name, listener
        self.total = self.done = 0

    def update(self, count: int) -> None:
        self.done += count
        self.listener(self.name, min(self.done, self.total), self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass


def fetch(name: str) -> Path:
    """The checked file. A failed download leaves nothing behind, and says which file to put where."""
    import pooch

    source, target = sources()[name], download_folder() / name
    if (path := local_copy(name)) is not None:
        if pooch.file_hash(str(path)) != source.sha256:
            raise LensError(
                f"{path} is not the expected file: its hash differs. Replace it with {source.url}."
            )
        return path
    listener = _listener.get()
    downloader = pooch.HTTPDownloader(
        progressbar=_Progress(name, listener) if listener else True, chunk_size=2**16, timeout=30
    )
    pooch.get_logger().setLevel("ERROR")
    try:
        return Path(
            pooch.retrieve(
                source.url, f"sha256:{source.sha256}", target.name, target.parent, None, downloader
            )
        )
    except ValueError:
        cause = "what arrived has the wrong hash"
    except OSError as error:  # the errors of `requests` are among these
        causes = {
            "ChunkedEncodingError": "the connection was cut",
            "ConnectionError": "the server cannot be reached",
        }
        cause = causes.get(type(error).__name__, error.strerror or str(error))
    raise LensError(
        f"{name} could not be downloaded: {cause}. Get {source.url} yourself and save it as {target}, "
        f"or as {name} in the folder that OOD_LENS_DATA names."
    )
