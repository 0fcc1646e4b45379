"""One seed gives the same bytes on any threads, processor or cluster, and across interruptions."""

import itertools
import os
import random
import shutil
import subprocess
import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from helpers import COMMAND, ROOT, cli, write

import mcmix
from mcmix.engine import cluster as cluster_module
from mcmix.errors import OutOfTime

MATRIX = np.random.default_rng(1).random((30, 90)) < 0.3
GRAPH = nx.gnm_random_graph(40, 100, 1, directed=True)
RUNS = {
    "matrices": lambda **more: mcmix.sample_matrix(MATRIX, samples=203, output="out.npy", **more),
    "digraphs": lambda **more: mcmix.sample_graph(GRAPH, samples=50, output="out.csv", **more),
    "null test": lambda **more: mcmix.null_test(
        MATRIX, stat=["nodf", lambda m: m[0, 0]], samples=99, output="out.json", **more
    ),
    "pairs": lambda **more: mcmix.pairs(MATRIX, samples=500, output="out.csv", **more),
    "scan": lambda **more: mcmix.ising(
        lattice="square:4,8", beta=[0.1, 0.6], output="out.json", per_edge="out.csv", save_samples="out.npz", **more
    ),
    "tempering": lambda **more: mcmix.ising(lattice="triangular:4", coupling=-1, beta=1, output="out.json", **more),
    "perfect": lambda **more: mcmix.ising(lattice="square:6", beta=0.5, exact=True, save_samples="out.npy", **more),
}


def written(name, **options):
    RUNS[name](**{"seed": 7} | options)
    return {path.name: path.read_bytes() for path in Path().glob("out.*")}


@pytest.mark.parametrize("name", RUNS)
def test_threads_and_batch_sizes_do_not_matter(name, monkeypatch):
    expected = written(name, threads=1)
    assert written(name, threads=5) == expected
    monkeypatch.setattr("mcmix.engine.runner._ROUND_BYTES", 3000)
    assert written(name, threads=2) == expected
    assert written(name, seed=8) != expected


def test_one_large_matrix_on_several_threads(monkeypatch):
    monkeypatch.setattr("mcmix.margins.recording._SHARED_ONES", 1)
    options = {"algorithm": "global-curveball", "samples": 3, "chains": 1, "seed": 1}
    alone, shared = (mcmix.sample_matrix(MATRIX, threads=threads, **options) for threads in (1, 3))
    assert (alone == shared).all()
    assert (alone.sum(axis=1) == MATRIX.sum(axis=0)).all()


@pytest.mark.parametrize(
    "line",
    [
        "sample-matrix m.npy -n 20",
        "ising --lattice square:12 --beta 0.1,0.44 --json",
        pytest.param("ising --lattice triangular:6 --coupling -1 --field 0.3 --beta 1 --json", marks=pytest.mark.slow),
        pytest.param("ising --lattice square:12 --beta 0.44 --exact --json", marks=pytest.mark.slow),
        pytest.param("null-test m.npy --stat nodf,c-score --json", marks=pytest.mark.slow),
        pytest.param("sample-graph --degrees d.txt -n 20", marks=pytest.mark.slow),
    ],
)
def test_the_processor_does_not_matter(line):
    np.save("m.npy", MATRIX), write("d.txt", "3 " * 100)
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NPY_DISABLE_CPU_FEATURES": " ".join(np._core._multiarray_umath.__cpu_dispatch__),
    }
    assert cli(f"{line} --seed 1", env=plain).stdout == cli(f"{line} --seed 1").stdout


@pytest.mark.parametrize("name", RUNS)
def test_a_run_that_is_stopped_after_every_round_gives_the_same_bytes(name):
    expected = written(name)
    for stops in itertools.count():
        with suppress(OutOfTime), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", mcmix.ConvergenceWarning)
            found = written(name, checkpoint="run.ckpt", max_time=1e-9, seed=None if stops else 7)
            if not any("--max-time" in str(warning.message) for warning in caught):
                break
    assert found == expected
    assert stops > 0


@pytest.mark.parametrize("kills", [2, pytest.param(12, marks=pytest.mark.slow)])
def test_a_killed_run_resumes_to_the_same_bytes(kills):
    line = f"ising --lattice square:64 --beta 0.44 -n {400 * kills} --seed 1 --threads 1 -q"
    expected, moments = cli(line).stdout, random.Random(1)
    for _ in range(kills):
        with subprocess.Popen(COMMAND + f"{line} --checkpoint run.ckpt".split(), stdout=subprocess.DEVNULL) as process:
            time.sleep(moments.uniform(0.5, 1.5))
            process.kill()
    assert cli(f"{line} --checkpoint run.ckpt").stdout == expected


@pytest.mark.parametrize("damage", ["flipped", "cut", "foreign", "empty", "other input", "other seed"])
def test_a_wrong_checkpoint_is_refused_and_left_alone(damage):
    written("matrices", checkpoint="run.ckpt")
    content = bytearray(Path("run.ckpt").read_bytes())
    content[len(content) // 2 + 100] ^= damage == "flipped"
    write("run.ckpt", content := {"cut": content[:-5000], "foreign": b"text\n" * 99, "empty": b""}.get(damage, content))
    with pytest.raises(mcmix.McmixError, match=r"run\.ckpt"):
        mcmix.sample_matrix(
            MATRIX ^ (damage == "other input"), samples=203, seed=7 + (damage == "other seed"), checkpoint="run.ckpt"
        )
    assert Path("run.ckpt").read_bytes() == content


STORED = {
    "ising": lambda **more: mcmix.ising(lattice="square:4", beta=0.44, burn_in=10, thin=1, **more).to_json(),
    "matrix": lambda **more: mcmix.sample_matrix(np.eye(4), samples=4, chains=2, burn_in=9, thin=5, **more).tolist(),
}


@pytest.mark.parametrize("name", STORED)
def test_a_stored_checkpoint_of_format_1_resumes(name):
    """These files were stopped half way. They must open in every later release, so never make them again."""
    shutil.copy(ROOT / "tests" / "stored" / f"{name}-1.ckpt", "run.ckpt")
    assert STORED[name](checkpoint="run.ckpt") == STORED[name](seed=11)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler, and a function that starts a worker process; two are running."""
    from distributed import Client, LocalCluster

    folder, workers = tmp_path_factory.mktemp("workers"), []
    local = LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}
    )

    def start_worker():
        options = "--nthreads 1 --no-nanny --no-dashboard --host 127.0.0.1 --dashboard-address 127.0.0.1:0"
        line = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address, *options.split()]
        workers.append(
            subprocess.Popen(line, cwd=folder, stderr=subprocess.DEVNULL, env=os.environ | {"PYTHONPATH": str(ROOT)})
        )
        return workers[-1]

    with local, Client(local, set_as_default=False) as client:
        start_worker(), start_worker()
        client.wait_for_workers(2)
        yield local.scheduler_address, workers
        for worker in workers:
            worker.kill()
            worker.wait()


@pytest.mark.xdist_group("cluster")
@pytest.mark.parametrize("name", RUNS)
def test_a_cluster_gives_the_same_bytes(name, cluster):
    assert written(name, scheduler=cluster[0]) == written(name)


@pytest.mark.xdist_group("cluster")
def test_a_worker_may_die_on_the_way(cluster, monkeypatch):
    (address, workers), restore, returned = cluster, cluster_module.restore, itertools.count()

    def restore_and_kill(task, state):
        if next(returned) == 5:
            workers[0].kill()
        restore(task, state)

    monkeypatch.setattr(cluster_module, "restore", restore_and_kill)
    assert written("scan", scheduler=address) == written("scan")
    assert workers[0].poll() is not None


def test_a_scheduler_that_is_not_there():
    import socket

    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert "no Dask scheduler answers" in cli(f"ising --lattice chain:4 --beta 1 --scheduler {address}", 1).stderr
