"""Which faults a soak has, and which of them overlap."""

import collections
import dataclasses
from collections.abc import Iterator
from random import Random

from tests.failover import faults
from tests.failover.faults import Fault, frozen, killed, replica_fault, terminated


@dataclasses.dataclass(frozen=True)
class Kind:
    name: str
    # A round harms each target once at most, so one replica of each service is always left.
    target: str
    weight: int
    inject: Fault
    # Whether it must end before anything can recover. Refold has to get past the others while they last.
    is_outage: bool = False


KINDS = [
    Kind("ingest killed", "ingest", 70, replica_fault(killed, "ingest")),
    Kind("ingest sent SIGTERM", "ingest", 60, replica_fault(terminated, "ingest")),
    Kind("ingest frozen", "ingest", 50, replica_fault(frozen, "ingest")),
    Kind("relay killed", "relay", 40, replica_fault(killed, "relay")),
    Kind("relay sent SIGTERM", "relay", 70, replica_fault(terminated, "relay")),
    Kind("relay frozen", "relay", 30, replica_fault(frozen, "relay")),
    Kind("consumer killed", "consumer", 80, replica_fault(killed, "consumer")),
    Kind("consumer sent SIGTERM", "consumer", 70, replica_fault(terminated, "consumer")),
    Kind("consumer frozen", "consumer", 30, replica_fault(frozen, "consumer")),
    Kind("all connections cut", "network", 70, faults.connections_cut),
    Kind("one connection cut", "network", 50, faults.one_connection_cut),
    Kind("all connections silenced", "network", 25, faults.connections_silenced),
    Kind("one connection silenced", "network", 45, faults.one_connection_silenced),
    Kind("sessions terminated", "sessions", 80, faults.sessions_terminated),
    Kind("statements cancelled", "sessions", 80, faults.statements_cancelled),
    Kind("receiver down", "receiver", 76, faults.receiver_down, is_outage=True),
    Kind("server read-only", "cluster", 20, faults.read_only, is_outage=True),
    Kind("disk full", "cluster", 6, faults.disk_full, is_outage=True),
    Kind("PostgreSQL crashed", "cluster", 8, faults.postgres_crashed),
    Kind("standby killed", "cluster", 8, faults.standby_killed),
    Kind("standby frozen", "cluster", 6, faults.standby_frozen),
    Kind("switchover", "cluster", 10, faults.switchover),
    Kind("primary killed", "cluster", 8, faults.primary_killed),
    Kind("primary frozen", "cluster", 8, faults.primary_frozen),
]
ROUND_SIZES = [1, 3, 4, 5, 6, 6, 7]


def deck(kinds: list[Kind], count: int, random: Random) -> list[Kind]:
    """Each kind once, if there is room, and then in proportion to its weight."""
    dealt: collections.Counter[Kind] = collections.Counter()
    for _ in range(count):
        dealt[min(kinds, key=lambda kind: dealt[kind] / kind.weight)] += 1
    return random.sample(list(dealt.elements()), count)


def rounds(kinds: list[Kind], count: int, random: Random) -> Iterator[list[Kind]]:
    """Lists of faults that overlap, each in the order of injection."""
    remaining = deck(kinds, count, random)
    while remaining:
        size = random.choice(ROUND_SIZES)
        by_target: dict[str, Kind] = {}
        for kind in remaining:
            if len(by_target) < size:
                by_target.setdefault(kind.target, kind)
        for kind in by_target.values():
            remaining.remove(kind)
        # These act on the primary, so they come before a fault that may take it away.
        yield sorted(by_target.values(), key=lambda kind: kind.target not in ("sessions", "network"))
