"""A cluster that loses every worker, or its scheduler, is not waited for without end."""

import logging
import operator
import threading

import pytest

from spikevox_neuro.errors import BackendError
from spikevox_neuro.pipeline import cluster

distributed = pytest.importorskip("distributed")


@pytest.fixture
def local(monkeypatch):
    monkeypatch.setattr(cluster, "_POLL_S", 0.05)
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
    ) as started:
        yield started


def products(local, midway):
    """Ten times each of 0 to 5. `midway` is called after the first result."""
    found = {}
    with cluster.workers_at(local.scheduler_address) as workers:
        ten = workers.shared(10)
        for key, result in workers.results(operator.mul, ((n, (ten, n)) for n in range(6))):
            if not found:
                midway()
            found[key] = result
    return found


def remove_workers(local):
    local.scale(0)
    local.sync(local._correct_state)


def test_with_no_worker_it_says_so_and_gives_up(local, monkeypatch, caplog):
    monkeypatch.setattr(cluster, "WORKER_WAIT_S", 0.3)
    with pytest.raises(BackendError, match=r"has had no worker for 0\.3 s"):
        products(local, lambda: remove_workers(local))
    address = local.scheduler_address
    assert [r.getMessage() for r in caplog.records if r.name == cluster.__name__] == [
        f"Every Dask worker has gone. Waiting up to 0.3 s for one to join {address}."
    ]


def test_it_carries_on_when_a_worker_comes_back(local, caplog):
    def away_for_a_while():
        remove_workers(local)
        threading.Timer(1, local.scale, [1]).start()

    assert products(local, away_for_a_while) == {n: 10 * n for n in range(6)}
    assert "Every Dask worker has gone" in caplog.text


def test_a_scheduler_that_goes_during_the_wait_is_named(local, monkeypatch):
    def everything_goes():
        remove_workers(local)
        threading.Timer(0.5, local.close).start()

    monkeypatch.setattr(cluster, "_CONNECT_S", 2)
    with pytest.raises(BackendError, match="scheduler"):
        products(local, everything_goes)
