"""Graphs as gzipped JSON Lines: a user's data inside a run, and a cache for slow preparation."""

import gzip
import json
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress

from ood_core.datasets.downloads import download_folder
from ood_core.graphs.graph import Graph
from ood_core.readers.archives import gunzip


def dump(splits: Mapping[str, list[Graph]]) -> bytes:
    lines = (
        json.dumps({"split": name, **graph.to_json()}) for name, graphs in splits.items() for graph in graphs
    )
    return gzip.compress("\n".join(lines).encode(), compresslevel=4, mtime=0)


def load(name: str, content: bytes) -> dict[str, list[Graph]]:
    splits: dict[str, list[Graph]] = {}
    for line in gunzip(name, content).splitlines():
        stored = json.loads(line)
        splits.setdefault(stored["split"], []).append(Graph.from_json(stored))
    return splits


def cached(key: str, make: Callable[[], list[Graph]]) -> list[Graph]:
    """`key` must change whenever `make` would give other graphs."""
    path = download_folder() / "prepared" / f"{key}.jsonl.gz"
    with suppress(OSError, ValueError, KeyError):
        return load(path.name, path.read_bytes())[key]
    graphs = make()
    staging = path.with_suffix(f".{secrets.token_hex(4)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        staging.write_bytes(dump({key: graphs}))
        staging.replace(path)
    except OSError:  # without a cache the next load is only slower
        with suppress(OSError):
            staging.unlink()
    return graphs
