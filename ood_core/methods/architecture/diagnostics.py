"""Whether the architectures differ between graphs, what they follow, and whether that matters."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from ood_core.graphs.batch import Batch
from ood_core.methods.architecture.customiser import customisation, total_variation
from ood_core.methods.graph_method import GraphData

CHUNK = 64
FEWEST_TO_PROBE = 20


def fixed_permutation(count: int, device: torch.device) -> Tensor:
    return torch.randperm(count, generator=torch.Generator().manual_seed(0), device="cpu").to(device)


@torch.no_grad()
def mix_figures(
    feed: GraphData,
    split: str,
    mix_of: Callable[[Batch], Tensor],
    logits_under: Callable[[Batch, Tensor], Tensor],
) -> dict[str, float]:
    """The swap experiment, the spread of the mixes, and probes for the label and the true environment."""
    graphs, task = feed.split(split), feed.dataset.info.task
    chunks = list(graphs.chunks(CHUNK))
    mix = torch.cat([mix_of(chunk) for chunk in chunks])
    mean = mix.mean(0)
    figures = {
        "customisation": float(customisation(mix)),
        "mix_distance": float(total_variation(mix, mean).mean()),
    }
    swaps = {"mean_mix": mean.expand_as(mix), "shuffled_mix": mix[fixed_permutation(len(mix), mix.device)]}
    for name, swapped in swaps.items():
        logits = [logits_under(chunk, part) for chunk, part in zip(chunks, swapped.split(CHUNK), strict=True)]
        figures |= {f"{key}/{name}": value for key, value in feed.score(torch.cat(logits), split).items()}
    for name, target in (("label", graphs.y if task.type == "classes" else None), ("env", graphs.env)):
        if target is not None and len(target) >= FEWEST_TO_PROBE:
            figures[f"probe/{name}"] = probe_accuracy(mix.flatten(1), target)
            figures[f"majority/{name}"] = float(torch.bincount(target).max() / len(target))
    return figures


def probe_accuracy(features: Tensor, target: Tensor) -> float:
    """Logistic regression fitted on one half of the rows and scored on the other, both ways round."""
    features = (features - features.mean(0)) / (features.std(0) + 1e-4)
    features = functional.pad(features, (0, 1), value=1.0)
    halves = fixed_permutation(len(target), target.device).chunk(2)
    hits = 0
    for fitted, scored in (halves, halves[::-1]):
        weights = _fit_logistic(features[fitted], target[fitted], int(target.max()) + 1)
        hits += int(((features[scored] @ weights).argmax(1) == target[scored]).sum())
    return hits / len(target)


def _fit_logistic(features: Tensor, target: Tensor, classes: int) -> Tensor:
    weights = features.new_zeros(features.shape[1], classes).requires_grad_()
    optimiser = torch.optim.LBFGS([weights], max_iter=40, history_size=10, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimiser.zero_grad()
        loss = functional.cross_entropy(features @ weights, target) + weights.square().sum() / (
            2 * len(target)
        )
        loss.backward()
        return loss

    optimiser.step(closure)
    return weights.detach()
