"""compose.yaml's own commands and environment, and TLS, against a PostgreSQL that wants a password."""

import contextlib
import json
import os
import pathlib
import shutil
import ssl
import subprocess
import tempfile

import pytest

from harness import REFOLD, ROOT, Stack, free_ports, mock_receiver, process, until, up

SECRETS = {
    "POSTGRES_PASSWORD": "a-password-for-this-test",
    "REFOLD_ADMIN_TOKEN": "an-admin-token-for-this-test",
    "REFOLD_VIEW_SECRET": "whsec_dGhlIHZpZXcncyBzZWNyZXQgaW4gdGhlIHRlc3Rz",
}


def certify(folder):
    """Makes ca.pem, and server.pem and server.key for localhost."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    return (
        f"cd {folder} && {new} -subj /CN=authority -keyout ca.key -out ca.pem && "
        f"{new} -subj /CN=localhost -CA ca.pem -CAkey ca.key -keyout server.key -out server.pem "
        "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"
    )


@pytest.fixture(scope="module")
def postgres():
    """Its port, and its folder, which holds the certificates."""
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}
    binaries, port = pathlib.Path(shutil.which("postgres")).resolve().parent, free_ports()
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, "nobody")
        setup = (
            f"{certify(folder)} && echo {SECRETS['POSTGRES_PASSWORD']} >password && "
            f"{binaries}/initdb data -U refold --pwfile password -A scram-sha-256 -E UTF8 --locale C && "
            f"echo 'CREATE DATABASE refold' | {binaries}/postgres --single -D data postgres"
        )
        subprocess.run(setup, shell=True, check=True, capture_output=True, cwd=folder, **owner)
        flags = f"-D data -p {port} -k {folder} -l --ssl_cert_file=../server.pem --ssl_key_file=../server.key"
        with process(binaries / "postgres", *flags.split(), cwd=folder, **owner):
            until(lambda: subprocess.call([binaries / "pg_isready", "-q", "-h", folder, "-p", str(port)]) == 0)
            yield port, folder


def compose_config(secrets):
    command = ["docker-compose", "--env-file", os.devnull, "--profile", "tools", "config", "--format", "json"]
    return subprocess.run(
        command, cwd=ROOT, env={"PATH": os.environ["PATH"], **secrets}, capture_output=True, check=False
    )


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(missing):
    result = compose_config({name: value for name, value in SECRETS.items() if name != missing})
    assert result.returncode != 0 and missing.encode() in result.stderr


def test_each_service_runs_with_the_compose_files_command_and_environment(postgres, tmp_path):
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    stack = Stack(free_ports(), SECRETS["REFOLD_ADMIN_TOKEN"])

    def here(text):
        """Only the containers' addresses change."""
        text = text.replace("postgres:5432", f"127.0.0.1:{postgres[0]}").replace("consumer:", "127.0.0.1:")
        for offset in range(3):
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
    stage = f"FROM {services['postgres']['image']} AS {services['tools']['build']['target']}"
    assert stage in (ROOT / "Dockerfile").read_text().splitlines()


def test_tls_to_postgresql_and_to_receivers_checks_certificates(postgres):
    port, folder = postgres
    url = f"postgres://refold:{SECRETS['POSTGRES_PASSWORD']}@localhost:{port}/postgres?sslmode=verify-full"
    untrusting = subprocess.run(
        [REFOLD, "up", "--port", "0", "--database-url", url], capture_output=True, timeout=60, check=False
    )
    assert untrusting.returncode != 0 and b"certificate" in untrusting.stderr

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(f"{folder}/server.pem", f"{folder}/server.key")
    trusting = ["--database-url", f"{url}&sslrootcert={folder}/ca.pem", "--ca-file", f"{folder}/ca.pem"]
    with up(*trusting) as stack, mock_receiver(tls) as (receiver, _):
        for host, status in [("localhost", 204), ("127.0.0.1", None)]:
            stack.call("relay", "PUT", "/subscriptions/secure", {"url": f"https://{host}:{receiver}/"})
            attempt = stack.call("relay", "POST", "/subscriptions/secure/test")
            assert attempt["status"] == status and (status or "certificate" in attempt["error"])
