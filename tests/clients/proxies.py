"""nginx in front of three ports in a row, bare or as the manual sets it up."""

import contextlib
import dataclasses
import os
import socket
import ssl
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import httpx

from harness import REFOLD, SERVICES, documented, free_ports, process, until

MAIN = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log access.log;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    include refold.conf;
}
"""
CERTIFY = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=proxy "
    "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout server.key -out server.pem"
)


@dataclasses.dataclass
class Proxy:
    scheme: str
    port: int
    folder: Path

    @property
    def certificate(self) -> str:
        return str(self.folder / "server.pem")

    def url(self, service: str) -> str:
        return f"{self.scheme}://127.0.0.1:{self.port + SERVICES.index(service)}"

    def request(self, service: str, method: str, path: str, **options: Any) -> httpx.Response:
        trust = ssl.create_default_context(cafile=self.certificate)
        return httpx.request(method, self.url(service) + path, verify=trust, trust_env=False, timeout=60, **options)

    def command(self, *arguments: str | Path) -> list[str]:
        """A `refold` command that goes through the proxy."""
        urls = [
            "--ingest-url",
            self.url("ingest"),
            "--relay-url",
            self.url("relay"),
            "--view-url",
            self.url("consumer"),
        ]
        return ["env", f"SSL_CERT_FILE={self.certificate}", REFOLD, *map(os.fspath, arguments), *urls]

    def refold(self, *arguments: str | Path) -> subprocess.CompletedProcess:
        return subprocess.run(self.command(*arguments), capture_output=True, text=True, timeout=120, check=False)

    def statuses(self) -> list[int]:
        """Of every request so far."""
        return [int(line.split('"')[2].split()[0]) for line in (self.folder / "access.log").read_text().splitlines()]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def nginx(scheme: str, port: int, configuration: str) -> Iterator[Proxy]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(CERTIFY.split(), cwd=folder, check=True, capture_output=True)
        (folder / "nginx.conf").write_text(MAIN)
        (folder / "refold.conf").write_text(configuration.replace("/etc/refold", name))
        with process("nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"):
            until(lambda: is_listening(port))
            yield Proxy(scheme, port, folder)


def bare(upstream_port: int, settings: str = "", port: int | None = None) -> AbstractContextManager[Proxy]:
    port = port or free_ports()
    servers = [
        f"server {{ listen 127.0.0.1:{port + offset}; {settings}"
        f"location / {{ proxy_pass http://127.0.0.1:{upstream_port + offset}; }} }}"
        for offset in range(3)
    ]
    return nginx("http", port, "\n".join(servers))


def manual(upstream_port: int, port: int | None = None) -> AbstractContextManager[Proxy]:
    """Only the addresses and the certificate's folder change."""
    port = port or free_ports()
    configuration = documented("proxy.md", "nginx").replace("listen ", "listen 127.0.0.1:")
    for offset in range(3):
        configuration = configuration.replace(f":{7070 + offset};", f":{upstream_port + offset};")
        configuration = configuration.replace(f"{8443 + offset} ", f"{port + offset} ")
    return nginx("https", port, configuration)
