"""Clients generated from the OpenAPI documents run the worked example."""

import importlib
import subprocess
import sys

from harness import ROOT, movement


class Service:
    def __init__(self, stack, name, folder):
        document, self.package = ROOT / f"openapi/{name}.json", f"refold_{name}"
        flags = ["--path", document, "--meta", "none", "--output-path", folder / self.package]
        command = [sys.executable, "-m", "openapi_python_client", "generate", *flags]
        warnings = subprocess.run(command, check=True, capture_output=True, text=True).stderr.split("WARNING")[1:]
        # The generator has no support for NDJSON or CSV bodies. It must have no other complaint.
        assert [warning for warning in warnings if "Unsupported content" not in warning] == []
        importlib.invalidate_caches()
        self.models = importlib.import_module(f"{self.package}.models")
        self.client = importlib.import_module(self.package).Client(base_url=stack.url(name))

    def call(self, operation, *path, **parameters):
        module = importlib.import_module(f"{self.package}.api.{operation}")
        return module.sync("default", *path, client=self.client, **parameters)


def test_the_worked_example(stack, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    ingest, relay, view = (Service(stack, name, tmp_path) for name in ["ingest", "relay", "consumer"])
    record = ingest.models.RecordInput.from_dict

    ingest.call("write.set_keys", body=ingest.models.SettingsInput("BOLT", "main", opening=100, threshold="60"))
    movements = [
        ("I1", "issue", "2026-01-01", 50),
        ("I2", "issue", "2026-01-02", 20),
        ("R3", "receipt", "2026-01-03", 50),
    ]
    written = ingest.call("write.post_movements", body=[record(movement(*fields)) for fields in movements])
    assert [result.outcome for result in written.results] == ["applied"] * 3
    ingest.call("write.amend_movement", "I1", body=record(movement("I1", "issue", "2026-01-01", 30, revision=2)))
    written = ingest.call("write.cancel_movement", "R3", body=ingest.models.Cancellation(revision=2))

    balances = view.call("view.list_balances", min_sequence=written.sequence)
    assert [(str(row.day), row.close) for row in balances.data] == [("2026-01-01", "70"), ("2026-01-02", "50")]
    assert [str(row.day) for row in view.call("view.list_alerts").data] == ["2026-01-02"]
    events = relay.call("events.list_events", types="alert.*").data
    assert [event.type_ for event in events] == ["alert.raised", "alert.withdrawn", "alert.raised"]
    refusal = ingest.call("write.post_movements", body=record({"type": "sale"}))
    assert (refusal.code, refusal.errors[0].field) == ("invalid_records", "id")
