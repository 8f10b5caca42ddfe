"""Threads, forks and pools."""

import fcntl
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import whyledger
from conftest import signal

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def extend(ledger, parent, steps=40):
    for _ in range(steps):
        parent = ledger.append(signal(os.getpid(), parent))
    assert len(ledger.lineage(parent)) == steps + 1
    return parent


def test_threads_share_a_ledger(ledger):
    root = ledger.append(signal())
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: extend(ledger, root), range(8)))
    assert len(ledger.impact(root)) == 8 * 40 + 1 and ledger.verify()


def test_python_runs_while_a_call_waits(ledger, folder):
    writers_lock = os.open(folder / "default/log", os.O_RDONLY)
    fcntl.flock(writers_lock, fcntl.LOCK_EX)
    # Only another Python thread can end the wait.
    threading.Timer(0.2, os.close, [writers_lock]).start()
    assert not ledger.append(signal()).duplicate


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_is_sent_the_ledger_and_sends_back_receipts(ledger, method):
    root = ledger.append(signal())
    with multiprocessing.get_context(method).Pool(2) as pool:
        last = pool.starmap(extend, [(ledger, root)] * 3)
    assert len(ledger.lineage(ledger.append(signal(0, *last)))) == 3 * 40 + 2


def test_children_inherit_a_ledger_that_is_in_mid_commit(ledger):
    root, context = ledger.append(signal()), multiprocessing.get_context("fork")
    with ThreadPoolExecutor(2) as pool:
        busy = [pool.submit(extend, ledger, root, 400) for _ in range(2)]
        children = [context.Process(target=extend, args=(ledger, root), daemon=True) for _ in range(8)]
        for child in children:
            child.start()
    for child in children:
        child.join(60)
    assert [child.exitcode for child in children] == [0] * 8 and all(one.result() for one in busy)
    assert len(ledger.impact(root)) == 1 + 2 * 400 + 8 * 40 and ledger.verify()


def import_run(folder, number):
    event = {
        "eventTime": "2026-03-05T12:00:00Z",
        "run": {"runId": str(number)},
        "job": {"namespace": "n", "name": "j"},
    }
    with whyledger.open(folder) as ledger:
        ledger.import_(event)
        return len(ledger.job_runs("n", "j"))


def test_a_child_uses_the_catalog_after_its_parent(folder):
    assert import_run(folder, 1) == 1
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(import_run, (folder, 2)).get(60) == 2
