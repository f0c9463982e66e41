"""A webhook receiver that keeps a copy of every fact, by the three rules in docs/webhooks.md."""

import base64
import http.server
import os
import threading
from typing import NamedTuple, Self

from standardwebhooks import Webhook

from tests.clients.harness import free_ports
from tests.failover.documents import Json

FIGURES = ["close", "threshold", "status", "conflicts", "opening", "threshold_changes"]


class Fact(NamedTuple):
    kind: str
    item: str
    location: str
    day: str | None

    @classmethod
    def of(cls, kind: str, fields: Json) -> Self:
        return cls(kind, fields["item"], fields["location"], fields.get("day"))


class Statement(NamedTuple):
    version: int
    # None is a tombstone.
    figures: Json | None


def figures_of(fields: Json) -> Json:
    return {name: fields[name] for name in FIGURES if name in fields}


class Subscriber:
    def __init__(self) -> None:
        self.port = free_ports()
        self.secret = "whsec_" + base64.b64encode(os.urandom(32)).decode()
        self.lock = threading.Lock()
        self.begin_epoch(0)

    def begin_epoch(self, epoch: int) -> None:
        self.epoch = epoch
        self.sequence = 0
        self.statements: dict[Fact, Statement] = {}
        # Gaps, and versions that came with two contents. Later events would hide them from a comparison.
        self.anomalies: list[str] = []

    def apply(self, batch: Json) -> None:
        with self.lock:
            if batch["epoch"] < self.epoch:
                return
            if batch["epoch"] > self.epoch:
                self.begin_epoch(batch["epoch"])
            if batch["after"] > self.sequence:
                self.anomalies.append(f"events {self.sequence + 1} to {batch['after']} were skipped")
            for event in batch["events"]:
                self.gate(event)
            self.sequence = max(self.sequence, batch["through"])

    def gate(self, event: Json) -> None:
        kind, change = event["type"].split(".")
        fact = Fact.of(kind, event)
        new = Statement(event["version"], None if change in ("withdrawn", "closed") else figures_of(event))
        held = self.statements.get(fact)
        if held is None or new.version > held.version:
            self.statements[fact] = new
        elif new.version == held.version and new != held:
            self.anomalies.append(f"{fact} came as {held} and as {new}")

    def facts(self) -> dict[Fact, Json]:
        with self.lock:
            return {fact: held.figures for fact, held in self.statements.items() if held.figures is not None}

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        subscriber = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                length = int(self.headers["content-length"])
                body = self.rfile.read(length)
                if len(body) < length:
                    return  # The relay was killed.
                subscriber.apply(Webhook(subscriber.secret).verify(body, dict(self.headers))["data"])
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self.server.serve_forever, args=[0.1], daemon=True).start()

    def stop(self) -> None:
        self.server.shutdown()
        self.server.server_close()
