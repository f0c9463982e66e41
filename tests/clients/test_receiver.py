"""The receiver in the manual, which checks signatures with the Standard Webhooks library for Python."""

import contextlib
import json
import os
import sqlite3
import sys

import httpx

from harness import documented, free_ports, mock_receiver, process, until


def test_the_documented_receiver_keeps_a_withdrawn_alert_withdrawn(stack, tmp_path):
    source = documented("webhooks.md", "python")
    port = free_ports()
    with mock_receiver() as (tap, received):
        terms = {"url": f"http://127.0.0.1:{tap}/", "types": ["alert.*"], "max_events": 1}
        secret = stack.call("relay", "PUT", "/subscriptions/alerts", terms)["secret"]
        stack.example()
        stack.correct()
        until(lambda: len(received) == 3)

    def deliver(headers, body):
        return httpx.post(f"http://127.0.0.1:{port}/", headers=headers, content=body).status_code

    def alerts():
        with contextlib.closing(sqlite3.connect(tmp_path / "alerts.db")) as db:
            return db.execute("SELECT day, close FROM alerts WHERE NOT withdrawn").fetchall()

    environment = {**os.environ, "WEBHOOK_SECRET": secret}
    with process(sys.executable, "-c", source.replace("7079", str(port)), cwd=tmp_path, env=environment):
        assert until(lambda: deliver(received[0][0], received[0][1].replace(b"50", b"51"))) == 401
        assert [deliver(*request) for request in reversed(received)] == [204] * 3
        assert json.loads(received[0][1])["data"]["events"][0]["type"] == "alert.raised"
        assert alerts() == [("2026-01-02", "50")]

        stack.call("relay", "PUT", "/subscriptions/alerts", {**terms, "url": f"http://127.0.0.1:{port}/"})
        stack.call("relay", "POST", "/subscriptions/alerts/rotate-secret")
        stack.call("relay", "POST", "/subscriptions/alerts/resync")
        stack.write({"id": "I2", "revision": 2, "type": "cancel"})
        until(lambda: stack.call("relay", "GET", "/subscriptions/alerts")["lag"] == 0)
        assert alerts() == []
