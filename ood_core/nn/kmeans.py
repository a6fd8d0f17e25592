"""k-means on the device, for methods that infer environments while they train."""

import torch
from torch import Tensor


def nearest_centre(points: Tensor, centres: Tensor) -> Tensor:
    return (centres.square().sum(-1)[..., None, :] - 2 * points @ centres.mT).argmin(-1)


def kmeans(
    points: Tensor, k: int, previous: Tensor | None = None, restarts: int = 8, steps: int = 12
) -> Tensor:
    """Centres [k,d], the best of several starts. Given `previous` centres, clusters keep their numbers."""
    starts = points[torch.randint(len(points), (restarts, k), device=points.device)]
    centres = starts if previous is None else torch.cat([previous[None], starts])
    numbers = torch.arange(k, device=points.device)
    for _ in range(steps):
        members = (nearest_centre(points, centres)[:, None, :] == numbers[:, None]).to(points.dtype)
        sizes = members.sum(-1, keepdim=True)
        centres = torch.where(sizes > 0, members @ points / sizes.clamp_min(1), centres)
    inertia = torch.cdist(points.expand(len(centres), -1, -1), centres).amin(-1).square().sum(-1)
    best = centres[inertia.argmin()]
    if previous is None:
        return best
    from scipy.optimize import linear_sum_assignment

    order = linear_sum_assignment(torch.cdist(previous, best).cpu().numpy())[1]
    return best[torch.as_tensor(order, device=points.device)]
