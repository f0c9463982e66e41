"""A commit that no standby has confirmed gets no 2xx.

When its wait is interrupted, such a commit is visible on the primary, and a failover would still lose it. So it must
not be acknowledged as a duplicate either, or with the reply that was kept for its Idempotency-Key.
"""

import concurrent.futures
import contextlib
import threading
from collections.abc import Iterator

import pytest

from tests.clients.harness import movement
from tests.failover import faults
from tests.failover.audit import audit, content, stored_contents
from tests.failover.journal import Outcome, Write
from tests.failover.node import Node
from tests.failover.recovery import LIMIT, measure_recovery
from tests.failover.rig import Rig
from tests.failover.waiting import Deadline, wait_for

# Two attempts in a row must fit into PostgreSQL's minute of patience with a silent standby.
PATIENCE = 20


def interrupt_waits(primary: Node, function: str) -> None:
    primary.sql(f"SELECT {function}(pid) FROM pg_stat_activity WHERE usename = 'refold' AND wait_event = 'SyncRep'")


@contextlib.contextmanager
def interrupting_waits(primary: Node, function: str | None) -> Iterator[None]:
    stopped = threading.Event()

    def keep_interrupting() -> None:
        while function and not stopped.wait(0.2):
            interrupt_waits(primary, function)

    with concurrent.futures.ThreadPoolExecutor() as pool:
        interrupting = pool.submit(keep_interrupting)
        try:
            yield
        finally:
            stopped.set()
        interrupting.result()


def is_visible(primary: Node, write: Write) -> bool:
    interrupt_waits(primary, "pg_cancel_backend")
    return bool(primary.sql(f"SELECT id FROM ledger.records WHERE id = '{write.records[0]['id']}'", database="refold"))


def send_unconfirmed(rig: Rig, write: Write, interruption: str | None) -> None:
    """Cuts the standbys off, sends the write, and then sends it again through both replicas."""
    measure_recovery(rig)
    primary = rig.cluster.primary()
    ingests = rig.services.replicas["ingest"]
    primary.standbys.partition()

    with interrupting_waits(primary, interruption):
        assert not rig.journal.send(write, ingests[0], PATIENCE), "the first attempt got a 2xx"
    assert write.outcome is Outcome.UNKNOWN
    wait_for("the commit to show on the primary", lambda: is_visible(primary, write))

    with interrupting_waits(primary, interruption), concurrent.futures.ThreadPoolExecutor() as pool:
        acknowledged = list(pool.map(lambda ingest: rig.journal.send(write, ingest, PATIENCE), ingests))
    assert acknowledged == [False, False], "a repeat got a 2xx"


@pytest.mark.parametrize("key", [None, "a-key"])
@pytest.mark.parametrize("interruption", [None, "pg_cancel_backend", "pg_terminate_backend"])
def test_it_is_acknowledged_only_once_a_standby_has_it(rig: Rig, interruption: str | None, key: str | None) -> None:
    write = Write([movement("R1", "receipt", "2026-01-01", "5")], idempotency_key=key)
    send_unconfirmed(rig, write, interruption)

    rig.cluster.primary().standbys.resume()
    measure_recovery(rig)
    assert rig.journal.send(write, rig.services.first("ingest"))
    audit(rig)


def test_a_failover_loses_it_before_anyone_has_heard_of_it(rig: Rig) -> None:
    write = Write([movement("R1", "receipt", "2026-01-01", "5")])
    send_unconfirmed(rig, write, "pg_cancel_backend")

    with faults.killed(rig.cluster.primary()):
        measure_recovery(rig)
        assert content(write.records[0]) not in stored_contents(rig)
        audit(rig)


def test_ingest_is_not_ready_while_no_commit_is_confirmed(rig: Rig) -> None:
    standbys = rig.cluster.primary().standbys
    standbys.partition()
    ingests = rig.services.replicas["ingest"]
    Deadline(LIMIT).wait_for("/readyz to fail", lambda: not any(ingest.is_ready() for ingest in ingests))

    standbys.resume()
    measure_recovery(rig)
