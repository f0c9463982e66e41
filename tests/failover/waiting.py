"""Waits that end, and then say what they were for."""

import contextlib
import subprocess
import time
from collections.abc import Callable
from typing import TypeVar

import httpx

T = TypeVar("T")


class Deadline:
    """One limit for several waits in a row."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.started = time.monotonic()

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def wait_for(self, what: str, condition: Callable[[], T | None]) -> T:
        """Gives the condition's first true value. A server that does not answer counts as false."""
        while True:
            result = None
            with contextlib.suppress(httpx.TransportError, subprocess.SubprocessError):
                result = condition()
            assert self.elapsed() < self.seconds, f"waited {self.seconds} s for {what}"
            if result:
                return result
            time.sleep(0.1)


def wait_for(what: str, condition: Callable[[], T | None]) -> T:
    """For the rig's own steps, of which Refold promises nothing."""
    return Deadline(120).wait_for(what, condition)
