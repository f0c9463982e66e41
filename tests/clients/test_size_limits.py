"""Imports, replays and deliveries get through nginx's limit on a request's size."""

import contextlib
import json
from pathlib import Path

import pytest

from harness import Stack, free_ports, mock_receiver, movement, psql, service, until
from proxies import bare, manual

# Each makes a request of over 1 MB, with its long name.
ROWS = 3_000
ITEM = "é" * 200
RESETTING = "reset_timedout_connection on; error_page 413 = @reset; location @reset { return 444; }"
# nginx's settings, and the status that it logs for a request over its limit.
REFUSALS = [
    pytest.param("", 413, id="413"),
    pytest.param("lingering_close off;", 413, id="413 and a close"),
    pytest.param(RESETTING, 444, id="a reset"),
]


def receipts() -> list[dict]:
    return [movement(f"R{number}", "receipt", "2026-01-01", 1, item=ITEM[:190] + str(number)) for number in range(ROWS)]


def ndjson(folder: Path, records: list[dict]) -> Path:
    file = folder / "rows.ndjson"
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


@pytest.mark.parametrize("settings, status", REFUSALS)
def test_import_halves_its_request(stack: Stack, tmp_path: Path, settings: str, status: int) -> None:
    with bare(stack.port, settings) as proxy:
        result = proxy.refold("import", ndjson(tmp_path, receipts()))
        assert status in proxy.statuses()
    assert result.returncode == 0, result.stderr
    assert stack.call("ingest", "GET", "")["records"] == ROWS


def test_the_manuals_configuration_takes_the_request_whole(stack: Stack, tmp_path: Path) -> None:
    with manual(stack.port) as proxy:
        result = proxy.refold("import", ndjson(tmp_path, receipts()))
    assert result.returncode == 0, result.stderr
    assert stack.call("ingest", "GET", "")["commit"] == 1


def test_import_halves_between_days(stack: Stack, tmp_path: Path) -> None:
    """The first day's issue alone would raise an alert."""
    stack.call("ingest", "PATCH", "/keys", {"item": "BOLT", "location": "main", "opening": 10, "threshold": 5})
    rows = [("a", "issue", "2026-01-01"), ("b", "receipt", "2026-01-01"), ("c", "receipt", "2026-01-02")]
    records = [{**movement(*row, 10), "note": "x" * 300} for row in rows]
    with bare(stack.port, "client_max_body_size 1k;") as proxy:
        assert proxy.refold("import", ndjson(tmp_path, records)).returncode == 0
        assert 413 in proxy.statuses()
    assert stack.call("relay", "GET", "/events?types=alert.*")["data"] == []


def test_import_names_a_row_that_is_too_large_alone(stack: Stack, tmp_path: Path) -> None:
    records = [movement("a", "receipt", "2026-01-01", 1), movement("b", "receipt", "2026-01-02", 1)]
    records[1]["note"] = "x" * 1_500
    with bare(stack.port, "client_max_body_size 1k;") as proxy:
        result = proxy.refold("import", ndjson(tmp_path, records))
    assert result.returncode == 1
    assert "stopped after 1 row" in result.stderr
    assert "rows.ndjson line 2 alone makes a request of 1,6" in result.stderr


@pytest.mark.parametrize("settings, status", [REFUSALS[0], REFUSALS[2]])
def test_replay_halves_its_request(stack: Stack, settings: str, status: int) -> None:
    stack.call("ingest", "POST", "/movements", receipts())
    with bare(stack.port, settings) as proxy:
        result = proxy.refold("replay", "--into", "copy")
        assert status in proxy.statuses()
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("settings, status", [REFUSALS[0], REFUSALS[2]])
def test_the_view_catches_up(stack: Stack, settings: str, status: int) -> None:
    psql(stack.database_url, "CREATE DATABASE apart")
    database_url = stack.database_url.replace("/postgres?", "/apart?")
    apart = Stack(free_ports())
    with contextlib.ExitStack() as running:
        proxy = running.enter_context(bare(apart.port, settings))
        running.enter_context(service("ingest", apart.port, database_url))
        running.enter_context(service("consumer", apart.port + 2, database_url))
        running.enter_context(service("relay", apart.port + 1, database_url, "--view-url", proxy.url("consumer")))
        apart.call("ingest", "POST", "/movements", receipts())
        until(lambda: apart.call("relay", "GET", "/subscriptions/view")["lag"] == 0)
        assert status in proxy.statuses()
        assert proxy.refold("verify").returncode == 0


@pytest.mark.parametrize("settings, status", [REFUSALS[0], REFUSALS[2]])
def test_a_subscriber_gets_each_event_once_in_smaller_batches_under_new_keys(
    stack: Stack, settings: str, status: int
) -> None:
    with mock_receiver() as (port, received), bare(port, settings) as proxy:
        stack.call("relay", "PUT", "/subscriptions/all", {"url": proxy.url("ingest"), "max_events": 10_000})
        written = stack.call("ingest", "POST", "/movements", receipts())
        until(lambda: stack.call("relay", "GET", "/subscriptions/all")["lag"] == 0)
        assert status in proxy.statuses()
    sequences = [event["sequence"] for _, body in received for event in json.loads(body)["data"]["events"]]
    assert sequences == list(range(1, written["sequence"] + 1))
    attempts = stack.call("relay", "GET", "/subscriptions/all/attempts")["data"]
    batches = {(attempt["key"], attempt["after"], attempt["through"]) for attempt in attempts}
    assert len({key for key, _, _ in batches}) == len(batches) > len(received)


def test_an_event_that_is_too_large_alone_waits_for_a_higher_limit(stack: Stack) -> None:
    port = free_ports()

    def subscription() -> dict:
        return stack.call("relay", "GET", "/subscriptions/all")

    with mock_receiver() as (receiver, received):
        with bare(receiver, "client_max_body_size 300;", port) as proxy:
            stack.call("relay", "PUT", "/subscriptions/all", {"url": proxy.url("ingest")})
            stack.example()
            until(lambda: "bytes in one event; raise the limit" in (subscription()["last_error"] or ""))
            assert subscription()["sequence"] == 0
        with bare(receiver, port=port):
            until(lambda: subscription()["lag"] == 0)
    assert sum(len(json.loads(body)["data"]["events"]) for _, body in received) == 6
