"""Where recordings, models and the artifacts of steps are kept, named by digest."""

import hashlib
import shutil
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from gleaner_engine.blobs import Digest
from gleaner_engine.errors import InputError
from gleaner_engine.folder_blobs import FolderBlobs, written_whole


class BlobStorage(FolderBlobs):
    def put_file(self, source: Path, digest: Digest | None = None) -> Digest:
        """Store a file of any size in flat memory. Give its digest if it is known."""
        with source.open("rb") as file:
            digest = digest or hashlib.file_digest(file, "sha256").hexdigest()
            if not self._path(digest).exists():
                file.seek(0)
                with written_whole(self._path(digest)) as target:
                    shutil.copyfileobj(file, target)
        return digest

    def size(self, digest: Digest) -> int:
        return self._path(digest).stat().st_size


def open_storage(url: str) -> BlobStorage:
    if url.startswith("file://"):
        return BlobStorage(Path(url2pathname(urlsplit(url).path)))
    if "://" in url:
        raise InputError("GLEANER_STORAGE_URL must be a folder, given as a path or as a file:// URL.")
    return BlobStorage(Path(url).expanduser())
