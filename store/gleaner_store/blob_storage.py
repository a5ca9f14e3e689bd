"""Where recordings, models and the artifacts of steps are kept: a folder or an S3 bucket.

ab/cdef...      a blob, named by its digest
links/ab/...    where a blob's bytes are, if they were registered in place
holds/...       one for each writer that has yet to record what it stores
doomed/...      one for each blob that is being deleted just now
checkpoints/... the progress of steps
"""

import hashlib
import io
import json
import re
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import parse_qsl, urlsplit
from urllib.request import url2pathname

import filelock

from gleaner_engine.blobs import Digest, digest_of, digest_of_file
from gleaner_engine.errors import InputError
from gleaner_engine.parallel import map_in_order
from gleaner_store.objects import BucketObjects, FolderObjects, Objects, StoredObject

COPYING_THREADS = 8
_S3_OPTIONS = {"use_listings_cache": False, "default_block_size": 8 * 2**20}
_LONGEST_DELETION_SECONDS = 30
_MOST_PLACES = 100


class BlobStorage:
    def __init__(self, objects: Objects, s3_options: dict[str, Any], home: Path | None) -> None:
        self.objects = objects
        self._s3_options = s3_options
        self._locks = home or Path(tempfile.gettempdir())
        self._scratch = home and home / "scratch"

    def open(self, digest: Digest) -> BinaryIO:
        try:
            return self.objects.open(_name(digest))
        except FileNotFoundError:
            if not (places := self._places(digest)):
                raise
        return self._open_in_place(digest, places)

    def lend(self, digest: Digest, path: Path) -> bool:
        """Give a blob's bytes a new path, with no copy, if that can be done. They must only be read."""
        return self.objects.lend(_name(digest), path)

    def put(self, data: bytes) -> Digest:
        digest = digest_of(data)
        self._store(_name(digest), io.BytesIO(data))
        return digest

    def put_file(self, source: Path, digest: Digest | None = None) -> Digest:
        """Store a file of any size in flat memory. Give its digest if it is known.

        One in the home's scratch folder may become the blob itself, and must never be written again.
        """
        digest = digest or digest_of_file(source)
        with source.open("rb") as file:
            is_ours = self._scratch is not None and source.is_relative_to(self._scratch)
            self._store(_name(digest), file, source if is_ours else None)
        return digest

    def put_files(self, sources: Mapping[Digest, Path]) -> Iterator[Digest]:
        """Several at a time, since each waits for a disk or a network. Gives each digest when stored."""
        return map_in_order(lambda digest: self.put_file(sources[digest], digest), sources, COPYING_THREADS)

    def link(self, digest: Digest, url: str) -> None:
        """Serve a blob from a path or an s3:// URL, without a copy. That file is never changed.

        Its earlier places still count, since another project may have registered the same bytes.
        """
        files, path = self.filesystem(url)
        earlier = [own for own in self._places(digest) if own["url"] != url][:_MOST_PLACES]
        info = files.info(path)
        link = {"url": url, "size": info["size"], "version": _version(info), "earlier": earlier}
        name, source = f"links/{_name(digest)}", io.BytesIO(json.dumps(link).encode())
        self.objects.write(name, source)
        self._store(name, source)

    def size(self, digest: Digest) -> int:
        if found := self.objects.find(_name(digest)):
            return found.size
        if places := self._places(digest):
            return places[0]["size"]
        raise FileNotFoundError(f"The storage has no blob {digest}.")

    def listing(self) -> Iterator[StoredObject]:
        """Every blob and link, and what killed writers left beside them."""
        for folder in self.objects.folders():
            if re.fullmatch(r"[0-9a-f]{2}|links", folder):
                yield from self.objects.under(folder)

    def delete_if_older(self, name: str, moment: datetime) -> bool:
        """A writer that stores the same bytes meanwhile either is seen here, or sees the mark."""
        self.objects.mark(_doom(name))
        try:
            found = self.objects.find(name)
            if is_old := found is not None and found.touched_at < moment:
                self.objects.delete(name)
            return is_old
        finally:
            self.objects.delete(_doom(name))

    @contextmanager
    def held(self, holder: str = "upload") -> Iterator[None]:
        """Nothing that is stored from now until the block ends is collected: commit its rows inside."""
        name = f"holds/{holder}.{uuid.uuid4().hex}"
        with filelock.FileLock(self._lock_file(name)):
            self.objects.mark(name)
            try:
                yield
            finally:
                with suppress(Exception):  # A hold that is left behind lapses.
                    self.drop_hold(name)

    def drop_hold(self, name: str) -> None:
        self.objects.delete(name)
        with suppress(OSError):  # Windows removes a locked file on its release.
            self._lock_file(name).unlink()

    def is_abandoned(self, hold: str) -> bool:
        """Whether a process of this machine took it, and has died."""
        if self._lock_file(hold).exists():
            with suppress(filelock.Timeout), filelock.FileLock(self._lock_file(hold), timeout=0):
                return True
        return False

    def filesystem(self, url: str) -> tuple[Any, str]:
        """fsspec's, for a path or an s3:// URL, with the storage's own endpoint; and the path within it."""
        return _filesystem(url, self._s3_options)

    def _store(self, name: str, source: BinaryIO, adoptable: Path | None = None) -> None:
        source.seek(0)
        if not self.objects.find(name):
            if not (adoptable and self.objects.adopt(name, adoptable)):
                self.objects.write(name, source)
            return
        self.objects.refresh(name, source)
        for _ in range(10 * _LONGEST_DELETION_SECONDS):
            if not self.objects.find(_doom(name)):
                break
            time.sleep(0.1)
        if not self.objects.find(name):
            self._store(name, source)

    def _lock_file(self, hold: str) -> Path:
        return self._locks / hold

    def _places(self, digest: Digest) -> list[dict[str, Any]]:
        """Where it was registered, the latest first."""
        link = json.loads(self.objects.read(f"links/{_name(digest)}") or "{}")
        earlier = link.pop("earlier", [])
        return [link, *earlier] if link else []

    def _open_in_place(self, digest: Digest, places: list[dict[str, Any]]) -> BinaryIO:
        for place in places:
            files, path = self.filesystem(place["url"])
            # A lone place is the project's own, so its faults may be told, and tried again.
            with suppress(FileNotFoundError if len(places) == 1 else OSError):
                is_touched = _version(files.info(path)) != place["version"]
                if is_touched:  # A copy or a restore changes the time, not the bytes.
                    with files.open(path, "rb") as file:
                        if hashlib.file_digest(file, "sha256").hexdigest() != digest:
                            continue
                if is_touched or place is not places[0]:
                    self.link(digest, place["url"])
                return files.open(path, "rb")
        # Of several, any may be another project's.
        name = places[0]["url"] if len(places) == 1 else f"The recording with the digest {digest}"
        raise InputError(
            f"{name} was registered in place, and has been changed or moved since. "
            "Put it back, upload a copy of it, or delete its recording."
        )


def open_storage(url: str, home: Path | None = None) -> BlobStorage:
    """A path, a file:// URL, or s3://bucket/prefix with an optional ?endpoint_url=...

    `home` is this machine's. It gets the locks that show that its holds are alive.
    """
    if url.startswith("s3://"):
        url, _, query = url.partition("?")
        options = dict(parse_qsl(query))
        if set(options) - {"endpoint_url"} or not urlsplit(url).hostname or "@" in urlsplit(url).netloc:
            raise InputError(
                "GLEANER_STORAGE_URL must be like s3://bucket/prefix?endpoint_url=https://host. "
                "Credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        return BlobStorage(BucketObjects(*_filesystem(url, options)), options, home)
    if url.startswith("file://"):
        url = url2pathname(urlsplit(url).path)
    if "://" in url:
        raise InputError("GLEANER_STORAGE_URL must be a folder, a file:// URL or an s3:// URL.")
    return BlobStorage(FolderObjects(Path(url).expanduser().absolute()), {}, home)


def _filesystem(url: str, s3_options: dict[str, Any]) -> tuple[Any, str]:
    import fsspec  # A storage in a folder starts without it.

    if not url.startswith("s3://"):
        return fsspec.filesystem("file"), Path(url).expanduser().absolute().as_posix()
    try:
        return fsspec.filesystem("s3", **_S3_OPTIONS, **s3_options), url.removeprefix("s3://")
    except ImportError as error:
        raise InputError("S3 needs Gleaner's `s3` or `cluster` extra. Install it with one.") from error


def _name(digest: Digest) -> str:
    return f"{digest[:2]}/{digest[2:]}"


def _doom(name: str) -> str:
    return f"doomed/{name.replace('/', '')}"


def _version(info: dict[str, Any]) -> str:
    return f"{info['size']} {info.get('ETag') or info['mtime']}"
