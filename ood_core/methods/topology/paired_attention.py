"""GOODFormer's layers: attention and message passing side by side, once plain and once as an opposed pair."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ood_core.graphs.batch import Batch
from ood_core.nn.attention import Blocks
from ood_core.nn.layers import BatchNorm, Dropout, GINLayer, mlp


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Linear(width, 3 * width)
        self.conv = GINLayer(width, width)
        self.join = nn.Linear(2 * width, width)
        self.mlp = mlp(width, width, width)
        self.norm = BatchNorm(width)
        self.dropout = Dropout(dropout)

    def projections(self, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Queries (already over √(d/H)), keys and values, [N,H,d/H] each."""
        queries, keys, values = self.project(z).view(len(z), 3, self.heads, -1).unbind(1)
        return queries * keys.shape[-1] ** -0.5, keys, values

    def merge(self, attended: Tensor, local: Tensor) -> Tensor:
        h = self.join(self.dropout(torch.cat([attended, local], dim=1)))
        return self.norm(h + self.mlp(h))


class HybridLayer(_Layer):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__(width, heads, dropout)
        self.out = nn.Linear(width, width)
        self.attention_norm = BatchNorm(width)
        self.conv_norm = BatchNorm(width)

    def forward(self, z: Tensor, batch: Batch, blocks: Blocks, weight: Tensor | None) -> Tensor:
        attended = self.out(blocks.attend(*self.projections(z)).flatten(1))
        return self.merge(self.attention_norm(z + attended), self.conv_norm(z + self.conv(z, batch, weight)))


@dataclass
class Pair:
    """Index 0 is the invariant branch and index 1 the variant one."""

    z: Tensor  # [2,N,d]
    masks: Tensor  # [2,E]: m and 1 − m
    entropy: Tensor | None  # [B,2,H], while training


class PairedLayer(_Layer):
    """One set of logits E gives softmax(E/T) with the edge mask m, and softmax(−E/T) with 1 − m."""

    def opposed(self, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Projections for 2H heads: the second H have their queries, and so their logits, negated."""
        queries, keys, values = self.projections(z)
        return torch.cat([queries, -queries], dim=1), keys.repeat(1, 2, 1), values.repeat(1, 2, 1)

    def forward(
        self,
        z: Tensor,
        batch: Batch,
        blocks: Blocks,
        weight: Tensor | None,
        temperature: Tensor | None = None,
    ) -> Pair:
        queries, keys, values = self.opposed(z)
        mask = self.edge_mask(queries[:, : self.heads], keys[:, : self.heads], batch)
        masks = torch.stack([mask, 1 - mask])
        if temperature is not None and not self.training:
            queries = queries / temperature.repeat(1, 2).index_select(0, batch.node_graph)[:, :, None]
        entropy = None
        if self.training:
            attended, entropy = blocks.attend_with_entropy(queries, keys, values)
            entropy = entropy.unflatten(1, (2, -1))
        else:
            attended = blocks.attend(queries, keys, values)
        attended = attended.view(len(z), 2, -1).transpose(0, 1).flatten(0, 1)
        local = torch.cat([self.conv(z, batch, m if weight is None else m * weight) for m in masks])
        # Both branches pass the norm together, so that its running statistics fit what it sees later.
        return Pair(self.merge(attended, local).view(2, *z.shape), masks, entropy)

    @staticmethod
    def edge_mask(queries: Tensor, keys: Tensor, batch: Batch) -> Tensor:
        """[E]: σ(E) averaged over the heads and over an edge's two directions."""
        ends = batch.edges.reshape(-1)
        logits = (queries.index_select(0, ends) * keys.index_select(0, batch.edges.flip(0).reshape(-1))).sum(
            2
        )
        return logits.sigmoid().mean(1).view(2, batch.num_edges).mean(0)
