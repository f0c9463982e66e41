"""Refold's FIFO against beancount's, which nobody here wrote.

The two agree only where their rules do. Beancount has no stock below zero, and does not order the lots of one day, so
the histories have neither a shortfall nor two prices in a day. It never rounds, so the ledger has enough decimals.
"""

import collections
import dataclasses
import datetime
import random
from decimal import Decimal

import pytest
from beancount import loader
from beancount.core import convert, data

from harness import up

DAYS = 150
LOCATIONS = ["north", "south"]


@dataclasses.dataclass(frozen=True)
class Movement:
    day: datetime.date
    quantity: Decimal
    # An issue has none.
    unit_cost: Decimal | None = None


def history(rng):
    """Each day's receipts come before its issues, and some issues empty the stock."""
    movements = []
    stock = Decimal(0)
    day = datetime.date(2025, 1, 1)
    for _ in range(DAYS):
        day += datetime.timedelta(rng.randint(1, 3))
        unit_cost = Decimal(rng.randint(1, 99_999)) / 1000
        for _ in range(rng.randint(0, 2)):
            quantity = Decimal(rng.randint(1, 40_000)) / 1000
            movements.append(Movement(day, quantity, unit_cost))
            stock += quantity
        for _ in range(rng.randint(0, 2)):
            quantity = stock if rng.random() < 0.03 else min(stock, Decimal(rng.randint(1, 25_000)) / 1000)
            if quantity > 0:
                movements.append(Movement(day, -quantity))
                stock -= quantity
    return movements


def booked_by_beancount(movements):
    """The cost of goods and the stock's value on each day."""
    lines = ['2000-01-01 open Assets:Stock "FIFO"', "2000-01-01 open Equity:Outside"]
    for movement in movements:
        cost = "" if movement.unit_cost is None else f"{movement.unit_cost:f} EUR"
        lines += [f'{movement.day} * ""', f"  Assets:Stock {movement.quantity:f} UNIT {{{cost}}}", "  Equity:Outside"]
    entries, errors, _ = loader.load_string("\n".join(lines) + "\n")
    assert errors == []

    cost_of_goods = collections.defaultdict(Decimal)
    value = Decimal(0)
    days = {}
    for transaction in data.filter_txns(entries):
        day = str(transaction.date)
        for posting in transaction.postings:
            if posting.account == "Assets:Stock":
                amount = convert.get_cost(posting).number
                value += amount
                cost_of_goods[day] += max(-amount, 0)
        days[day] = (cost_of_goods[day], value)
    return days


def records(rng, item, movements):
    """The same history as a ledger meets it: in any order, with wrong first revisions and cancelled strays."""
    sent = []
    for number, movement in enumerate(movements):
        record = {
            "id": f"{item}-{number}",
            "revision": 2,
            "type": "receipt" if movement.quantity > 0 else "issue",
            "item": item,
            "location": rng.choice(LOCATIONS),
            "occurred_at": str(movement.day),
            "quantity": f"{abs(movement.quantity):f}",
        }
        if movement.unit_cost is not None:
            prices = [{"unit_cost": movement.unit_cost}, {"cost": movement.unit_cost * movement.quantity}]
            record |= {field: f"{price:f}" for field, price in rng.choice(prices).items()}
        sent.append(record)

        wrong = record | {"revision": 1, "occurred_at": str(rng.choice(movements).day), "quantity": "7"}
        if rng.random() < 0.3:
            sent.append(wrong)
        if rng.random() < 0.1:
            stray = f"{item}-stray-{number}"
            sent += [wrong | {"id": stray}, {"id": stray, "revision": 2, "type": "cancel"}]
    rng.shuffle(sent)
    return sent


@pytest.fixture(scope="module")
def fifo_stack():
    with up() as stack:
        stack.call("ingest", "PATCH", "", {"valuation": {"currency": "EUR", "decimals": 6, "method": "fifo"}})
        yield stack


@pytest.mark.parametrize("seed", range(10))
def test_fifo_costs_the_goods_as_beancount_does(fifo_stack, seed):
    rng = random.Random(seed)
    item = f"ITEM{seed}"
    movements = history(rng)
    unsent = records(rng, item, movements)
    while unsent:
        size = rng.randint(1, 40)
        fifo_stack.write(*unsent[:size])
        del unsent[:size]

    expected = booked_by_beancount(movements)
    assert sum(cost > 0 for cost, _ in expected.values()) > DAYS / 3
    for service, query in [("ingest", ""), ("consumer", "&limit=1000")]:
        rows = fifo_stack.call(service, "GET", f"/values?item={item}{query}")["data"]
        assert {row["day"]: (Decimal(row["issued_value"]), Decimal(row["value"])) for row in rows} == expected, service
