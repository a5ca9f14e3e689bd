"""What a use case answers with when it gives a file."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

from gleaner_engine.blobs import Digest, digest_of
from gleaner_service.errors import OutOfRange
from gleaner_store.blob_storage import BlobStorage

_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Download:
    name: str
    media_type: str
    size: int
    etag: Digest
    """The SHA-256 of all its bytes."""
    open: Callable[[], BinaryIO]

    @classmethod
    def of_blob(cls, blobs: BlobStorage, digest: Digest, name: str, media_type: str) -> "Download":
        return cls(name, media_type, blobs.size(digest), digest, partial(blobs.open, digest))

    @classmethod
    def of_bytes(cls, data: bytes, name: str, media_type: str) -> "Download":
        return cls(name, media_type, len(data), digest_of(data), partial(io.BytesIO, data))

    def chunks(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        """The bytes from `start` up to `end`, or up to the last if that comes first."""
        if not 0 <= start <= self.size:
            raise OutOfRange(f"The file has only {self.size} bytes.")
        left = (self.size if end is None else min(end, self.size)) - start
        with self.open() as file:
            file.seek(start)
            while left > 0 and (chunk := file.read(min(left, _CHUNK_BYTES))):
                left -= len(chunk)
                yield chunk
