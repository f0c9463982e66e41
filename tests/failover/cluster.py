"""A Patroni cluster with its etcd, on loopback."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import httpx
import yaml

from tests.clients.harness import free_ports
from tests.failover import manual
from tests.failover.disk import small_disk
from tests.failover.node import Node
from tests.failover.program import Program
from tests.failover.waiting import wait_for

ASYNCHRONOUS = {"synchronous_mode": False, "synchronous_mode_strict": False, "maximum_lag_on_failover": 2**30}


class Cluster:
    def __init__(self, http: httpx.Client, is_synchronous: bool) -> None:
        self.http = http
        self.is_synchronous = is_synchronous
        self.nodes: list[Node] = []

    def url(self) -> str:
        hosts = ",".join(f"127.0.0.1:{node.clients.port}" for node in self.nodes)
        return f"postgres://refold@{hosts}/refold?target_session_attrs=read-write"

    def find(self, role: str) -> Node | None:
        """The node that passes one of Patroni's health checks, if any does."""
        for node in self.nodes:
            with contextlib.suppress(httpx.TransportError):
                if node.in_service and self.http.get(f"http://{node.api_address}/{role}").is_success:
                    return node
        return None

    def primary(self) -> Node:
        return wait_for("a primary", lambda: self.find("primary"))

    def synchronous_standby(self) -> Node:
        return wait_for("a synchronous standby", lambda: self.find("synchronous"))

    def wait_until_writable(self) -> None:
        """Returns as soon as a primary has committed a row, which takes its standby's confirmation."""

        def commits() -> bool:
            primary = self.find("primary")
            return bool(primary and primary.sql("INSERT INTO heartbeats DEFAULT VALUES RETURNING 1", timeout=2))

        wait_for("a primary that commits", commits)

    def wait_until_whole(self) -> None:
        """Every standby streams, and one of them may take over."""

        def is_whole() -> bool:
            streaming = self.primary().sql("SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'")
            has_successor = not self.is_synchronous or self.find("synchronous") is not None
            return has_successor and streaming == [str(len(self.nodes) - 1)]

        wait_for("every standby to stream", is_whole)

    def switch_over(self) -> None:
        names = {"leader": self.primary().name, "candidate": self.synchronous_standby().name}
        reply = self.http.post(f"http://{self.primary().api_address}/switchover", json=names, timeout=60)
        assert reply.is_success, f"Patroni did not switch over: {reply.text}"


def etcd(folder: Path, log: Path, port: int) -> Program:
    clients = f"http://127.0.0.1:{port}"
    peers = f"http://127.0.0.1:{port + 1}"
    flags = {
        "data-dir": folder,
        "enable-v2": "true",
        "listen-client-urls": clients,
        "advertise-client-urls": clients,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
    }
    # A busy disk must not cost Patroni its lease.
    return Program(log, ["etcd", "--unsafe-no-fsync", *(f"--{flag}={value}" for flag, value in flags.items())])


@contextlib.contextmanager
def running_cluster(
    logs: Path, name: str, size: int = 3, is_synchronous: bool = True, small_disks: bool = False
) -> Iterator[Cluster]:
    """Its database `refold` is empty, and belongs to an ordinary role of that name."""
    settings = yaml.safe_load(manual.code_block("yaml"))["bootstrap"]["dcs"]
    if not is_synchronous:
        settings |= ASYNCHRONOUS

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="refold-cluster-")))
        folder.chmod(0o755)
        http = stack.enter_context(httpx.Client(trust_env=False, timeout=3))
        etcd_port = free_ports()
        stack.enter_context(etcd(folder / "etcd", logs / f"{name}-etcd.log", etcd_port))
        wait_for("etcd", lambda: http.get(f"http://127.0.0.1:{etcd_port}/health").is_success)

        cluster = Cluster(http, is_synchronous)
        for number in range(1, size + 1):
            home = folder / f"node-{number}"
            (home / "disk").mkdir(parents=True)
            if small_disks:
                stack.enter_context(small_disk(home / "disk"))
            node = Node(home, logs / f"{name}-{number}.log", etcd_port, settings)
            stack.enter_context(node.clients)
            stack.enter_context(node.standbys)
            cluster.nodes.append(stack.enter_context(node))
            cluster.primary()

        cluster.wait_until_whole()
        cluster.primary().sql(
            "CREATE TABLE heartbeats ()",
            "CREATE ROLE refold LOGIN",
            "CREATE DATABASE refold OWNER refold",
        )
        yield cluster
