"""Imports by name, so that a table of methods or datasets costs nothing until a row is used."""

from importlib import import_module
from typing import Any


def resolve(reference: str) -> Any:
    """The object behind `module:name`, with the module relative to `ood_core`."""
    module, name = reference.split(":")
    return getattr(import_module(f"ood_core.{module}"), name)
