from dataclasses import fields

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from ood_core.errors import LensError
from ood_core.methods.architecture.curriculum import curriculum_weights
from ood_core.methods.architecture.dcgas import DCGAS, joined
from ood_core.methods.architecture.diffusion import Pairs, graph_with, keeps_truth, pull
from ood_core.methods.architecture.graces import GRACES
from ood_core.training.loop import fit
from tests.support.architecture import bare, batch_of, build


@pytest.fixture(scope="module")
def trained():
    model, feed = build("dcgas", epochs=2, diffusion_epochs=2, depth=4)
    return model, feed, fit(model, feed)


def test_transitions_compose_and_posteriors_are_distributions(trained):
    diffusion, product = trained[0].diffusion, torch.eye(2)
    for t in range(1, diffusion.steps + 1):
        step = diffusion.transition(t, t - 1)
        product = product @ step
        assert_close(step.sum(1), torch.ones(2))
        assert_close(product, diffusion.transition(t, 0))
        assert_close(diffusion.posterior(t).sum(-1), torch.ones(2, 2))


def test_no_noise_returns_the_parent(trained):
    model, feed, _ = trained
    parents = [*feed.dataset.split("train")[:3], bare(1, [])]
    for parent, states in zip(parents, model.lineages(parents, batch_of(parents, feed), 0, 1.0), strict=True):
        assert (graph_with(parent, states[-1]).adjacency() != parent.adjacency()).nnz == 0


def test_children_are_simple_graphs_of_training_parents(trained):
    model, feed, _ = trained
    assert len(model.offspring) == 12
    assert model.uncertainty.shape == (60, 2)
    for parent, child in zip(model.parents, model.offspring, strict=True):
        assert parent in feed.dataset.split("train")
        assert (child.num_nodes, child.meta["y"], child.truth) == (parent.num_nodes, parent.meta["y"], None)
        assert (child.edges[:, 0] < child.edges[:, 1]).all()


def test_without_guidance_the_embedding_plays_no_part(trained):
    model, feed, _ = trained
    pairs = Pairs.of(feed.split("val"))

    def child(embed, guidance):
        return model.diffusion.descend(pairs, 4, embed, guidance, torch.Generator().manual_seed(0))[-1]

    unguided = child(lambda batch, weight: torch.zeros(batch.num_graphs, 1), 0.0)
    assert torch.equal(child(model.encoder, 0.0), unguided)
    assert not torch.equal(child(model.encoder, 5.0), unguided)


def test_a_guided_step_nears_the_target(trained):
    model, feed, _ = trained
    pairs = Pairs.of(feed.split("val"))
    target, blurred = model.encoder(pairs.complete, pairs.state).detach(), 0.7 * pairs.state + 0.02
    stepped = blurred + 1e-3 * pull(pairs.complete, blurred, model.encoder, target)
    before, after = ((model.encoder(pairs.complete, p) - target).norm(dim=1) for p in (blurred, stepped))
    assert (after < before).all()


def test_a_motif_survives_only_unchanged():
    parent = bare(4, [0, 1, 1, 2, 2, 3])
    parent.edge_data["truth"] = np.array([True, True, False])
    assert keeps_truth(parent, bare(4, [1, 0, 2, 1, 0, 3]))
    assert not keeps_truth(parent, bare(4, [0, 1, 2, 3]))
    assert not keeps_truth(parent, bare(4, [0, 1, 1, 2, 0, 2]))


def test_curriculum_weights():
    uncertainty = torch.linspace(0.1, 1, 20).view(10, 2)
    weights = curriculum_weights(uncertainty, 0.5, 0.8)
    assert (weights > 0).all()
    assert weights.sum().item() == pytest.approx(1)
    for column in (0, 1):
        raised = uncertainty.clone()
        raised[3, column] *= 2
        assert curriculum_weights(raised, 0.5, 0.8)[3] > weights[3]
    for even, pace in ((torch.ones(10, 2), 1.0), (torch.zeros(10, 2), 1.0), (uncertainty, 0.0)):
        assert_close(curriculum_weights(even, 0.5, pace), torch.full((10,), 0.1))


def test_without_children_and_pace_the_loss_is_that_of_graces():
    model, feed = build("dcgas", pool=0, pace=0, noise=0)
    model.uncertainty = torch.rand(48, 2)
    assert_close(model.loss(feed.split("train")), GRACES.loss(model, feed.split("train")))


def test_joining_batches_equals_collating_them_together(trained):
    feed = trained[1]
    graphs = feed.dataset.split("val")[:5]
    together, pieces = batch_of(graphs, feed), joined(batch_of(graphs[:2], feed), batch_of(graphs[2:], feed))
    for name in {field.name for field in fields(together)} - {"index"}:
        assert_close(getattr(pieces, name), getattr(together, name))


def test_only_plain_graphs_are_generated(trained):
    info = trained[1].dataset.info
    assert DCGAS.configure(info.model_copy(update={"kind": "molecule"}), {}).pool == 0
    with pytest.raises(LensError, match="depth"):
        DCGAS.configure(info, {"depth": 51})
