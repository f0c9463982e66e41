"""Clients generated from the OpenAPI documents run the worked example, and call every operation."""

import datetime
import importlib
import json
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import pytest
from standardwebhooks import Webhook

from harness import ROOT, SECRET, SERVICES, Stack, mock_receiver, movement, psql, until, up

DAY = datetime.date(2026, 1, 2)
BOLT = {"item": "BOLT", "location": "main"}


@pytest.fixture(scope="module", autouse=True)
def generated(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    folder = tmp_path_factory.mktemp("generated")
    documents = {name: ROOT / f"openapi/{name}.json" for name in SERVICES}
    documents["first_relay"] = ROOT / "tests/fixtures/release-1/relay.openapi.json"
    for name, document in documents.items():
        flags = ["--path", document, "--meta", "none", "--output-path", folder / f"refold_{name}"]
        command = [sys.executable, "-m", "openapi_python_client", "generate", *flags]
        warnings = subprocess.run(command, check=True, capture_output=True, text=True).stderr.split("WARNING")[1:]
        # The generator cannot send NDJSON or CSV. It must have no other complaint.
        assert [warning for warning in warnings if "Unsupported content type" not in warning] == []
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield


class Service:
    def __init__(self, stack: Stack, name: str) -> None:
        self.package = f"refold_{name}"
        self.models = importlib.import_module(f"{self.package}.models")
        self.client = importlib.import_module(self.package).Client(base_url=stack.url(name))
        paths = json.loads((ROOT / f"openapi/{name}.json").read_text())["paths"]
        self.tags = {entry["operationId"]: entry["tags"][0] for item in paths.values() for entry in item.values()}
        self.uncalled = set(self.tags)

    def send(self, operation: str, *path: object, **parameters: Any) -> Any:
        module = importlib.import_module(f"{self.package}.api.{self.tags[operation]}.{operation}")
        return module.sync_detailed(*path, client=self.client, **parameters)

    def call_at(self, operation: str, *path: object, **parameters: Any) -> Any:
        """An operation counts as called only once it has succeeded."""
        response = self.send(operation, *path, **parameters)
        assert response.status_code < 300, response.content
        assert response.parsed is not None or response.status_code == 204
        self.uncalled.discard(operation)
        return response.parsed

    def call(self, operation: str, *path: object, **parameters: Any) -> Any:
        return self.call_at(operation, "default", *path, **parameters)


def test_the_worked_example(stack: Stack) -> None:
    ingest, relay, view = (Service(stack, name) for name in SERVICES)
    record = ingest.models.RecordInput.from_dict
    written = write_the_example(ingest)

    balances = view.call("list_balances", min_sequence=written.sequence)
    assert [(str(row.day), row.close) for row in balances.data] == [("2026-01-01", "70"), ("2026-01-02", "50")]
    assert [str(row.day) for row in view.call("list_alerts").data] == ["2026-01-02"]
    events = relay.call("list_events", types="alert.*").data
    assert [event.type_ for event in events] == ["alert.raised", "alert.withdrawn", "alert.raised"]
    refusal = ingest.send("post_movements", "default", body=record({"type": "sale"})).parsed
    assert (refusal.code, refusal.errors[0].field) == ("invalid_records", "id")


def test_a_client_of_the_first_release_parses_the_events_of_values(stack: Stack) -> None:
    stack.call("ingest", "PATCH", "", {"valuation": {"currency": "EUR"}})
    stack.write({**movement("R1", "receipt", "2026-01-02", 4), "cost": "10"})
    stack.write({"id": "R1", "revision": 2, "type": "cancel"})
    client = importlib.import_module("refold_first_relay").Client(base_url=stack.url("relay"))
    list_events = importlib.import_module("refold_first_relay.api.events.list_events")
    events = list_events.sync("default", client=client, location="*").data
    assert [event.type_ for event in events] == ["value.stated", "item.stated", "value.withdrawn"]
    assert (events[0].item, events[0].location, events[0].day, events[0]["value"]) == ("BOLT", "*", DAY, "10.00")


def test_every_operation_is_called() -> None:
    with up("--view-secret", SECRET, "--rerun-workers", "0") as stack, mock_receiver() as (port, received):
        ingest, relay, view = services = [Service(stack, name) for name in SERVICES]
        for service in services:
            assert service.call_at("get_health").status == "ok"
            assert service.call_at("get_readiness").status == "ready"
            assert "refold_database_up 1" in service.call_at("get_metrics")
        written = write_the_example(ingest)
        read_the_ledger(ingest)
        read_the_reports(ingest)
        read_the_view(view, written.sequence)
        steer_a_subscription(relay, f"http://127.0.0.1:{port}/")
        deliver_to_the_view(view, received[0][1])
        keep_documents(ingest)
        undo(ingest)
        guard(ingest)
        repair(ingest, stack)
        manage_ledgers(ingest)
        value_the_stock(ingest, relay, view)
    assert [service.uncalled for service in services] == [set()] * 3


def write_the_example(ingest: Service) -> Any:
    record = ingest.models.RecordInput.from_dict
    ingest.call("set_keys", body=ingest.models.SettingsInput("BOLT", "main", opening=100, threshold="60"))
    movements = [
        ("I1", "issue", "2026-01-01", 50),
        ("I2", "issue", "2026-01-02", 20),
        ("R3", "receipt", "2026-01-03", 50),
    ]
    written = ingest.call("post_movements", body=[record(movement(*fields)) for fields in movements])
    assert [result.outcome for result in written.results] == ["applied"] * 3
    ingest.call("amend_movement", "I1", body=record(movement("I1", "issue", "2026-01-01", 30, revision=2)))
    return ingest.call("cancel_movement", "R3", body=ingest.models.Cancellation(revision=2))


def assert_whole(ndjson: str) -> None:
    *lines, last = ndjson.splitlines()
    assert json.loads(last) == {"kind": "count", "count": len(lines)}


def read_the_ledger(ingest: Service) -> None:
    assert ingest.call("get_commit").commit == 4
    assert len(ingest.call("list_keys").data) == 1
    assert len(ingest.call("list_balances", **BOLT).data) == 2
    assert ingest.call("list_movements").data[0].id == "I1"
    assert ingest.call("get_movement", "I1").id == "I1"
    found = ingest.call("look_up", body=ingest.models.Lookup(movements=["R3", "other"])).movements
    assert [(row.record.id, row.state) for row in found] == [("R3", "cancelled")]
    assert ingest.call("explain_close", **BOLT, day=DAY).close == "50"
    assert ingest.call("list_corrections", **BOLT).data[-1].movements[0].id == "I1"
    assert ingest.call("list_conflicts").data == []
    assert ingest.call("list_duplicates").data == []
    assert_whole(ingest.call("get_history"))
    assert_whole(ingest.call("get_snapshot"))


def read_the_reports(ingest: Service) -> None:
    [row] = ingest.call("list_summary", from_=DAY, to=DAY, group_by="item").data
    assert (row.item, row.opening, row.issued, row.closing) == ("BOLT", "70", "20", "50")
    assert [(row.id, row.balance) for row in ingest.call("list_card", **BOLT).data] == [("I1", "70"), ("I2", "50")]
    assert ingest.call("list_counts").data == []
    amended, cancelled = ingest.call("list_changes", since="2").data
    assert (amended.then.quantity, amended.now.quantity, cancelled.change) == ("50", "30", "cancelled")
    assert ingest.call("list_changes", since="0").data[0].now.opening == "100"
    assert ingest.call("list_locks").data == []


def read_the_view(view: Service, sequence: int) -> None:
    assert view.call("get_position", min_sequence=sequence).sequence == sequence
    assert len(view.call_at("list_ledgers").data) == 1
    for name, rows in {"balances": 2, "alerts": 1, "recoveries": 0, "shortages": 1, "keys": 1, "stock": 1}.items():
        assert len(view.call(f"list_{name}").data) == rows
    assert_whole(view.call("get_snapshot"))


def steer_a_subscription(relay: Service, url: str) -> None:
    models = relay.models
    assert len(relay.call("list_events").data) == 15
    made = relay.call(
        "put_subscription", "all", body=models.SubscriptionInput.from_dict({"url": url, "start": "beginning"})
    )
    until(lambda: relay.call("get_subscription", "all").lag == 0)
    assert len(relay.call("list_subscriptions").data) == 2
    assert relay.call("list_attempts", "all").data[0].status == 204
    assert relay.call("pause_subscription", "all").state == "paused"
    assert relay.call("replay_subscription", "all", body=models.Replay(after=6)).sequence == 6
    assert relay.call("resume_subscription", "all").state == "active"
    assert relay.call("test_subscription", "all").status == 204
    assert relay.call("resync_subscription", "all").epoch > made.epoch
    assert relay.call("resync_subscription", "all", body=models.Resync(reason="lost")).resync_reason == "lost"
    assert relay.call("rotate_secret", "all").secret.startswith("whsec_")
    assert relay.call("rotate_secret", "all", body=None).secret.startswith("whsec_")
    assert relay.call("rotate_secret", "all", body=models.Rotation(secret=SECRET)).secret == SECRET
    relay.call("delete_subscription", "all")


def signed(body: Any) -> dict[str, Any]:
    """The signature covers the bytes that the client will send."""
    now = datetime.datetime.now(datetime.UTC)
    signature = Webhook(SECRET).sign("key", now, json.dumps(body.to_dict(), separators=(",", ":")))
    timestamp = str(int(now.timestamp()))
    return {"body": body, "webhook_id": "key", "webhook_timestamp": timestamp, "webhook_signature": signature}


def deliver_to_the_view(view: Service, body: bytes) -> None:
    delivery = view.models.Delivery.from_dict(json.loads(body))
    delivery.data.ledger = "elsewhere"
    position = view.call_at("receive_batch", **signed(delivery))
    assert position.sequence == 15
    views = [{"ledger": ledger, "position": position.to_dict()} for ledger in ["elsewhere", "unknown"]]
    expected = view.models.ExpectedPositions.from_dict({"views": views})
    assert view.call_at("check_positions", **signed(expected)).moved == ["unknown"]
    deletion = view.models.Deletion.from_dict(
        {"ledger": "elsewhere", "deleted_at": "2026-01-01T00:00:00Z", "next_epoch": delivery.data.epoch + 1}
    )
    view.call_at("receive_deletion", **signed(deletion))
    assert view.send("get_position", "elsewhere").parsed.code == "ledger_not_found"


def keep_documents(ingest: Service) -> None:
    document = ingest.models.DocumentInput.from_dict
    line = {"line": "1", "type": "receipt", "quantity": 5, **BOLT}
    note = {"revision": 1, "occurred_at": "2026-01-05", "lines": [line]}
    assert ingest.call("put_document", "DN-1", body=document(note)).results[0].outcome == "applied"
    ingest.call("post_documents", body=[document({"id": "DN-2", **note})], changeset="notes")
    assert [(row.document, row.line) for row in ingest.call("get_document", "DN-1").lines] == [("DN-1", "1")]
    ingest.call("cancel_document", "DN-1", body=ingest.models.Cancellation(), if_match='"1"')
    assert [row.state for row in ingest.call("list_documents").data] == ["cancelled", "applied"]


def undo(ingest: Service) -> None:
    assert [row.name for row in ingest.call("list_changesets").data] == ["notes"]
    assert ingest.call("revert_changeset", "notes", body=ingest.models.RevertInput(reason="a test")).documents == 1


def guard(ingest: Service) -> None:
    policy = ingest.models.PeriodLock.from_dict({"policy": {"on_negative": "reject"}})
    assert ingest.call("lock_period", body=policy).policy.on_negative == "reject"
    issue = ingest.models.RecordInput.from_dict(movement("I9", "issue", "2026-01-02", 51))
    refusal = ingest.send("post_movements", "default", body=issue).parsed
    assert (refusal.code, refusal.day, refusal.available) == ("insufficient_stock", DAY, "50")


def repair(ingest: Service, stack: Stack) -> None:
    models = ingest.models
    rerun = ingest.call("queue_reruns", body=models.RerunInput.from_dict({"action": "rebuild"})).data[0]
    assert len(ingest.call("list_reruns").data) == 1
    psql(stack.database_url, "UPDATE ledger.reruns SET state = 'dead', finished_at = now()")
    assert ingest.call("get_rerun", rerun.id).state == "dead"
    assert ingest.call("retry_rerun", rerun.id).state == "pending"
    assert ingest.call("dismiss_rerun", rerun.id).state == "dismissed"

    stack.call("ingest", "POST", "/movements?on_invalid=quarantine", {})
    [quarantined] = ingest.call("list_quarantine").data
    ingest.call("dismiss_quarantined", quarantined.id, body=models.QuarantineDismissal(reason="a test"))
    assert ingest.call("get_damage").losses == []
    assert ingest.call("accept_losses", body=models.LossAcceptance(reason="a test")).records == 0


def manage_ledgers(ingest: Service) -> None:
    models = ingest.models
    assert ingest.call_at("put_ledger", "other", body=models.LedgerInput(time_zone="UTC")).name == "other"
    assert len(ingest.call_at("list_ledgers").data) == 2
    ingest.call_at("lock_period", "other", body=models.PeriodLock(closed_through=DAY))
    assert ingest.call_at("get_ledger", "other").closed_through == DAY
    ingest.call_at("delete_ledger", "other", confirm="other")
    assert len(ingest.call_at("list_ledgers").data) == 1


def value_the_stock(ingest: Service, relay: Service, view: Service) -> None:
    models = ingest.models
    ingest.call_at("put_ledger", "valued", body=models.LedgerInput())
    terms = models.PeriodLock(valuation=models.ValuationInput(currency="EUR", method="fifo"))
    assert ingest.call_at("lock_period", "valued", body=terms).valuation.decimals == 2
    ingest.call_at("set_items", "valued", body=models.ItemInput(item="BOLT", unit_cost="2"))
    records = [{**movement("R1", "receipt", "2026-01-01", 4), "cost": "10"}, movement("I2", "issue", "2026-01-02", 1)]
    written = ingest.call_at("post_movements", "valued", body=[models.RecordInput.from_dict(row) for row in records])

    [item] = ingest.call_at("list_items", "valued").data
    assert (item.item, item.method, item.unit_cost) == ("BOLT", "fifo", "2")
    assert [row.value for row in ingest.call_at("list_values", "valued").data] == ["10.00", "7.50"]
    [line] = ingest.call_at("list_journal", "valued", from_=DAY, to=DAY).data
    assert (line.debit, line.credit, line.amount) == ("cost_of_goods_sold", "inventory", "2.50")
    events = relay.call_at("list_events", "valued", types="value.*").data
    assert [event.issued_value for event in events] == ["0.00", "2.50"]

    values = view.call_at("list_values", "valued", min_sequence=written.sequence).data
    assert [row.value for row in values] == ["10.00", "7.50"]
    by_location = view.models.ListValuationGroupBy.LOCATION
    valuation = view.call_at("list_valuation", "valued", on=DAY, group_by=by_location)
    assert [(row.location, row.quantity, row.unit_cost) for row in valuation.data] == [("main", "3", "2.5")]
    assert valuation.total == "7.50"
