"""Discrete diffusion on a graph's edges, steered by an embedding.

Every pair of nodes is an edge of a complete graph, and the pair's state (0 or 1) is that edge's
weight. So the usual layers run on a noised graph, and are differentiable by its adjacency.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ood_core.graphs.batch import Batch
from ood_core.graphs.graph import Graph
from ood_core.graphs.task import DataSpec
from ood_core.nn.aggregate import incident_sum
from ood_core.nn.layers import InputEmbedding, SAGELayer, mlp

WIDTH = 32
PAIR_WIDTH = 16
# Memory grows with the square of the nodes, so larger graphs get no children.
MOST_NODES = 100
Embed = Callable[[Batch, Tensor], Tensor]


@dataclass
class Pairs:
    complete: Batch  # its P edges are all pairs i < j, graph by graph, in the order of `triu_indices`
    state: Tensor  # [P]: 1 where the graph has that edge

    @classmethod
    def of(cls, batch: Batch) -> "Pairs":
        side, counts = batch.max_nodes, batch.node_ptr.diff()
        first, second = torch.triu_indices(side, side, 1, device=batch.device)
        graph, pair = (second < counts[:, None]).nonzero(as_tuple=True)
        pairs = torch.stack([first[pair], second[pair]]) + batch.node_ptr[graph]
        complete = Batch.build(batch.x, pairs, counts, structure=batch.structure)
        low, high = batch.edges.amin(0), batch.edges.amax(0)
        linked = torch.isin(pairs[0] * batch.num_nodes + pairs[1], low * batch.num_nodes + high)
        return cls(complete, linked.float())


def graph_with(parent: Graph, state: np.ndarray) -> Graph:
    """`parent`'s nodes and label, with the edges that `state` marks among its pairs."""
    edges = np.column_stack(np.triu_indices(parent.num_nodes, 1))[state > 0]
    return replace(parent, edges=edges, edge_data={})


def keeps_truth(parent: Graph, child: Graph) -> bool:
    """Whether the nodes of the parent's true edges are joined in the child exactly as in the parent."""
    nodes = parent.touched(parent.edge_data["truth"])

    def among(graph: Graph) -> set[tuple[int, ...]]:
        return set(map(tuple, np.sort(graph.edges[nodes[graph.edges].all(axis=1)], axis=1).tolist()))

    return among(parent) == among(child)


class Denoiser(nn.Module):
    """[P]: what a pair's surroundings add to the log-odds of its being an edge."""

    def __init__(self, spec: DataSpec) -> None:
        super().__init__()
        self.embed = InputEmbedding(spec, WIDTH)
        self.context = nn.Linear(6, WIDTH, bias=False)
        self.convs = nn.ModuleList(SAGELayer(WIDTH, WIDTH) for _ in range(3))
        self.norm = nn.LayerNorm(WIDTH)
        self.ends = nn.Linear(WIDTH, 2 * PAIR_WIDTH)
        self.walks = nn.Linear(4, PAIR_WIDTH)
        self.out = mlp(PAIR_WIDTH, PAIR_WIDTH, 1)

    def forward(self, complete: Batch, state: Tensor, time: Tensor) -> Tensor:
        """`time` [B] is t/T."""
        side, (first, second) = complete.max_nodes, complete.edges
        local = complete.node_range - complete.node_ptr.index_select(0, complete.node_graph)
        rows = complete.node_graph * side + local
        cells = rows.index_select(0, first) * side + local.index_select(0, second)
        upper = (
            state.new_zeros(complete.num_graphs * side * side).scatter_(0, cells, state).view(-1, side, side)
        )
        adjacency = upper + upper.mT
        two = adjacency @ adjacency
        powers = torch.stack([adjacency, two, two @ adjacency, two @ two])
        walks = powers.flatten(1).index_select(1, cells).T.log1p()
        closed = powers[1:].diagonal(dim1=2, dim2=3).flatten(1).index_select(1, rows).T.log1p()
        degree = incident_sum(state, complete)
        sizes = complete.node_ptr.diff().float().log()
        about_graph = torch.stack([time, sizes - 3], dim=1).index_select(0, complete.node_graph)
        u = self.embed(complete) + self.context(
            torch.cat([closed, 2 / (1 + degree[:, None]), about_graph], dim=1)
        )
        for conv in self.convs:
            u = u + conv(u, complete, state).relu_()
        added, multiplied = self.ends(self.norm(u)).chunk(2, dim=1)
        pair = added.index_select(0, first) + added.index_select(0, second) + self.walks(2 * walks - 1)
        pair = pair.addcmul(multiplied.index_select(0, first), multiplied.index_select(0, second))
        return self.out(pair.relu_()).squeeze(1)


class Diffusion(nn.Module):
    """Noise that tends to the training graphs' edge density, and the denoiser that reverses it."""

    def __init__(self, spec: DataSpec, steps: int, sharpness: float) -> None:
        super().__init__()
        self.steps = steps
        self.sharpness = sharpness
        self.denoiser = Denoiser(spec)
        self.density: Tensor
        self.retained: Tensor
        self.register_buffer("density", torch.tensor(0.5))
        curve = torch.cos(math.pi / 2 * (torch.arange(steps + 1) / steps + 0.008) / 1.008).square()
        self.register_buffer("retained", curve / curve[0], persistent=False)

    def transition(self, t: int, start: int) -> Tensor:
        """[2,2] from the state at step `start` to that at step `t`: Q_t from t - 1, and Qbar_t from 0."""
        kept = self.retained[t] / self.retained[start]
        marginal = torch.stack([1 - self.density, self.density])
        return kept * torch.eye(2, device=marginal.device) + (1 - kept) * marginal

    def posterior(self, t: int) -> Tensor:
        """[a0,c,b]: q(state b at t - 1 | clean state a0, state c at t)."""
        joint = self.transition(t - 1, 0)[:, None, :] * self.transition(t, t - 1).T
        return joint / self.transition(t, 0)[:, :, None]

    def noised(self, pairs: Pairs, t: Tensor, rng: torch.Generator | None = None) -> Tensor:
        """[P]: a draw from Qbar_t, with one step `t` [B] per graph."""
        kept = self.retained[t].index_select(0, pairs.complete.edge_graph)
        return _draw(kept * pairs.state + (1 - kept) * self.density, rng)

    def clean_logits(self, complete: Batch, state: Tensor, t: Tensor) -> Tensor:
        """[P]: p(A0 | At). Bayes' rule on a pair's own state is known, so only the rest is learned."""
        kept = self.retained[t].index_select(0, complete.edge_graph)
        redrawn = (1 - kept) * (state * self.density + (1 - state) * (1 - self.density))
        own = self.density.logit() + (redrawn + kept * state).log() - (redrawn + kept * (1 - state)).log()
        return own + self.denoiser(complete, state, t / self.steps)

    def loss(self, pairs: Pairs, deepest: int) -> Tensor:
        t = torch.randint(1, deepest + 1, (pairs.complete.num_graphs,), device=pairs.state.device)
        logits = self.clean_logits(pairs.complete, self.noised(pairs, t), t)
        return functional.binary_cross_entropy_with_logits(logits, pairs.state, reduction="sum") / max(
            len(logits), 1
        )

    @torch.no_grad()
    def descend(
        self, pairs: Pairs, depth: int, embed: Embed, guidance: float, rng: torch.Generator | None = None
    ) -> Sequence[Tensor]:
        """The states [P] from the parents, noised to step `depth`, back down to their children at step 0."""
        complete = pairs.complete
        ones = torch.ones(complete.num_graphs, dtype=torch.long, device=complete.device)
        target = embed(complete, pairs.state)
        states = [self.noised(pairs, depth * ones, rng)]
        for t in range(depth, 0, -1):
            # A small denoiser is unsure of many pairs, and sampling that doubt would add noise anew.
            logits = self.sharpness * self.clean_logits(complete, states[-1], t * ones)
            if guidance:
                logits = logits + guidance * pull(complete, logits.sigmoid(), embed, target)
            if_absent, if_present = self.posterior(t)[:, states[-1].long(), 1]
            states.append(_draw(torch.lerp(if_absent, if_present, logits.sigmoid()), rng))
        return states


def pull(complete: Batch, probabilities: Tensor, embed: Embed, target: Tensor) -> Tensor:
    """[P] in [-1,1]: the slope of -|h - target|^2 / 2 by each pair's weight, over its graph's steepest."""
    with torch.enable_grad():
        weight = probabilities.detach().requires_grad_()
        (slope,) = torch.autograd.grad(-(embed(complete, weight) - target).square().sum() / 2, weight)
    steepest = slope.new_zeros(complete.num_graphs).scatter_reduce(
        0, complete.edge_graph, slope.abs(), "amax"
    )
    return slope / steepest.clamp_min(1e-20).index_select(0, complete.edge_graph)


def _draw(probabilities: Tensor, rng: torch.Generator | None) -> Tensor:
    return (
        torch.rand(len(probabilities), generator=rng, device=probabilities.device) < probabilities
    ).float()
