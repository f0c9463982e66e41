"""A small disk in memory, which can be filled."""

import contextlib
import errno
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=768m", "tmpfs", folder], check=True, capture_output=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def can_mount() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        try:
            with small_disk(Path(folder)):
                return True
        except subprocess.CalledProcessError:
            return False


@contextlib.contextmanager
def filled(folder: Path) -> Iterator[None]:
    assert folder.is_mount(), "only a small disk may be filled"
    with tempfile.TemporaryFile(dir=folder) as ballast:
        while free := shutil.disk_usage(folder).free:
            size = os.fstat(ballast.fileno()).st_size
            try:
                # By halves, because the server goes on writing.
                os.posix_fallocate(ballast.fileno(), size, max(free // 2, 4096))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
        yield
