"""Files that an adapter has received, on their way into blob storage."""

import shutil
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from gleaner_store.blob_storage import BlobStorage
from gleaner_store.requests import StoredFile
from gleaner_store.settings import Settings

_PREFIX = "upload-"
_ABANDONED_AFTER_SECONDS = 24 * 3600


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    """As the client gave it."""
    path: Path


def upload_folder(settings: Settings) -> Path:
    """A new folder for one request's files. The caller deletes it."""
    return Path(tempfile.mkdtemp(prefix=_PREFIX, dir=settings.scratch))


def clear_abandoned_uploads(settings: Settings) -> None:
    """Delete what a server that was killed in mid-upload left behind."""
    for folder in settings.scratch.glob(f"{_PREFIX}*"):
        if folder.stat().st_mtime < time.time() - _ABANDONED_AFTER_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)


def store_uploads(blobs: BlobStorage, uploads: Iterable[Upload]) -> tuple[StoredFile, ...]:
    return tuple(StoredFile(upload.name, blobs.put_file(upload.path)) for upload in uploads)
