"""One database machine: Patroni, the PostgreSQL that it runs, and the network in front of them."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil

from tests.clients.harness import free_ports
from tests.failover.documents import Json
from tests.failover.program import Program, send_signal
from tests.failover.proxy import Proxy
from tests.failover.waiting import wait_for

BINARIES = Path(os.environ.get("REFOLD_POSTGRES_BIN", "/usr/lib/postgresql/15/bin"))
# PostgreSQL refuses to run as root.
OWNER = "nobody" if os.geteuid() == 0 else None
# Small enough for three servers to share a machine, each on a small disk.
SMALL_SERVER = {
    "shared_buffers": "32MB",
    "min_wal_size": "4MB",
    "max_wal_size": "48MB",
    "unix_socket_directories": "",
}


class Node(Program):
    def __init__(self, folder: Path, log: Path, etcd_port: int, settings: Json) -> None:
        super().__init__(log, ["patroni", folder / "patroni.yml"], cwd=folder, user=OWNER)
        self.folder = folder
        self.disk = folder / "disk"
        self.data = self.disk / "data"
        self.port = free_ports()
        self.api_address = f"127.0.0.1:{free_ports()}"
        self.clients = Proxy(self.port)
        self.standbys = Proxy(self.port)
        (folder / "patroni.yml").write_text(json.dumps(self.configuration(etcd_port, settings)))
        if OWNER:
            shutil.chown(folder, OWNER)
            shutil.chown(self.disk, OWNER)

    def configuration(self, etcd_port: int, settings: Json) -> Json:
        return {
            "scope": "refold",
            "name": self.name,
            # Not etcd3, with which a thawed Patroni 3.0.2 can overwrite the lock of the new leader.
            "etcd": {"host": f"127.0.0.1:{etcd_port}"},
            "restapi": {"listen": self.api_address, "connect_address": self.api_address},
            "watchdog": {"mode": "off"},
            "bootstrap": {
                "dcs": settings,
                "initdb": [{"encoding": "UTF8"}, {"locale": "C"}, {"wal-segsize": "1"}, "no-sync"],
            },
            "postgresql": {
                "listen": f"127.0.0.1:{self.port}",
                "connect_address": f"127.0.0.1:{self.standbys.port}",
                "bin_dir": str(BINARIES),
                "data_dir": str(self.data),
                "pgpass": str(self.folder / "pgpass"),
                "authentication": {"superuser": {"username": "postgres"}, "replication": {"username": "postgres"}},
                "pg_hba": ["host all all 127.0.0.1/32 trust", "host replication all 127.0.0.1/32 trust"],
                "basebackup": [{"checkpoint": "fast"}, "no-sync"],
                "parameters": SMALL_SERVER,
            },
        }

    def __exit__(self, *_: object) -> None:
        """Lets PostgreSQL end by itself, so that it frees its shared memory."""
        self.thaw()
        self.child.send_signal(signal.SIGSTOP)
        send_signal(self.postmaster(), signal.SIGQUIT)
        try:
            wait_for(f"the PostgreSQL of {self.name} to end", lambda: not self.postmaster())
        finally:
            self.kill()

    def postmaster(self) -> list[psutil.Process]:
        """A list of one or none. Patroni detaches it, so it is known by its pid file, which may be stale."""
        with contextlib.suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int((self.data / "postmaster.pid").read_text().partition("\n")[0]))
            if self.data.samefile(process.cwd()):
                return [process]
        return []

    def roots(self) -> list[psutil.Process]:
        return super().roots() + self.postmaster()

    def sql(self, *statements: str, database: str = "postgres", timeout: float = 30) -> list[str]:
        """Runs as the superuser, past the proxy, and gives the lines of the output."""
        url = f"postgres://postgres@127.0.0.1:{self.port}/{database}"
        flags = ["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"]
        command = [str(BINARIES / "psql"), *flags, *(f"--command={statement}" for statement in statements), url]
        return subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=True).stdout.splitlines()
