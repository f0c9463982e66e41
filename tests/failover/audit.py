"""Compares what Refold holds with what it told the writers and the subscriber. No writer may be running."""

import json
from collections.abc import Collection

from tests.failover.documents import Json
from tests.failover.journal import Outcome
from tests.failover.rig import Rig
from tests.failover.subscriber import Fact, figures_of
from tests.failover.waiting import wait_for

CONTENT = ["id", "revision", "type", "item", "location", "to_location", "occurred_at", "quantity"]
Content = tuple[object, ...]


def content(record: Json) -> Content:
    return tuple(record.get(field) for field in CONTENT)


def read_stream(rig: Rig, path: str) -> list[Json]:
    reply = rig.services.first("ingest").request("GET", path).raise_for_status()
    *lines, end = map(json.loads, reply.text.splitlines())
    assert end == {"kind": "count", "count": len(lines)}, f"{path} was cut"
    return lines


def stored_contents(rig: Rig) -> list[Content]:
    return [content(line) for line in read_stream(rig, "/history") if line["kind"] == "record"]


def lost_records(rig: Rig) -> list[Json]:
    stored = set(stored_contents(rig))
    return [record for record in rig.journal.records(Outcome.ACKNOWLEDGED) if content(record) not in stored]


def needing_resync(rig: Rig) -> list[str]:
    subscriptions = json.loads(rig.services.command("status", "--json"))["subscriptions"]
    return [subscription["name"] for subscription in subscriptions if subscription.get("needs_resync")]


def require_none(what: str, found: Collection[object]) -> None:
    assert not found, f"{len(found)} {what}, such as {list(found)[:3]}"


def audit_history(rig: Rig) -> None:
    def sent(outcome: Outcome) -> set[Content]:
        return {content(record) for record in rig.journal.records(outcome)}

    history = stored_contents(rig)
    stored = set(history)
    require_none("acknowledged records are lost", sent(Outcome.ACKNOWLEDGED) - stored)
    require_none("refused records are stored", sent(Outcome.REFUSED) & stored)
    require_none("stored records were never sent", stored - sent(Outcome.ACKNOWLEDGED) - sent(Outcome.UNKNOWN))
    assert len(history) == len(stored), "a record is stored twice"


def audit_results(rig: Rig) -> None:
    for target in ("ledger", "view"):
        report = rig.services.command("verify", "--target", target)
        assert report.startswith("PASS"), report


def audit_subscriber(rig: Rig) -> None:
    position, *lines = read_stream(rig, "/snapshot")
    wait_for("the subscriber to catch up", lambda: rig.subscriber.sequence >= position["sequence"])
    ledger = {Fact.of(line["kind"], line): figures_of(line) for line in lines}
    copy = rig.subscriber.facts()
    differing = [fact for fact in ledger.keys() | copy.keys() if ledger.get(fact) != copy.get(fact)]
    require_none("facts differ between the ledger and the subscriber", differing)
    require_none("deliveries were wrong", rig.subscriber.anomalies)


def audit(rig: Rig) -> None:
    audit_history(rig)
    audit_results(rig)
    audit_subscriber(rig)
    require_none("subscriptions are said to need a resync", needing_resync(rig))
    require_none("replies were wrong", rig.journal.wrong_replies)
