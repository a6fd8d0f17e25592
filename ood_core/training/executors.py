"""Where a sweep's runs execute: local processes or a Dask cluster.

Both take named tasks and yield each one's result or exception as it ends. A task's result travels
back in memory, so workers need no shared disk.
"""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from ood_core.errors import LensError

Tasks = Mapping[str, Callable[[], Any]]
ATTEMPTS = 2


def _prepare_worker(threads: int) -> None:
    # Workers that each use every core starve one another.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
        os.environ[variable] = str(threads)
    import torch

    torch.set_num_threads(threads)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A killed sweep must not leave its workers training."""
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)


def run_locally(tasks: Tasks, workers: int) -> Iterator[tuple[str, Any]]:
    """Each worker is a pool of its own, so a killed one takes only its own task with it."""
    threads = max(1, min(int(os.environ.get("OMP_NUM_THREADS") or 8), (os.cpu_count() or 1) // workers))

    def new_worker() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare_worker, (threads,))

    waiting = [(name, 1) for name in reversed(list(tasks))]
    idle = [new_worker() for _ in range(min(workers, len(waiting)))]
    busy: dict[Future[Any], tuple[str, int, ProcessPoolExecutor]] = {}
    try:
        while waiting or busy:
            while waiting and idle:
                (name, attempt), worker = waiting.pop(), idle.pop()
                try:
                    future = worker.submit(tasks[name])
                except BrokenProcessPool:
                    worker = new_worker()
                    future = worker.submit(tasks[name])
                busy[future] = name, attempt, worker
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                name, attempt, worker = busy.pop(future)
                idle.append(worker)
                if not isinstance(future.exception(), BrokenProcessPool):
                    yield name, future.exception() or future.result()
                elif attempt < ATTEMPTS:
                    waiting.append((name, attempt + 1))
                else:
                    yield name, LensError("Its process was killed twice, perhaps for lack of memory.")
    finally:
        for worker in [*idle, *(entry[2] for entry in busy.values())]:
            worker.shutdown(wait=not busy, cancel_futures=True)


def run_on_cluster(tasks: Tasks, address: str) -> Iterator[tuple[str, Any]]:
    """Dask itself hands a killed worker's task to another."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise LensError('A cluster needs Dask. In the checkout, run: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LensError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        names = {client.submit(task, pure=False): name for name, task in tasks.items()}
        for future in as_completed(list(names), loop=client.loop):
            try:
                outcome = future.result()
            except Exception as error:
                outcome = error
            yield names.pop(future), outcome
