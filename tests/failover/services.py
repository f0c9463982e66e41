"""Two replicas of each service at their default settings, with nginx between the relays and the consumers."""

import base64
import contextlib
import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import httpx

from tests.clients.harness import LEDGER, REFOLD, free_ports
from tests.failover import manual
from tests.failover.program import Program
from tests.failover.waiting import wait_for

NGINX = "/usr/sbin/nginx"
NGINX_CONF = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path .;
    proxy_temp_path .;
    fastcgi_temp_path .;
    scgi_temp_path .;
    uwsgi_temp_path .;
    include view.conf;
}
"""


class Replica(Program):
    def __init__(self, log: Path, service: str, environment: dict[str, str], http: httpx.Client) -> None:
        self.address = f"127.0.0.1:{free_ports()}"
        self.url = f"http://{self.address}"
        self.http = http
        super().__init__(log, [REFOLD, service, "--listen", self.address, "--require-token"], environment)

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        return self.http.request(method, self.url + LEDGER + path, **options)

    def is_ready(self) -> bool:
        self.require_running()
        return self.http.get(f"{self.url}/readyz").is_success


class Services:
    def __init__(self, token: str) -> None:
        self.token = token
        self.replicas: dict[str, list[Replica]] = {"ingest": [], "relay": [], "consumer": []}

    def in_service(self, *services: str) -> list[Replica]:
        """The replicas that no fault has killed, stopped or frozen."""
        return [replica for service in services for replica in self.replicas[service] if replica.in_service]

    def first(self, service: str) -> Replica:
        return self.in_service(service)[0]

    def command(self, *arguments: str) -> str:
        """Runs the command line against the services."""
        environment = {
            "REFOLD_INGEST_URL": self.first("ingest").url,
            "REFOLD_RELAY_URL": self.first("relay").url,
            "REFOLD_VIEW_URL": self.first("consumer").url,
            "REFOLD_TOKEN": self.token,
        }
        return refold(arguments, environment)


def refold(arguments: Sequence[str], environment: dict[str, str]) -> str:
    """Gives the output of a command that must succeed."""
    command = [REFOLD, *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=180, check=False)
    assert result.returncode == 0, f"refold {' '.join(arguments)}: {result.stdout}{result.stderr}"
    return result.stdout


def balancer(logs: Path, port: int, consumers: list[Replica]) -> Program:
    """The manual's configuration. Only the addresses change."""
    view = manual.code_block("nginx").replace("listen 7072", f"listen 127.0.0.1:{port}")
    for number, consumer in enumerate(consumers, start=1):
        view = view.replace(f"consumer{number}:7072", consumer.address)
    folder = logs / "nginx"
    folder.mkdir()
    (folder / "view.conf").write_text(view)
    (folder / "nginx.conf").write_text(NGINX_CONF)
    return Program(logs / "nginx.log", [NGINX, "-e", "stderr", "-p", folder, "-c", "nginx.conf"])


@contextlib.contextmanager
def running_services(logs: Path, ledger_url: str, view_url: str) -> Iterator[Services]:
    databases = {"REFOLD_DATABASE_URL": ledger_url, "REFOLD_VIEW_DATABASE_URL": view_url}
    refold(["migrate"], databases)
    services = Services(refold(["token", "create", "rig", "--role", "admin"], databases).strip())

    balancer_port = free_ports()
    secret = {"REFOLD_VIEW_SECRET": "whsec_" + base64.b64encode(os.urandom(32)).decode()}
    environments = {
        "ingest": {"REFOLD_DATABASE_URL": ledger_url},
        "relay": {"REFOLD_DATABASE_URL": ledger_url, "REFOLD_VIEW_URL": f"http://127.0.0.1:{balancer_port}", **secret},
        "consumer": {"REFOLD_DATABASE_URL": view_url, **secret},
    }
    with contextlib.ExitStack() as stack:
        headers = {"Authorization": f"Bearer {services.token}"}
        http = stack.enter_context(httpx.Client(headers=headers, trust_env=False, timeout=30))
        for service, environment in environments.items():
            for number in (1, 2):
                replica = Replica(logs / f"{service}-{number}.log", service, environment, http)
                services.replicas[service].append(stack.enter_context(replica))
        stack.enter_context(balancer(logs, balancer_port, services.replicas["consumer"]))
        for replica in services.in_service(*environments):
            wait_for(f"{replica.name} to start", replica.is_ready)
        yield services
