"""The base of methods that embed a graph and run a supernet under the mix that the embedding picks."""

from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.methods.architecture.customiser import (
    CODE,
    ENCODER_WIDTH,
    DisentangledEncoder,
    Prototypes,
    pruned,
)
from ood_core.methods.architecture.diagnostics import fixed_permutation, mix_figures
from ood_core.methods.architecture.supernet import Inputs, Supernet, SupernetConfig
from ood_core.methods.base import Recipes
from ood_core.methods.graph_method import GraphData, GraphMethod, Output, as_array
from ood_core.nn.adam import Adam

CALIBRATION_GRAPHS = 384


class CustomisedConfig(SupernetConfig):
    temperature: float = Field(2.0, gt=0, description="Higher gives a more even mix of operations")
    standardise: bool = Field(
        True, description="Standardise a graph's embedding before it meets the prototypes"
    )
    prune: bool = Field(False, description="Drop operations with no more than an even share")
    encoder_readout: Literal["max", "mean"] = Field("max", description="How the encoder pools nodes")
    encoder_norm: bool = Field(
        False, description="Normalise each chunk per node, so that hubs cannot dominate"
    )
    encoder_lr: float = Field(1.0, gt=0, description="The encoder's learning rate, as a multiple of lr")
    prototype_lr: float = Field(1.0, gt=0, description="The prototypes' learning rate, as a multiple of lr")
    main_start: float = Field(
        0.07, ge=0, le=1, description="The supernet's share of the loss in the first epoch"
    )
    main_end: float = Field(0.5, ge=0, le=1, description="The same in the last epoch")
    diversity: float = Field(0.002, ge=0, description="Weight of the cosines between prototypes")


C = TypeVar("C", bound=CustomisedConfig)


class CustomisedMethod(GraphMethod[C]):
    views: ClassVar[tuple[str, ...]] = ("architecture",)
    # A method with a selector shows structural features to the selector only.
    predictor_sees_structure: ClassVar[bool] = True
    recipes: ClassVar[Recipes] = {
        "molecule": {
            "hidden": 64,
            "layers": 2,
            "norm": "batch",
            "residual": True,
            "dropout": 0.2,
            "readout": "mean+sum",
            "encoder_readout": "mean",
            "batch_size": 64,
            "epochs": 15,
            "lr": 2e-3,
            "cosine": True,
        },
        **{name: {"epochs": 40} for name in ("esol", "freesolv")},
        **{name: {"epochs": 30, "batch_size": 128, "lr": 3e-3} for name in ("tox21", "toxcast")},
        "hiv": {"epochs": 15, "batch_size": 256, "lr": 3e-3},
        "sentence": {
            "layers": 2,
            "readout": "mean",
            "encoder_readout": "mean",
            "residual": True,
            "input_dropout": 0.2,
            "epochs": 6,
            "cosine": True,
            "keep": 0.5,
        },
    }

    def __init__(self, config: C, spec: DataSpec) -> None:
        super().__init__(config, spec)
        structure = config.structure and self.predictor_sees_structure
        self.supernet = Supernet(config, spec, structure)
        inputs = Inputs(spec, ENCODER_WIDTH, config.input_dropout, config.noise, structure)
        self.encoder = DisentangledEncoder(inputs, config.encoder_readout, config.encoder_norm)
        self.prototypes = Prototypes(config.layers, config.temperature, config.standardise)
        self.encoder_head = nn.Linear(CODE, spec.task.outputs)

    @property
    def main_share(self) -> float:
        """It rises over the epochs, so that the encoder learns first."""
        config = self.config
        progress = min(1.0, self.epoch / max(1, config.epochs - 1))
        return config.main_start + (config.main_end - config.main_start) * progress

    def mix(self, code: Tensor) -> Tensor:
        """p [...,L,O] for standardised embeddings [...,g]."""
        mix = self.prototypes(code).softmax(-1)
        return pruned(mix) if self.config.prune else mix

    def encode(self, batch: Batch) -> Tensor:
        """h [B,g]"""
        return self.encoder(batch)

    def mix_of(self, batch: Batch) -> Tensor:
        return self.mix(self.prototypes.code(self.encode(batch)))

    @torch.no_grad()
    def validate(self, feed: Any) -> dict[str, float]:
        train = feed.split("train")
        rows = fixed_permutation(train.num_graphs, self.device)[:CALIBRATION_GRAPHS]
        self.prototypes.calibrate(self.encode(train.select(rows)))
        return feed.validate(self)

    def logits_under(self, batch: Batch, mix: Tensor) -> Tensor:
        return self.supernet(batch, mix)[0]

    def optimisers(self) -> list[Adam]:
        config = self.config
        rates = {
            "encoder": config.encoder_lr,
            "encoder_head": config.encoder_lr,
            "prototypes": config.prototype_lr,
        }
        groups: dict[float, list[nn.Parameter]] = {}
        for name, parameter in self.named_parameters():
            groups.setdefault(config.lr * rates.get(name.partition(".")[0], 1.0), []).append(parameter)
        return [self.adam([{"params": group, "lr": rate} for rate, group in groups.items()])]

    def extra_metrics(self, feed: Any, split: str) -> dict[str, float]:
        return mix_figures(feed, split, self.mix_of, self.logits_under)

    def summarise(self, feed: GraphData) -> dict[str, np.ndarray]:
        return {"prototypes/cosines": as_array(self.prototypes.cosines())}


def show_architecture(output: Output, mix: Tensor, trace: list[Tensor]) -> Output:
    output.graph_views |= {"architecture": mix, "contribution": torch.stack(trace, dim=1)}
    output.spaces["architecture"] = mix.flatten(1)
    return output
