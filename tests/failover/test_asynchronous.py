"""A failover to an asynchronous standby that lags. It loses acknowledged records, as a restore does."""

from pathlib import Path

import pytest

from tests.failover.audit import audit_results, audit_subscriber, lost_records, needing_resync
from tests.failover.recovery import measure_recovery
from tests.failover.rig import SUBSCRIPTION, Rig, running_rig
from tests.failover.waiting import Deadline, wait_for
from tests.failover.workload import writing


def fail_over_with_a_loss(rig: Rig) -> None:
    """The view and the subscriber have by then heard of commits that the new primary lacks."""
    primary = rig.cluster.primary()
    with writing(rig, seed="1"):
        rig.wait_for_writes(30)
        primary.standbys.partition()
        rig.wait_for_writes(30)
        measure_recovery(rig)
        primary.kill()
        measure_recovery(rig, with_subscriber=False)
        rig.wait_for_writes(30)
    assert lost_records(rig)


@pytest.mark.parametrize("view_apart", [False, True])
def test_the_view_heals(tmp_path: Path, view_apart: bool) -> None:
    with running_rig(tmp_path, size=2, is_synchronous=False, view_apart=view_apart) as rig:
        fail_over_with_a_loss(rig)
        audit_results(rig)


def test_status_names_a_subscriber_until_it_is_resynced(tmp_path: Path) -> None:
    with running_rig(tmp_path, size=2, is_synchronous=False) as rig:
        fail_over_with_a_loss(rig)
        Deadline(30).wait_for("status to name the subscriber", lambda: needing_resync(rig) == [SUBSCRIPTION])
        assert f"The subscription {SUBSCRIPTION} needs a resync" in rig.services.command("status")

        old_epoch = rig.subscriber.epoch
        rig.services.first("relay").request("POST", f"/subscriptions/{SUBSCRIPTION}/resync", json={}).raise_for_status()
        wait_for("a new epoch", lambda: rig.subscriber.epoch > old_epoch)
        audit_subscriber(rig)
        assert needing_resync(rig) == []
