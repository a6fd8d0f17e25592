"""ERM, DIR and GIL on Spurious-Motif, written the ordinary way: PyG's loader and layers, and Python loops.

Each network takes its weights from one of ours, so that the two can be checked equal before they are timed.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import Data
from torch_geometric.nn import GINConv, MessagePassing, SAGEConv, global_add_pool, global_mean_pool

from ood_core.graphs.batch import Batch
from ood_core.graphs.explanation import TIE_TOLERANCE
from ood_core.methods.topology.selector import EVIDENCE_TEMPERATURE
from ood_core.nn.layers import GINLayer


def as_data_list(split: Batch) -> list[Any]:
    return [
        Data(
            g.x,
            torch.cat([g.edges, g.edges.flip(0)], dim=1),
            y=g.y,
            structure=g.structure,
            position=g.index,
            pairs=g.num_edges,
        )
        for g in split.chunks(1)
    ]


class WeightedGINConv(MessagePassing):
    """PyG's GINConv takes no edge weights."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__(aggr="add")
        self.nn = network

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
        return self.nn(x + self.propagate(edge_index, x=x, edge_weight=edge_weight))

    def message(self, x_j: Tensor, edge_weight: Tensor) -> Tensor:
        return x_j * edge_weight[:, None]


class Network(nn.Module):
    def __init__(self, ours: Any, weighted: bool) -> None:
        super().__init__()
        ours = copy.deepcopy(ours)
        self.embed, self.structure, self.norms = ours.embed.nodes, ours.structure, ours.norms
        self.convs = nn.ModuleList()
        for layer in ours.convs:
            if isinstance(layer, GINLayer):
                conv = (WeightedGINConv if weighted else GINConv)(nn.Identity())
                conv.nn = nn.Sequential(layer.first, nn.ReLU(), layer.second)
            else:
                conv = SAGEConv(layer.own.in_features, layer.own.out_features)
                conv.lin_r.weight, conv.lin_l.weight, conv.lin_l.bias = (
                    layer.own.weight,
                    layer.others.weight,
                    layer.own.bias,
                )
            self.convs.append(conv)

    def forward(self, data: Any, *weight: Tensor) -> Tensor:
        h = self.embed(data.x)
        h = (h if self.structure is None else h + self.structure(data.structure)).relu()
        for conv, norm in zip(self.convs, self.norms, strict=True):
            h = h + norm(conv(h, data.edge_index, *weight)).relu()
        return h


class OrdinaryERM(nn.Module):
    def __init__(self, ours: Any) -> None:
        super().__init__()
        self.gnn, self.head = Network(ours.gnn, weighted=False), copy.deepcopy(ours.head)

    def forward(self, data: Any) -> tuple[Tensor, Tensor]:
        """Logits and the loss."""
        logits = self.head(global_mean_pool(self.gnn(data), data.batch))
        return logits, functional.cross_entropy(logits, data.y)


class OrdinaryRationale(nn.Module):
    def __init__(self, ours: Any) -> None:
        super().__init__()
        self.config, self.others = ours.config, 1.0  # as in the first epoch
        self.gnn, self.selector = Network(ours.gnn, weighted=True), Network(ours.selector.gnn, weighted=False)
        self.head, self.scorer = copy.deepcopy(ours.head), copy.deepcopy(ours.selector.scorer)

    def pooled(self, data: Any, edges: Tensor, nodes: Tensor) -> Tensor:
        total = global_add_pool(self.gnn(data, edges) * nodes[:, None], data.batch)
        return total / global_add_pool(nodes[:, None], data.batch).clamp_min(1e-3)

    def rationale(self, data: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, the mask of kept edges, and the evidence loss."""
        config = self.config
        evidence = self.scorer(self.selector(data))
        nodes = (evidence.logsumexp(1) / EVIDENCE_TEMPERATURE).sigmoid()
        scores = nodes[data.edge_index[0]] * nodes[data.edge_index[1]]
        own = evidence.gather(1, data.y[data.batch, None]).squeeze(1)
        masks, asked = [], []
        by_graph = (
            scores.detach().split((2 * data.pairs).tolist()),
            own.detach().split(data.ptr.diff().tolist()),
        )
        for graph_scores, graph_evidence in zip(*by_graph, strict=True):
            cut = graph_scores.topk(min(2 * config.budget, len(graph_scores))).values[-1]
            masks.append(graph_scores >= cut * (1 - TIE_TOLERANCE))
            asked.append(torch.full_like(graph_evidence, self.others))
            asked[-1][graph_evidence.topk(config.witnesses).indices] = 1
        mask = torch.cat(masks).float()
        touched = torch.zeros_like(nodes).index_add(0, data.edge_index[0], mask).clamp_max(1)
        edge_weight = mask * (1 + config.through * (scores - scores.detach()))
        logits = self.head(
            self.pooled(data, edge_weight, touched * (1 + config.through * (nodes - nodes.detach())))
        )
        false = functional.softplus(evidence).sum() - functional.softplus(own).sum()
        total = (functional.softplus(-own) * torch.cat(asked)).sum() + config.against * false
        return logits, mask, config.evidence * total / data.num_graphs / config.witnesses


class OrdinaryDIR(OrdinaryRationale):
    def __init__(self, ours: Any) -> None:
        super().__init__(ours)
        self.shortcut_head = copy.deepcopy(ours.shortcut_head)

    def forward(self, data: Any) -> tuple[Tensor, Tensor]:
        logits, mask, evidence = self.rationale(data)
        with torch.no_grad():
            nodes = torch.zeros(data.num_nodes).index_add(0, data.edge_index[0], 1 - mask).clamp_max(1)
            self.gnn.eval()
            complement = self.pooled(data, 1 - mask, nodes)
            self.gnn.train()
        shortcut = self.shortcut_head(complement)
        risks = torch.stack(
            [functional.cross_entropy(logits * gate, data.y) for gate in shortcut.detach().sigmoid()]
        )
        task = functional.cross_entropy(logits, data.y) + functional.cross_entropy(shortcut, data.y)
        return logits, task + evidence + self.config.penalty * (
            risks.mean() + self.config.variance * risks.var(correction=0)
        )


class OrdinaryGIL(OrdinaryRationale):
    def __init__(self, ours: Any) -> None:
        super().__init__(ours)
        self.env, self.weight = ours.train_env, ours.train_weight

    def forward(self, data: Any) -> tuple[Tensor, Tensor]:
        logits, _, evidence = self.rationale(data)
        losses = functional.cross_entropy(logits, data.y, reduction="none")
        env, weight = self.env[data.position], self.weight[data.position]
        risks = [(losses * weight)[env == e].sum() / weight[env == e].sum() for e in env.unique()]
        gradients = [
            torch.autograd.grad(risk, list(self.head.parameters()), create_graph=True) for risk in risks
        ]
        flat = torch.stack([torch.cat([part.flatten() for part in gradient]) for gradient in gradients])
        return logits, torch.stack(risks).mean() + evidence + self.config.penalty * flat.var(
            0, correction=0
        ).sum()


ORDINARY = {"erm": OrdinaryERM, "dir": OrdinaryDIR, "gil": OrdinaryGIL}
