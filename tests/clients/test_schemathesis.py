"""Generated requests, valid and not, get no 5xx and no reply outside the schema."""

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import (
    content_type_conformance,
    not_a_server_error,
    response_schema_conformance,
    status_code_conformance,
)

from harness import ROOT, mock_receiver, movement, up

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
OPERATIONS = [
    pytest.param(service, operation.ok(), id=f"{service} {operation.ok().label}")
    for service in ["ingest", "relay", "consumer"]
    for operation in schemathesis.openapi.from_path(ROOT / f"openapi/{service}.json").get_all_operations()
]


@pytest.fixture(scope="module")
def filled():
    """A ledger with something in every list, and the one address that its relay may be given."""
    with up() as stack, mock_receiver() as (port, _):
        stack.example()
        stack.correct()
        stack.write(*(movement(id, "issue", "2026-01-01", n, item="NUT") for id, n in ["a1", "a2", "b3", "c3"]))
        stack.call("ingest", "POST", "/movements?on_invalid=quarantine", {})
        stack.call("ingest", "POST", "/reruns", {"action": "rebuild"})
        yield stack, f"http://127.0.0.1:{port}/"


def confine(case, receiver, existing):
    # The relay must never be given an address to dial but the mock's.
    if case.operation.label.startswith("PUT") and "subscriptions" in case.path:
        if isinstance(case.body, dict) and "url" in case.body:
            case.body["url"] = receiver
        elif not isinstance(case.body, dict):
            case.body = []
    # These two wait by design, and a sequence that never comes ends in the 503 that the API promises.
    for name in ["min_sequence", "wait"]:
        if name in (case.query or {}):
            case.query[name] = 0 if existing else -1
    if existing:
        known = {"ledger": "default", "name": "alerts", "id": "I1" if "movements" in case.path else "1"}
        case.path_parameters = {name: known[name] for name in case.path_parameters or {}}
    # The other operations need the ledger that is filled.
    if case.operation.label == "DELETE /v1/ledgers/{ledger}" and (case.query or {}).get("confirm") == "default":
        case.query["confirm"] = "another"


@pytest.mark.parametrize("service, operation", OPERATIONS)
def test_replies_keep_to_the_schema(filled, service, operation):
    stack, receiver = filled
    if "{name}" in operation.path:
        stack.call("relay", "PUT", "/subscriptions/alerts", {"url": receiver, "start": "beginning"})
    cases = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

    @hypothesis.settings(
        max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
    )
    @hypothesis.given(hypothesis.strategies.one_of(cases), hypothesis.strategies.integers(0, 3))
    def check(case, draw):
        confine(case, receiver, existing=draw < 3)
        case.call_and_validate(base_url=stack.url(service), checks=CHECKS)

    check()
