"""Dependence within and across two modalities, and how much a model leans on each."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ood_core.graphs.batch import Batch
from ood_core.methods.architecture.diagnostics import fixed_permutation
from ood_core.methods.graph_method import EVAL_BATCH, GraphData, Output
from ood_core.nn.decorrelation import FourierDependence, effective_share, fourier_features, standardised

MEASURING_FEATURES = 10


def pair_means(width: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Two [2d,2d] masks, each summing to 1: the pairs of dimensions within a modality, and those across."""
    modality = torch.arange(width, device=device) >= width // 2
    across = (modality[:, None] != modality).float()
    within = 1 - across - torch.eye(width, device=device)
    return within / within.sum().clamp_min(1), across / across.sum()


def dependence(z: Tensor, features: int, across: float) -> FourierDependence:
    """D_intra + `across` D_inter of the embeddings `z` [B,2d]."""
    intra, inter = pair_means(z.shape[1], z.device)
    return FourierDependence(fourier_features(standardised(z), features), intra + across * inter)


def before_and_after(z: Tensor, weights: Tensor) -> Tensor:
    """[2,2d,2d]: the dependence of every two dimensions under equal weights and under `weights`."""
    with torch.random.fork_rng([z.device] if z.is_cuda else []):
        # Fixed features, so that the stored picture and the stored figures agree.
        torch.manual_seed(0)
        measure = FourierDependence(fourier_features(standardised(z), MEASURING_FEATURES))
    matrices = torch.stack([measure.matrix(measure.uniform), measure.matrix(weights / weights.sum())])
    return matrices * measure.pairs / MEASURING_FEATURES**2


def dependence_figures(matrices: Tensor, weights: Tensor) -> dict[str, float]:
    """The share of the training graphs' dependence that the weights leave."""
    figures = {"train_effective_share": float(effective_share(weights))}
    for name, mask in zip(("within", "across"), pair_means(matrices.shape[1], matrices.device), strict=True):
        before, after = (matrices * mask).sum((1, 2)).tolist()
        if before > 0:
            figures[f"train_dependence_left/{name}"] = after / before
    return figures


def with_foreign_columns(batch: Batch, columns: slice, donors: Tensor) -> Batch:
    """Each graph's nodes take these columns from the nodes of graph `donors` [B], repeated as needed."""
    donor = donors.index_select(0, batch.node_graph)
    rank = batch.node_range - batch.node_ptr.index_select(0, batch.node_graph)
    x = batch.x.clone()
    x[:, columns] = batch.x[batch.node_ptr[donor] + rank % batch.node_ptr.diff()[donor], columns]
    return replace(batch, x=x)


@torch.no_grad()
def shuffle_figures(
    feed: GraphData, split: str, model: Callable[[Batch], Output], names: Sequence[str], widths: Sequence[int]
) -> dict[str, float]:
    """The task's metric with one modality, and then the other, shuffled between graphs."""
    graphs = feed.split(split)
    figures: dict[str, float] = {}
    donors = fixed_permutation(graphs.num_graphs, graphs.device)
    for name, columns in zip(names, (slice(widths[0]), slice(widths[0], None)), strict=True):
        chunks = with_foreign_columns(graphs, columns, donors).chunks(EVAL_BATCH)
        scores = feed.score(torch.cat([model(chunk).logits for chunk in chunks]), split)
        figures |= {f"{key}/shuffled_modality/{name}": value for key, value in scores.items()}
    return figures
