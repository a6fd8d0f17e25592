"""Bulk `explain`, large graphs and refusals: `python -m benchmarks.explain_speed`.

Needs the BACE and HIV files.
"""

import gzip
import io
import json
import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from ood_core.analysis.explain import explain
from ood_core.datasets import moleculenet, shapes
from ood_core.datasets.downloads import fetch
from ood_core.datasets.molecule_sets import labelled_molecules
from ood_core.datasets.spurious_motif import on_family
from ood_core.errors import LensError
from ood_core.readers import read_bytes
from ood_core.runs.store import RunStore


def measured(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds, and the most memory taken on top of what was held before, in MB."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    started = time.perf_counter()
    work()
    elapsed = time.perf_counter() - started
    done.set()
    watcher.join()
    return elapsed, (max(sizes) - sizes[0]) / 1e6


def bulk() -> None:
    store = RunStore()
    sets = {
        name: labelled_molecules((s, 0) for s in pd.read_csv(fetch(moleculenet.files(name)[0]))["smiles"])
        for name in ("bace", "hiv")
    }
    cases = [(name, store.find("ames/gil"), graphs) for name, graphs in sets.items()]
    cases += [
        (f"ladders of {size}", store.find("spurious-motif/gil"), on_family("ladder", size, 600, 0))
        for size in (100, 1000)
    ]
    for name, run, graphs in cases:
        explain(run, graphs[:8])
        seconds, megabytes = measured(partial(explain, run, graphs))
        nodes = sum(graph.num_nodes for graph in graphs)
        print(
            f"{name}: {len(graphs):,} graphs, {len(graphs) / seconds:,.0f} a second, "
            f"{1e6 * seconds / nodes:.1f} µs a node, +{megabytes:.0f} MB",
            flush=True,
        )


def large_graph() -> None:
    """The whole command, from starting Python to the last byte of JSON."""
    rng = np.random.default_rng(0)
    families = {
        "scale-free": shapes.scale_free(50_002, rng),
        "random, mean degree 10": shapes.sparse_random(20_000, rng, 4.0),
    }
    for name, (_, edges) in families.items():
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            np.savetxt(file.name, edges, "%d", ",")
            started = time.perf_counter()
            command = [
                sys.executable,
                "-m",
                "ood_ui.cli",
                "explain",
                file.name,
                "--run",
                "spurious-motif/gil",
                "--json",
            ]
            process = psutil.Popen(command, stdout=(out := Path(file.name + ".json")).open("w"))
            peak = 0
            while process.poll() is None:
                with suppress(psutil.Error):
                    peak = max(peak, process.memory_info().rss)
                time.sleep(0.02)
            seconds = time.perf_counter() - started
            print(
                f"{name}: {len(json.loads(out.read_text())['graphs'][0]['edges']):,} edges in "
                f"{seconds:.1f} s, {peak / 1e6:.0f} MB",
                flush=True,
            )
            out.unlink()


def refusals() -> None:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("a.csv", bytes(300 * 2**20))
    files = {
        "bomb.zip": buffer.getvalue(),
        "bomb.gz": gzip.compress(bytes(2**24)) * 200,
        "claim.net": b"*Vertices 1000000000\n",
        "long.csv": b"1,2\n" * 10_000_000,
    }

    def read(name: str) -> None:
        with suppress(LensError):
            read_bytes(name, files[name])
            raise SystemExit(f"{name} was not refused")

    for name in files:
        print("{}: refused in {:.2f} s, +{:.0f} MB".format(name, *measured(partial(read, name))), flush=True)


if __name__ == "__main__":
    bulk()
    large_graph()
    refusals()
