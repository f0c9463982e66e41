"""The promise to come back: within 30 s of a primary that commits, every replica does its job again."""

import functools
import itertools

from tests.clients.harness import movement
from tests.failover.journal import Write
from tests.failover.rig import Rig
from tests.failover.services import Replica
from tests.failover.subscriber import Fact
from tests.failover.waiting import Deadline

LIMIT = 30
# One movement on a key of its own, amended to a new quantity by each probe.
PROBE = Fact("balance", "PROBE", "main", "2026-01-01")
PROBE_KEY = {"item": PROBE.item, "location": PROBE.location}
_revisions = itertools.count(1)


def measure_recovery(rig: Rig, with_subscriber: bool = True) -> float:
    """Gives the seconds until all this holds of the replicas in service, and fails past the limit."""
    rig.cluster.wait_until_writable()
    deadline = Deadline(LIMIT)
    services = rig.services

    for replica in services.in_service("ingest", "relay", "consumer"):
        deadline.wait_for(f"{replica.name} to be ready", replica.is_ready)

    for ingest in services.in_service("ingest"):
        revision = next(_revisions)
        close = str(revision)
        write = Write([movement("probe", "receipt", PROBE.day, close, revision, PROBE.item)])
        deadline.wait_for(f"{ingest.name} to acknowledge a write", functools.partial(rig.journal.send, write, ingest))

    ingest = services.first("ingest")
    rerun = deadline.wait_for("a rerun to be queued", lambda: queue_rerun(ingest))
    for consumer in services.in_service("consumer"):
        deadline.wait_for(f"{consumer.name} to show the write", functools.partial(shows, consumer, close))
    deadline.wait_for(f"rerun {rerun} to finish", lambda: is_done(ingest, rerun))
    if with_subscriber:
        deadline.wait_for(
            "the subscriber to get the write", lambda: rig.subscriber.facts().get(PROBE) == {"close": close}
        )
    return deadline.elapsed()


def queue_rerun(ingest: Replica) -> str | None:
    reply = ingest.request("POST", "/reruns", json={"action": "rebuild", **PROBE_KEY})
    return str(reply.json()["data"][0]["id"]) if reply.is_success else None


def is_done(ingest: Replica, rerun: str) -> bool:
    reply = ingest.request("GET", f"/reruns/{rerun}")
    return reply.is_success and reply.json()["state"] == "done"


def shows(consumer: Replica, close: str) -> bool:
    reply = consumer.request("GET", "/balances", params=PROBE_KEY)
    return reply.is_success and [row["close"] for row in reply.json()["data"]] == [close]
