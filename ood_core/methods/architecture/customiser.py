"""From a graph to its mix of operations: the disentangled encoder and the prototypes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ood_core.graphs.batch import Batch
from ood_core.methods.architecture.operations import OPERATIONS
from ood_core.methods.architecture.supernet import Inputs
from ood_core.nn.aggregate import neighbour_sum
from ood_core.nn.layers import BatchNorm, GINLayer
from ood_core.nn.pooling import Readout, ReadoutName, mean_pool

CHUNKS = 4
ENCODER_WIDTH = 32
CODE = 8
DEGREES = 3


class ChunkedLinear(nn.Module):
    """A linear map for each chunk of the columns, with no path between chunks."""

    def __init__(self, inputs: int, outputs: int, chunks: int = CHUNKS) -> None:
        super().__init__()
        bound = (inputs // chunks) ** -0.5
        self.blocks = nn.Parameter(
            torch.empty(chunks, outputs // chunks, inputs // chunks).uniform_(-bound, bound)
        )
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, torch.block_diag(*self.blocks), self.bias)


class DisentangledEncoder(nn.Module):
    """h [B,CODE], of which each chunk comes from its own GNN over its own columns."""

    def __init__(self, inputs: Inputs, readout: ReadoutName, bounded: bool = False) -> None:
        super().__init__()
        self.bounded = bounded
        self.inputs = inputs
        self.plain = GINLayer(ENCODER_WIDTH, ENCODER_WIDTH)
        self.chunked = nn.Sequential(
            ChunkedLinear(ENCODER_WIDTH, ENCODER_WIDTH),
            nn.ReLU(),
            ChunkedLinear(ENCODER_WIDTH, ENCODER_WIDTH),
        )
        self.readout = Readout(readout)
        self.out = ChunkedLinear(ENCODER_WIDTH, CODE)

    def forward(self, batch: Batch, weight: Tensor | None = None, nodes: Tensor | None = None) -> Tensor:
        x = self._activate(self.plain(self.inputs(batch, weight), batch, weight))
        x = self._activate(self.chunked(x + neighbour_sum(x, batch, weight)))
        return functional.elu(self.out(self.readout(x, batch, nodes)))

    def _activate(self, x: Tensor) -> Tensor:
        if self.bounded:
            chunks = x.view(len(x), CHUNKS, -1)
            x = functional.layer_norm(chunks, chunks.shape[-1:]).flatten(1)
        return x.relu()


class Prototypes(nn.Module):
    """q [L,O,g]: one direction for each operation of each layer."""

    def __init__(self, layers: int, temperature: float, standardise: bool = True) -> None:
        super().__init__()
        self.temperature = temperature
        self.q = nn.Parameter(torch.randn(layers, len(OPERATIONS), CODE) / CODE**0.5)
        self.standard = BatchNorm(CODE, affine=False, momentum=0.3) if standardise else None

    def code(self, h: Tensor) -> Tensor:
        """Standardised h [B,g]. Raw embeddings share most of their length, which gives all graphs one mix."""
        return h if self.standard is None else self.standard(h)

    def calibrate(self, h: Tensor) -> None:
        """Take the statistics for inference from `h` [B,g].

        Running ones lag behind the encoder, and have seen random features where inference has their mean.
        """
        norm = self.standard
        if norm is not None and norm.running_mean is not None and norm.running_var is not None:
            norm.running_mean.copy_(h.mean(0))
            norm.running_var.copy_(h.var(0, correction=0))

    def code_like(self, h: Tensor, others: Tensor | None = None) -> Tensor:
        """`h` on the scale that `code` gives `others`, or else on that of inference. No statistic changes."""
        norm = self.standard
        if norm is None or norm.running_mean is None or norm.running_var is None:
            return h
        if others is not None and len(others) > 1:
            return (h - others.mean(0)) * (others.var(0, correction=0) + norm.eps).rsqrt()
        return (h - norm.running_mean) * (norm.running_var + norm.eps).rsqrt()

    def forward(self, code: Tensor) -> Tensor:
        """The logits [...,L,O] of the mix for `code` [...,g]."""
        if self.standard is not None:
            code = functional.normalize(code, dim=-1, eps=1e-3) * CODE**0.5
        return torch.einsum("...g,log->...lo", code, functional.normalize(self.q, dim=-1)) / self.temperature

    def cosines(self) -> Tensor:
        """[L,O,O]"""
        unit = functional.normalize(self.q, dim=-1)
        return unit @ unit.mT

    def overlap(self) -> Tensor:
        """The sum of the cosines between different prototypes of a layer, over all layers."""
        return self.cosines().sum() - self.q.shape[:2].numel()


def pruned(mix: Tensor) -> Tensor:
    """Drop the operations with no more than an even share. The largest stays, so nothing divides by 0."""
    kept = mix * ((mix > 1 / mix.shape[-1]) | (mix >= mix.amax(-1, keepdim=True)))
    return kept / kept.sum(-1, keepdim=True)


def degree_shares(batch: Batch) -> Tensor:
    """[B,3]: the share of each graph's nodes with degree 1, 2 and 3."""
    degrees = torch.arange(1, DEGREES + 1, device=batch.device)
    return mean_pool((batch.degree[:, None] == degrees).float(), batch)


def customisation(mix: Tensor) -> Tensor:
    """The information, in nats per layer, that a graph gives about its operation. 0 means one shared mix."""
    entropy = torch.special.entr
    return (entropy(mix.mean(0)).sum(-1) - entropy(mix).sum(-1).mean(0)).mean().clamp_min(0)


def total_variation(mix: Tensor, other: Tensor) -> Tensor:
    """[...]: the share of weight that differs between mixes [...,L,O], averaged over layers."""
    return (mix - other).abs().sum(-1).mean(-1) / 2
