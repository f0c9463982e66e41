"""Times Tryton's `recompute_cost_price` after one receipt's price has changed.

Usage: tryton_average.py DATABASE_URL, of an empty PostgreSQL database.

The recomputation starts at the amended day, as Tryton's scheduled task does. Setting up, entering the history,
changing the price and ending the transaction are not timed.
"""

import dataclasses
import os
import sys
import time
import urllib.parse
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar

from history import Day, History, read_history, report

T = TypeVar("T")
ROOT_USER = 0


@dataclasses.dataclass(frozen=True)
class Product:
    id: int
    company: int


class Tryton:
    """Tryton with its stock module, in this process."""

    def __init__(self, database_url: str) -> None:
        url = urllib.parse.urlsplit(database_url)
        self.database = url.path.removeprefix("/")
        # Tryton adds the database's name, and would lose the slashes of a URL without a host.
        os.environ["TRYTOND_DATABASE__URI"] = f"postgresql://{url.netloc or '@'}/?{url.query}"

        # Tryton reads its configuration as it is imported.
        from trytond import backend
        from trytond.pool import Pool

        backend.Database(self.database).connect().init()
        self.pool = Pool(self.database)
        self.pool.init(update=["stock"], lang=["en"], activatedeps=True, indexes=True)

    def model(self, name: str) -> Any:
        return self.pool.get(name)

    def transact(self, work: Callable[[], T], company: int | None = None, keep: bool = True) -> T:
        """Starts again with the locks that the work turns out to need, as Tryton's server does."""
        from trytond.transaction import Transaction, TransactionError

        locks: dict[str, Any] = {}
        while True:
            with Transaction().start(self.database, ROOT_USER, context={"company": company}, **locks) as transaction:
                try:
                    result = work()
                except TransactionError as error:
                    transaction.rollback()
                    error.fix(locks)
                    continue
                if not keep:
                    transaction.rollback()
                return result

    def create(self, name: str, /, **fields: Any) -> int:
        (record,) = self.model(name).create([fields])
        return int(record.id)

    def find(self, name: str, /, **fields: Any) -> int:
        (record,) = self.model(name).search([(field, "=", value) for field, value in fields.items()])
        return int(record.id)

    def analyze(self) -> None:
        from trytond.transaction import Transaction

        Transaction().connection.cursor().execute("ANALYZE")


def create_company(tryton: Tryton) -> int:
    currency = tryton.create("currency.currency", name="Euro", code="EUR", symbol="€")
    return tryton.create("company.company", party=tryton.create("party.party", name="Shop"), currency=currency)


def create_product(tryton: Tryton) -> int:
    unit = tryton.find("product.uom", name="Unit")
    template = tryton.create(
        "product.template", name="Bolt", type="goods", default_uom=unit, cost_price_method="average"
    )
    return tryton.create("product.product", template=template, cost_price=Decimal(0))


def enter_day(tryton: Tryton, product: Product, day: Day) -> int:
    """Makes the day's moves and does them. Gives the receipt's id."""
    supplier, storage, customer = (tryton.find("stock.location", code=code) for code in ["SUP", "STO", "CUS"])
    shared = {
        "product": product.id,
        "company": product.company,
        "unit": tryton.find("product.uom", name="Unit"),
        "currency": tryton.find("currency.currency", code="EUR"),
        "effective_date": day.day,
    }
    receipt = {"from_location": supplier, "to_location": storage, "quantity": day.received, "unit_price": day.unit_cost}
    issue = {"from_location": storage, "to_location": customer, "quantity": day.issued, "unit_price": Decimal(0)}
    move = tryton.model("stock.move")
    moves = move.create([shared | receipt, shared | issue])
    move.do(moves)
    return int(moves[0].id)


def recompute(tryton: Tryton, product: Product, receipt: int, history: History) -> tuple[float, Decimal]:
    """Gives the seconds that it took, and the new cost of one unit."""
    move = tryton.model("stock.move")
    products = tryton.model("product.product")
    move.write([move(receipt)], {"unit_price": history.amended_cost})
    started = time.perf_counter()
    products.recompute_cost_price([products(product.id)], start=history.days[history.amended_index].day)
    seconds = time.perf_counter() - started
    return seconds, products(product.id).cost_price


def main() -> None:
    history = read_history()
    tryton = Tryton(sys.argv[1])
    company = tryton.transact(lambda: create_company(tryton))
    product = Product(tryton.transact(lambda: create_product(tryton), company), company)
    receipts = tryton.transact(lambda: [enter_day(tryton, product, day) for day in history.days], company)
    tryton.transact(tryton.analyze)

    # Each round is rolled back, so that the next has the same work to do.
    receipt = receipts[history.amended_index]
    rounds = [
        tryton.transact(lambda: recompute(tryton, product, receipt, history), company, keep=False)
        for _ in range(history.rounds)
    ]
    _, unit_cost = rounds[-1]
    quantity = sum(day.received - day.issued for day in history.days)
    report([seconds for seconds, _ in rounds], quantity * unit_cost)


if __name__ == "__main__":
    main()
