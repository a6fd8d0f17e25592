"""What a spectral run's masks do to one node, and what the prediction loses without some frequencies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ood_core.analysis.explain_dynamic import Inspection
from ood_core.datasets.dynamic import NodeDataset
from ood_core.errors import LensError
from ood_core.methods.dynamic.sild import SILD
from ood_core.methods.graph_method import as_array


@dataclass(frozen=True)
class NodeSpectrum:
    amplitude: np.ndarray  # [K], over all hidden channels
    mask: np.ndarray  # [K]
    # The two parts of the channel that varies most, from the step `start` on.
    invariant: np.ndarray
    variant: np.ndarray
    start: int


def _spectral(inspection: Inspection) -> SILD:
    if not isinstance(inspection.model, SILD):
        raise LensError(f"{inspection.run.id} has no frequency masks.")
    return inspection.model


def node_spectrum(inspection: Inspection, node: int, time: int) -> NodeSpectrum:
    length, masks = _spectral(inspection).length, inspection.view("mask")
    start = max(0, time + 1 - length)
    h, mask = inspection.view("h")[start : time + 1, node], masks[min(time, len(masks) - 1), node]
    spectrum = np.fft.rfft(h, length, axis=0, norm="ortho")
    channel = h.var(0).argmax()
    invariant = np.fft.irfft(spectrum[:, channel] * mask, length, norm="ortho")[: len(h)]
    return NodeSpectrum(np.linalg.norm(spectrum, axis=1), mask, invariant, h[:, channel] - invariant, start)


@torch.no_grad()
def accuracy_without(inspection: Inspection, dataset: NodeDataset, bins: Sequence[int]) -> dict[str, float]:
    """Accuracy by split with the invariant mask set to 0 at `bins`."""
    model, views = _spectral(inspection), inspection.trace.views
    mask = views["mask"][0].index_fill(1, torch.tensor(list(bins), dtype=torch.long, device=model.device), 0)
    predicted = as_array(model.invariant_head(model.classify(views["spectrum"], mask))).argmax(1)
    right = predicted == dataset.snapshots.node_data["y"]
    return {split: float(right[dataset.nodes(split)].mean()) for split in ("train", "val", "test")}
