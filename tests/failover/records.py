"""Seeded movements, amendments and cancellations on a few keys."""

import itertools
from collections.abc import Iterator
from random import Random

from tests.clients.harness import movement
from tests.failover.documents import Json
from tests.failover.journal import Write

ITEMS = ["BOLT", "NUT", "PIN", "CLIP", "RIVET", "WASHER"]
SETTINGS = [{"item": item, "location": "main", "opening": 100, "threshold": 60} for item in ITEMS]


def random_record(random: Random, id: str, revision: int = 1) -> Json:
    kind = random.choices(["receipt", "issue", "transfer", "count"], [8, 6, 2, 1])[0]
    day = f"2026-01-{random.randint(1, 20):02}"
    record: Json = movement(id, kind, day, str(random.randint(1, 90)), revision, random.choice(ITEMS))
    return record | {"to_location": "shop"} if kind == "transfer" else record


def writes(seed: str) -> Iterator[Write]:
    """Never two contents for one revision, so no key is blocked, whichever of them are stored."""
    random = Random(seed)
    ids = (f"{seed}-{number}" for number in itertools.count())
    revisions: dict[str, int] = {}
    while True:
        action = random.choices(["move", "amend", "cancel", "invalid"], [12, 5, 2, 1])[0] if revisions else "move"
        if action == "move":
            write = Write([random_record(random, next(ids)) for _ in range(random.randint(1, 3))])
            revisions |= {record["id"]: 1 for record in write.records}
        elif action == "invalid":
            valid = random_record(random, next(ids))
            write = Write([valid, valid | {"id": next(ids), "quantity": "many"}], is_valid=False)
        else:
            id = random.choice(list(revisions))
            revisions[id] += 1
            write = amendment(random, id, revisions[id]) if action == "amend" else cancellation(id, revisions[id])
        if random.random() < 0.25:
            write.idempotency_key = next(ids)
        yield write


def amendment(random: Random, id: str, revision: int) -> Write:
    record = random_record(random, id, revision)
    return Write([record], f"/movements/{id}/amendments", body=record)


def cancellation(id: str, revision: int) -> Write:
    record = {"id": id, "revision": revision, "type": "cancel"}
    return Write([record], f"/movements/{id}/cancellations", body={"revision": revision})
