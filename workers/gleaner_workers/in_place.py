"""Batches whose audio stays where it is: in a folder that the workers can read, or under an S3 prefix."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.batch import Recording, Rejection
from gleaner_engine.errors import InputError
from gleaner_store.blob_storage import BlobStorage
from gleaner_store.places import S3, allowed_root, is_within, place
from gleaner_store.requests import StoredFile
from gleaner_workers.layout import lay_out
from gleaner_workers.lease import Lease


@dataclass(frozen=True)
class InPlace:
    folder: Path
    """What the reader is to read."""
    url: str
    """Where the files in `folder` really are."""
    rejected: list[Rejection]

    def keep(self, blobs: BlobStorage, recording: Recording) -> None:
        """Only a pointer is stored, unless the recording came out of an archive."""
        if not recording.file.is_relative_to(self.folder):
            blobs.put_file(recording.file, recording.digest)
        elif self.url.startswith(S3):
            blobs.link(recording.digest, f"{self.url}/{recording.file.relative_to(self.folder).as_posix()}")
        else:
            blobs.link(recording.digest, place(str(recording.file)))


def open_in_place(lease: Lease, path: str, empty: Path, report: Callable[[float], None]) -> InPlace:
    """A prefix is copied into the folder `empty` for as long as it is read."""
    path = place(path)  # A link may have changed since the batch was accepted.
    with lease.store.reading() as session:
        root = allowed_root(session, lease.claim.project_id, path)
    if root is None:
        raise InputError(f"{path} is no longer under one of the project's sources. An admin can add one.")
    if not path.startswith(S3):
        _check_folder(Path(path), root)
        return InPlace(Path(path), path, [])
    bucket, prefix = lease.store.blobs.filesystem(path)
    try:
        keys = [key for key in bucket.find(f"{prefix}/") if key.startswith(f"{prefix}/") and key[-1] != "/"]
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(
            f"The workers can't list {path}: {error}. Check it, and their access to it."
        ) from error
    if not keys:
        raise InputError(f"There is nothing under {path}/. Name a prefix that holds files.")
    files = [StoredFile(key.removeprefix(f"{prefix}/"), key) for key in keys]
    return InPlace(empty, path, lay_out(files, _ByKey(bucket), empty, report))


def _check_folder(folder: Path, root: str) -> None:
    """The reader follows links, so none may lead out of the source."""
    if not folder.is_dir():
        raise InputError(f"The workers find no folder at {folder}. Each must have it, under that path.")
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
        seen.add(real)
        for link in filter(Path.is_symlink, (Path(parent, name) for name in folders + files)):
            if not is_within(place(str(link)), root):
                raise InputError(
                    f"{link} is a link to somewhere outside {root}. Remove it, or register another folder."
                )


@dataclass(frozen=True)
class _ByKey:
    """A bucket as blobs that are named by their keys."""

    bucket: Any

    def open(self, digest: Digest) -> BinaryIO:
        return self.bucket.open(digest, "rb")

    def put(self, data: bytes) -> Digest:
        raise PermissionError("Nothing is written to a source.")
