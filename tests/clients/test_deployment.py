"""The Compose files' own commands and environment, against a PostgreSQL that wants a password."""

import contextlib
import json
import os
import subprocess

import pytest

from harness import REFOLD, ROOT, Stack, free_ports, process, until
from servers import PASSWORD

SECRETS = {
    "POSTGRES_PASSWORD": PASSWORD,
    "REFOLD_ADMIN_TOKEN": "an-admin-token-for-this-test",
    "REFOLD_VIEW_SECRET": "whsec_dGhlIHZpZXcncyBzZWNyZXQgaW4gdGhlIHRlc3Rz",
}


def compose_config(secrets, file="compose.yaml"):
    command = ["docker-compose", "--file", file, "--env-file", os.devnull, "--profile", "tools"]
    command += ["config", "--format", "json"]
    return subprocess.run(
        command, cwd=ROOT, env={"PATH": os.environ["PATH"], **secrets}, capture_output=True, check=False
    )


@pytest.mark.parametrize("file", ["compose.yaml", "compose.citus.yaml"])
@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(missing, file):
    result = compose_config({name: value for name, value in SECRETS.items() if name != missing}, file)
    assert result.returncode != 0 and missing.encode() in result.stderr


def test_each_service_runs_with_the_compose_files_command_and_environment(postgres, tmp_path):
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    stack = Stack(free_ports(), SECRETS["REFOLD_ADMIN_TOKEN"])

    def here(text):
        """Only the containers' addresses change."""
        text = text.replace("postgres:5432", f"127.0.0.1:{postgres.port}")
        for offset, name in enumerate(["ingest", "relay", "consumer"]):
            text = text.replace(f"//{name}:", "//127.0.0.1:")
            text = text.replace(f":{7070 + offset}", f":{stack.port + offset}")
        return text

    with contextlib.ExitStack() as running:
        for service in (services[name] for name in ["ingest", "relay", "consumer"]):
            environment = {name: here(value) for name, value in service["environment"].items()}
            running.enter_context(process(REFOLD, *map(here, service["command"]), env=environment))
            health = [here(word) for word in service["healthcheck"]["test"][1:]]
            until(lambda health=health: subprocess.call(health) == 0)
        stack.example()
        stack.correct()
        urls = ["--ingest-url", stack.url("ingest"), "--view-url", stack.url("consumer")]
        subprocess.run([REFOLD, "verify", "--token", stack.token, *urls], check=True)

        tools = {"PATH": os.environ["PATH"]} | {
            name: here(value) for name, value in services["tools"]["environment"].items()
        }
        for command in (["backup", "refold.dump"], ["restore", "refold.dump", "--replace"]):
            subprocess.run([REFOLD, *command], env=tools, cwd=tmp_path, check=True)


def test_the_tools_image_has_the_servers_version_of_postgresql():
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    dockerfile = (ROOT / "Dockerfile").read_text().splitlines()
    assert f"ARG POSTGRES_VERSION={services['postgres']['image'].removeprefix('postgres:')}" in dockerfile
    assert f"FROM postgres:${{POSTGRES_VERSION}} AS {services['tools']['build']['target']}" in dockerfile


def test_the_citus_file_runs_the_same_services_once_its_nodes_are_added_and_distributed():
    plain = json.loads(compose_config(SECRETS).stdout)["services"]
    citus = json.loads(compose_config(SECRETS, "compose.citus.yaml").stdout)["services"]
    for name in ["ingest", "relay", "consumer"]:
        assert citus[name].pop("depends_on")["distribute"]["condition"] == "service_completed_successfully"
        del plain[name]["depends_on"]
        assert citus[name] == plain[name]
    assert citus["distribute"]["depends_on"]["add-nodes"]["condition"] == "service_completed_successfully"

    nodes = {name for name, service in citus.items() if (service.get("command") or [""])[0] == "postgres"}
    assert nodes == {"postgres", "worker-1", "worker-2"} == set(citus["add-nodes"]["depends_on"])
    for name in nodes:
        assert citus[name]["image"].startswith("citusdata/citus:") and "ports" not in citus[name]
        assert f"('{name}', 5432)" in " ".join(citus["add-nodes"]["command"])
