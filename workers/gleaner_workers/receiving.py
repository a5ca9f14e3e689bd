"""Bringing a batch's files where the reader can open them: from an upload, a folder or an S3 prefix."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gleaner_engine.corpus.batch import Recording, Rejection
from gleaner_engine.errors import InputError
from gleaner_store.blob_storage import BlobStorage
from gleaner_store.places import S3, allowed_root, is_within, place
from gleaner_store.requests import BatchRequest, StoredFile
from gleaner_workers.layout import lay_out
from gleaner_workers.lease import Lease


@dataclass(frozen=True)
class Received:
    folder: Path
    """What the reader is to read."""
    url: str | None
    """Where the files in `folder` stay, if they were registered in place."""
    rejected: list[Rejection]

    def keep(self, blobs: BlobStorage, recording: Recording) -> None:
        """Of audio in place only a pointer is stored, unless it came out of an archive."""
        if self.url is None or not recording.file.is_relative_to(self.folder):
            blobs.put_file(recording.file, recording.digest)
        elif self.url.startswith(S3):
            blobs.link(recording.digest, f"{self.url}/{recording.file.relative_to(self.folder).as_posix()}")
        else:
            blobs.link(recording.digest, place(str(recording.file)))


def receive(lease: Lease, request: BatchRequest, folder: Path, report: Callable[[float], None]) -> Received:
    """An upload, or a copy of a prefix, is laid out in a new `folder`."""
    if request.path:
        return _in_place(lease, request.path, folder, report)
    blobs = lease.store.blobs
    return Received(folder, None, lay_out(request.files, blobs.open, folder, report, blobs.lend))


def _in_place(lease: Lease, path: str, folder: Path, report: Callable[[float], None]) -> Received:
    path = place(path)  # A link may have changed since the batch was accepted.
    with lease.store.reading() as session:
        root = allowed_root(session, lease.claim.project_id, path)
    if root is None:
        raise InputError(f"{path} is no longer under one of the project's sources. An admin can add one.")
    if not path.startswith(S3):
        _check_folder(Path(path), root)
        return Received(Path(path), path, [])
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
    return Received(folder, path, lay_out(files, bucket.open, folder, report))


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
