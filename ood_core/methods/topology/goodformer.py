"""GOODFormer: an invariant graph Transformer."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from ood_core.errors import LensError
from ood_core.graphs.batch import Batch
from ood_core.graphs.structure import STRUCTURE_DIM
from ood_core.graphs.task import DataSpec
from ood_core.methods.base import Card, Config, Recipes
from ood_core.methods.graph_method import GraphConfig, GraphMethod, Output, as_array
from ood_core.methods.topology.dir import intervention_losses
from ood_core.methods.topology.paired_attention import HybridLayer, Pair, PairedLayer
from ood_core.methods.topology.subgraph_encoding import SubgraphEncoding, laplacian_eigenvectors
from ood_core.methods.topology.temperature import Adaptation, entropy_and_slope, fit_temperature
from ood_core.nn.attention import Block, Blocks
from ood_core.nn.layers import InputEmbedding
from ood_core.nn.pooling import mean_pool

MAX_NODES = 1000
MOMENTUM = 0.9


class GOODFormerConfig(GraphConfig):
    layers: int = Field(2, ge=1, le=32, description="Hybrid layers before the paired attention")
    heads: int = Field(2, ge=1, le=64, description="Attention heads")
    encoding: int = Field(8, ge=1, le=512, description="Width of the learned subgraph encoding")
    dropout: float = Field(0.0, ge=0, le=0.9, description="Dropout in each layer")
    input_dropout: float = Field(0.0, ge=0, le=0.9, description="Dropout on the node features")
    remix: bool = Field(False, description="Add the second paired block's outputs to the first's")
    interventions: float = Field(0.1, ge=0, description="Weight of the interventions' mean risk")
    penalty: float = Field(1.0, ge=0, description="Weight of their variance")
    sharpness: float = Field(0.1, ge=0, description="Weight of the attention entropy, divided by the epoch")
    distillation: float = Field(
        0.01, ge=0, description="Weight of the distance to the Laplacian eigenvectors"
    )
    adaptation: Adaptation = Field("newton", description="How the temperature is fitted to each test graph")

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> Self:
        if self.hidden % self.heads:
            raise ValueError(f"hidden ({self.hidden}) must be a multiple of heads ({self.heads})")
        return self


@dataclass
class Pass:
    """Everything that one forward pass makes. A leading 2 is invariant, then variant."""

    blocks: Blocks
    z: Tensor  # [N,d]: what the first paired block reads
    temperature: Tensor  # [B,H]
    pairs: list[Pair]
    encodings: Tensor  # [2,N,p]
    pooled: Tensor  # [2,B,d]


class GOODFormer(GraphMethod[GOODFormerConfig]):
    """Logits E [B,H,n,n] give P_c = softmax(E/T) and P_s = softmax(−E/T); only the first predicts."""

    card: ClassVar[Card] = Card(
        "GOODFormer",
        "topology",
        "Split attention into two opposed maps, and keep them as sharp on new graphs as in training.",
        r"P_c = \mathrm{softmax}(E/T),\ P_s = \mathrm{softmax}(-E/T),\quad T:\ S(P) \approx S^*",
        "Liao et al., Invariant Graph Transformer for Out-of-Distribution Generalization, 2025",
        "showcases?method=goodformer",
        "Built from the authors' slides and a reading of their code; the paper's text was not available.",
    )
    config_class: ClassVar[type[Config]] = GOODFormerConfig
    views: ClassVar[tuple[str, ...]] = ("rationale", "attention")
    recipes: ClassVar[Recipes] = {
        "spurious-motif": {
            "epochs": 8,
            "lr": 0.005,
            "cosine": True,
            "layers": 1,
            "budget": 6,
            "structure": True,
            "clutter": 0.5,
            "sharpness": 0.02,
        },
        "molecule": {"epochs": 20, "lr": 2e-3, "cosine": True, "batch_size": 64, "dropout": 0.2},
        "sentence": {
            "epochs": 4,
            "cosine": True,
            "layers": 1,
            "input_dropout": 0.2,
            "keep": 0.5,
            "penalty": 0.1,
            "sharpness": 0.01,
        },
    }
    presets: ClassVar[Recipes] = {
        "paper": {"adaptation": "adam", "structure": False, "layers": 2, "heads": 4, "dropout": 0.2},
        "paper:spurious-motif": {"remix": True},
        "no-penalty": {"interventions": 0.0, "penalty": 0.0, "sharpness": 0.0},
    }

    def __init__(self, config: GOODFormerConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        width, shape = config.hidden, (config.hidden, config.heads, config.dropout)
        self.embed = InputEmbedding(spec, width, config.input_dropout)
        self.structure = nn.Linear(STRUCTURE_DIM, width, bias=False) if config.structure else None
        self.hybrid = nn.ModuleList(HybridLayer(*shape) for _ in range(config.layers))
        self.first, self.second = PairedLayer(*shape), PairedLayer(*shape)
        self.encoding = SubgraphEncoding(config.encoding)
        self.with_encoding = nn.Linear(width + config.encoding, width)
        self.head = nn.Linear(width, spec.task.outputs)
        self.shortcut_head = nn.Linear(width, spec.task.outputs)
        self.trained_entropy: Tensor  # S* [2,H]: the first block's entropies in training
        self.register_buffer("trained_entropy", torch.zeros(2, config.heads))
        self.train_eigenvectors: tuple[Tensor, Tensor] | None = None

    def run(self, batch: Batch, weight: Tensor | None = None, adapt: bool = True) -> Pass:
        check_size(batch)
        blocks = Blocks(batch, by_size=not self.training)
        z = self.embed(batch, weight)
        if self.structure is not None:
            z = z + self.structure(batch.structure)
        for layer in self.hybrid:
            z = layer(z, batch, blocks, weight)
        if adapt and not self.training:
            temperature = self.temperature(z, blocks)
        else:
            temperature = z.new_ones(batch.num_graphs, self.config.heads)
        pairs = [self.first(z, batch, blocks, weight, temperature)]
        masks = pairs[0].masks.detach()
        encodings = self.encoding(batch, masks if weight is None else masks * weight)
        branches = self.with_encoding(torch.cat([pairs[0].z, encodings], dim=2))
        if self.config.remix or self.training:
            pairs.append(self.second(branches.mean(0), batch, blocks, weight))
        if self.config.remix:
            branches = branches + pairs[1].z
        pooled = torch.stack([mean_pool(branch, batch) for branch in branches])
        return Pass(blocks, z, temperature, pairs, encodings, pooled)

    @torch.no_grad()
    def temperature(self, z: Tensor, blocks: Blocks) -> Tensor:
        fit = partial(fit_temperature, level=self.trained_entropy, how=self.config.adaptation)
        return blocks.per_graph(fit, *self.first.opposed(z)[:2])

    def forward(self, batch: Batch, weight: Tensor | None = None) -> Output:
        return self._output(self.run(batch, weight))

    def _output(self, made: Pass) -> Output:
        return Output(self.head(made.pooled[0]), made.pooled[0], made.pairs[0].masks[0])

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        config = self.config
        made = self.run(batch)
        causal, shortcut = self.head(made.pooled[0]), self.shortcut_head(made.pooled[1].detach())
        risks = intervention_losses(causal, shortcut, batch.labels, self.task)
        entropy = torch.stack([pair.entropy.mean(0) for pair in made.pairs if pair.entropy is not None])
        self.trained_entropy.lerp_(entropy[0].detach(), 1 - MOMENTUM)
        self.log(invariant_entropy=entropy[0, 0].mean(), variant_entropy=entropy[0, 1].mean())
        distance = self.encoding.loss(made.encodings, self._eigenvectors(batch), batch)
        return {
            "task": self.task_loss(causal, batch),
            "shortcut": self.task_loss(shortcut, batch),
            "interventions": config.interventions * risks.mean(),
            "variance": config.penalty * risks.var(0, correction=0).mean(),
            "entropy": config.sharpness / (self.epoch + 1) * entropy.mean((0, 2)).sum(),
            "distillation": config.distillation * distance,
        }

    def begin_stage(self, feed: Any) -> None:
        for name in feed.dataset.split_names:
            check_size(feed.split(name))
        if not self.config.clutter:
            train = feed.split("train")
            self.train_eigenvectors = laplacian_eigenvectors(train), train.node_ptr

    def _eigenvectors(self, batch: Batch) -> Tensor:
        if self.train_eigenvectors is None:
            return laplacian_eigenvectors(batch, by_size=False)
        vectors, node_ptr = self.train_eigenvectors
        shift = node_ptr[batch.index] - batch.node_ptr[:-1]
        return vectors.index_select(0, batch.node_range + shift.index_select(0, batch.node_graph))

    def describe(self, batch: Batch, weight: Tensor | None = None) -> Output:
        made = self.run(batch, weight)
        output = self._output(made)
        output.graph_views = {
            "shortcut_logits": self.shortcut_head(made.pooled[1]),
            "temperature": made.temperature,
            "entropy_before": self.entropies(made, torch.ones_like(made.temperature)),
            "entropy_after": self.entropies(made, made.temperature),
        }
        return output

    @torch.no_grad()
    def entropies(self, made: Pass, temperature: Tensor) -> Tensor:
        """[B,2,H] of the first paired block at `temperature` [B,H]."""

        def of_block(block: Block, queries: Tensor, keys: Tensor) -> Tensor:
            return entropy_and_slope(block, queries, keys, temperature[block.graphs])[0]

        return made.blocks.per_graph(of_block, *self.first.opposed(made.z)[:2])

    @torch.no_grad()
    def extra_metrics(self, feed: Any, split: str) -> dict[str, float]:
        """What the same weights score at T = 1."""
        if self.task.type != "classes":
            return {}
        logits = torch.cat(
            [self._output(self.run(batch, adapt=False)).logits for batch in feed.batches(split)]
        )
        return {"accuracy_unadapted": float((logits.argmax(1) == feed.split(split).labels).float().mean())}

    def summarise(self, feed: Any) -> dict[str, np.ndarray]:
        return {"attention/trained_entropy": as_array(self.trained_entropy)}


def check_size(batch: Batch) -> None:
    if batch.max_nodes > MAX_NODES:
        raise LensError(
            f"GOODFormer compares every pair of nodes, so it takes graphs of up to {MAX_NODES:,} nodes; "
            f"one here has {batch.max_nodes:,}. Use GIL or DIR for larger graphs."
        )
