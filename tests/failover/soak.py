"""Injects seeded faults under writes, and checks that Refold comes back from each with nothing lost."""

import argparse
import collections
import contextlib
import signal
import statistics
import tempfile
import time
from pathlib import Path
from random import Random
from typing import NamedTuple

from tests.failover import disk, faults, schedule
from tests.failover.audit import audit, lost_records
from tests.failover.journal import Outcome
from tests.failover.recovery import measure_recovery
from tests.failover.rig import Rig, running_rig
from tests.failover.schedule import Kind
from tests.failover.workload import writing

ROUNDS_PER_AUDIT = 25


class Recovery(NamedTuple):
    """In seconds."""

    # Until a primary commits, which is Patroni's work.
    database: float
    # From then on. The slower of two: while the faults last, and after they have ended.
    refold: float


def play(rig: Rig, kinds: list[Kind], random: Random) -> Recovery:
    with contextlib.ExitStack() as lasting:
        with contextlib.ExitStack() as outages:
            for kind in kinds:
                time.sleep(random.uniform(0, 0.2))
                (outages if kind.is_outage else lasting).enter_context(kind.inject(rig, random))
            injected = time.monotonic()
        rig.cluster.wait_until_writable()
        database = time.monotonic() - injected
        during = measure_recovery(rig)
    after = measure_recovery(rig)
    rig.cluster.wait_until_whole()
    return Recovery(database, max(during, after))


def summary(seconds: list[float]) -> str:
    return f"{statistics.median(seconds):.1f} / {max(seconds):.1f} s"


class Soak:
    def __init__(self, rig: Rig, seed: int) -> None:
        self.rig = rig
        self.seed = seed
        self.started = time.monotonic()
        self.recoveries: dict[Kind, list[Recovery]] = collections.defaultdict(list)

    def run(self, rounds: list[list[Kind]]) -> None:
        for first in range(0, len(rounds), ROUNDS_PER_AUDIT):
            with writing(self.rig, f"{self.seed}-{first}"):
                self.rig.wait_for_writes(10)
                for number, kinds in enumerate(rounds[first : first + ROUNDS_PER_AUDIT], start=first + 1):
                    clock = time.strftime("%H:%M:%S", time.gmtime())
                    names = ", ".join(kind.name for kind in kinds)
                    print(f"{clock} round {number} of {len(rounds)}: {names}", end="", flush=True)
                    recovery = play(self.rig, kinds, Random(f"{self.seed}-{number}"))
                    print(f": database {recovery.database:.1f} s, Refold {recovery.refold:.1f} s", flush=True)
                    for kind in kinds:
                        self.recoveries[kind].append(recovery)
            audit(self.rig)

    def count_lost(self) -> int | str:
        """After a failure the history may be out of reach."""
        with contextlib.suppress(Exception):
            return len(lost_records(self.rig))
        return "unknown"

    def print_report(self, verdict: str) -> None:
        rows = {kind.name: self.recoveries[kind] for kind in schedule.KINDS if kind in self.recoveries}
        if rows:
            rows["all"] = [recovery for row in rows.values() for recovery in row]
        print(f"\n{'fault':<26}{'count':>6}{'database':>18}{'Refold':>18}   (median / slowest)")
        for name, row in rows.items():
            database = summary([recovery.database for recovery in row])
            refold = summary([recovery.refold for recovery in row])
            print(f"{name:<26}{len(row):>6}{database:>18}{refold:>18}")

        acknowledged = len(self.rig.journal.records(Outcome.ACKNOWLEDGED))
        refused = len(self.rig.journal.records(Outcome.REFUSED))
        print(f"\nrecords: {acknowledged} acknowledged, {self.count_lost()} lost, {refused} refused")
        print(f"{verdict} with seed {self.seed}, after {(time.monotonic() - self.started) / 60:.1f} minutes")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.failover.soak", description=__doc__)
    parser.add_argument("--faults", type=int, default=1000, help="how many to inject (default: 1000)")
    parser.add_argument("--seed", type=int, default=1, help="fixes the faults and the records (default: 1)")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the kinds whose name has this text")
    options = parser.parse_args()
    if options.faults < 1:
        parser.error("--faults must be at least 1")
    # SIGTERM takes the rig down as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    kinds = [kind for kind in schedule.KINDS if options.only in kind.name]
    small_disks = disk.can_mount()
    if not small_disks:
        print("No tmpfs can be mounted here, so no disk will be filled.")
        kinds = [kind for kind in kinds if kind.inject is not faults.disk_full]
    if not kinds:
        parser.error(f"no kind of fault matches --only {options.only!r}")
    rounds = list(schedule.rounds(kinds, options.faults, Random(options.seed)))
    logs = Path(tempfile.mkdtemp(prefix="refold-soak-"))
    print(f"The logs are in {logs}", flush=True)

    with running_rig(logs, small_disks=small_disks) as rig:
        soak = Soak(rig, options.seed)
        verdict = "FAIL"
        try:
            soak.run(rounds)
            verdict = "PASS"
        finally:
            soak.print_report(verdict)


if __name__ == "__main__":
    main()
