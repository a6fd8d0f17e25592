"""Full attention inside each graph, on padded blocks of graphs of similar size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ood_core.graphs.batch import Batch

# Node pairs in one block. Small enough to stay near the cache when graphs are grouped by size.
PAIRS_PER_BLOCK = 2**17
# Up to this many pairs a training batch is padded as a whole, which needs no word from the device.
PAIRS_UNGROUPED = 2**21
_FAR_BELOW = -1e9


@dataclass
class Block:
    """b graphs padded to n nodes."""

    graphs: Tensor  # [b]
    rows: Tensor  # [b,n]: each place's node; padding repeats a real one
    real: Tensor  # [b,n] bool

    def pad(self, values: Tensor) -> Tensor:
        """[N,H,k] to [b,H,n,k]."""
        picked = values.index_select(0, self.rows.reshape(-1))
        return picked.view(*self.rows.shape, *values.shape[1:]).transpose(1, 2)

    def logits(self, queries: Tensor, keys: Tensor) -> Tensor:
        """[b,H,n,n] from padded queries and keys, with padding far below every real key."""
        return queries @ keys.mT + ((~self.real) * _FAR_BELOW)[:, None, None, :]

    def row_mean(self, values: Tensor) -> Tensor:
        """[b,H,n] to [b,H], over real rows."""
        return (values * self.real[:, None]).sum(2) / self.real.sum(1, keepdim=True)

    def entropy(self, log_p: Tensor, p: Tensor) -> Tensor:
        return self.row_mean(-torch.linalg.vecdot(p, log_p))


class Blocks:
    """A batch's graphs as blocks, and the way back to its own order."""

    def __init__(self, batch: Batch, by_size: bool) -> None:
        sizes, starts = batch.node_ptr.diff(), batch.node_ptr[:-1]
        if by_size or batch.num_graphs * batch.max_nodes**2 > PAIRS_UNGROUPED:
            groups = [
                (torch.as_tensor(graphs, device=batch.device), width)
                for graphs, width in size_groups(sizes.cpu().numpy())
            ]
        else:
            groups = [(torch.arange(batch.num_graphs, device=batch.device), batch.max_nodes)]
        self.blocks = []
        first_place, offset = torch.empty_like(sizes), 0
        for graphs, width in groups:
            place = torch.arange(width, device=batch.device)
            real = place < sizes[graphs, None]
            self.blocks.append(Block(graphs, starts[graphs, None] + place * real, real))
            first_place[graphs] = offset + width * torch.arange(len(graphs), device=batch.device)
            offset += width * len(graphs)
        self._node_place = batch.node_range + (first_place - starts).index_select(0, batch.node_graph)
        self._graph_place = first_place.argsort().argsort()

    def nodes(self, parts: list[Tensor]) -> Tensor:
        """One [b,H,n,k] per block to [N,H,k]."""
        flat = [part.transpose(1, 2).flatten(0, 1) for part in parts]
        return (flat[0] if len(flat) == 1 else torch.cat(flat)).index_select(0, self._node_place)

    def graphs(self, parts: list[Tensor]) -> Tensor:
        """One [b,...] per block to [B,...]."""
        return torch.cat(parts).index_select(0, self._graph_place)

    def per_graph(self, function: Callable[..., Tensor], *values: Tensor) -> Tensor:
        """[B,...] from `function(block, *padded values)`."""
        return self.graphs([function(block, *map(block.pad, values)) for block in self.blocks])

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """softmax(q·k) v for [N,H,k] inputs, without ever holding the n × n weights."""
        return self.nodes(
            [
                functional.scaled_dot_product_attention(
                    block.pad(queries),
                    block.pad(keys),
                    block.pad(values),
                    block.real[:, None, None, :],
                    scale=1.0,
                )
                for block in self.blocks
            ]
        )

    def attend_with_entropy(self, queries: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """The same, and each graph's mean row entropy [B,H]."""
        outputs, entropies = [], []
        for block in self.blocks:
            log_p = block.logits(block.pad(queries), block.pad(keys)).log_softmax(-1)
            p = probabilities(log_p)
            outputs.append(p @ block.pad(values))
            entropies.append(block.entropy(log_p, p))
        return self.nodes(outputs), self.graphs(entropies)


def probabilities(log_p: Tensor) -> Tensor:
    """exp, with what is negligible set to 0: denormal numbers slow a CPU down many times over."""
    return functional.threshold(log_p.clamp_min(-40).exp(), 1e-16, 0.0)


def size_groups(sizes: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """Graph numbers in groups that waste little on padding, each with its largest size."""
    order = np.argsort(-sizes, kind="stable")
    groups, start = [], 0
    while start < len(order):
        width = int(sizes[order[start]])
        similar = int((sizes[order[start:]] >= 0.75 * width - 4).sum())
        count = max(1, min(similar, PAIRS_PER_BLOCK // width**2))
        groups.append((order[start : start + count], width))
        start += count
    return groups
