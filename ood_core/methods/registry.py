"""Methods by name and level of task."""

import importlib.util
import os
import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ood_core.errors import LensError
from ood_core.lazy import resolve
from ood_core.levels import Level

if TYPE_CHECKING:
    from ood_core.methods.base import Method

_OBJECTIVES = {"erm": "ERM", "irm": "IRM", "vrex": "VREx", "groupdro": "GroupDRO"}

_METHODS: dict[str, dict[Level, Any]] = {
    **{
        name: {
            "graph": f"baselines.graph:{cls}",
            "node": f"baselines.node:{cls}",
            "dynamic": f"dynamic.dysat:{cls}",
        }
        for name, cls in _OBJECTIVES.items()
    },
    "gsat": {"graph": "baselines.gsat:GSAT"},
    "dir": {"graph": "topology.dir:DIR"},
    "gil": {"graph": "topology.gil:GIL"},
    "nil": {"node": "topology.nil:NIL"},
    "goodformer": {"graph": "topology.goodformer:GOODFormer"},
    "dida": {"dynamic": "dynamic.dida:DIDA"},
    "sild": {"dynamic": "dynamic.sild:SILD"},
    "eagle": {"dynamic": "dynamic.eagle:EAGLE"},
    "ood-gnn": {"graph": "vector.ood_gnn:OODGNN"},
    "stablegnn": {"graph": "vector.stablegnn:StableGNN"},
    "idgcl": {"graph": "vector.idgcl:IDGCL"},
    "ood-gcl": {"graph": "vector.ood_gcl:OODGCL"},
    "graces": {"graph": "architecture.graces:GRACES"},
    "dcgas": {"graph": "architecture.dcgas:DCGAS"},
    "omgnas": {"graph": "architecture.omgnas:OMGNAS"},
    "carnas": {"graph": "architecture.carnas:CARNAS"},
}
BUILT_IN = tuple(_METHODS)


def register_method(name: str, method: "type[Method[Any]]") -> None:
    """Make a method of your own known under `name`."""
    if name in BUILT_IN or not name.replace("-", "").isalnum():
        raise LensError(f"'{name}' cannot name a method: use letters, digits and '-', and no built-in name.")
    _METHODS.setdefault(name, {})[method.level] = method


def method_names(level: Level | None = None) -> list[str]:
    _load_plugins()
    return [name for name, levels in _METHODS.items() if level is None or level in levels]


def method_levels(name: str) -> list[Level]:
    if name not in method_names():
        raise LensError(
            f"There is no method '{name}'. Methods: {', '.join(method_names())}. "
            "For one of your own, name its file in OOD_LENS_PLUGINS."
        )
    return list(_METHODS[name])


def method_class(name: str, level: Level | None = None) -> "type[Method[Any]]":
    levels = method_levels(name)
    if level is not None and level not in levels:
        raise LensError(
            f"{name} learns {' or '.join(levels)} tasks, and this is a {level} task. "
            f"Methods that fit: {', '.join(method_names(level))}."
        )
    entry = _METHODS[name][level or levels[0]]
    return resolve(f"methods.{entry}") if isinstance(entry, str) else entry


def _load_plugins() -> None:
    for path in filter(None, os.environ.get("OOD_LENS_PLUGINS", "").split(os.pathsep)):
        _run_plugin(Path(path).resolve())


@cache
def _run_plugin(path: Path) -> None:
    name = f"ood_lens_plugin_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise LensError(f"OOD_LENS_PLUGINS names {path}, which is not a Python file.")
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
