"""The four objectives on the shared node backbone."""

from collections.abc import Mapping
from typing import Any, ClassVar

from torch import Tensor

from ood_core.datasets.base import DatasetInfo
from ood_core.methods.base import Config, Recipes
from ood_core.methods.baselines import objectives
from ood_core.methods.node_method import NodeBatch, NodeConfig, NodeMethod

RANDOM_GROUPS = 3


class GroupedConfig(NodeConfig, objectives.PenaltyConfig):
    pass


class ERM(objectives.ERMObjective, NodeMethod[Any]):
    config_class: ClassVar[type[Config]] = NodeConfig

    def samples(self, batch: NodeBatch) -> tuple[Tensor, Tensor, Tensor]:
        return self(batch.graph).logits[batch.nodes], batch.y, batch.nodes


class Grouped(objectives.Objective, NodeMethod[Any]):
    config_class: ClassVar[type[Config]] = GroupedConfig
    views: ClassVar[tuple[str, ...]] = ("groups",)

    @classmethod
    def configure(cls, info: DatasetInfo, settings: Mapping[str, Any]) -> Any:
        return super().configure(info, settings if info.environments else {**settings, "groups": "random"})

    def samples(self, batch: NodeBatch) -> tuple[Tensor, Tensor, Tensor]:
        return self(batch.graph).logits[batch.nodes], batch.y, self.group(batch) % objectives.MAX_GROUPS

    def group(self, batch: NodeBatch) -> Tensor:
        if self.config.groups == "true" and batch.env is not None:
            return batch.env
        return (batch.nodes * 2654435761 % 2**32 >> 16) % RANDOM_GROUPS


class IRM(objectives.IRMObjective, Grouped):
    presets: ClassVar[Recipes] = {"default": {"penalty": 100.0}}


class VREx(objectives.VRExObjective, Grouped):
    presets: ClassVar[Recipes] = {"default": {"penalty": 100.0}}


class GroupDRO(objectives.GroupDROObjective, Grouped):
    """Its groups are (environment, class) pairs."""

    presets: ClassVar[Recipes] = {"default": {"penalty": 0.1, "warmup": 0.0}}

    def group(self, batch: NodeBatch) -> Tensor:
        return super().group(batch) * self.task.outputs + batch.y
