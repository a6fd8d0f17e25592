"""Sample weights from two kinds of uncertainty."""

import torch
from torch import Tensor

from ood_core.graphs.batch import Batch
from ood_core.graphs.task import Task
from ood_core.methods.architecture.supernet import Supernet
from ood_core.nn.losses import sample_losses

ARCHITECTURE_NOISE = 0.5
DROPPED_EDGES = 0.05
# Mislabelled children look uncertain, so no graph may weigh more than this many average ones.
CAP = 5.0


@torch.no_grad()
def uncertainties(supernet: Supernet, batch: Batch, mix: Tensor, task: Task, draws: int) -> Tensor:
    """[B,2]: the spread of each graph's loss over perturbed architectures, and over perturbed edges."""
    by_architecture, by_data = [], []
    for _ in range(draws):
        perturbed = (mix.log() + ARCHITECTURE_NOISE * torch.randn_like(mix)).softmax(-1)
        by_architecture.append(supernet(batch, perturbed)[0])
        kept = torch.rand(batch.num_edges, device=batch.device) >= DROPPED_EDGES
        by_data.append(supernet(batch, mix, kept.float())[0])
    logits = torch.stack([torch.stack(by_architecture), torch.stack(by_data)])
    return sample_losses(logits, batch.labels, task).std(1).T


def curriculum_weights(uncertainty: Tensor, architecture_share: float, pace: float) -> Tensor:
    """[B], summing to 1, from `uncertainty` [B,2]. A `pace` of 0 gives equal weights."""
    relative = uncertainty / uncertainty.mean(0).clamp_min(1e-20)
    score = architecture_share * relative[:, 0] + (1 - architecture_share) * relative[:, 1]
    # The small constant gives equal weights where nothing is uncertain.
    score = (score / score.mean().clamp_min(1e-20)).clamp_max(CAP) + 1e-12
    return (1 - pace) / len(score) + pace * score / score.sum()
