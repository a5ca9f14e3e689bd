"""The cache's files: arrays by key, within a budget, each marked with the recording that it came from."""

import os
import re
import threading
import uuid
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.blobs import Digest, digest_of

_SWEEP_EVERY = 0.05
"""The share of the budget that is written between two sweeps, and that a sweep leaves free."""
_DIGEST = re.compile(rb"[0-9a-f]{64}")

_sweeping = threading.Lock()


@dataclass(frozen=True)
class CacheFiles:
    """Threads and processes may share the folder. A full or read-only disk costs time, not the result."""

    cache_dir: Path
    budget_bytes: int

    @cached_property
    def folder(self) -> Path:
        return self.cache_dir / "features"

    def holds(self, key: str) -> bool:
        return self._path(key).exists()

    def load(self, key: str) -> Floats | None:
        path = self._path(key)
        try:
            array: Floats = np.load(path)
        except (OSError, ValueError, EOFError):
            return None
        with suppress(OSError):
            os.utime(path)
        return array

    def store(self, key: str, array: Floats, recording: Digest) -> None:
        if array.nbytes > self.budget_bytes:
            return
        path = self._path(key)
        partial = path.with_suffix(f".{uuid.uuid4().hex}.part")
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(partial, "xb", opener=_for_its_owner) as file:
                np.save(file, array)
                file.write(recording.encode())
            partial.replace(path)
            self._count(array.nbytes)

    def _path(self, key: str) -> Path:
        name = digest_of(key.encode())
        return self.folder / f"{name[:2]}/{name[2:32]}.npy"

    def _count(self, written_bytes: int) -> None:
        """A byte for each kilobyte stored: a count that every process shares, with no lock file."""
        with _sweeping:
            with (self.folder / "written").open("ab") as tally:
                tally.write(bytes(written_bytes // 1024 + 1))
                is_due = tally.tell() * 1024 > _SWEEP_EVERY * self.budget_bytes
                if is_due:
                    tally.truncate(0)
            if is_due:
                self._sweep()

    def _sweep(self) -> None:
        """Delete the files that were used longest ago, until the rest fit the budget."""
        files = []
        for folder in self.folder.glob("??"):
            for file in os.scandir(folder):
                with suppress(FileNotFoundError):
                    status = file.stat()
                    files.append((status.st_mtime_ns, status.st_size, file.path))
        room = (1 - _SWEEP_EVERY) * self.budget_bytes
        for _, size, path in sorted(files, reverse=True):
            room -= size
            if room < 0:
                Path(path).unlink(missing_ok=True)


def erase_features(cache_dir: Path, recordings: Collection[Digest]) -> None:
    """A file ends with its recording's digest. One that doesn't could be anyone's, and goes."""
    for path in CacheFiles(cache_dir, 0).folder.glob("*/*.npy") if recordings else ():
        with suppress(FileNotFoundError):
            with path.open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - 64, 0))
                ending = file.read()
            if not _DIGEST.fullmatch(ending) or ending.decode() in recordings:
                path.unlink()


def _for_its_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
