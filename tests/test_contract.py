"""What every method promises, at every level of task that it serves."""

import copy
import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from ood_core.analysis.explain import explain
from ood_core.analysis.inference import infer
from ood_core.datasets.examples import examples
from ood_core.graphs.batch import collate
from ood_core.graphs.molecule_encoders import AtomEncoder
from ood_core.graphs.task import Task
from ood_core.lazy import resolve
from ood_core.levels import LEVELS
from ood_core.methods.registry import BUILT_IN, method_class, method_levels
from ood_core.runs.run import Run, write_run
from ood_core.training.loop import fit
from ood_core.training.train import Request, plan, train
from tests.support.graphs import scores_by_edge, shuffled

PAIRS = [(name, level) for name in BUILT_IN for level in method_levels(name)]
GRAPH_METHODS = [name for name, level in PAIRS if level == "graph"]
SMALL_DATA = {
    "graph": ("spurious-motif", {"train_graphs": 33, "batch_size": 32, "size_shift": False}),
    "node": ("planted-communities", {"train_nodes": 120}),
    "dynamic": ("planted-neighbours", {"members": 40}),
}
SHORT = {
    "restarts": 1,
    "probe_epochs": 1,
    "tune_epochs": 1,
    "diffusion_epochs": 1,
    "finalists": 1,
    "inner_steps": 2,
}


def small_request(name, level, device="cpu"):
    dataset, settings = SMALL_DATA[level]
    if name == "omgnas":
        dataset, settings = "multimodal", {"train_graphs": 33}
    known = method_class(name, level).config_class.model_fields
    short = {key: value for key, value in SHORT.items() if key in known}
    return Request(dataset, name, 0, {**settings, **short, "epochs": 2}, "test", device, projection=False)


def make_feed(dataset, config, device="cpu"):
    return resolve(LEVELS[dataset.info.level].feed)(dataset, config, torch.device(device))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    runs = {}

    def get(name, level="graph"):
        if (name, level) not in runs:
            folder = tmp_path_factory.mktemp("run")
            write_run(folder, train(small_request(name, level))[1])
            runs[name, level] = Run(folder)
        return runs[name, level]

    return get


def test_there_are_fifteen_methods_beside_the_baselines():
    assert sum(method_class(name).card.family != "baseline" for name in BUILT_IN) == 15


@pytest.mark.parametrize(("name", "level"), PAIRS)
def test_a_stored_run_gives_the_figures_it_recorded(trained, name, level):
    run = trained(name, level)
    again = make_feed(run.dataset(), run.model.config).metrics(run.model)
    metric = run.info.task.metric
    assert again["test"][metric] == pytest.approx(run.record.metrics["test"][metric], abs=1e-4)
    assert all(math.isfinite(value) for figures in run.record.metrics.values() for value in figures.values())
    assert run.record.history


@pytest.mark.parametrize(("name", "level"), PAIRS)
def test_a_seed_fixes_the_weights(trained, name, level):
    assert (
        train(small_request(name, level))[1]["weights.safetensors"]
        == trained(name, level).files()["weights.safetensors"]
    )


@pytest.mark.parametrize(("name", "level"), PAIRS)
def test_no_tensor_is_made_off_the_device(name, level):
    """With `meta` as the default device, a tensor made without `device=` raises as soon as it is used."""
    dataset, cls, config = plan(small_request(name, level))
    method, feed = cls(config, dataset.spec), make_feed(dataset, config)
    fit(copy.deepcopy(method), feed)  # moves the data to the device
    with torch.device("meta"):
        history = fit(method, feed).history
        figures = feed.metrics(method)
    assert history
    assert dataset.info.task.metric in figures["test"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(("name", "level"), PAIRS)
@pytest.mark.parametrize("trained_on", ["cpu", "cuda"])
def test_cpu_and_cuda_agree(tmp_path, name, level, trained_on):
    write_run(tmp_path / "run", train(small_request(name, level, trained_on))[1])
    losses = []
    for device in ("cpu", "cuda"):
        run = Run(tmp_path / "run", device=device)
        losses.append(make_feed(run.dataset(), run.model.config, device).validate(run.model)["loss"])
    assert losses[0] == pytest.approx(losses[1], rel=1e-2, abs=1e-3)


@pytest.mark.parametrize("name", GRAPH_METHODS)
def test_order_and_batch_mates_change_nothing(trained, name):
    run = trained(name)
    graphs = run.dataset().split("val")[:6]
    together = explain(run, graphs)
    for graph, among_others in list(zip(graphs, together, strict=True))[3:]:
        alone = explain(run, [shuffled(graph)])[0]
        assert alone.probabilities == pytest.approx(among_others.probabilities, abs=1e-3)
        assert scores_by_edge(alone) == pytest.approx(scores_by_edge(among_others), abs=5e-3)


@pytest.mark.parametrize("name", GRAPH_METHODS)
def test_edgeless_graphs_get_an_answer_and_the_model_stays_unchanged(trained, name):
    run = trained(name)
    graph = run.dataset().split("val")[0]
    bare = graph.subgraph(np.zeros(graph.num_edges, bool), np.arange(graph.num_nodes) < 2)
    before = copy.deepcopy(run.model.state_dict())
    results = [*explain(run, [graph, bare]), *explain(run, [bare])]
    assert [len(result.edge_scores) for result in results] == [graph.num_edges, 0, 0]
    assert all(sum(result.probabilities.values()) == pytest.approx(1) for result in results)
    assert results[0].post_hoc == ("rationale" not in run.record.views)
    assert all(torch.equal(value, before[key]) for key, value in run.model.state_dict().items())


@pytest.mark.parametrize("name", [name for name in GRAPH_METHODS if name != "omgnas"])
@pytest.mark.parametrize("kind", ["multilabel", "regression"])
def test_molecules_with_gaps_in_their_labels_give_finite_losses(name, kind):
    cls = method_class(name, "graph")
    task = Task(type=kind, names=["first", "second"], metric="rmse" if kind == "regression" else "roc_auc")
    info = plan(small_request("erm", "graph"))[0].info.model_copy(
        update={"task": task, "tags": ["molecule"], "name": "own", "kind": "molecule"}
    )
    if kind not in cls.tasks:
        with pytest.raises(ValueError, match="cannot learn"):
            cls.configure(info, {})
        return
    encoder, config = AtomEncoder(elements=["C"]), cls.configure(info, {})
    graphs = [
        replace(g, meta={"y": [n % 2, math.nan if n % 3 else 1.0]})
        for n, g in enumerate(examples("molecule"))
    ]
    method, batch = cls(config, encoder.spec(task)), collate(graphs, encoder, config.structure, task)
    method.stage = method.stages()[-1]
    assert all(term.isfinite() for term in method.train().loss(batch).values())
    assert np.isfinite(infer(method.eval(), batch, column=1).predicted).all()
