"""A user's file or text, read into graphs."""

from ood_core.readers.detect import read_bytes, read_file, read_files, read_together
from ood_core.readers.reading import Reading, ReadOptions

__all__ = ["ReadOptions", "Reading", "read_bytes", "read_file", "read_files", "read_together"]
