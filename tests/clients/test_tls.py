"""TLS to PostgreSQL, judged beside psql, and TLS to receivers."""

import os
import ssl
import subprocess

import pytest

from harness import REFOLD, free_ports, mock_receiver, process, up
from servers import PASSWORD, running_postgres


def run(command, folder, variables):
    """In the certificates' folder, with no settings but those given."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **variables}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=60, check=False)


def psql_connects(postgres, url, **variables):
    return run(["psql", "-Xwc", "SELECT 1", url], postgres.folder, variables).returncode == 0


def refusal(postgres, url, **variables):
    """Why Refold does not connect, or None."""
    result = run([REFOLD, "migrate", "--database-url", url], postgres.folder, variables)
    assert PASSWORD not in result.stdout + result.stderr
    return result.stderr if result.returncode else None


@pytest.mark.parametrize(
    "query",
    [
        "",
        "sslmode=disable",
        "sslmode=require",
        "sslmode=require&sslrootcert=ca.pem",
        "sslmode=verify-ca&sslrootcert=ca.pem",
        "sslmode=verify-full&sslrootcert=ca.pem",
        "sslmode=require&channel_binding=prefer&ssl_min_protocol_version=TLSv1.3",
        "sslmode=require&ssl_max_protocol_version=TLSv1.2",
    ],
)
def test_what_psql_accepts_connects(postgres, query):
    assert psql_connects(postgres, postgres.url(query))
    assert refusal(postgres, postgres.url(query)) is None


@pytest.mark.parametrize(
    ("query", "variables", "cause"),
    [
        ("sslmode=require&sslrootcert=other-ca.pem", {}, "certificate"),
        ("sslmode=verify-ca&sslrootcert=other-ca.pem", {}, "certificate"),
        ("sslmode=verify-full", {}, "certificate"),
        ("sslmode=verify-full&sslrootcert=other-ca.pem", {"SSL_CERT_FILE": "ca.pem"}, "certificate"),
        ("sslmode=require", {"PGSSLROOTCERT": "other-ca.pem"}, "certificate"),
        ("sslmode=verify-full&sslrootcert=missing.pem", {}, "cannot read sslrootcert"),
        ("sslmod=require", {}, '"sslmod"'),
        ("sslmode=", {"PGSSLMODE": "verify-full"}, 'sslmode is ""'),
        ("", {"PGSERVICE": "strict"}, "PGSERVICE"),
        ("sslmode=requre", {}, '"requre"'),
        ("", {"PGSSLMODE": "verify_full"}, "PGSSLMODE"),
        ("sslmode=disable&channel_binding=require", {}, "channel_binding"),
    ],
)
def test_what_psql_refuses_is_refused_with_its_cause(postgres, query, variables, cause):
    assert not psql_connects(postgres, postgres.url(query), **variables)
    assert cause in refusal(postgres, postgres.url(query), **variables)


def test_only_verify_full_checks_the_hosts_name(postgres):
    by_address = postgres.url("sslrootcert=ca.pem&sslmode=", host="127.0.0.1")
    assert refusal(postgres, by_address + "verify-ca") is None
    assert "not valid for name" in refusal(postgres, by_address + "verify-full")


def test_the_systems_roots_vouch_only_for_the_name_in_the_certificate(postgres):
    by_address = postgres.url("sslmode=verify-ca", host="127.0.0.1")
    assert "not valid for name" in refusal(postgres, by_address, SSL_CERT_FILE="ca.pem")


def test_the_systems_roots_can_be_chosen(postgres):
    url = postgres.url("sslrootcert=system")
    assert refusal(postgres, url, SSL_CERT_FILE="ca.pem") is None
    assert "certificate" in refusal(postgres, url, SSL_CERT_FILE="other-ca.pem")
    assert "needs sslmode=verify-full" in refusal(postgres, url + "&sslmode=require")


def test_a_socket_and_a_password_may_stand_in_the_query(postgres):
    for url in [
        f"postgres://refold@/refold?host={postgres.folder}&port={postgres.port}",
        f"postgres://refold@localhost:{postgres.port}/refold?password={PASSWORD}",
    ]:
        assert psql_connects(postgres, url)
        assert refusal(postgres, url) is None


def test_a_client_certificate_logs_in(postgres):
    url = f"postgres://certified@localhost:{postgres.port}/refold?sslmode=require"
    assert "certificate" in refusal(postgres, url)
    assert refusal(postgres, url + "&sslcert=client.pem&sslkey=client.key") is None


def test_a_self_signed_certificate_is_its_own_root():
    with running_postgres("self-signed") as postgres:
        own_root = postgres.url("sslmode=verify-full&sslrootcert=self-signed.pem")
        assert psql_connects(postgres, own_root)
        assert refusal(postgres, own_root) is None
        assert "self-signed" in refusal(postgres, postgres.url("sslmode=verify-full&sslrootcert=ca.pem"))


def test_a_certificate_with_only_a_common_name_gets_the_cure():
    with running_postgres("common-name") as postgres:
        assert "subjectAltName" in refusal(postgres, postgres.url("sslmode=verify-full&sslrootcert=ca.pem"))


def test_a_server_without_tls_is_refused_when_tls_is_required():
    with running_postgres(None) as postgres:
        assert refusal(postgres, postgres.url()) is None
        assert "does not offer TLS" in refusal(postgres, postgres.url("sslmode=require"))
        assert "does not offer TLS" in refusal(postgres, postgres.url(), PGREQUIRESSL="1")


def test_up_prints_no_sslpassword(postgres):
    url = f"postgres://refold@/refold?host={postgres.folder}&port={postgres.port}&sslpassword=hidden-words"
    command = [REFOLD, "up", "--port", str(free_ports()), "--database-url", url]
    with process(*command, stdout=subprocess.PIPE, text=True) as child:
        shown = next(line for line in child.stdout if line.startswith("  database "))
    assert "hidden-words" not in shown


@pytest.mark.parametrize(("certificate", "root"), [("signed", "ca"), ("self-signed", "self-signed")])
def test_the_relay_checks_a_receivers_certificate(postgres, certificate, root):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(postgres.folder / f"{certificate}.pem", postgres.folder / f"{certificate}.key")
    with up("--ca-file", str(postgres.folder / f"{root}.pem")) as stack, mock_receiver(tls) as (receiver, _):
        for host, status in [("localhost", 204), ("127.0.0.1", None)]:
            stack.call("relay", "PUT", "/subscriptions/secure", {"url": f"https://{host}:{receiver}/"})
            attempt = stack.call("relay", "POST", "/subscriptions/secure/test")
            assert attempt["status"] == status and (status or "certificate" in attempt["error"])
