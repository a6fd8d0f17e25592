"""A user's file or text, read into graphs."""

from ood_core.readers.reading import Reading, ReadOptions

__all__ = ["ReadOptions", "Reading"]
