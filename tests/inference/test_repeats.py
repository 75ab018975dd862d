import io
import sys
import time

import joblib
import numpy as np
import pytest
from joblib.externals.loky import get_reusable_executor
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import survcpm as sc
from survcpm.inference.repeats import repeat
from validation.simulations.harness import replicate


def results(n_jobs):
    data = sc.datasets.veteran()
    fit = sc.cox("Surv(time, event) ~ arm + karno", data)
    intervals = sc.cox("Interval(low, high) ~ male", sc.datasets.diabetes())
    boot = fit.bootstrap(12, seed=4, n_jobs=n_jobs)
    return [
        boot.params,
        boot.standardize("arm").rmst(200),
        fit.validate(12, seed=4, n_jobs=n_jobs),
        fit.calibrate(90, 6, seed=4, n_jobs=n_jobs).curve,
        intervals.bootstrap(4, seed=4, n_jobs=n_jobs).params,
    ]


def assert_as_in_one_process(found):
    for ours, alone in zip(found, results(1), strict=True):
        assert_frame_equal(ours, alone, check_exact=True)


def test_each_run_has_the_stream_of_its_seed_and_place():
    found = repeat(lambda rng: rng.random(), 101, seed=7, n_jobs=None, label="")
    assert found == [np.random.default_rng([7, index]).random() for index in range(101)]


def test_two_processes_give_the_results_of_one(monkeypatch):
    alone = replicate(lambda rng: rng.random(2), 9, seed=1)
    monkeypatch.setenv("SURVCPM_JOBS", "2")
    try:
        assert_as_in_one_process(results(2))
        assert_array_equal(replicate(lambda rng: rng.random(2), 9, seed=1), alone)
    finally:
        get_reusable_executor().shutdown(wait=True)


def test_threads_give_the_results_of_one():
    with joblib.parallel_config(backend="threading", n_jobs=3):
        found = results(None)
    assert_as_in_one_process(found)


def test_a_dask_cluster_gives_the_results_of_one_process(tmp_path):
    distributed = pytest.importorskip("distributed", reason="Dask is absent: survcpm[dask]")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path),
    )
    with cluster, distributed.Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            found = results(None)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(executed) == 2
    assert min(executed.values()) > 0
    assert_as_in_one_process(found)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_in_a_terminal(monkeypatch, terminal):
    output = io.StringIO()
    output.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", output)
    repeat(lambda _: time.sleep(0.3), 2, seed=0, n_jobs=None, label="bootstrap")
    assert ("bootstrap" in output.getvalue()) == terminal
    assert terminal or not output.getvalue()
