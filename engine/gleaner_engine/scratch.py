"""Folders for large files that last only while some work does."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock


@contextmanager
def scratch_in(cache_dir: Path) -> Iterator[Path]:
    """On the cache's disk, since the system's temporary folder is often memory.

    Each is locked while it is in use, so what a killed process left behind is known, and removed.
    """
    home = cache_dir / "scratch"
    home.mkdir(parents=True, exist_ok=True)
    for left in (path for path in home.iterdir() if not path.suffix):
        with suppress(filelock.Timeout), filelock.FileLock(left.with_suffix(".lock"), timeout=0):
            _remove(left)
    folder = home / uuid.uuid4().hex
    with filelock.FileLock(folder.with_suffix(".lock")):
        folder.mkdir(mode=0o700)
        try:
            yield folder
        finally:
            _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # Windows keeps a locked file, and removes it on release.
        folder.with_suffix(".lock").unlink()
