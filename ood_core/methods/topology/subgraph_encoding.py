"""GOODFormer's positional encoding: noise through a small GNN, distilled from Laplacian eigenvectors."""

import torch
from torch import Tensor, nn

from ood_core.graphs.batch import Batch
from ood_core.nn.aggregate import graph_sum
from ood_core.nn.attention import Block, Blocks
from ood_core.nn.layers import GINLayer

EIGENVECTORS = 8
_LAYERS = 3
_REFINEMENTS = 6
_PRIME = 2**31 - 1


class SubgraphEncoding(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.convs = nn.ModuleList(GINLayer(width, width) for _ in range(_LAYERS))
        self.to_eigenvectors = nn.Linear(width, EIGENVECTORS)

    def forward(self, batch: Batch, masks: Tensor) -> Tensor:
        """U [2,N,p] of the two subgraphs that `masks` [2,E] leave."""
        if self.training:
            noise = torch.randn(batch.num_nodes, self.width, device=batch.device)
        else:
            noise = structural_noise(batch, self.width)
        encodings = []
        for mask in masks:
            u = noise
            for conv in self.convs:
                # A sum over a hub's neighbours would otherwise grow with the graph.
                u = nn.functional.rms_norm(conv(u, batch, mask), (self.width,), eps=1e-4)
            encodings.append(u)
        return torch.stack(encodings)

    def loss(self, encodings: Tensor, eigenvectors: Tensor, batch: Batch) -> Tensor:
        """L1 distance of both branches to V [N,8], under each eigenvector's better sign."""
        guess = self.to_eigenvectors(encodings).transpose(0, 1)
        signed = torch.stack([guess - eigenvectors[:, None], guess + eigenvectors[:, None]], dim=1)
        errors = graph_sum(signed.abs().flatten(1), batch).view(-1, 2, 2, EIGENVECTORS).amin(1).sum(1)
        sizes = batch.node_ptr.diff()[:, None]
        exists = torch.arange(EIGENVECTORS, device=batch.device) < sizes
        return (errors * exists).sum() / (sizes * exists).sum()


def structural_noise(batch: Batch, width: int) -> Tensor:
    """Gaussian values [N,width] hashed from each node's surroundings, so node order cannot change them."""
    colour = _scramble(batch.degree)
    u, v = batch.edges
    for _ in range(_REFINEMENTS):
        colour = _scramble((3 * colour).index_add(0, u, colour[v]).index_add(0, v, colour[u]))
    draws = _scramble(_scramble(colour[:, None] + 7919 * torch.arange(width, device=batch.device)))
    return torch.special.ndtri((draws % 4096 + 0.5) / 4096)


def _scramble(values: Tensor) -> Tensor:
    values = (values % _PRIME * 48271 + 11) % _PRIME
    return (values * values + (values >> 7)) % _PRIME


@torch.no_grad()
def laplacian_eigenvectors(batch: Batch, by_size: bool = True) -> Tensor:
    """V [N,8]: each graph's lowest unit eigenvectors of D − A, with zeros where it has fewer nodes."""
    blocks = Blocks(batch, by_size)
    return blocks.nodes([_eigenvectors(batch.select(block.graphs), block) for block in blocks.blocks])[:, 0]


def _eigenvectors(batch: Batch, block: Block) -> Tensor:
    count, width = block.rows.shape
    u, v = batch.edges - batch.node_ptr[batch.edge_graph]
    links = torch.zeros(count, width, width, device=batch.device)
    links[batch.edge_graph, u, v] = links[batch.edge_graph, v, u] = 1.0
    # No real eigenvalue exceeds the number of nodes, so padding sorts last.
    laplacian = torch.diag_embed(links.sum(2) + (width + 1) * ~block.real) - links
    lowest = torch.linalg.eigh(laplacian).eigenvectors[:, None, :, :EIGENVECTORS]
    return nn.functional.pad(lowest, (0, EIGENVECTORS - lowest.shape[-1]))
