"""Times beancount booking the amended history by FIFO. Python's start and the parsing are not timed."""

import sys
import time
from decimal import Decimal

from beancount.core import data
from beancount.core.convert import get_cost
from beancount.core.inventory import Inventory
from beancount.parser import booking, parser

from history import Day, read_history, report

ACCOUNTS = """
1900-01-01 open Assets:Stock "FIFO"
1900-01-01 open Liabilities:Supplier
1900-01-01 open Expenses:Goods
"""


def journal(days: list[Day]) -> str:
    entries = [ACCOUNTS]
    for day in days:
        receipt = f"Assets:Stock {day.received} UNIT {{{day.unit_cost} EUR}}"
        entries.append(f'{day.day} * "receipt"\n  {receipt}\n  Liabilities:Supplier\n')
        if day.issued:
            entries.append(f'{day.day} * "issue"\n  Assets:Stock -{day.issued} UNIT {{}}\n  Expenses:Goods\n')
    return "\n".join(entries)


def stock_value(booked: list[data.Directive]) -> Decimal:
    stock = Inventory()
    for transaction in data.filter_txns(booked):
        for posting in transaction.postings:
            if posting.account == "Assets:Stock":
                stock.add_amount(get_cost(posting))
    return stock.get_currency_units("EUR").number or Decimal(0)


def main() -> None:
    history = read_history()
    text = journal(history.amended_days())
    seconds = []
    for _ in range(history.rounds):
        entries, parse_errors, options = parser.parse_string(text)
        started = time.perf_counter()
        booked, booking_errors = booking.book(entries, options)
        seconds.append(time.perf_counter() - started)
        if errors := parse_errors + booking_errors:
            sys.exit(f"beancount refused the history: {errors[0].message}")
    report(seconds, stock_value(booked))


if __name__ == "__main__":
    main()
