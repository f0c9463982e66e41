"""A PostgreSQL that offers TLS and wants a password, and PgBouncer in front of it."""

import contextlib
import dataclasses
import os
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

from harness import documented, free_ports, process, psql, until

PASSWORD = "a-password+for-this-test"
# Neither program runs as root.
OWNER = {"user": "nobody"} if os.geteuid() == 0 else {}
NEW = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
SIGNED = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
NAMED = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
CERTIFICATES = {
    "ca": "-subj /CN=authority",
    "other-ca": "-subj /CN=another",
    "signed": f"{SIGNED} {NAMED}",
    "self-signed": NAMED,
    "common-name": f"{SIGNED} -subj /CN=localhost",
    "client": f"{SIGNED} -subj /CN=certified",
}
ACCESS = """
local all all trust
hostssl all certified 127.0.0.1/32 cert
host all all 127.0.0.1/32 scram-sha-256
"""


@dataclasses.dataclass
class Postgres:
    port: int
    # Holds its socket and the certificates.
    folder: Path

    def url(self, query: str = "", host: str = "localhost") -> str:
        return f"postgres://refold:{PASSWORD}@{host}:{self.port}/refold?{query}"

    def new_database(self) -> str:
        name = f"test_{uuid.uuid4().hex}"
        psql(self.url(), f"CREATE DATABASE {name}")
        return self.url().replace("/refold?", f"/{name}?")


@contextlib.contextmanager
def owned_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        if OWNER:
            shutil.chown(folder, **OWNER)
        yield Path(folder)


def is_ready(port: int) -> bool:
    return subprocess.call(["pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port), "-U", "refold"]) == 0


@contextlib.contextmanager
def running_postgres(certificate: str | None = "signed") -> Iterator[Postgres]:
    binaries = Path(shutil.which("postgres")).resolve().parent
    port = free_ports()
    with owned_folder() as folder:
        steps = [f"{NEW} {flags} -keyout {name}.key -out {name}.pem" for name, flags in CERTIFICATES.items()]
        steps += [
            f"echo {PASSWORD} >password",
            f"{binaries}/initdb data -U refold --pwfile password -A scram-sha-256 -E UTF8 --locale C --no-sync",
            f"echo 'CREATE DATABASE refold' | {binaries}/postgres --single -D data postgres",
            f"echo 'CREATE ROLE certified SUPERUSER LOGIN' | {binaries}/postgres --single -D data postgres",
        ]
        subprocess.run(" && ".join(steps), shell=True, check=True, capture_output=True, cwd=folder, **OWNER)
        (folder / "data/pg_hba.conf").write_text(ACCESS)
        flags = f"-D data -h 127.0.0.1 -p {port} -k {folder}"
        if certificate:
            flags += f" -l --ssl_cert_file=../{certificate}.pem --ssl_key_file=../{certificate}.key"
            flags += " --ssl_ca_file=../ca.pem"
        with process(binaries / "postgres", *flags.split(), cwd=folder, **OWNER):
            until(lambda: is_ready(port))
            yield Postgres(port, folder)


@contextlib.contextmanager
def pgbouncer(postgres: Postgres, mode: str) -> Iterator[str]:
    """Runs the manual's configuration, and gives the URL that leads through it."""
    port = free_ports()
    with owned_folder() as folder:
        configuration = documented("database.md", "ini") + "unix_socket_dir =\n"
        configuration = configuration.replace("port=5432", f"port={postgres.port}").replace("= 6432", f"= {port}")
        configuration = configuration.replace("/etc/pgbouncer", str(folder)).replace("= session", f"= {mode}")
        (folder / "pgbouncer.ini").write_text(configuration)
        (folder / "userlist.txt").write_text(f'"refold" "{PASSWORD}"\n')
        with process("pgbouncer", "--quiet", "pgbouncer.ini", cwd=folder, **OWNER):
            until(lambda: is_ready(port))
            yield f"postgres://refold:{PASSWORD}@127.0.0.1:{port}/refold"
