"""How the engine reaches stored bytes: recordings and the artifacts of steps, named by digest."""

import hashlib
from pathlib import Path
from typing import BinaryIO, Protocol, TypeAlias

Digest: TypeAlias = str
"""The SHA-256 of some bytes, in hexadecimal. It is the handle by which a recipe knows an artifact."""


def digest_of(data: bytes) -> Digest:
    return hashlib.sha256(data).hexdigest()


def digest_of_file(path: Path) -> Digest:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Blobs(Protocol):
    """A content-addressed store that several threads may use at once."""

    def open(self, digest: Digest) -> BinaryIO:
        """A seekable file of the blob's bytes."""

    def put(self, data: bytes) -> Digest:
        """Store the bytes whole, or not at all."""


def read_blob(blobs: Blobs, digest: Digest) -> bytes:
    with blobs.open(digest) as file:
        return file.read()
