"""The manual's TypeScript compiles and runs, and so does a read of every list's rows."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import ROOT, SERVICES, Stack, documented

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
