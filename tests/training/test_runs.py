import errno
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from ood_core import paths
from ood_core.analysis.explain import explain
from ood_core.datasets.examples import examples
from ood_core.errors import LensError
from ood_core.methods.registry import BUILT_IN
from ood_core.runs.record import FORMAT_VERSION
from ood_core.runs.run import Run, record_bytes
from ood_core.runs.store import RunStore, archive
from ood_core.training.sweep_file import read_sweep
from tests.support.commands import answer, refusal

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(FIXTURES / "format-1" / "molecules", tmp_path / "run"))


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_run_of_every_released_format_opens_whole_and_answers_as_it_did(version):
    folder = FIXTURES / f"format-{version}"
    for name, expected in json.loads((folder / "answers.json").read_text()).items():
        run = Run(folder / name)
        assert run.arrays
        assert run.dataset().info == run.info
        result = answer("explain", folder / expected["file"], "--run", folder / name)["graphs"][0]
        assert result["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-4)
        assert [edge["score"] for edge in result["edges"]] == pytest.approx(expected["scores"], abs=1e-3)


def test_every_method_ships_and_every_shipped_run_loads():
    runs = [run for run in RunStore().runs() if run.has_weights]
    assert {run.record.method for run in runs} == set(BUILT_IN)
    assert all(
        not run.model.training and run.encoder and run.folder.as_posix().endswith(run.id) for run in runs
    )
    assert sum(path.stat().st_size for path in paths.ASSETS.rglob("*") if path.is_file()) < 40e6


def test_the_sweep_files_name_exactly_the_shipped_runs():
    groups = [group for path in (ROOT / "sweeps").glob("*.toml") for group in read_sweep(path)[0]]
    assert {f"{group.id}/{seed}" for group in groups for seed in group.seeds} == {
        run.id for run in RunStore().runs()
    }


@pytest.mark.parametrize("part", ["run.json", "weights.safetensors", "arrays.npz"])
def test_a_damaged_part_is_named(copy, part):
    (copy / part).write_bytes((copy / part).read_bytes()[:99])
    message = refusal("explain", FIXTURES / "format-1" / "molecules.csv", "--run", copy)
    assert "damaged" in message
    assert part in message


def test_a_newer_format_is_named(copy):
    (copy / "run.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(LensError, match="newer OOD Lens"):
        Run(copy)


def test_a_run_travels_is_renamed_and_is_deleted(copy):
    store = RunStore()
    run = store.add_archive("run.zip", archive(Run(copy)))
    store.rename(run, "**mine**")
    assert [own.record.title for own in store.own_runs()] == ["**mine**"]
    store.delete(run)
    assert store.own_runs() == []
    with pytest.raises(LensError, match="cannot be changed"):
        store.delete(store.find("spurious-motif/gil"))


def test_a_damaged_archive_is_not_kept(copy):
    (copy / "graphs.jsonl.gz").write_bytes(b"junk")
    with pytest.raises(LensError, match=r"run\.zip is damaged"):
        RunStore().add_archive("run.zip", archive(Run(copy)))
    assert RunStore().own_runs() == []


def test_a_full_disk_leaves_earlier_runs_whole(copy, monkeypatch):
    store, files = RunStore(), Run(copy).files()
    earlier = store.add(files)

    def no_space(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", no_space)
    with pytest.raises(LensError, match="No space left"):
        store.add(files)
    assert {path.parent for path in store.root.rglob("*") if path.is_file()} == {earlier.folder}
    assert Run(earlier.folder).model


def test_threads_sharing_one_model_get_the_same_answers():
    run, graphs = RunStore().find("spurious-motif/erm"), examples("plain")
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda graph: explain(run, [graph])[0], graphs * 3))
    assert all(np.array_equal(e.edge_scores, explain(run, [e.graph])[0].edge_scores) for e in together)


def test_only_runs_that_differ_in_their_seed_alone_share_a_variant(copy):
    store, run = RunStore(), Run(copy)

    def add(**changes):
        return store.add({**run.files(), "run.json": record_bytes(run.record.model_copy(update=changes))})

    first, other_seed, other_config = add(), add(seed=1), add(seed=2, config={**run.record.config, "lr": 0.5})
    assert first.record.group == other_seed.record.group != other_config.record.group


def test_a_file_named_like_a_benchmark_stays_apart_from_it(tmp_path):
    path = shutil.copy(FIXTURES / "format-1" / "molecules.csv", tmp_path / "BACE.csv")
    assert answer("train", path, "erm", "--set", "epochs=1", "--no-projection")["id"].startswith("bace-own/")
