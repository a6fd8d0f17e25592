"""The baseline: a DySAT-style encoder (Sankar et al., WSDM 2020) under the four objectives."""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from ood_core.datasets.base import DatasetInfo
from ood_core.graphs.snapshot_batch import History, Questions
from ood_core.graphs.task import DataSpec
from ood_core.methods.base import Config, Recipes
from ood_core.methods.baselines import objectives
from ood_core.methods.baselines.graph import RANDOM_GROUPS
from ood_core.methods.dynamic.base import (
    SCALAR_PACE,
    DynamicConfig,
    DynamicMethod,
    Trace,
    own_past_weights,
    time_code,
)
from ood_core.methods.dynamic.structural import Aggregator, SnapshotLayer
from ood_core.nn import sparse_attention as sparse
from ood_core.nn.layers import mlp


class DySATConfig(DynamicConfig):
    layers: int = Field(1, ge=1, le=32, description="Graph layers before the attention over time")
    aggregator: Aggregator = Field("attention", description="How a snapshot's neighbours are weighed")
    age_slope: bool = Field(False, description="Learn to discount old snapshots, in place of a time code")


class GroupedConfig(DySATConfig, objectives.PenaltyConfig):
    pass


class DySAT(DynamicMethod[Any]):
    """Attention over neighbours gives h [T,N,d]; attention over each node's own past gives z [T,N,d]."""

    config_class: ClassVar[type[Config]] = DySATConfig
    tasks: ClassVar[tuple[str, ...]] = ("link", "classes")
    recipes: ClassVar[Recipes] = {
        "dynamic": {"bias": True, "lr": 0.03},
        "planted-neighbours": {"epochs": 200, "heads": 4, "age_slope": True},
        "frequency-sbm": {"epochs": 100, "lr": 0.01, "heads": 1, "aggregator": "mean", "validate_every": 5},
    }

    def __init__(self, config: DySATConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        width = config.hidden
        inputs = [spec.node_dim, *[width] * (config.layers - 1)]
        self.structure = nn.ModuleList(
            SnapshotLayer(size, width, config.heads, config.aggregator) for size in inputs
        )
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.feed_forward = nn.Linear(width, width)
        self.slope = nn.Parameter(torch.zeros(())) if config.age_slope else None
        self.head = mlp(width, width, spec.task.outputs) if spec.task.type == "classes" else None

    def forward(self, history: History) -> Trace:
        config, pattern = self.config, history.own_past
        h = history.x.flatten(0, 1)
        for layer in self.structure:
            h, neighbours = layer(h, history)
            h = functional.elu(h)
        g = h.view(history.steps, history.nodes, -1)
        if self.slope is None:
            g = g + time_code(history, config.hidden)
        q, k, v = self.qkv(g).view(len(h), 3, config.heads, -1).unbind(1)
        scores = sparse.dots(pattern, q / q.shape[2] ** 0.5, k)
        if self.slope is not None:
            scores = scores - SCALAR_PACE * self.slope * history.own_ages
        times = sparse.softmax(pattern, scores)
        o = sparse.sums(pattern, times, v).reshape(g.shape)
        z = g + o + self.feed_forward(o).relu()

        def weights(time: int) -> dict[str, Tensor]:
            over_time = own_past_weights(history, times.mean(0), time)
            return {"attention": neighbours * over_time, "attention within a snapshot": neighbours}

        return Trace(z if self.head is None else self.head(z.mean(0)), weights)

    def samples(self, batch: Questions) -> tuple[Tensor, Tensor, Tensor]:
        """Each training snapshot is an environment; classified nodes have none and fall in random groups."""
        by_snapshot = batch.time is not None and getattr(self.config, "groups", "true") == "true"
        group = batch.time if by_snapshot and batch.time is not None else batch.u % RANDOM_GROUPS
        return self.logits(self(batch.history).z, batch), batch.y, group % objectives.MAX_GROUPS


class ERM(DySAT, objectives.ERMObjective):
    pass


class Grouped(DySAT):
    config_class: ClassVar[type[Config]] = GroupedConfig

    @classmethod
    def configure(cls, info: DatasetInfo, settings: Mapping[str, Any]) -> Any:
        return super().configure(
            info, settings if info.task.type == "link" else {**settings, "groups": "random"}
        )


class IRM(Grouped, objectives.IRMObjective):
    pass


class VREx(Grouped, objectives.VRExObjective):
    recipes: ClassVar[Recipes] = {"dynamic": {"penalty": 10.0}, "planted-neighbours": {"penalty": 300.0}}


class GroupDRO(Grouped, objectives.GroupDROObjective):
    recipes: ClassVar[Recipes] = {"dynamic": {"penalty": 0.01, "warmup": 0.0}}
