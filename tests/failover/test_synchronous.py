"""The primary changes under writes, with a synchronous standby: Refold comes back, and nothing is lost."""

from random import Random

import pytest

from tests.failover import faults
from tests.failover.audit import audit
from tests.failover.faults import Fault
from tests.failover.recovery import measure_recovery
from tests.failover.rig import Rig
from tests.failover.workload import writing


@pytest.mark.parametrize("fault", [faults.switchover, faults.primary_killed, faults.primary_frozen])
def test_nothing_acknowledged_is_lost(rig: Rig, fault: Fault) -> None:
    old_primary = rig.cluster.primary()
    with writing(rig, seed="1"):
        rig.wait_for_writes(30)
        with fault(rig, Random(1)):
            measure_recovery(rig)
            assert rig.cluster.primary() is not old_primary
            rig.wait_for_writes(30)
        # A thawed primary still takes itself for one, until Patroni demotes it.
        measure_recovery(rig)
        rig.cluster.wait_until_whole()
        rig.wait_for_writes(30)
    audit(rig)
