"""Files that an adapter receives: on the disk, within the limits, and then into blob storage."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TypeAlias

from gleaner_engine.blobs import Digest, digest_of_file
from gleaner_service.errors import TooLarge
from gleaner_store.requests import StoredFile
from gleaner_store.settings import Settings
from gleaner_store.store import Store

SizeLimit: TypeAlias = Callable[[Settings], tuple[int, str]]
"""Gives the most bytes, and what to say of more."""

RESUMABLE_PREFIX = "resumable-"
RESUMABLE_FOR = timedelta(days=7)
_PREFIX = "upload-"
_ABANDONED_AFTER = timedelta(days=1)


@dataclass(frozen=True)
class Upload:
    name: str
    """As the client gave it."""
    path: Path

    @cached_property
    def digest(self) -> Digest:
        return digest_of_file(self.path)


def batch_limit(settings: Settings) -> tuple[int, str]:
    gb = settings.max_upload_gb
    return int(gb * 1e9), f"A batch may be at most {gb:g} GB. Split it, or raise GLEANER_MAX_UPLOAD_GB."


def model_limit(settings: Settings) -> tuple[int, str]:
    gb = settings.max_model_gb
    return int(gb * 1e9), f"A model may be at most {gb:g} GB. GLEANER_MAX_MODEL_GB sets this."


class Spool:
    """One request's files as they arrive, numbered: names come from the client, and are never paths here."""

    def __init__(self, settings: Settings, limit: SizeLimit) -> None:
        self.uploads: list[Upload] = []
        self._folder = upload_folder(settings)
        self._max_files = settings.max_upload_files
        self._room, self._too_large = limit(settings)
        self._file: BinaryIO | None = None

    def begin(self, name: str) -> None:
        self.end()
        if len(self.uploads) == self._max_files:
            raise TooLarge(
                f"A request may hold at most {self._max_files} files. "
                "Send an archive, or raise GLEANER_MAX_UPLOAD_FILES."
            )
        self.uploads.append(Upload(name, self._folder / str(len(self.uploads))))
        self._file = self.uploads[-1].path.open("xb")

    def write(self, data: bytes) -> None:
        assert self._file is not None
        self._room -= len(data)
        if self._room < 0:
            raise TooLarge(self._too_large)
        self._file.write(data)

    def end(self) -> None:
        """Close the last file, before `uploads` is used."""
        if self._file is not None:
            self._file.close()

    def discard(self) -> None:
        with suppress(OSError):  # A full disk refuses what is still buffered.
            self.end()
        shutil.rmtree(self._folder, ignore_errors=True)


def upload_folder(settings: Settings) -> Path:
    """A new folder for one request's files. The caller deletes it."""
    return Path(tempfile.mkdtemp(prefix=_PREFIX, dir=settings.scratch))


def clear_abandoned_uploads(settings: Settings) -> None:
    """Delete what a server that was killed in mid-upload left, and resumable uploads past their time."""
    for folder in settings.scratch.glob(f"{_PREFIX}*"):
        if folder.stat().st_mtime < time.time() - _ABANDONED_AFTER.total_seconds():
            shutil.rmtree(folder, ignore_errors=True)
    for file in settings.scratch.glob(f"{RESUMABLE_PREFIX}*"):
        if file.stat().st_mtime < time.time() - RESUMABLE_FOR.total_seconds():
            file.unlink()


@contextmanager
def stored(store: Store, uploads: Sequence[Upload]) -> Iterator[tuple[StoredFile, ...]]:
    """The files in blob storage, where nothing collects them until the context ends."""
    with store.blobs.held():
        list(store.blobs.put_files({file.digest: file.path for file in uploads}))
        yield tuple(StoredFile(file.name, file.digest) for file in uploads)
