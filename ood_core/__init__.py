"""OOD Lens: graph learning under distribution shift. These names are the public API."""

from importlib import import_module
from typing import Any

_HOMES = {
    "read_graphs": "api",
    "train": "api",
    "load_run": "api",
    "TrainedRun": "api",
    "Graph": "graphs.graph",
    "Explanation": "graphs.explanation",
    "LensError": "errors",
    "register_method": "methods.registry",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # On demand, so that importing one small module does not load the rest.
    if name not in _HOMES:
        raise AttributeError(f"module 'ood_core' has no attribute '{name}'")
    return getattr(import_module(f"ood_core.{_HOMES[name]}"), name)
