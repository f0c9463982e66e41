"""A child process that can be killed, frozen and started again, with one log for all its runs."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import psutil


class Program:
    child: subprocess.Popen[bytes]

    def __init__(
        self, log: Path, command: Sequence[object], environment: dict[str, str] | None = None, **options: Any
    ) -> None:
        self.log = log
        self.name = log.stem
        self.command = [str(word) for word in command]
        self.options: dict[str, Any] = {"env": {"PATH": os.environ["PATH"], **(environment or {})}, **options}
        self.frozen: list[psutil.Process] = []
        # False from a fault until its end. A program that is in service must be running.
        self.in_service = False

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        with self.log.open("a") as log:
            self.child = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
            )
        self.in_service = True

    def roots(self) -> list[psutil.Process]:
        """The processes from which all its others descend."""
        return [psutil.Process(self.child.pid)] if self.child.poll() is None else []

    def freeze(self) -> None:
        self.in_service = False
        self.frozen = [process for root in self.roots() for process in suspend_tree(root)]

    def thaw(self) -> None:
        send_signal(self.frozen, signal.SIGCONT)
        self.in_service = True

    def kill(self) -> None:
        """All its processes end at one moment, as when a machine fails."""
        self.freeze()
        send_signal(self.frozen, signal.SIGKILL)
        self.child.wait()

    def terminate(self) -> None:
        self.in_service = False
        self.child.terminate()

    def require_running(self) -> None:
        assert self.child.poll() is None, f"{self.name} ended by itself, with status {self.child.returncode}"


def suspend_tree(root: psutil.Process) -> list[psutil.Process]:
    """Stops a parent before listing its children, so that it cannot start one more."""
    try:
        root.suspend()
        children = root.children()
    except psutil.NoSuchProcess:
        return []
    return [root, *(process for child in children for process in suspend_tree(child))]


def send_signal(processes: list[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)
