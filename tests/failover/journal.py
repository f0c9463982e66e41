"""Sends writes, and remembers what Refold said of each record."""

import dataclasses
import enum

import httpx

from tests.failover.documents import Json
from tests.failover.services import Replica


class Outcome(enum.Enum):
    ACKNOWLEDGED = "acknowledged"
    REFUSED = "refused"
    UNKNOWN = "unknown"


@dataclasses.dataclass
class Write:
    records: list[Json]
    path: str = "/movements"
    # The records themselves, unless the route wants another form.
    body: Json | None = None
    idempotency_key: str | None = None
    is_valid: bool = True
    # Over all its attempts: a refusal does not take back what an earlier one may have stored.
    outcome: Outcome | None = None


class Journal:
    def __init__(self) -> None:
        self.writes: list[Write] = []
        self.wrong_replies: list[str] = []

    def send(self, write: Write, ingest: Replica, timeout: float = 30) -> bool:
        """Makes one attempt, and says whether it was acknowledged."""
        outcome = self.attempt(write, ingest, timeout)
        if outcome is Outcome.UNKNOWN and not write.is_valid:
            # Whatever became of the reply, nothing of it may be stored.
            outcome = Outcome.REFUSED
        if write.outcome is None:
            self.writes.append(write)
        if write.outcome in (None, Outcome.REFUSED) or outcome is Outcome.ACKNOWLEDGED:
            write.outcome = outcome
        return outcome is Outcome.ACKNOWLEDGED

    def attempt(self, write: Write, ingest: Replica, timeout: float) -> Outcome:
        headers = {"Idempotency-Key": write.idempotency_key} if write.idempotency_key else {}
        try:
            reply = ingest.request(
                "POST", write.path, json=write.body or write.records, headers=headers, timeout=timeout
            )
        except httpx.ConnectError:
            return Outcome.REFUSED
        except httpx.TransportError:
            return Outcome.UNKNOWN

        # A replica that was frozen in the middle of a request may answer 408.
        if reply.status_code not in (200 if write.is_valid else 422, 408, 429, 503):
            self.wrong_replies.append(f"{ingest.name} answered {reply.status_code} {reply.text} to {write}")
        if reply.is_success:
            return Outcome.ACKNOWLEDGED
        return Outcome.UNKNOWN if reply.json()["code"] == "outcome_unknown" else Outcome.REFUSED

    def records(self, outcome: Outcome) -> list[Json]:
        return [record for write in self.writes if write.outcome is outcome for record in write.records]
