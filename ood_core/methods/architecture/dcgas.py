"""DCGAS: GRACES on real and generated graphs, weighted by a curriculum."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor

from ood_core.datasets.base import DatasetInfo
from ood_core.graphs.batch import Batch, collate
from ood_core.graphs.graph import Graph
from ood_core.graphs.task import DataSpec
from ood_core.methods.architecture.curriculum import curriculum_weights, uncertainties
from ood_core.methods.architecture.diffusion import MOST_NODES, Diffusion, Pairs, graph_with, keeps_truth
from ood_core.methods.architecture.graces import GRACES, GRACESConfig
from ood_core.methods.base import Card, Config, Recipes, Stage
from ood_core.methods.graph_method import EVAL_BATCH, GraphData, as_array
from ood_core.nn.adam import Adam

DENOISER_LR = 0.02
PARENTS_AT_ONCE = 64
STORED_GRAPHS = 1500


class DCGASConfig(GRACESConfig):
    pool: float = Field(0.25, ge=0, le=1, description="Generated graphs per training graph; 0 is none")
    diffusion_epochs: int = Field(12, ge=1, description="Denoiser epochs, each on half the graphs")
    diffusion_steps: int = Field(50, ge=2, le=1000, description="Steps from a graph to pure noise")
    depth: int = Field(6, ge=0, description="Steps of noise between a parent and its child")
    sharpness: float = Field(
        2.0, gt=0, description="Factor on the denoiser's logits; 1 samples them as they are"
    )
    guidance: float = Field(1.0, ge=0, description="Pull of a child towards its parent's embedding")
    warmup: float = Field(0.2, ge=0, lt=1, description="Share of the epochs that are plain GRACES")
    refresh: int = Field(6, ge=1, description="Epochs until children and uncertainties are made anew")
    pace: float = Field(0.8, ge=0, le=1, description="The curriculum's final share of the weights; 0 is off")
    draws: int = Field(3, ge=2, description="Perturbations behind each uncertainty")
    architecture_share: float = Field(
        0.5, ge=0, le=1, description="Weight of architecture against data uncertainty"
    )

    @model_validator(mode="after")
    def _check(self) -> "DCGASConfig":
        if self.depth > self.diffusion_steps:
            raise ValueError("depth cannot exceed diffusion_steps")
        return self


class DCGAS(GRACES[DCGASConfig]):
    """Children follow the N training graphs in one table of uncertainties [N + pool, 2]."""

    card: ClassVar[Card] = Card(
        "DCGAS",
        "architecture",
        "Generate more training graphs by guided diffusion, and stress those the model is unsure of.",
        r"p(G^0 | G^t, v) \propto p_\theta(G^0 | G^t)\, p(v | G^0),\quad "
        r"w \propto \lambda_a U_{arch} + \lambda_d U_{data}",
        "Yao et al., Data-Augmented Curriculum Graph Neural Architecture Search "
        "under Distribution Shifts, AAAI 2024",
        "architectures?data=spurious-motif&method=dcgas",
        "Only three equations come from the authors' slides. The denoiser, the form of the guidance, both "
        "uncertainties and all settings are this project's own.",
    )
    config_class: ClassVar[type[Config]] = DCGASConfig
    views: ClassVar[tuple[str, ...]] = ("architecture", "diffusion", "curriculum")
    presets: ClassVar[Recipes] = {"generator-only": {"pace": 0.0}, "curriculum-only": {"pool": 0.0}}

    @classmethod
    def configure(cls, info: DatasetInfo, settings: Mapping[str, Any]) -> Any:
        # An edited molecule or sentence is not a valid one, so those get the curriculum alone.
        return super().configure(info, settings if info.kind == "plain" else {**settings, "pool": 0.0})

    def __init__(self, config: DCGASConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.diffusion = Diffusion(spec, config.diffusion_steps, config.sharpness)
        self.parents: list[Graph] = []
        self.offspring: list[Graph] = []
        self.pool: Batch | None = None
        self.uncertainty: Tensor | None = None
        self.pending: Iterator[Any] = iter(())

    def stages(self) -> Sequence[Stage]:
        config = self.config
        denoising = config.diffusion_epochs if config.pool else 0
        return [Stage("diffusion", denoising, select=False), Stage("train", config.epochs)]

    @property
    def warmup_epochs(self) -> int:
        return int(self.config.warmup * self.config.epochs)

    @property
    def pace(self) -> float:
        done = (self.epoch + 1 - self.warmup_epochs) / (self.config.epochs - self.warmup_epochs)
        return self.config.pace * min(1.0, max(0.0, done))

    def selectable(self) -> bool:
        """A checkpoint from the warm-up would be GRACES under another name."""
        return self.epoch >= self.warmup_epochs

    def optimisers(self) -> list[Adam]:
        if self.stage.name == "diffusion":
            return [self.adam(self.diffusion.parameters(), DENOISER_LR)]
        return super().optimisers()

    def before_epoch(self, feed: Any) -> None:
        config, train = self.config, feed.split("train")
        steps = -(-train.num_graphs // config.batch_size)
        if self.stage.name == "diffusion":
            self.pending = iter(self._denoiser_batches(train, steps))
            return
        if self.epoch >= self.warmup_epochs and (self.epoch - self.warmup_epochs) % config.refresh == 0:
            self.regenerate(feed)
            if config.pace:
                self.measure_uncertainty(feed)
        self.pending = iter(())
        if self.pool is not None:
            order = torch.randperm(self.pool.num_graphs, device=self.device)
            self.pending = iter(list(self.pool.select(order).chunks(-(-len(order) // steps))))

    def _denoiser_batches(self, train: Batch, steps: int) -> list[Pairs]:
        counts = train.node_ptr.diff()
        small = (counts <= MOST_NODES).nonzero().squeeze(1)
        if not len(small):
            return []
        possible = (counts[small] * (counts[small] - 1) / 2).sum().clamp_min(1)
        self.diffusion.density.copy_((train.edge_ptr.diff()[small].sum() / possible).clamp(1e-3, 1 - 1e-3))
        # Half the graphs an epoch: each gives hundreds of pairs, so steps matter more than graphs.
        drawn = small[torch.randperm(len(small), device=self.device)[: max(1, len(small) // 2)]]
        return [Pairs.of(chunk) for chunk in train.select(drawn).chunks(-(-len(drawn) // steps))]

    def step(self, batch: Batch, optimisers: Sequence[Adam]) -> dict[str, Tensor]:
        extra = next(self.pending, None)
        if self.stage.name == "diffusion":
            return {} if extra is None else super().step(extra, optimisers)
        return super().step(batch if extra is None else joined(batch, extra), optimisers)

    def loss(self, batch: Batch | Pairs) -> dict[str, Tensor]:
        if isinstance(batch, Pairs):
            # Sampling never starts above `depth`. Somewhat more noise than that gives more to learn from.
            deepest = min(self.config.diffusion_steps, 2 * self.config.depth + 1)
            return {"denoising": self.diffusion.loss(batch, deepest)}
        if self.uncertainty is None:
            return self.weighted_loss(batch, None)
        uncertainty = self.uncertainty.index_select(0, batch.index)
        return self.weighted_loss(
            batch, curriculum_weights(uncertainty, self.config.architecture_share, self.pace)
        )

    def lineages(
        self,
        parents: Sequence[Graph],
        batch: Batch,
        depth: int,
        guidance: float,
        rng: torch.Generator | None = None,
    ) -> list[np.ndarray]:
        """For each parent, which `batch` encodes, the states [depth + 1, pairs] from noise to child."""
        pairs = Pairs.of(batch)
        states = torch.stack(list(self.diffusion.descend(pairs, depth, self._code, guidance, rng)))
        cuts = np.cumsum([graph.num_nodes * (graph.num_nodes - 1) // 2 for graph in parents])
        return np.split(as_array(states), cuts[:-1], axis=1)

    def _code(self, batch: Batch, weight: Tensor) -> Tensor:
        return self.prototypes.code_like(self.encoder(batch, weight))

    def breed(
        self, feed: GraphData, split: str, rows: Tensor, guidance: float
    ) -> list[tuple[Graph, Graph, Graph]]:
        """The parent, its noised form and its child, for the given rows of a split."""
        graphs, families = feed.dataset.split(split), []
        for part in rows.split(PARENTS_AT_ONCE) if len(rows) else ():
            parents = [graphs[row] for row in part.tolist()]
            batch = replace(
                feed.split(split).select(part), max_nodes=max(graph.num_nodes for graph in parents)
            )
            states = self.lineages(parents, batch, self.config.depth, guidance)
            families += [
                (parent, graph_with(parent, state[0]), graph_with(parent, state[-1]))
                for parent, state in zip(parents, states, strict=True)
            ]
        return families

    def _draw_parents(self, graphs: Batch, count: int) -> Tensor:
        small = (graphs.node_ptr.diff() <= MOST_NODES).nonzero().squeeze(1)
        return small[torch.randperm(len(small), device=self.device)[:count]]

    def regenerate(self, feed: GraphData) -> None:
        train = feed.split("train")
        rows = self._draw_parents(train, round(self.config.pool * train.num_graphs))
        if families := self.breed(feed, "train", rows, self.config.guidance):
            self.parents, _, self.offspring = map(list, zip(*families, strict=True))
            pool = collate(self.offspring, feed.dataset.encoder, self.config.structure, self.task).to(
                self.device
            )
            self.pool = replace(pool, index=pool.index + train.num_graphs)

    @torch.no_grad()
    def measure_uncertainty(self, feed: GraphData) -> None:
        chunks = [*feed.batches("train"), *(self.pool.chunks(EVAL_BATCH) if self.pool else ())]
        self.uncertainty = torch.cat(
            [
                uncertainties(self.supernet, chunk, self.mix_of(chunk), self.task, self.config.draws)
                for chunk in chunks
            ]
        )

    def extra_metrics(self, feed: Any, split: str) -> dict[str, float]:
        figures = super().extra_metrics(feed, split)
        if split != "val" or self.pool is None:
            return figures
        # Validation graphs stand in as parents here, to measure the generator; their children are dropped.
        rows = self._draw_parents(feed.split(split), 300)
        guided, unguided = (
            self.breed(feed, split, rows, guidance) for guidance in (self.config.guidance, 0.0)
        )
        if guided and all(parent.truth is not None for parent, _, _ in guided):
            figures["survival/noised"] = float(
                np.mean([keeps_truth(parent, noised) for parent, noised, _ in guided])
            )
            for name, families in (("child", guided), ("unguided", unguided)):
                figures[f"survival/{name}"] = float(np.mean([keeps_truth(f[0], f[2]) for f in families]))
        if guided:
            changed = [abs(parent.adjacency() - child.adjacency()).sum() / 2 for parent, _, child in guided]
            figures["changed_edges"] = float(np.mean(changed))
            figures["new_children"] = float(np.mean(np.array(changed) > 0))
        return figures

    def summarise(self, feed: GraphData) -> dict[str, np.ndarray]:
        arrays = super().summarise(feed)
        if self.uncertainty is None:
            return arrays
        config, real = self.config, feed.dataset.split("train")
        weights = curriculum_weights(self.uncertainty, config.architecture_share, config.pace)
        groups = [_group(graph, len(feed.dataset.info.environments) == self.task.outputs) for graph in real]
        groups += [
            "generated"
            if parent.truth is None
            else f"generated, motif {'kept' if keeps_truth(parent, child) else 'lost'}"
            for parent, child in zip(self.parents, self.offspring, strict=True)
        ]
        rows = np.random.default_rng(0).permutation(len(groups))[:STORED_GRAPHS]
        return arrays | {
            "curriculum/uncertainty": as_array(self.uncertainty)[rows],
            "curriculum/weight": (len(weights) * as_array(weights)[rows]).astype(np.float16),
            "curriculum/group": np.array(groups)[rows],
        }


def _group(graph: Graph, biased: bool) -> str:
    if not biased or "env" not in graph.meta:
        return "real"
    return "real, follows the bias" if graph.meta["env"] == graph.meta["y"] else "real, breaks the bias"


def joined(first: Batch, second: Batch) -> Batch:
    """The graphs of both batches, with no new sort and no sync."""
    graphs, nodes, edges = first.num_graphs, first.num_nodes, first.num_edges
    shifts = {"node_graph": graphs, "edge_graph": graphs, "neighbours": nodes, "slot_edge": edges}
    pointers = {"node_ptr": nodes, "edge_ptr": edges, "offsets": 2 * edges}
    parts: dict[str, Any] = {name: getattr(second, name) + shift for name, shift in shifts.items()}
    parts |= {name: getattr(second, name)[1:] + shift for name, shift in pointers.items()}
    parts |= {name: getattr(second, name) for name in ("x", "index", "edge_x", "structure", "y", "env")}
    return Batch(
        edges=torch.cat([first.edges, second.edges + nodes], dim=1),
        max_nodes=max(first.max_nodes, second.max_nodes),
        **{name: torch.cat([getattr(first, name), part]) for name, part in parts.items() if part is not None},
    )
