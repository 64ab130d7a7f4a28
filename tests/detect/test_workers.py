"""One process, several, and a real Dask cluster give the same model."""

import os
import select
import signal
import subprocess
import sys

import pytest
from support.sent_mail import archive, model_bytes, usual_mail
from support.sink import free_port

from sekisho.detect.train import importing, learning, training
from sekisho.detect.train.pool import WORTH_STARTING, Pool
from sekisho.errors import SekishoError
from sekisho.store import corpus


@pytest.fixture
def alone(make_site, monkeypatch):
    """An archive, cut into many small jobs, and the model that one process makes of it."""
    monkeypatch.setattr(importing, "JOB_BYTES", 5000)
    monkeypatch.setattr(learning, "JOB", 5)
    monkeypatch.setattr(learning, "WORTH_SHARING", 1)
    site = make_site(training={"processes": 1})
    path = archive(site, usual_mail(150, days=120))
    training.train(site, [path])
    return path, model_bytes(site)


def test_several_processes_give_the_same_model(alone, make_site):
    path, expected = alone
    training.train(site := make_site(training={"processes": 2}), [path])
    assert model_bytes(site) == expected


def test_a_killed_worker_is_replaced_but_not_for_ever(tmp_path):
    def job(number, mark):
        if number == 5 and not (mark and mark.exists()):
            if mark:
                mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    numbers = range(WORTH_STARTING)
    assert list(Pool(2).map(job, ((n, tmp_path / "killed") for n in numbers))) == list(numbers)
    assert (tmp_path / "killed").exists()
    with pytest.raises(SekishoError, match="lost a worker 3 times"):
        list(Pool(2).map(job, ((n, None) for n in numbers)))


ORPHANS = """
import os, time
from sekisho.detect.train.pool import Pool

def job(number):
    time.sleep(0.05)
    return os.getpid(), bytes(1_000_000)  # more than a pipe holds

for worker, _ in Pool(2).map(job, ((n,) for n in range(100_000))):
    print(worker, flush=True)
"""


def test_workers_end_when_their_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", ORPHANS], stdout=subprocess.PIPE) as parent:
        workers = set()
        while len(workers) < 2:
            workers.add(int(parent.stdout.readline()))
        handles = list(map(os.pidfd_open, workers))
        parent.kill()
    for handle in handles:
        has_ended = select.select([handle], [], [], 30)[0]
        if not has_ended:
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        os.close(handle)
        assert has_ended


def test_dask_gives_the_same_model_though_a_worker_is_killed(alone, make_site, monkeypatch):
    distributed = pytest.importorskip("distributed", reason="pip install '.[dask]'")
    # The kill falls within the second round.
    monkeypatch.setattr("sekisho.detect.train.pool.CLUSTER_ROUND", 16)
    path, expected = alone
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as watcher,
    ):
        for nanny in cluster.workers.values():
            nanny.auto_restart = False
        victims, add = [cluster.workers[0].pid], corpus.add_imported

        def add_and_kill(*arguments):
            if victims:
                os.kill(victims.pop(), signal.SIGKILL)
            return add(*arguments)

        monkeypatch.setattr(corpus, "add_imported", add_and_kill)
        site = make_site(training={"dask": cluster.scheduler_address, "processes": 1})
        training.train(site, [path])
        executed = watcher.run(lambda dask_worker: dask_worker.state.executed_count)
    assert not victims and max(executed.values()) > 0
    assert model_bytes(site) == expected


def test_an_absent_scheduler_is_one_clear_line(make_site, cli, monkeypatch):
    pytest.importorskip("distributed", reason="pip install '.[dask]'")
    monkeypatch.setattr("sekisho.detect.train.pool.CONNECT_SECONDS", 0.5)
    outcome = cli("--home", make_site(training={"dask": f"tcp://127.0.0.1:{free_port()}"}).home, "train")
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert "cannot reach the Dask scheduler" in outcome.err
