"""Choosing a device, and what to say when it runs out of memory."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ood_core.errors import LensError


def choose_device(name: str | None = None) -> torch.device:
    """`auto` is CUDA where there is one, else the CPU."""
    if name in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = str(name).lower().partition(":")
    if kind not in ("cpu", "cuda") or (number and not number.isdigit()):
        raise LensError(f"'{name}' is not a device. Use auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise LensError(
            f"PyTorch {torch.__version__} sees {torch.cuda.device_count()} CUDA device(s), so "
            f"'{name}' cannot "
            "be used. Install a CUDA build of PyTorch, or pass --device cpu."
        )
    return torch.device(str(name).lower())


def describe_device(device: torch.device) -> str:
    return f"CUDA ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "CPU"


@contextmanager
def memory_advice() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not (isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(error)):
            raise
        raise LensError(
            "The device ran out of memory. Lower batch_size or hidden (--set batch_size=32), use fewer or "
            "smaller graphs, or move from a GPU to the CPU with --device cpu."
        ) from None
