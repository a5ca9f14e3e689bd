"""Blobs in a local folder, and the one way to write a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from gleaner_engine.blobs import Digest, digest_of
from gleaner_engine.corpus.decoded import Decoded
from gleaner_engine.errors import InputError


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


class _Elsewhere(NamedTuple):
    file: str
    """A `Path` takes four times the memory."""
    stamp: tuple[int, int]
    decoded: Decoded | None


class FolderBlobs:
    """One file for each blob, named by its digest."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._elsewhere: dict[Digest, _Elsewhere] = {}

    def register(self, digest: Digest, file: Path, decoded: Decoded | None = None) -> None:
        """Serve a file from where it is, without a copy, for as long as this object lives."""
        self._elsewhere[digest] = _Elsewhere(str(file), stamp_of(file), decoded or self.decoded(digest))

    def decoded(self, digest: Digest) -> Decoded | None:
        return self._elsewhere[digest].decoded if digest in self._elsewhere else None

    def open(self, digest: Digest) -> BinaryIO:
        if digest not in self._elsewhere:
            return self._path(digest).open("rb")
        file = Path(self._elsewhere[digest].file)
        if not file.exists() or stamp_of(file) != self._elsewhere[digest].stamp:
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

    def _path(self, digest: Digest) -> Path:
        return self._folder / digest[:2] / digest[2:]


def stamp_of(file: Path) -> tuple[int, int]:
    """What changes whenever the file does."""
    status = file.stat()
    return status.st_size, status.st_mtime_ns
