"""The manual's TypeScript compiles and runs, and so does a read of every list's rows."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import ROOT, SERVICES, Stack, documented, movement

TOOLS = ROOT / "tests/clients/typescript"


@pytest.fixture(scope="module")
def project(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("typescript")
    shutil.copy(TOOLS / "package.json", folder)
    (folder / "node_modules").symlink_to(TOOLS / "node_modules")
    for name in SERVICES:
        run(folder, "openapi-typescript", ROOT / f"openapi/{name}.json", "--output", f"{name}.d.ts")
    return folder


def run(folder: Path, tool: str, *arguments: str | Path) -> None:
    subprocess.run([TOOLS / "node_modules/.bin" / tool, *arguments], cwd=folder, check=True)


def compile_program(folder: Path, name: str, source: str) -> None:
    (folder / f"{name}.ts").write_text(source)
    run(folder, "tsc", "--strict", "--skipLibCheck", "--target", "es2022", "--module", "nodenext", f"{name}.ts")


def list_paths(name: str) -> Iterator[str]:
    document = json.loads((ROOT / f"openapi/{name}.json").read_text())
    for path, item in document["paths"].items():
        content = item.get("get", {}).get("responses", {}).get("200", {}).get("content", {})
        schema_name = content.get("application/json", {}).get("schema", {}).get("$ref", "").split("/")[-1]
        if "data" in document["components"]["schemas"].get(schema_name, {}).get("properties", {}):
            yield path


def test_the_documented_program_reads_balances(project: Path, stack: Stack) -> None:
    stack.example()
    compile_program(
        project, "manual", documented("api.md", "ts").replace("http://127.0.0.1:7072", stack.url("consumer"))
    )
    printed = subprocess.run(["node", "manual.js"], cwd=project, check=True, capture_output=True, text=True).stdout
    assert printed.splitlines() == ["2026-01-01 50", "2026-01-02 30", "2026-01-03 80"]


def test_every_list_has_typed_rows(project: Path) -> None:
    lines = ['import createClient from "openapi-fetch";', "declare const params: any;"]
    for name in SERVICES:
        lines.append(f'import type {{ paths as {name} }} from "./{name}.js";')
        client = f"createClient<{name}, `application/${{string}}`>()"
        reads = [
            f'(await {client}.GET("{path}", {{ params }})).data!.data satisfies object[];' for path in list_paths(name)
        ]
        assert reads
        lines += reads
    compile_program(project, "lists", "\n".join(lines))


REPORTS = """
import createClient from "openapi-fetch";
import type { paths } from "./ingest.js";

const ingest = createClient<paths, `application/${string}`>({ baseUrl: "INGEST" });
const path = { ledger: "default" };
const key = { item: "BOLT", location: "main" };
const summary = await ingest.GET("/v1/ledgers/{ledger}/summary", { params: { path, query: { from: "2026-01-02" } } });
const card = await ingest.GET("/v1/ledgers/{ledger}/card", { params: { path, query: key } });
const counts = await ingest.GET("/v1/ledgers/{ledger}/counts", { params: { path } });
const changes = await ingest.GET("/v1/ledgers/{ledger}/changes", { params: { path, query: { since: "2" } } });
const locks = await ingest.GET("/v1/ledgers/{ledger}/locks", { params: { path } });
console.log(summary.data!.data.map((row) => `${row.opening} ${row.closing}`).join());
console.log(card.data!.data.map((row) => row.balance).join());
console.log(counts.data!.data.map((row) => row.variance).join());
console.log(changes.data!.data.map((row) => `${row.change} ${row.id}`).join());
console.log(locks.data!.data.map((row) => row.closed_through).join());
"""


def test_a_program_reads_every_report(project: Path, stack: Stack) -> None:
    stack.example()
    stack.write(movement("C4", "count", "2026-01-04", 75))
    stack.call("ingest", "PATCH", "", {"closed_through": "2026-01-31"})
    compile_program(project, "reports", REPORTS.replace("INGEST", stack.url("ingest")))
    printed = subprocess.run(["node", "reports.js"], cwd=project, check=True, capture_output=True, text=True).stdout
    assert printed.splitlines() == ["50 75", "50,30,80,75", "-5", "added C4", "2026-01-31"]


BOOK = """
import createClient from "openapi-fetch";
import type { paths } from "./ingest.js";

const ingest = createClient<paths, `application/${string}`>({ baseUrl: "INGEST" });
const ledger = { ledger: "default" };
const path = { ...ledger, id: "DN-1" };
const key = { item: "BOLT", location: "main" };
const lines = [{ line: "1", type: "receipt" as const, quantity: 5, ...key }];
const note = { revision: 1, occurred_at: "2026-01-05", lines };

await ingest.PUT("/v1/ledgers/{ledger}/documents/{id}", { params: { path }, body: note });
await ingest.POST("/v1/ledgers/{ledger}/documents", {
  params: { path: ledger, query: { changeset: "notes" } },
  body: [{ id: "DN-2", ...note }],
});
const read = await ingest.GET("/v1/ledgers/{ledger}/documents/{id}", { params: { path } });
await ingest.POST("/v1/ledgers/{ledger}/documents/{id}/cancellations", {
  params: { path, header: { "If-Match": read.response.headers.get("ETag")! } },
  body: {},
});
const documents = await ingest.GET("/v1/ledgers/{ledger}/documents", { params: { path: ledger } });
console.log(documents.data!.data.map((row) => row.state).join());

const changesets = await ingest.GET("/v1/ledgers/{ledger}/changesets", { params: { path: ledger } });
const reverted = await ingest.POST("/v1/ledgers/{ledger}/changesets/{name}/revert", {
  params: { path: { ...ledger, name: changesets.data!.data[0].name } },
  body: { reason: "a test" },
});
console.log(reverted.data!.changeset, reverted.data!.documents);

await ingest.PATCH("/v1/ledgers/{ledger}", { params: { path: ledger }, body: { policy: { on_negative: "reject" } } });
const { error } = await ingest.POST("/v1/ledgers/{ledger}/movements", {
  params: { path: ledger },
  body: { id: "I1", type: "issue", occurred_at: "2026-01-06", quantity: 1, ...key },
});
console.log(error!.code, error!.available);
"""


def test_a_program_keeps_documents_reverts_and_is_guarded(project: Path, stack: Stack) -> None:
    compile_program(project, "book", BOOK.replace("INGEST", stack.url("ingest")))
    printed = subprocess.run(["node", "book.js"], cwd=project, check=True, capture_output=True, text=True).stdout
    assert printed.splitlines() == ["cancelled,applied", "revert:notes 1", "insufficient_stock 0"]


VALUES = """
import createClient from "openapi-fetch";
import type { paths as Consumer } from "./consumer.js";
import type { paths as Ingest } from "./ingest.js";

const ingest = createClient<Ingest, `application/${string}`>({ baseUrl: "INGEST" });
const view = createClient<Consumer, `application/${string}`>({ baseUrl: "VIEW" });
const path = { ledger: "default" };
const key = { item: "BOLT", location: "main" };

await ingest.PATCH("/v1/ledgers/{ledger}", { params: { path }, body: { valuation: { currency: "EUR" } } });
await ingest.PATCH("/v1/ledgers/{ledger}/items", { params: { path }, body: { item: "BOLT", method: "fifo" } });
const written = await ingest.POST("/v1/ledgers/{ledger}/movements", {
  params: { path },
  body: { id: "R1", revision: 1, type: "receipt", occurred_at: "2026-01-01", quantity: 4, cost: "10", ...key },
});
const journal = await ingest.GET("/v1/ledgers/{ledger}/journal", { params: { path } });
console.log(journal.data!.data.map((line) => `${line.debit} ${line.amount}`).join());

const query = { min_sequence: written.data!.sequence };
const values = await view.GET("/v1/ledgers/{ledger}/values", { params: { path, query } });
console.log(values.data!.data.map((row) => `${row.day} ${row.value}`).join());
const valuation = await view.GET("/v1/ledgers/{ledger}/valuation", { params: { path, query: { on: "2026-01-31" } } });
console.log(valuation.data!.total, valuation.data!.data[0].unit_cost);
"""


def test_a_program_values_the_stock(project: Path, stack: Stack) -> None:
    source = VALUES.replace("INGEST", stack.url("ingest")).replace("VIEW", stack.url("consumer"))
    compile_program(project, "values", source)
    printed = subprocess.run(["node", "values.js"], cwd=project, check=True, capture_output=True, text=True).stdout
    assert printed.splitlines() == ["inventory 10.00", "2026-01-01 10.00", "10.00 2.5"]
