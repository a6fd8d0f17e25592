import copy

import pytest
import torch

from ood_core.datasets.registry import load_benchmark
from ood_core.nn.adam import Adam
from ood_core.nn.gnn import GNN, fuse

DATA = load_benchmark("spurious-motif", {"train_graphs": 12})


def outcome(gnn, weighted, copies):
    torch.manual_seed(1)
    batch = DATA.batch("train", True)
    weight = torch.rand(batch.num_edges).requires_grad_() if weighted else None
    h = gnn.train()(batch, weight, copies)
    inputs = [*gnn.parameters(), *[weight] * weighted]
    gradients = torch.autograd.grad((h * torch.randn_like(h)).mean(), inputs)
    statistics = [(norm.running_mean, norm.running_var) for norm in gnn.norms]
    return h, gradients, statistics, gnn.frozen(batch, weight)


@pytest.mark.parametrize(("conv", "weighted"), [("gin", False), ("gin", True), ("sage", False)])
@pytest.mark.parametrize(("residual", "dropout", "copies"), [(True, 0, 0), (False, 0.25, 0), (True, 0, 40)])
def test_fused_layers_equal_the_ordinary_ones(conv, weighted, residual, dropout, copies):
    torch.manual_seed(0)
    plain = GNN(DATA.spec, 8, 3, conv, "batch", dropout, residual=residual, structure=True)
    fuse(fused := copy.deepcopy(plain))
    assert fused.fused is not None
    torch.testing.assert_close(
        outcome(fused, weighted, copies), outcome(plain, weighted, copies), atol=1e-5, rtol=1e-3
    )


def test_adam_equals_that_of_pytorch():
    results = []
    for optimiser_class in (Adam, torch.optim.AdamW):
        torch.manual_seed(0)
        usual, faster, seldom = weights = [torch.randn(3, 2).requires_grad_() for _ in range(3)]
        groups = [{"params": [usual, seldom]}, {"params": [faster], "lr": 0.5}]
        optimiser = optimiser_class(groups, lr=0.1, weight_decay=0.2)
        for step in range(6):
            optimiser.zero_grad()
            (usual * faster.sin() * (seldom if step % 2 else 1)).sum().backward()
            optimiser.step()
        results.append(weights)
    torch.testing.assert_close(*results)
