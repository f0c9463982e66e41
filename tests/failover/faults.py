"""The faults. Each is a context manager: entering it does the harm, and leaving it ends what can be ended."""

import contextlib
import signal
import time
from collections.abc import Callable, Iterator
from random import Random

from tests.failover import disk
from tests.failover.program import Program, send_signal, suspend_tree
from tests.failover.proxy import Connection
from tests.failover.rig import Rig
from tests.failover.waiting import wait_for

Harm = contextlib.AbstractContextManager[None]
Fault = Callable[[Rig, Random], Harm]

# Statements are short, so it takes many looks to catch a few of them.
CANCEL_STATEMENTS = """
DO $$
DECLARE
    cancelled integer := 0;
BEGIN
    FOR look IN 1..500 LOOP
        cancelled := cancelled + (
            SELECT count(pg_cancel_backend(pid)) FROM pg_stat_activity
            WHERE usename = 'refold' AND state = 'active' AND backend_xid IS NOT NULL
        );
        EXIT WHEN cancelled >= 3;
        PERFORM pg_sleep(0.001), pg_stat_clear_snapshot();
    END LOOP;
END $$
"""


@contextlib.contextmanager
def killed(program: Program) -> Iterator[None]:
    program.kill()
    yield
    program.start()


@contextlib.contextmanager
def frozen(program: Program) -> Iterator[None]:
    program.freeze()
    yield
    program.thaw()


@contextlib.contextmanager
def terminated(program: Program) -> Iterator[None]:
    program.terminate()
    yield
    status = program.child.wait(timeout=30)
    assert status == 0, f"{program.name} ended with status {status} on SIGTERM"
    program.start()


def replica_fault(fault: Callable[[Program], Harm], service: str) -> Fault:
    return lambda rig, random: fault(random.choice(rig.services.replicas[service]))


def primary_killed(rig: Rig, _: Random) -> Harm:
    return killed(rig.cluster.primary())


def primary_frozen(rig: Rig, _: Random) -> Harm:
    return frozen(rig.cluster.primary())


def standby_killed(rig: Rig, _: Random) -> Harm:
    return killed(rig.cluster.synchronous_standby())


def standby_frozen(rig: Rig, _: Random) -> Harm:
    return frozen(rig.cluster.synchronous_standby())


@contextlib.contextmanager
def switchover(rig: Rig, _: Random) -> Iterator[None]:
    rig.cluster.switch_over()
    yield


@contextlib.contextmanager
def postgres_crashed(rig: Rig, _: Random) -> Iterator[None]:
    """Patroni lives on, and starts it again as the primary."""
    (postmaster,) = rig.cluster.primary().postmaster()
    send_signal(suspend_tree(postmaster), signal.SIGKILL)
    yield


@contextlib.contextmanager
def read_only(rig: Rig, random: Random) -> Iterator[None]:
    primary = rig.cluster.primary()
    primary.sql("ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()")
    yield
    time.sleep(random.uniform(0.5, 4))
    primary.sql("ALTER SYSTEM RESET default_transaction_read_only", "SELECT pg_reload_conf()")


@contextlib.contextmanager
def disk_full(rig: Rig, random: Random) -> Iterator[None]:
    primary = rig.cluster.primary()

    def complaints() -> int:
        return primary.log.read_text().count("No space left on device")

    earlier = complaints()
    with disk.filled(primary.disk):
        wait_for("PostgreSQL to run out of space", lambda: complaints() > earlier)
        yield
        time.sleep(random.uniform(0.5, 3))


@contextlib.contextmanager
def connections_cut(rig: Rig, _: Random) -> Iterator[None]:
    rig.cluster.primary().clients.apply(Connection.cut)
    yield


@contextlib.contextmanager
def one_connection_cut(rig: Rig, random: Random) -> Iterator[None]:
    rig.cluster.primary().clients.apply_to_one(Connection.cut, random)
    yield


@contextlib.contextmanager
def connections_silenced(rig: Rig, _: Random) -> Iterator[None]:
    proxy = rig.cluster.primary().clients
    proxy.apply(Connection.silence)
    yield
    proxy.resume()


@contextlib.contextmanager
def one_connection_silenced(rig: Rig, random: Random) -> Iterator[None]:
    proxy = rig.cluster.primary().clients
    proxy.apply_to_one(Connection.silence, random)
    yield
    proxy.resume()


@contextlib.contextmanager
def sessions_terminated(rig: Rig, _: Random) -> Iterator[None]:
    rig.cluster.primary().sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'refold'")
    yield


@contextlib.contextmanager
def statements_cancelled(rig: Rig, _: Random) -> Iterator[None]:
    rig.cluster.primary().sql(CANCEL_STATEMENTS)
    yield


@contextlib.contextmanager
def receiver_down(rig: Rig, random: Random) -> Iterator[None]:
    rig.subscriber.stop()
    yield
    time.sleep(random.uniform(0.2, 1))
    rig.subscriber.start()
