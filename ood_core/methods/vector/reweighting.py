"""What OOD-GNN and StableGNN share: in each batch, weights that lower a dependence weight the task loss."""

from abc import abstractmethod
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from ood_core.datasets.descriptors import describe
from ood_core.graphs.batch import Batch
from ood_core.methods.backbone import BackboneConfig, BackboneMethod
from ood_core.methods.base import Recipes
from ood_core.methods.graph_method import EVAL_BATCH, GraphData, Output, as_array
from ood_core.nn.decorrelation import Dependence, effective_share, optimise_logits, weights_of
from ood_core.nn.losses import sample_losses

AUDIT_GRAPHS = 3000
AUDIT_PASSES = 4
POOLED_GRAPHS = 1000


class ReweightingConfig(BackboneConfig):
    warmup: float = Field(0.2, ge=0, lt=1, description="Share of the epochs trained without weights")
    inner_steps: int = Field(20, ge=0, le=1000, description="Steps on each batch's weights; 0 is ERM")
    inner_lr: float = Field(0.1, gt=0, le=10, description="Learning rate of the weights")
    weight_penalty: float = Field(0.3, ge=0, description="Pull of the weights towards 1")


R = TypeVar("R", bound=ReweightingConfig)


class ReweightingMethod(BackboneMethod[R]):
    """Embeddings Z [B,d] give weights w [B] of mean 1. Predictions never read the weights."""

    views: ClassVar[tuple[str, ...]] = ("weights",)
    presets: ClassVar[Recipes] = {"unweighted": {"inner_steps": 0}}

    @abstractmethod
    def dependence(self, embedding: Tensor) -> Dependence:
        """What the weights lower, on a detached `embedding` [B,d]."""

    def check(self, embedding: Tensor) -> Dependence:
        """What finished weights are judged by."""
        return self.dependence(embedding)

    def solve(self, dependence: Dependence, fixed: Tensor | None = None) -> Tensor:
        config = self.config
        return optimise_logits(
            dependence, None, config.inner_steps, config.inner_lr, config.weight_penalty, fixed
        )

    def weight_logits(self, embedding: Tensor) -> Tensor:
        dependence = self.dependence(embedding)
        logits = self.solve(dependence)
        self.log_progress(dependence, logits)
        return logits

    def log_progress(self, dependence: Dependence, logits: Tensor) -> None:
        weights = weights_of(logits)
        left = (dependence(weights) + 1e-9) / (dependence() + 1e-9)
        self.log(**{"dependence left": left, "effective share": effective_share(weights)})

    def selectable(self) -> bool:
        """An epoch of the warm-up would be ERM under another name."""
        return self.epoch >= int(self.config.warmup * self.config.epochs)

    def weighted_loss(self, output: Output, batch: Batch) -> Tensor:
        losses = sample_losses(output.logits, batch.labels, self.task)
        if self.config.inner_steps and self.selectable():
            losses = losses * weights_of(self.weight_logits(output.embedding.detach()))
        return losses.mean()

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        return {"task": self.weighted_loss(self(batch), batch)}

    @torch.no_grad()
    def end_stage(self, feed: Any) -> None:
        """Weights belong to a batch, so the kept model weighs training graphs in several random batches."""
        train = feed.split("train")
        index = torch.randperm(train.num_graphs, device=self.device)[:AUDIT_GRAPHS].sort().values
        z = torch.cat([self(batch).embedding for batch in train.select(index).chunks(EVAL_BATCH)])
        weights = z.new_zeros(len(z))
        before, after, shares = [], [], []
        for _ in range(AUDIT_PASSES):
            order = torch.randperm(len(z), device=self.device)
            for rows in order.tensor_split(-(-len(z) // self.config.batch_size)):
                learned = weights_of(self.weight_logits(z[rows]))
                weights[rows] += learned / AUDIT_PASSES
                check = self.check(z[rows])
                before.append(check.matrix(check.uniform))
                after.append(check.matrix(learned / len(rows)))
                shares.append(effective_share(learned))
        # Weights that only fit each batch's sampling noise would do nothing for a larger sample.
        rows = order[:POOLED_GRAPHS]
        pooled = self.check(z[rows])
        matrices = {"before": torch.stack(before).mean(0), "after": torch.stack(after).mean(0)}
        self.audit = {"index": index, "value": weights} | {k: m * pooled.pairs for k, m in matrices.items()}
        self.audit_figures = {
            "train_dependence_removed": _removed(self.audit["before"].sum(), self.audit["after"].sum()),
            "train_dependence_removed_pooled": _removed(pooled(), pooled(weights[rows])),
            "train_effective_share": float(torch.stack(shares).mean()),
        }

    def breaks_bias(self, feed: GraphData) -> np.ndarray | None:
        """Which audited graphs pair their class with an environment that is rare for it, if any do."""
        train = feed.split("train")
        if train.env is None or self.task.type != "classes":
            return None
        y, env = as_array(train.labels), as_array(train.env)
        table = np.zeros((y.max() + 1, env.max() + 1))
        np.add.at(table, (y, env), 1)
        # Rare: under three quarters of what independence would give, which chance alone seldom does.
        rare = table < 0.75 * np.outer(table.sum(1), table.sum(0)) / len(y)
        breaks = rare[y, env][as_array(self.audit["index"])]
        return breaks if breaks.any() else None

    def extra_metrics(self, feed: Any, split: str) -> dict[str, float]:
        """Figures of the training graphs; a run has no `train` entry, so they stand with `val`."""
        if split != "val":
            return {}
        breaks, weights = self.breaks_bias(feed), as_array(self.audit["value"])
        if breaks is None:
            return self.audit_figures
        return self.audit_figures | {
            "train_weight_ratio": float(weights[breaks].mean() / weights[~breaks].mean())
        }

    def summarise(self, feed: GraphData) -> dict[str, np.ndarray]:
        arrays = {name: as_array(values) for name, values in self.audit.items()}
        index, train = arrays["index"], feed.split("train")
        # Half precision holds the picture once the strongest pair is 1.
        largest = max(arrays["before"].max(), arrays["after"].max(), 1e-12)
        arrays |= {name: (arrays[name] / largest).astype(np.float16) for name in ("before", "after")}
        y = as_array(train.labels)[index]
        arrays["y"] = y if y.ndim == 1 else y[:, 0]
        if train.env is not None:
            arrays["env"] = as_array(train.env)[index]
        if (breaks := self.breaks_bias(feed)) is not None:
            arrays["breaks"] = breaks
        graphs = feed.dataset.split("train")
        descriptors = describe([graphs[row] for row in index], feed.dataset.info)
        arrays["descriptor_names"] = np.array(list(descriptors))
        arrays["descriptors"] = np.column_stack(list(descriptors.values())).clip(-6e4, 6e4).astype(np.float16)
        return {f"weights/{name}": values for name, values in arrays.items()}


def _removed(before: Tensor, after: Tensor) -> float:
    return float(1 - (after + 1e-9) / (before + 1e-9))
