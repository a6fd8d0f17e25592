"""One graph's attention maps and learned encoding, from a run that declares the `attention` view."""

from dataclasses import dataclass

import numpy as np
import torch

from ood_core.errors import LensError
from ood_core.graphs.batch import collate
from ood_core.graphs.graph import Graph
from ood_core.methods.graph_method import as_array
from ood_core.methods.topology.goodformer import GOODFormer
from ood_core.methods.topology.subgraph_encoding import laplacian_eigenvectors
from ood_core.runs.run import Run


@dataclass
class Attention:
    logits: np.ndarray  # E [H,n,n]: a query per row
    temperature: np.ndarray  # [H], as fitted to this graph
    encoding: np.ndarray  # [n,8]: the invariant branch's guess at the eigenvectors
    eigenvectors: np.ndarray  # [n,8]

    def maps(self, temperature: np.ndarray | float | None = None) -> np.ndarray:
        """[2,H,n,n]: P_c and P_s, by default at the fitted temperature."""
        scaled = self.logits / np.reshape(
            self.temperature if temperature is None else temperature, (-1, 1, 1)
        )
        return as_array(torch.from_numpy(np.stack([scaled, -scaled])).softmax(-1))


@torch.no_grad()
def attention_of(run: Run, prepared: Graph) -> Attention:
    model = run.model
    if not isinstance(model, GOODFormer):
        raise LensError(f"{run.id} has no paired attention.")
    batch = collate([prepared], run.encoder, model.config.structure).to(run.device)
    made = model.run(batch)
    queries, keys, _ = model.first.projections(made.z)
    return Attention(
        as_array(torch.einsum("ihk,jhk->hij", queries, keys)),
        as_array(made.temperature[0]),
        as_array(model.encoding.to_eigenvectors(made.encodings[0])),
        as_array(laplacian_eigenvectors(batch)),
    )


def row_entropy(maps: np.ndarray) -> np.ndarray:
    """The mean entropy of the rows of [...,n,n]."""
    return -(maps * np.log(maps.clip(1e-30))).sum(-1).mean(-1)
