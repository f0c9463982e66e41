"""PgBouncer with the manual's configuration."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx

from harness import REFOLD, movement, up
from servers import pgbouncer

LEDGERS = [f"shop-{number}" for number in range(12)]


def test_up_fits_a_pool_of_20_under_load(postgres):
    with pgbouncer(postgres, "session") as url, up("--database-url", url) as stack, httpx.Client(timeout=60) as http:

        def work(client):
            ledger = f"/v1/ledgers/{LEDGERS[client % len(LEDGERS)]}"
            for number in range(10):
                receipt = movement(f"{client}-{number}", "receipt", "2026-01-01", 1)
                written = http.post(f"{stack.url('ingest')}{ledger}/movements", json=receipt).raise_for_status()
                http.get(f"{stack.url('ingest')}{ledger}/movements").raise_for_status()
                http.get(f"{stack.url('relay')}{ledger}/events").raise_for_status()
                fresh = {"min_sequence": written.json()["sequence"]}
                http.get(f"{stack.url('consumer')}{ledger}/balances", params=fresh).raise_for_status()

        for ledger in LEDGERS:
            http.put(f"{stack.url('ingest')}/v1/ledgers/{ledger}", json={}).raise_for_status()
        with ThreadPoolExecutor(48) as clients:
            list(clients.map(work, range(48)))

        for ledger in LEDGERS:
            balances = http.get(f"{stack.url('consumer')}/v1/ledgers/{ledger}/balances").json()["data"]
            assert [balance["close"] for balance in balances] == ["40"]


def test_transaction_mode_is_refused_at_start(postgres):
    with pgbouncer(postgres, "transaction") as url:
        command = [REFOLD, "up", "--port", "0", "--database-url", url]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode != 0 and "pool_mode = session" in result.stderr
