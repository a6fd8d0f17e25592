"""One set of weights that runs a different mix of operations for each graph."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from ood_core.graphs.batch import Batch
from ood_core.graphs.structure import STRUCTURE_DIM
from ood_core.graphs.task import DataSpec
from ood_core.methods.architecture.operations import Links, Operations
from ood_core.methods.graph_method import GraphConfig
from ood_core.nn.layers import Dropout, InputEmbedding, NormName, make_norm
from ood_core.nn.pooling import Readout, ReadoutName, mean_pool

RANDOM_FEATURES = 4


class SupernetConfig(GraphConfig):
    norm: NormName = Field("layer", description="Normalisation after each layer")
    readout: ReadoutName = Field("max", description="How nodes are pooled")
    residual: bool = Field(False, description="Add each layer's input to its output")
    dropout: float = Field(0.0, ge=0, le=0.9, description="Dropout after each layer")
    input_dropout: float = Field(0.0, ge=0, le=0.9, description="Dropout on the node features")
    noise: float = Field(0.0, ge=0, description="Range of random node features in training; 0 is none")


class Inputs(nn.Module):
    """[N,width]. Random features are drawn in training only; at inference they sit at their mean, 0."""

    def __init__(self, spec: DataSpec, width: int, dropout: float, noise: float, structure: bool) -> None:
        super().__init__()
        self.noise = noise
        self.embed = InputEmbedding(spec, width, dropout)
        self.random = nn.Linear(RANDOM_FEATURES, width, bias=False) if noise else None
        self.structure = nn.Linear(STRUCTURE_DIM, width, bias=False) if structure else None

    def forward(self, batch: Batch, weight: Tensor | None) -> Tensor:
        x = self.embed(batch, weight)
        if self.structure is not None:
            x = x + self.structure(batch.structure)
        if self.random is not None and self.training:
            drawn = torch.rand(len(x), RANDOM_FEATURES, device=x.device)
            x = x + self.random(self.noise * (drawn - 0.5))
        return x


def mixed(outputs: list[Tensor], mix: Tensor, batch: Batch) -> Tensor:
    """[N,d]: the operations' `outputs`, each under its graph's share in `mix` [B,O]."""
    shares = mix.T.index_select(1, batch.node_graph)[..., None].unbind(0)
    total = outputs[0] * shares[0]
    for output, share in zip(outputs[1:], shares[1:], strict=True):
        total = total.addcmul(output, share)
    return total


@torch.no_grad()
def contributions(outputs: list[Tensor], mix: Tensor, batch: Batch, nodes: Tensor | None = None) -> Tensor:
    """[B,O]: shares of `mix` times the length of each operation's output, since those differ in scale."""
    sizes = mix * mean_pool(torch.stack([output.norm(dim=1) for output in outputs], dim=1), batch, nodes)
    return sizes / sizes.sum(1, keepdim=True).clamp_min(1e-12)


class Supernet(nn.Module):
    def __init__(self, config: SupernetConfig, spec: DataSpec, structure: bool) -> None:
        super().__init__()
        self.residual = config.residual
        self.inputs = Inputs(spec, config.hidden, config.input_dropout, config.noise, structure)
        self.layers = nn.ModuleList(Operations(config.hidden) for _ in range(config.layers))
        self.norms = nn.ModuleList(make_norm(config.norm, config.hidden) for _ in range(config.layers))
        self.dropout = Dropout(config.dropout)
        self.readout = Readout(config.readout)
        self.head = nn.Linear(config.hidden * len(self.readout.parts), spec.task.outputs)

    def forward(
        self,
        batch: Batch,
        mix: Tensor,
        weight: Tensor | None = None,
        nodes: Tensor | None = None,
        trace: list[Tensor] | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Logits and embeddings under `mix` [B,L,O], of the subgraph that edge and node weights leave.

        Each layer's contributions are appended to `trace`.
        """
        links = Links(batch, weight)
        x = self.inputs(batch, weight)
        for layer, norm, layer_mix in zip(self.layers, self.norms, mix.unbind(1), strict=True):
            outputs = layer(x, links)
            if trace is not None:
                trace.append(contributions(outputs, layer_mix, batch, nodes))
            update = self.dropout(norm(mixed(outputs, layer_mix, batch)).relu())
            x = x + update if self.residual else update
        # A readout over part of a graph needs non-negative inputs.
        embedding = self.readout(x if nodes is None else functional.relu(x), batch, nodes)
        return self.head(embedding), embedding
