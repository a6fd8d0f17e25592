from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from ood_core.datasets.spurious_motif import generate
from ood_core.errors import LensError
from ood_core.graphs.batch import collate
from ood_core.graphs.encoders import ConstantEncoder
from ood_core.graphs.graph import Graph, edge_array, numbered
from ood_core.methods.topology.goodformer import MAX_NODES, GOODFormer
from ood_core.methods.topology.subgraph_encoding import laplacian_eigenvectors, structural_noise
from ood_core.methods.topology.temperature import entropy_and_slope
from ood_core.nn.attention import Blocks, size_groups
from ood_core.training.loop import fit
from tests.support.vector import build


def batch_of(graphs):
    return collate(graphs, ConstantEncoder(), structure=True)


def chain(size):
    return Graph(numbered(size), edge_array([[i, i + 1] for i in range(size - 1)]))


@pytest.fixture(scope="module")
def trained():
    model, feed = build(
        GOODFormer, "spurious-motif", 0, 48, epochs=4, batch_size=8, hidden=16, clutter=0.0, remix=True
    )
    fit(model, feed)
    return model, feed


@pytest.fixture(scope="module")
def graphs():
    return [*generate(3, 1 / 3, False, [5], "small"), chain(1), *generate(3, 1.0, True, [6], "large")[1:]]


def test_both_maps_are_distributions_over_real_nodes_in_opposite_order(trained, graphs):
    model, batch = trained[0], batch_of(graphs)
    (block,) = Blocks(batch, by_size=False).blocks
    queries, keys, _ = model.first.opposed(model.run(batch).z)
    log_p = block.logits(block.pad(queries), block.pad(keys)).log_softmax(-1)
    assert_close((log_p.exp() * block.real[:, None, None]).sum(-1), torch.ones(log_p.shape[:-1]))
    size = graphs[0].num_nodes
    invariant, variant = log_p[0, :, :size, :size].chunk(2)
    assert_close(invariant - invariant[..., :1], variant[..., :1] - variant, atol=1e-4, rtol=1e-4)


def test_fused_attention_equals_the_explicit_one(graphs):
    batch = batch_of(graphs)
    inputs = torch.randn(3, batch.num_nodes, 2, 4, generator=torch.Generator().manual_seed(0))
    explicit = Blocks(batch, by_size=False).attend_with_entropy(*inputs)[0]
    assert_close(Blocks(batch, by_size=True).attend(*inputs), explicit, atol=1e-5, rtol=1e-4)


def test_entropy_is_bounded_and_grows_with_temperature(trained, graphs):
    model, batch = trained[0], batch_of(graphs)
    made = model.run(batch)
    levels = torch.stack(
        [model.entropies(made, torch.full_like(made.temperature, t)) for t in (0.2, 1.0, 5.0)]
    )
    assert (levels >= -1e-6).all() and (levels <= batch.node_ptr.diff().log()[:, None, None] + 1e-4).all()
    assert (levels.diff(dim=0) >= -1e-5).all() and levels.diff(dim=0).max() > 0.1


def test_the_closed_form_slope_is_the_derivative(graphs):
    batch = batch_of(graphs[:3])
    (block,) = Blocks(batch, by_size=False).blocks
    queries, keys = map(block.pad, torch.randn(2, batch.num_nodes, 4, 3, dtype=torch.float64))
    at = torch.full((3, 2), 0.7, dtype=torch.float64)
    above, below = (entropy_and_slope(block, queries, keys, at * np.exp(step))[0] for step in (1e-5, -1e-5))
    assert_close(entropy_and_slope(block, queries, keys, at)[1], (above - below) / 2e-5, atol=1e-5, rtol=1e-4)


def test_masks_sum_to_one_and_distillation_does_not_reach_them():
    model, feed = build(GOODFormer, "spurious-motif", 0, 12)
    batch = feed.split("train")
    assert_close(model.run(batch).pairs[0].masks.sum(0), torch.ones(batch.num_edges))

    def reached(term):
        model.zero_grad()
        model.loss(batch)[term].backward()
        return {
            name.split(".")[0] for name, p in model.named_parameters() if p.grad is not None and p.grad.any()
        }

    assert reached("distillation") == {"encoding"}
    assert reached("shortcut") == {"shortcut_head"}
    assert {"first", "second"} <= reached("entropy")
    assert "shortcut_head" not in reached("variance") and "first" in reached("variance")


def test_adaptation_sharpens_large_graphs_and_changes_no_weight(trained, graphs):
    model = trained[0]
    before = {name: value.clone() for name, value in model.state_dict().items()}
    views = model.explain(batch_of(graphs[-2:])).graph_views
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())
    assert (views["temperature"] > 0).all()
    gaps = [(views[f"entropy_{when}"] - model.trained_entropy).sum(1).abs() for when in ("before", "after")]
    # Keys that tie, as symmetric nodes' do, share their attention at any temperature; not every gap can
    # close.
    assert (gaps[1] < gaps[0]).all() and (gaps[1] < gaps[0] / 2).any()


def test_the_papers_adaptation_barely_moves_the_temperature(graphs):
    model, _ = build(GOODFormer, "spurious-motif", 0, 12, adaptation="adam")
    temperature = model.eval().run(batch_of(graphs[:3])).temperature
    assert ((temperature < 0.995) & (temperature > 0.985)).all()


def test_a_result_ignores_batch_mates_and_node_order(trained, graphs):
    model = trained[0]
    together = model(batch_of(graphs)).logits
    rng = np.random.default_rng(0)
    for graph, logits in zip(graphs, together, strict=True):
        shuffled = replace(graph, edges=rng.permutation(graph.num_nodes)[graph.edges[::-1]])
        assert_close(model(batch_of([shuffled])).logits[0], logits, atol=2e-3, rtol=1e-3)


def test_structural_noise_is_standard_normal(graphs):
    noise = structural_noise(batch_of(graphs), 16)
    assert abs(noise.mean()) < 0.1 and abs(noise.std() - 1) < 0.1


def test_eigenvectors_of_chains_are_cosines_and_small_graphs_get_zeros():
    vectors = laplacian_eigenvectors(batch_of([chain(3), chain(12)]), by_size=False)
    assert not vectors[:3, 3:].any()
    cosines = torch.cos(torch.pi * (torch.arange(12)[:, None] + 0.5) * torch.arange(8) / 12)
    assert_close(vectors[3:].abs(), (cosines / cosines.norm(dim=0)).abs(), atol=1e-4, rtol=0)


def test_stored_eigenvectors_follow_a_shuffled_batch_and_their_sign_is_free(trained):
    model, feed = trained
    batch = next(iter(feed.training_batches()))
    vectors, node_ptr = model.train_eigenvectors
    assert torch.equal(
        model._eigenvectors(batch), torch.cat([vectors[node_ptr[i] : node_ptr[i + 1]] for i in batch.index])
    )
    encodings, target = model.run(batch).encodings, model._eigenvectors(batch)
    assert_close(
        model.encoding.loss(encodings, target, batch), model.encoding.loss(encodings, -target, batch)
    )


def test_groups_hold_every_graph_once_with_little_padding():
    sizes = np.random.default_rng(0).choice([8, 20, 75, 90, 370], 200)
    groups = size_groups(sizes)
    assert sorted(np.concatenate([members for members, _ in groups])) == list(range(200))
    assert sum(len(members) * width**2 for members, width in groups) < 1.1 * (sizes**2).sum()


def test_refusals_name_their_cause(trained):
    with pytest.raises(LensError, match="up to 1,000 nodes; one here has 1,001"):
        trained[0](batch_of([chain(MAX_NODES + 1)]))
    with pytest.raises(LensError, match="multiple of heads"):
        build(GOODFormer, "spurious-motif", 0, 12, heads=5)
