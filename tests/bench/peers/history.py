"""What the benchmark gives a peer on its standard input, and what it takes back."""

import dataclasses
import datetime
import json
import sys
from decimal import Decimal


@dataclasses.dataclass(frozen=True)
class Day:
    """One priced receipt, and then one issue."""

    day: datetime.date
    received: int
    unit_cost: Decimal
    issued: int


@dataclasses.dataclass(frozen=True)
class History:
    """One item that never goes below zero, and a new price for one of its days."""

    days: list[Day]
    amended_index: int
    amended_cost: Decimal
    rounds: int

    def amended_days(self) -> list[Day]:
        days = list(self.days)
        days[self.amended_index] = dataclasses.replace(days[self.amended_index], unit_cost=self.amended_cost)
        return days


def read_history() -> History:
    given = json.load(sys.stdin)
    days = [
        Day(datetime.date.fromisoformat(day["day"]), day["received"], Decimal(day["unit_cost"]), day["issued"])
        for day in given["days"]
    ]
    return History(days, given["amend"]["index"], Decimal(given["amend"]["unit_cost"]), given["rounds"])


def report(seconds: list[float], value: Decimal) -> None:
    """Each round's time, and the stock's final value to the cent."""
    print(json.dumps({"seconds": seconds, "value": f"{value:.2f}"}))
