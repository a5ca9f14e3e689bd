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
import os
import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import parse_qsl, urlsplit
from urllib.request import url2pathname

import filelock
import fsspec

from gleaner_engine.blobs import Digest, digest_of
from gleaner_engine.errors import InputError
from gleaner_engine.folder_blobs import written_whole
from gleaner_engine.parallel import map_in_order

COPYING_THREADS = 8
_BLOB = re.compile(r"(?:links/)?([0-9a-f]{2})/([0-9a-f]{62})")
_S3_OPTIONS = {"use_listings_cache": False, "default_block_size": 8 * 2**20}
_LONGEST_DELETION_SECONDS = 30


@dataclass(frozen=True, slots=True)
class StoredObject:
    name: str
    """Relative to the storage, with slashes."""
    size: int
    touched_at: datetime
    """By the storage's own clock."""

    @property
    def digest(self) -> Digest | None:
        """Of a blob or a link."""
        match = _BLOB.fullmatch(self.name)
        return match and match[1] + match[2]

    @property
    def is_link(self) -> bool:
        return self.name.startswith("links/")


class Objects:
    """Named files that appear whole or not at all. Its subclass keeps them in a bucket."""

    def __init__(self, files: fsspec.AbstractFileSystem, root: str) -> None:
        self.files = files
        self.root = root.rstrip("/")

    def open(self, name: str) -> BinaryIO:
        return Path(self.root, name).open("rb")

    def write(self, name: str, source: BinaryIO) -> None:
        path = Path(self.root, name)
        try:
            with written_whole(path) as target:
                shutil.copyfileobj(source, target)
        except PermissionError:  # Windows won't replace a file that is being read.
            if not path.exists():
                raise

    def refresh(self, name: str, source: BinaryIO) -> None:
        """Make it new, given that it has these bytes if it is there at all."""
        try:
            os.utime(Path(self.root, name))
        except (FileNotFoundError, PermissionError):
            self.write(name, source)

    def read(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return self.files.cat_file(f"{self.root}/{name}")
        return None

    def mark(self, name: str) -> None:
        """Make an empty file, which need not outlive a power cut."""
        Path(self.root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(self.root, name).touch()

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self.files.rm_file(f"{self.root}/{name}")

    def find(self, name: str) -> StoredObject | None:
        with suppress(FileNotFoundError):
            return _described(name, self.files.info(f"{self.root}/{name}"))
        return None

    def under(self, folder: str) -> list[StoredObject]:
        return [
            _described(path.removeprefix(f"{self.root}/"), info)
            for path, info in self.files.find(f"{self.root}/{folder}", detail=True).items()
            if info["type"] == "file"  # Some S3 servers keep a folder that has been emptied.
        ]

    def folders(self) -> list[str]:
        with suppress(FileNotFoundError):
            entries = self.files.ls(self.root, detail=True)
            return [own["name"].rstrip("/").rpartition("/")[2] for own in entries if own["type"] != "file"]
        return []


class _BucketObjects(Objects):
    def open(self, name: str) -> BinaryIO:
        return self.files.open(f"{self.root}/{name}", "rb")

    def write(self, name: str, source: BinaryIO) -> None:
        # Closing a file would commit as much of it as was written.
        target = self.files.open(f"{self.root}/{name}", "wb", autocommit=False, block_size=32 * 2**20)
        try:
            with target:
                shutil.copyfileobj(source, target, 2**20)
        except BaseException:
            target.discard()
            raise
        target.commit()

    def refresh(self, name: str, source: BinaryIO) -> None:
        self.write(name, source)

    def mark(self, name: str) -> None:
        self.files.pipe_file(f"{self.root}/{name}", b"")

    def find(self, name: str) -> StoredObject | None:
        # s3fs's own takes a second request, to see whether a missing name is a folder.
        bucket, key, _ = self.files.split_path(f"{self.root}/{name}")
        with suppress(FileNotFoundError):
            head = self.files.call_s3("head_object", Bucket=bucket, Key=key)
            return StoredObject(name, head["ContentLength"], head["LastModified"])
        return None


class BlobStorage:
    def __init__(self, objects: Objects, s3_options: dict[str, Any], locks: Path | None) -> None:
        self.objects = objects
        self._s3_options = s3_options
        self._locks = locks or Path(tempfile.gettempdir())

    def open(self, digest: Digest) -> BinaryIO:
        try:
            return self.objects.open(_name(digest))
        except FileNotFoundError:
            if (link := self._link(digest)) is None:
                raise
        return self._open_in_place(digest, link)

    def put(self, data: bytes) -> Digest:
        digest = digest_of(data)
        self._store(_name(digest), io.BytesIO(data))
        return digest

    def put_file(self, source: Path, digest: Digest | None = None) -> Digest:
        """Store a file of any size in flat memory. Give its digest if it is known."""
        with source.open("rb") as file:
            digest = digest or hashlib.file_digest(file, "sha256").hexdigest()
            self._store(_name(digest), file)
        return digest

    def put_files(self, sources: Mapping[Digest, Path]) -> Iterator[Digest]:
        """Several at a time, since each waits for a disk or a network. Gives each digest when stored."""
        return map_in_order(lambda digest: self.put_file(sources[digest], digest), sources, COPYING_THREADS)

    def link(self, digest: Digest, url: str) -> None:
        """Serve a blob from a path or an s3:// URL, without a copy. That file is never changed."""
        files, path = self.filesystem(url)
        link = {"url": url, "size": files.size(path), "version": _version(files.info(path))}
        name, source = f"links/{_name(digest)}", io.BytesIO(json.dumps(link).encode())
        self.objects.write(name, source)
        self._store(name, source)

    def size(self, digest: Digest) -> int:
        if found := self.objects.find(_name(digest)):
            return found.size
        if link := self._link(digest):
            return link["size"]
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

    def filesystem(self, url: str) -> tuple[fsspec.AbstractFileSystem, str]:
        """For a path or an s3:// URL, with the storage's own endpoint; and the path within it."""
        return _filesystem(url, self._s3_options)

    def _store(self, name: str, source: BinaryIO) -> None:
        source.seek(0)
        if not self.objects.find(name):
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

    def _link(self, digest: Digest) -> dict[str, Any] | None:
        return json.loads(self.objects.read(f"links/{_name(digest)}") or "null")

    def _open_in_place(self, digest: Digest, link: dict[str, Any]) -> BinaryIO:
        files, path = self.filesystem(link["url"])
        with suppress(FileNotFoundError):
            if _version(files.info(path)) == link["version"]:
                return files.open(path, "rb")
            with files.open(path, "rb") as file:  # A copy or a restore changes the time, not the bytes.
                is_same = hashlib.file_digest(file, "sha256").hexdigest() == digest
            if is_same:
                self.link(digest, link["url"])
                return files.open(path, "rb")
        raise InputError(
            f"{link['url']} was registered in place, and has been changed or moved since. "
            "Put it back, upload a copy of it, or delete its recording."
        )


def open_storage(url: str, locks: Path | None = None) -> BlobStorage:
    """A path, a file:// URL, or s3://bucket/prefix with an optional ?endpoint_url=...

    `locks` is a folder of this machine, for the locks that show that its holds are alive.
    """
    if url.startswith("s3://"):
        url, _, query = url.partition("?")
        options = dict(parse_qsl(query))
        if set(options) - {"endpoint_url"} or not urlsplit(url).hostname or "@" in urlsplit(url).netloc:
            raise InputError(
                "GLEANER_STORAGE_URL must be like s3://bucket/prefix?endpoint_url=https://host. "
                "Credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        return BlobStorage(_BucketObjects(*_filesystem(url, options)), options, locks)
    if url.startswith("file://"):
        url = url2pathname(urlsplit(url).path)
    if "://" in url:
        raise InputError("GLEANER_STORAGE_URL must be a folder, a file:// URL or an s3:// URL.")
    return BlobStorage(Objects(*_filesystem(url, {})), {}, locks)


def _filesystem(url: str, s3_options: dict[str, Any]) -> tuple[fsspec.AbstractFileSystem, str]:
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


def _described(name: str, info: dict[str, Any]) -> StoredObject:
    touched_at = info.get("LastModified") or datetime.fromtimestamp(info.get("mtime", 0), UTC)
    return StoredObject(name, info["size"], touched_at)
