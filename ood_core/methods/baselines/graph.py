"""The four objectives on the shared graph backbone."""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor

from ood_core.datasets.base import DatasetInfo
from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.methods.backbone import BackboneConfig, BackboneMethod
from ood_core.methods.base import Config, Recipes
from ood_core.methods.baselines import objectives
from ood_core.nn.gnn import fuse

RANDOM_GROUPS = 3


class GroupedConfig(BackboneConfig, objectives.PenaltyConfig):
    pass


class ERM(objectives.ERMObjective, BackboneMethod[Any]):
    config_class: ClassVar[type[Config]] = BackboneConfig
    presets: ClassVar[Recipes] = {
        "strong": {"structure": True, "readout": "max"},
        "strong:spurious-motif": {"conv": "sage", "layers": 2, "clutter": 0.5},
    }

    def __init__(self, config: BackboneConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        fuse(self)

    def samples(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        return self(batch).logits, batch.labels, batch.index


class Grouped(objectives.Objective, BackboneMethod[Any]):
    config_class: ClassVar[type[Config]] = GroupedConfig
    views: ClassVar[tuple[str, ...]] = ("groups",)

    @classmethod
    def configure(cls, info: DatasetInfo, settings: Mapping[str, Any]) -> Any:
        # The stored config must say which groups the run really had.
        return super().configure(info, settings if info.environments else {**settings, "groups": "random"})

    def samples(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        return self(batch).logits, batch.labels, self.group(batch) % objectives.MAX_GROUPS

    def group(self, batch: Batch) -> Tensor:
        if self.config.groups == "true" and batch.env is not None:
            return batch.env
        # A multiplicative hash: a fixed partition that ignores the order of the classes.
        return torch.bitwise_right_shift(batch.index * 2654435761 % 2**32, 16) % RANDOM_GROUPS


class IRM(objectives.IRMObjective, Grouped):
    pass


class VREx(objectives.VRExObjective, Grouped):
    presets: ClassVar[Recipes] = {"default": {"penalty": 10.0}}


class GroupDRO(objectives.GroupDROObjective, Grouped):
    """Its groups are (environment, class) pairs, which exposes the rare pairs."""

    presets: ClassVar[Recipes] = {"default": {"penalty": 0.01, "warmup": 0.0}}

    def group(self, batch: Batch) -> Tensor:
        group = super().group(batch)
        return group * self.task.outputs + batch.labels if self.task.type == "classes" else group
