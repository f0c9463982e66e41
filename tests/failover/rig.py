"""The whole deployment: a cluster, the services, a subscriber, and the journal of what was written."""

import contextlib
import dataclasses
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.clients.harness import REFOLD
from tests.failover.cluster import Cluster, running_cluster
from tests.failover.journal import Journal, Outcome
from tests.failover.node import BINARIES
from tests.failover.records import SETTINGS
from tests.failover.services import NGINX, Services, running_services
from tests.failover.subscriber import Subscriber
from tests.failover.waiting import wait_for

SUBSCRIPTION = "mirror"


@dataclasses.dataclass
class Rig:
    cluster: Cluster
    services: Services
    subscriber: Subscriber
    journal: Journal

    def wait_for_writes(self, count: int) -> None:
        """Until that many more records are acknowledged."""
        goal = len(self.journal.records(Outcome.ACKNOWLEDGED)) + count
        wait_for(f"{count} more records", lambda: len(self.journal.records(Outcome.ACKNOWLEDGED)) >= goal)


def require_programs() -> None:
    programs = [REFOLD, "etcd", "patroni", NGINX, str(BINARIES / "postgres")]
    missing = [program for program in programs if not shutil.which(program)]
    assert not missing, f"cannot find {', '.join(missing)}: docs/failover.md says what to install"


@contextlib.contextmanager
def running_rig(logs: Path, view_apart: bool = False, **cluster_options: Any) -> Iterator[Rig]:
    """With `view_apart` the view has a server of its own, which no failover turns back."""
    require_programs()
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(running_cluster(logs, "db", **cluster_options))
        view_cluster = cluster
        if view_apart:
            view_cluster = stack.enter_context(running_cluster(logs, "view-db", size=1, is_synchronous=False))
        subscriber = stack.enter_context(Subscriber())
        services = stack.enter_context(running_services(logs, cluster.url(), view_cluster.url()))

        terms = {"url": f"http://127.0.0.1:{subscriber.port}/", "secret": subscriber.secret, "start": "beginning"}
        services.first("relay").request("PUT", f"/subscriptions/{SUBSCRIPTION}", json=terms).raise_for_status()
        services.first("ingest").request("PATCH", "/keys", json=SETTINGS).raise_for_status()
        yield Rig(cluster, services, subscriber, Journal())
