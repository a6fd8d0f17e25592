"""The variance of the environments' gradients: mean_e ‖g_e − ḡ‖²."""

from collections.abc import Iterable

import torch
from torch import Tensor

from ood_core.nn.losses import group_means, present_variance


def head_gradient_variance(
    slopes: Tensor, embedding: Tensor, env: Tensor, environments: int, weight: Tensor | None = None
) -> Tensor:
    """Over a linear head's weights and bias, in closed form from the loss's logit gradients [B,C]."""
    inputs = torch.cat([embedding, torch.ones_like(embedding[:, :1])], dim=1)
    numbers = torch.arange(environments, device=env.device)
    members = (env == numbers[:, None]).to(slopes.dtype) * (1.0 if weight is None else weight)
    members = members / members.sum(1, keepdim=True).clamp_min(1e-12)
    gradients = (members[:, None, :] * slopes.T) @ inputs
    return present_variance(gradients.flatten(1), group_means(slopes, env, environments)[1])


def full_gradient_variance(risks: Tensor, present: Tensor, parameters: Iterable[Tensor]) -> Tensor:
    """Over any parameters, at one extra backward pass for each of the `risks` [K]."""
    trained = [parameter for parameter in parameters if parameter.requires_grad]
    gradients = [
        torch.autograd.grad(risk, trained, create_graph=True, materialize_grads=True) for risk in risks
    ]
    flat = torch.stack([torch.cat([part.flatten() for part in gradient]) for gradient in gradients])
    return present_variance(flat, present)
