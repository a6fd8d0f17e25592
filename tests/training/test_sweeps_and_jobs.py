import json
import threading
import time

import psutil
import pytest

from ood_core.runs.store import RunStore
from ood_core.training import jobs
from tests.support.commands import answer, call, refusal

GRID = """
[[grid]]
datasets = ["spurious-motif"]
methods = ["{method}"]
seeds = [0, 1]
settings = {{ train_graphs = 30, size_shift = false, epochs = {epochs} }}
variant = "small"
keep = "best"
projection = false
"""
SMALL = {
    "dataset": "spurious-motif",
    "method": "erm",
    "projection": False,
    "settings": {"train_graphs": 30, "epochs": 1},
}
ENDLESS = {**SMALL, "settings": {"train_graphs": 30, "epochs": 100_000}}


@pytest.fixture
def sweep_file(tmp_path):
    def write(*grids):
        (tmp_path / "sweep.toml").write_text("".join(GRID.format(method=m, epochs=e) for m, e in grids))
        return tmp_path / "sweep.toml"

    return write


def wait_for(condition):
    for _ in range(3000):
        if value := condition():
            return value
        time.sleep(0.05)
    raise AssertionError("it never happened")


def test_a_sweep_survives_a_failed_run_and_resumes(sweep_file):
    status, out, _ = call("sweep", sweep_file(("gil", 0), ("erm", 1)), "--workers", 1, "--json")
    entries = json.loads(out)
    assert (status, [entry["status"] for entry in entries]) == (1, ["failed", "failed", "trained", "trained"])
    assert "epochs=0" in entries[0]["error"]
    runs = RunStore().own_runs()
    assert [run for run in runs if run.has_weights] == [max(runs, key=lambda run: run.record.validation_key)]
    assert [entry["status"] for entry in answer("sweep", sweep_file(("erm", 1)))] == ["skipped"] * 2


def test_a_sweep_survives_a_killed_process(sweep_file):
    before = set(psutil.Process().children())

    def kill_the_worker():
        wait_for(
            lambda: [
                p for p in set(psutil.Process().children()) - before if "spawn_main" in " ".join(p.cmdline())
            ]
        )[0].kill()

    killer = threading.Thread(target=kill_the_worker)
    killer.start()
    assert [entry["status"] for entry in answer("sweep", sweep_file(("erm", 1)), "--workers", 1)] == [
        "trained"
    ] * 2
    killer.join()


def test_a_cluster_needs_no_shared_disk_and_survives_a_killed_worker(sweep_file, tmp_path):
    from distributed import LocalCluster

    elsewhere = tmp_path / "worker home"
    options = {"host": "127.0.0.1", "dashboard_address": None, "env": {"OOD_LENS_HOME": str(elsewhere)}}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:

        def kill_the_worker():
            wait_for(lambda: any(worker.processing for worker in cluster.scheduler.workers.values()))
            psutil.Process(cluster.workers[0].pid).kill()

        first_pid, killer = cluster.workers[0].pid, threading.Thread(target=kill_the_worker)
        killer.start()
        entries = answer("sweep", sweep_file(("erm", 1)), "--cluster", cluster.scheduler_address)
        killer.join()
        assert cluster.workers[0].pid != first_pid
    assert [entry["status"] for entry in entries] == ["trained"] * 2
    assert len(RunStore().own_runs()) == 2
    assert not elsewhere.exists()


def test_a_bad_sweep_file_fails_before_any_work(sweep_file):
    assert "no method 'gill'" in refusal("sweep", sweep_file(("erm", 1), ("gill", 1)))
    assert RunStore().own_runs() == []


def test_a_killed_job_says_so_and_keeps_its_finished_runs(home):
    job = jobs.start_job(home, "two runs", [SMALL, ENDLESS])
    try:
        wait_for(lambda: job.state().current == 1 and job.state().seconds_left)
        psutil.Process(json.loads((job.folder / jobs.PROCESS).read_text())[0]).kill()
        (found,) = jobs.list_jobs(home)
        wait_for(lambda: found.state().status == "failed")
        assert "killed" in found.state().message
        assert RunStore().find(found.state().run_ids[0]).model
    finally:
        job.cancel()


def test_a_job_can_be_cancelled_and_reports_bad_input(home):
    cancelled = jobs.start_job(home, "endless", [ENDLESS])
    cancelled.cancel()
    assert cancelled.state().status == "cancelled"
    failing = jobs.start_job(home, "bad", [{"method": "erm"}], upload=("../few.smi", b"CCO\nCCN"))
    wait_for(lambda: failing.state().status == "failed")
    assert "few.smi holds 2 graph(s)" in failing.state().message
