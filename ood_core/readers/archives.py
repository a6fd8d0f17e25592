"""Zip and gzip, unpacked in memory and within limits."""

import gzip
import io
import zipfile
import zlib
from pathlib import PurePosixPath

from ood_core.errors import LensError
from ood_core.readers import limits

_DAMAGED = (zipfile.BadZipFile, zlib.error, OSError, EOFError, NotImplementedError, RuntimeError, ValueError)


def unzip(name: str, content: bytes) -> dict[str, bytes]:
    """The files of a zip by their path in it, without folders and system litter."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as packed:
            members = packed.infolist()
            limits.check(name, "packed files", len(members), limits.MAX_MEMBERS)
            limits.check(name, "unpacked bytes", sum(m.file_size for m in members), limits.MAX_UNPACKED_BYTES)
            files = {}
            for member in members:
                path = PurePosixPath(member.filename.replace("\\", "/"))
                if path.is_absolute() or ".." in path.parts:
                    raise LensError(f"{name}: the entry '{member.filename}' points outside the archive.")
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise LensError(f"{name}: '{member.filename}' uses an unusual compression. Zip it again.")
                if not (member.is_dir() or "__MACOSX" in path.parts or path.name.startswith(".")):
                    with packed.open(member) as stream:
                        files[str(path)] = stream.read(member.file_size)
            return files
    except LensError:
        raise
    except _DAMAGED as error:
        raise LensError(f"{name} is not a readable zip archive ({error}).") from None


def gunzip(name: str, content: bytes) -> bytes:
    try:
        # Count first, keeping nothing: a small file can claim any size.
        size = 0
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as stream:
            while block := stream.read(2**22):
                size += len(block)
                if size > limits.MAX_UNPACKED_BYTES:
                    raise LensError(
                        f"{name} unpacks to more than the limit of {limits.MAX_UNPACKED_BYTES:,} bytes."
                    )
        return gzip.decompress(content)
    except LensError:
        raise
    except _DAMAGED as error:
        raise LensError(f"{name} is not a readable gzip file ({error}).") from None
