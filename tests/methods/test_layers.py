import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

from ood_core.graphs.batch import collate
from ood_core.graphs.task import Task
from ood_core.nn.aggregate import graph_sum, neighbour_sum
from ood_core.nn.kmeans import kmeans, nearest_centre
from ood_core.nn.layers import CONVS, Dropout
from ood_core.nn.losses import logit_gradients, sample_losses
from ood_core.nn.pooling import max_pool
from tests.support.graphs import FEATURES, featured_batch, featured_graphs


def test_weighted_aggregation_is_twice_differentiable():
    batch = featured_batch(2)
    x = torch.randn(batch.num_nodes, 2, dtype=torch.double, requires_grad=True)
    weight = torch.rand(batch.num_edges, dtype=torch.double, requires_grad=True)

    def pooled(x, weight):
        h = neighbour_sum(x, batch, weight).tanh()
        return graph_sum(h, batch) * max_pool(h, batch)

    assert gradcheck(pooled, (x, weight))
    assert gradgradcheck(pooled, (x, weight))


@pytest.mark.parametrize("name", CONVS)
def test_a_zero_weight_is_a_missing_edge(name):
    graph = featured_graphs(1)[0]
    kept = torch.arange(graph.num_edges) % 2 == 0
    full, cut = (collate([g], FEATURES) for g in (graph, graph.subgraph(kept.numpy(), graph.degrees() >= 0)))
    layer = CONVS[name](4, 5)
    assert torch.allclose(layer(full.x, full, kept.float()), layer(cut.x, cut), atol=1e-6)


@pytest.mark.parametrize(("ours", "theirs"), [("gcn", "GCNConv"), ("sage", "SAGEConv")])
def test_layers_equal_those_of_pyg(ours, theirs):
    from torch_geometric import nn

    batch, layer, reference = featured_batch(), CONVS[ours](4, 5), getattr(nn, theirs)(4, 5)
    if ours == "gcn":
        reference.lin.weight, reference.bias = layer.linear.weight, layer.linear.bias
    else:
        reference.lin_r.weight, reference.lin_l.weight, reference.lin_l.bias = (
            layer.own.weight,
            layer.others.weight,
            layer.own.bias,
        )
    expected = reference(batch.x, torch.cat([batch.edges, batch.edges.flip(0)], dim=1))
    assert torch.allclose(layer(batch.x, batch), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["classes", "multilabel", "regression"])
def test_closed_form_logit_gradients_equal_autograd(kind):
    task = Task(type=kind, names=["a", "b"], mean=1.0, scale=2.0)
    y = torch.tensor([0, 1, 1]) if kind == "classes" else torch.tensor([[1, torch.nan], [0, 1], [1, 1]])
    logits = torch.randn(3, 2, requires_grad=True)
    sample_losses(logits, y, task).sum().backward()
    assert torch.allclose(logit_gradients(logits, y, task), logits.grad, atol=1e-6)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.25)(torch.ones(400, 101))
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)


def test_clusters_keep_their_numbers():
    torch.manual_seed(0)
    previous = torch.tensor([[5.0, 5], [-5, 0], [5, -5]])
    points = previous.repeat_interleave(20, 0) + 0.3 * torch.randn(60, 2)
    assert nearest_centre(points, kmeans(points, 3, previous + 1)).tolist() == [0] * 20 + [1] * 20 + [2] * 20
