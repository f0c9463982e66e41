"""A stream that is cut behind nginx never looks whole."""

import contextlib
import socket
import socketserver
import stat
import subprocess
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx
import pytest

from harness import LEDGER, Stack, free_ports, movement, process, psql, service, until, up
from proxies import Proxy, bare, manual

KEYS = 600
CUT_LINE = '"Refold: this stream was cut short'
LISTS = ["balances", "alerts", "recoveries", "shortages", "keys", "stock"]
# Each stream, and a table that it reads only after it has answered 200.
STREAMS = [
    *(("consumer", f"/{name}", "view.facts") for name in [*LISTS, "snapshot"]),
    ("ingest", "/history", "ledger.records"),
    ("ingest", "/snapshot", "ledger.pages"),
]
WAITING = "FROM pg_stat_activity WHERE wait_event = 'relation'"


@pytest.fixture(scope="module")
def filled() -> Iterator[Stack]:
    """Its settings alone are more than one chunk of the history."""
    with up() as stack:
        items = [f"K{number}" for number in range(KEYS)]
        stack.call("ingest", "PATCH", "/keys", [{"item": item, "location": "main", "opening": 1} for item in items])
        stack.write(*({**movement(item, "receipt", "2026-01-01", 1, item=item), "source": "erp"} for item in items))
        yield stack


@pytest.fixture(scope="module", params=[bare, manual])
def proxy(request: pytest.FixtureRequest, filled: Stack) -> Iterator[Proxy]:
    with request.param(filled.port) as proxy:
        yield proxy


def curl(proxy: Proxy, name: str, path: str) -> list[str]:
    url = proxy.url(name) + LEDGER + path
    return ["curl", "--silent", "--fail", "--cacert", proxy.certificate, "-H", "Accept: text/csv", url]


def run_with_fault(
    stack: Stack, table: str, command: list[str], fault: Callable[[], object]
) -> subprocess.CompletedProcess:
    """Runs a reader, and calls `fault` once its query is waiting for a lock on the table."""
    pipes = {"stdout": subprocess.PIPE, "text": True}
    with process("psql", "-XAtq", stack.database_url, stdin=subprocess.PIPE, **pipes) as locker:
        print(f"BEGIN; LOCK {table}; SELECT 'locked';", file=locker.stdin, flush=True)
        assert locker.stdout.readline() == "locked\n"
        with process(*command, stderr=subprocess.PIPE, **pipes) as reader:
            until(lambda: psql(stack.database_url, f"SELECT 1 {WAITING} AND query NOT LIKE 'DELETE%'"))
            fault()
            stdout, stderr = reader.communicate(timeout=60)
    return subprocess.CompletedProcess(command, reader.returncode, stdout, stderr)


def run_with_killed_query(stack: Stack, table: str, command: list[str]) -> subprocess.CompletedProcess:
    kill = f"SELECT pg_terminate_backend(pid) {WAITING}"
    return run_with_fault(stack, table, command, lambda: psql(stack.database_url, kill))


@pytest.mark.parametrize("name, path, table", STREAMS)
def test_a_whole_stream_passes_unchanged(filled: Stack, proxy: Proxy, name: str, path: str, table: str) -> None:
    direct = httpx.get(filled.url(name) + LEDGER + path, headers={"Accept": "text/csv"}).raise_for_status()
    assert subprocess.run(curl(proxy, name, path), check=True, capture_output=True).stdout == direct.content


@pytest.mark.parametrize("name, path, table", STREAMS)
def test_curl_fails_when_the_query_is_killed(filled: Stack, proxy: Proxy, name: str, path: str, table: str) -> None:
    result = run_with_killed_query(filled, table, curl(proxy, name, path))
    assert result.returncode in (18, 56)
    assert result.stdout.rstrip().splitlines()[-1].startswith(CUT_LINE)


def test_curl_fails_when_the_service_is_killed(filled: Stack) -> None:
    port = free_ports()
    with service("ingest", port, filled.database_url) as ingest, bare(port) as proxy:
        result = run_with_fault(filled, "ledger.records", curl(proxy, "ingest", "/history"), ingest.kill)
    assert result.returncode == 18
    assert result.stdout.startswith('{"kind":"ledger"')


def test_a_whole_export_replaces_the_file_and_keeps_its_permissions(
    filled: Stack, proxy: Proxy, tmp_path: Path
) -> None:
    file = tmp_path / "balances.csv"
    file.touch(mode=0o640)
    assert proxy.refold("export", "balances", "--output", file).returncode == 0
    direct = httpx.get(filled.url("consumer") + LEDGER + "/balances", headers={"Accept": "text/csv"})
    assert file.read_bytes() == direct.content
    assert stat.S_IMODE(file.stat().st_mode) == 0o640


def test_an_export_is_written_through_a_link(proxy: Proxy, tmp_path: Path) -> None:
    link = tmp_path / "latest.csv"
    link.symlink_to("balances.csv")
    assert proxy.refold("export", "balances", "--output", link).returncode == 0
    assert len((tmp_path / "balances.csv").read_text().splitlines()) == KEYS + 1


def test_a_killed_export_leaves_the_earlier_file(filled: Stack, proxy: Proxy, tmp_path: Path) -> None:
    file = tmp_path / "balances.csv"
    file.write_text("earlier")
    result = run_with_killed_query(filled, "view.facts", proxy.command("export", "balances", "--output", file))
    assert result.returncode == 1
    assert "the export was cut short" in result.stderr
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(file, "earlier")]


def test_import_refuses_the_output_of_a_killed_export(filled: Stack, proxy: Proxy, tmp_path: Path) -> None:
    file = tmp_path / "movements.csv"
    file.write_text(run_with_killed_query(filled, "ledger.records", proxy.command("export", "movements")).stdout)
    result = proxy.refold("import", file)
    assert result.returncode == 1
    assert "quote" in result.stdout + result.stderr


@contextlib.contextmanager
def silent_cuts(stack: Stack, path: str) -> Iterator[Proxy]:
    """nginx, behind which a forwarder drops the second half of each reply to `path`, and then closes in good order."""
    first_port = free_ports()

    class Forwarder(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            head = b"".join(iter(self.rfile.readline, b"\r\n"))
            port = stack.port + self.server.server_address[1] - first_port
            with socket.create_connection(("127.0.0.1", port)) as upstream:
                upstream.sendall(head + b"\r\n")
                reply = upstream.makefile("rb").read()
            if head.startswith(f"GET {LEDGER}{path}".encode()):
                half = len(reply) // 2
                reply = reply[: reply.find(b"\n", half) + 1 or half]
            self.wfile.write(reply)

    with contextlib.ExitStack() as running:
        for port in range(first_port, first_port + 3):
            server = running.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", port), Forwarder))
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            running.callback(server.shutdown)
        yield running.enter_context(bare(first_port))


@pytest.mark.parametrize(
    "arguments, path",
    [
        ("export balances", "/balances"),
        ("export stock", "/stock"),
        ("export balances --as-of 2", "/snapshot"),
        ("export movements", "/history"),
        ("verify", "/snapshot"),
        ("verify", "/history"),
        ("verify --target ledger", "/snapshot"),
        ("replay --into copy", "/history"),
    ],
)
def test_a_command_notices_a_cut_that_looks_like_an_end(filled: Stack, arguments: str, path: str) -> None:
    with silent_cuts(filled, path) as proxy:
        result = proxy.refold(*arguments.split())
    assert result.returncode != 0
    assert "was cut short" in result.stdout + result.stderr


def test_a_sync_sends_nothing_after_a_cut_list(filled: Stack, tmp_path: Path) -> None:
    file = tmp_path / "january.csv"
    file.write_text("id,type,item,location,occurred_at,quantity\nnew,receipt,K1,main,2026-01-01,1\n")
    days = ["--from", "2026-01-01", "--to", "2026-01-31"]
    with silent_cuts(filled, "/movements") as proxy:
        result = proxy.refold("import", "--sync", "--source", "erp", "--max-cancel", str(KEYS), *days, file)
        assert set(proxy.statuses()) == {200}
    assert result.returncode == 1
    assert "no usable answer" in result.stderr
    assert filled.call("ingest", "GET", "")["records"] == KEYS
