"""Blobs in a local folder, and the one way to write a file whole or not at all."""

import os
import sqlite3
import threading
import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from gleaner_engine.blobs import Digest, digest_of
from gleaner_engine.corpus.decoded import Decoded
from gleaner_engine.errors import InputError

_TABLES = """
CREATE TABLE files (digest PRIMARY KEY, file, size, changed_ns);
CREATE TABLE decoded (digest PRIMARY KEY, file, offset, channels, length);
"""


@contextmanager
def written_whole(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once all of it is on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class FolderBlobs:
    """One file for each blob, named by its digest."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        # With no name it spills to a temporary file, so that memory doesn't grow with the recordings.
        self._known = sqlite3.connect("", check_same_thread=False)
        self._known.executescript(_TABLES)
        weakref.finalize(self, self._known.close)

    def register(self, digest: Digest, file: Path, decoded: Decoded | None = None) -> None:
        """Serve a file from where it is, without a copy, for as long as this object lives."""
        self._row("REPLACE INTO files VALUES (?, ?, ?, ?)", digest, os.fsencode(file), *stamp_of(file))
        if decoded:
            place = os.fsencode(decoded.file), decoded.offset, decoded.channels, decoded.length
            self._row("REPLACE INTO decoded VALUES (?, ?, ?, ?, ?)", digest, *place)

    def decoded(self, digest: Digest) -> Decoded | None:
        row = self._row("SELECT * FROM decoded WHERE digest = ?", digest)
        return Decoded(Path(os.fsdecode(row[1])), *row[2:]) if row else None

    def open(self, digest: Digest) -> BinaryIO:
        if not (row := self._row("SELECT * FROM files WHERE digest = ?", digest)):
            return self._path(digest).open("rb")
        file = Path(os.fsdecode(row[1]))
        if not file.exists() or stamp_of(file) != row[2:]:
            raise InputError(f"{file} was changed or moved while it was in use. Run the command again.")
        return file.open("rb")

    def put(self, data: bytes) -> Digest:
        digest = digest_of(data)
        path = self._path(digest)
        if not path.exists():
            try:
                with written_whole(path) as file:
                    file.write(data)
            except PermissionError:  # Windows won't replace a file that another thread wrote and is reading.
                if not path.exists():
                    raise
        return digest

    def _row(self, query: str, *values: object) -> Any:
        with self._lock:
            return self._known.execute(query, values).fetchone()

    def _path(self, digest: Digest) -> Path:
        return self._folder / digest[:2] / digest[2:]


def stamp_of(file: Path) -> tuple[int, int]:
    """What changes whenever the file does."""
    status = file.stat()
    return status.st_size, status.st_mtime_ns
