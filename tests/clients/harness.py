"""Real processes on loopback, for the checks that need other people's tools."""

import contextlib
import dataclasses
import http.server
import itertools
import os
import pathlib
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator

import httpx

ROOT = pathlib.Path(__file__).resolve().parents[2]
TARGET = pathlib.Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
REFOLD = os.environ.get("REFOLD_BINARY", str(TARGET / "debug/refold"))
LEDGER = "/v1/ledgers/default"
SERVICES = ["ingest", "relay", "consumer"]
SECRET = "whsec_dGhlIHZpZXcncyBzZWNyZXQgaW4gdGhlIHRlc3Rz"
_ports = itertools.count(30_000 + os.getpid() % 20 * 100, 3)


def free_ports():
    """The first of three free ports in a row."""
    for first in _ports:
        with contextlib.suppress(OSError):
            for port in range(first, first + 3):
                socket.create_server(("127.0.0.1", port)).close()
            return first


def until(condition):
    deadline = time.monotonic() + 60
    while True:
        with contextlib.suppress(httpx.TransportError):
            if result := condition():
                return result
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.03)


@contextlib.contextmanager
def process(*command, **options):
    with subprocess.Popen(command, **options) as child:
        try:
            yield child
        finally:
            child.terminate()


def documented(page: str, language: str) -> str:
    """The first block of code in that language on a page of the manual."""
    return (ROOT / "docs" / page).read_text().split(f"```{language}\n")[1].split("```")[0]


def psql(database_url: str, statement: str) -> str:
    command = ["psql", "-XAtq", "-c", statement, database_url]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


@contextlib.contextmanager
def service(name: str, port: int, database_url: str, *flags: str) -> Iterator[subprocess.Popen]:
    """One service in its own process."""
    command = [REFOLD, name, "--listen", f"127.0.0.1:{port}", "--database-url", database_url, *flags]
    with process(*command, stdout=subprocess.PIPE, text=True, env={"REFOLD_VIEW_SECRET": SECRET}) as child:
        assert "listening" in child.stdout.readline(), f"refold {name} ended"
        yield child


def movement(id, kind, day, quantity, revision=1, item="BOLT"):
    key = {"item": item, "location": "main"}
    return {"id": id, "revision": revision, "type": kind, **key, "occurred_at": day, "quantity": quantity}


@dataclasses.dataclass
class Stack:
    port: int
    token: str | None = None
    # These two are set by `up`.
    database_url: str | None = None
    process: subprocess.Popen | None = None

    def url(self, service):
        return f"http://127.0.0.1:{self.port + SERVICES.index(service)}"

    def call(self, service, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        url = self.url(service) + LEDGER + path
        return (
            httpx.request(method, url, json=body, headers=headers, trust_env=False, timeout=60)
            .raise_for_status()
            .json()
        )

    def status(self, service, path, token):
        return httpx.get(self.url(service) + path, headers={"Authorization": f"Bearer {token}"}).status_code

    def write(self, *records):
        written = self.call("ingest", "POST", "/movements", records)
        self.call("consumer", "GET", f"/position?min_sequence={written['sequence']}")

    def example(self):
        self.call("ingest", "PATCH", "/keys", {"item": "BOLT", "location": "main", "opening": 100, "threshold": 60})
        issues = movement("I1", "issue", "2026-01-01", 50), movement("I2", "issue", "2026-01-02", 20)
        self.write(*issues, movement("R3", "receipt", "2026-01-03", 50))

    def correct(self):
        self.write(movement("I1", "issue", "2026-01-01", 30, revision=2))


@contextlib.contextmanager
def up(*flags, token=None):
    stack = Stack(free_ports(), token)
    with tempfile.TemporaryDirectory() as data:
        flags = ("--port", str(stack.port), "--data-dir", data, *flags, *(["--admin-token", token] if token else []))
        with process(REFOLD, "up", *flags, stdout=subprocess.PIPE, text=True) as child:
            database = next((line for line in child.stdout if line.startswith("  database ")), None)
            assert any("curl" in line for line in child.stdout), "refold up ended"
            stack.database_url = database.split()[1]
            stack.process = child
            yield stack


@contextlib.contextmanager
def mock_receiver(tls=None):
    """Answers 204, and gives its port and a list of (headers, body)."""
    received = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((dict(self.headers), self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port, received
        finally:
            server.shutdown()
