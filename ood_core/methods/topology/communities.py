"""NIL's environments: soft communities of the variant graph, found by contrasting modularity."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec
from ood_core.nn.aggregate import incident_sum, neighbour_sum
from ood_core.nn.gnn import GNN
from ood_core.nn.kmeans import kmeans

WIDTH = 16
POWER_STEPS = 4
SETTLING = 30


class Communities(nn.Module):
    """C [N,K] of the training graph, from its variant features and each node's place among its variant edges.

    A GNN alone cannot tell apart communities that look alike from inside, so the head also reads the
    variant graph's leading eigenvectors. They follow the changing mask by a few power steps per call.
    """

    def __init__(self, spec: DataSpec, count: int) -> None:
        super().__init__()
        self.count = count
        self.gnn = GNN(spec, WIDTH, 1, "sage")
        self.head = nn.Linear(WIDTH + count, count)
        self.places: Tensor | None = None

    @torch.no_grad()
    def start(self, graph: Batch, weight: Tensor) -> Tensor:
        """Settle the eigenvectors and aim the head at their k-means; a random head often merges two."""
        places = torch.randn(graph.num_nodes, self.count, device=graph.device)
        for _ in range(SETTLING):
            places = track_eigenvectors(places, graph, weight, POWER_STEPS)
        self.head.weight[:, WIDTH:] = kmeans(functional.normalize(places, dim=1), self.count)
        return places

    def forward(self, graph: Batch, weight: Tensor) -> Tensor:
        if self.places is None:
            self.places = self.start(graph, weight)
        if self.training:
            self.places = track_eigenvectors(self.places, graph, weight, POWER_STEPS)
        inputs = [self.gnn(graph, weight) / WIDTH, 4 * functional.normalize(self.places, dim=1)]
        logits = self.head(torch.cat(inputs, dim=1))
        # Centred over the nodes, no cluster can lose everywhere and stay empty.
        return (logits - logits.mean(0)).softmax(1)


def modularity_matrix(assignment: Tensor, graph: Batch, weight: Tensor) -> Tensor:
    """B [K,K] from C [N,K]: modularities on the diagonal, and shares of weight between clusters off it."""
    degree = incident_sum(weight, graph)
    total = degree.sum().clamp_min(1e-6)
    between = assignment.T @ neighbour_sum(assignment, graph, weight)
    return (between - torch.diag((degree @ assignment).square()) / total) / total


def contrastive_loss(matrix: Tensor) -> Tensor:
    """ℓ = −mean_k log(exp B_kk / Σ_{k'≠k} exp B_kk')."""
    own = torch.eye(len(matrix), dtype=torch.bool, device=matrix.device)
    return (matrix.masked_fill(own, -torch.inf).logsumexp(1) - matrix.diagonal()).mean()


def track_eigenvectors(vectors: Tensor, graph: Batch, weight: Tensor, steps: int) -> Tensor:
    """[N,p]: subspace iteration towards the leading eigenvectors of the normalised adjacency.

    The mean degree is added to every degree, or each small component would claim an eigenvector.
    """
    degree = incident_sum(weight, graph)[:, None]
    scale = (degree + degree.mean() + 1e-6).rsqrt()
    for _ in range(steps):
        vectors = 0.3 * vectors + scale * neighbour_sum(scale * vectors, graph, weight)
    orthonormal, triangle = torch.linalg.qr(vectors)
    return orthonormal * torch.where(triangle.diagonal() < 0, -1.0, 1.0)
