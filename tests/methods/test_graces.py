import pytest
import torch
from torch.testing import assert_close

from ood_core.graphs.task import Task
from ood_core.methods.architecture.customiser import CODE, Prototypes, customisation, degree_shares, pruned
from ood_core.methods.architecture.diagnostics import probe_accuracy
from ood_core.methods.architecture.operations import OPERATIONS, Links, Operations
from ood_core.training.loop import fit
from tests.support.architecture import bare, batch_of, build, has_gradient, renumbered


@pytest.mark.parametrize("prune", [False, True])
def test_mix_is_a_distribution_whatever_the_length_of_a_prototype(prune):
    model, _ = build("graces", prune=prune)
    code = torch.cat([torch.zeros(1, CODE), torch.randn(5, CODE)])
    mix = model.mix(code)
    assert (mix >= 0).all()
    assert_close(mix.sum(-1), torch.ones(6, 3))
    model.prototypes.q.data[1, 2] *= 7
    assert_close(model.mix(code), mix)


def test_pruning_drops_small_shares():
    assert_close(pruned(torch.tensor([0.5, 0.3, 0.1, 0.1, 0, 0])), torch.tensor([0.625, 0.375, 0, 0, 0, 0]))


def test_operations_match_their_dense_definitions():
    _, feed = build("graces")
    graph = feed.dataset.split("train")[1]
    ops, x = Operations(8), torch.randn(graph.num_nodes, 8)
    links = torch.from_numpy(graph.adjacency().toarray())
    looped = links + torch.eye(len(x))
    scale = looped.sum(1).rsqrt()
    as_source, as_target = ops.attention(x).T
    scores = torch.nn.functional.leaky_relu(as_target[:, None] + as_source, 0.2)
    expected = [
        ops.gcn(scale[:, None] * looped * scale @ x),
        ops.gin(looped @ x),
        ops.gat(scores.masked_fill(looped == 0, -torch.inf).softmax(1) @ x),
        ops.sage(x) + ops.sage_others(links @ x / links.sum(1, keepdim=True)),
        ops.conv(x) + ops.conv_others(links @ x),
        ops.mlp(x),
    ]
    assert_close(ops(x, Links(batch_of([graph], feed))), expected)


def test_an_edge_of_weight_zero_is_absent():
    _, feed = build("graces")
    ops, x = Operations(8), torch.randn(4, 8)
    path, cut = (batch_of([bare(4, pairs)], feed) for pairs in ([0, 1, 1, 2, 2, 3], [0, 1, 1, 2]))
    assert_close(ops(x, Links(path, torch.tensor([1.0, 1.0, 0.0]))), ops(x, Links(cut)))


@pytest.mark.parametrize("chosen", [(0, 1, 2), (3, 4, 5)])
def test_a_one_hot_mix_is_the_plain_network(chosen):
    model, feed = build("graces")
    net, batch = model.eval().supernet, feed.split("val")
    x = net.inputs(batch, None)
    for layer, norm, index in zip(net.layers, net.norms, chosen, strict=True):
        x = norm(layer.one(OPERATIONS[index], x, Links(batch))).relu()
    mix = torch.eye(6)[list(chosen)].expand(batch.num_graphs, -1, -1)
    assert_close(model.logits_under(batch, mix), net.head(net.readout(x, batch)))


def test_inference_ignores_node_order_batch_mates_and_the_generator():
    model, feed = build("graces", epochs=1)
    fit(model, feed)
    graphs = feed.dataset.split("val")[:4]
    together = model.describe(batch_of(graphs, feed))
    alone = model.describe(batch_of([renumbered(graphs[2])], feed))
    assert_close(alone.logits[0], together.logits[2], atol=1e-4, rtol=1e-4)
    assert_close(
        alone.graph_views["architecture"][0], together.graph_views["architecture"][2], atol=1e-4, rtol=0
    )


def test_prototype_overlap_spans_its_bounds():
    prototypes = Prototypes(1, 1.0)
    axes = torch.eye(CODE)
    for rows, expected in ((axes[:6], 0.0), (axes[[0] * 6], 30.0), (torch.cat([axes[:3], -axes[:3]]), -6.0)):
        prototypes.q.data = 3 * rows[None]
        assert prototypes.overlap().item() == pytest.approx(expected)


def test_the_main_loss_alone_reaches_every_part():
    model, feed = build("graces")
    model.loss(feed.split("train"))["task"].backward()
    assert all(has_gradient(part) for part in (model.encoder, model.prototypes, model.supernet))


def test_degree_target_of_a_path():
    _, feed = build("graces")
    assert degree_shares(batch_of([bare(4, [0, 1, 1, 2, 2, 3])], feed)).tolist() == [[0.5, 0.5, 0.0]]


def test_the_shared_preset_learns_one_mix_for_all():
    model, feed = build("graces", preset="shared", epochs=2)
    fit(model, feed)
    mix = model.mix_of(feed.split("val")).detach()
    assert float(customisation(mix)) == pytest.approx(0, abs=1e-6)
    assert mix[0].std() > 0


@pytest.mark.parametrize("kind", ["multilabel", "regression"])
def test_labels_may_be_several_and_missing(kind):
    model, feed = build("graces")
    model = type(model)(
        model.config, model.spec.model_copy(update={"task": Task(type=kind, names=["a", "b"])})
    )
    batch = batch_of(feed.dataset.split("val")[:2], feed)
    batch.y = torch.tensor([[1.0, torch.nan], [0.0, 1.0]])
    sum(model.loss(batch).values()).backward()
    assert has_gradient(model.supernet)
    assert all(p.grad.isfinite().all() for p in model.parameters())


def test_the_probe_finds_a_signal_and_invents_none():
    torch.manual_seed(0)
    target, noise = torch.arange(300) % 3, torch.randn(300, 18)
    assert probe_accuracy(noise, target) < 0.45
    assert probe_accuracy(torch.cat([noise, torch.eye(3)[target]], dim=1), target) == 1
