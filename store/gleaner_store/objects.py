"""Named files that appear whole or not at all, in a folder or in an S3 bucket."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from gleaner_engine.blobs import Digest
from gleaner_engine.folder_blobs import written_whole

_BLOB = re.compile(r"(?:links/)?([0-9a-f]{2})/([0-9a-f]{62})")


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


class Objects(Protocol):
    root: str

    def open(self, name: str) -> BinaryIO: ...

    def write(self, name: str, source: BinaryIO) -> None: ...

    def adopt(self, name: str, path: Path) -> bool:
        """Store, with no copy, a file that will never change. Returns False where that can't be done."""

    def lend(self, name: str, path: Path) -> bool:
        """The reverse: make a new file, which must only be read, with no copy."""

    def refresh(self, name: str, source: BinaryIO) -> None:
        """Make it new, given that it has these bytes if it is there at all."""

    def mark(self, name: str) -> None:
        """Make an empty file, which need not outlive a power cut."""

    def delete(self, name: str) -> None: ...

    def find(self, name: str) -> StoredObject | None: ...

    def under(self, folder: str) -> list[StoredObject]: ...

    def folders(self) -> list[str]: ...

    def read(self, name: str) -> bytes | None: ...


class FolderObjects:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.root = folder.as_posix()

    def open(self, name: str) -> BinaryIO:
        return (self._folder / name).open("rb")

    def read(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return (self._folder / name).read_bytes()
        return None

    def write(self, name: str, source: BinaryIO) -> None:
        try:
            with written_whole(self._folder / name) as target:
                shutil.copyfileobj(source, target, 2**20)
        except PermissionError:  # Windows won't replace a file that is being read.
            if not (self._folder / name).exists():
                raise

    def adopt(self, name: str, path: Path) -> bool:
        os.utime(path)
        with path.open("r+b") as file:
            os.fsync(file.fileno())
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        return _linked(path, self._folder / name)

    def lend(self, name: str, path: Path) -> bool:
        return _linked(self._folder / name, path)

    def refresh(self, name: str, source: BinaryIO) -> None:
        try:
            os.utime(self._folder / name)
        except (FileNotFoundError, PermissionError):
            self.write(name, source)

    def mark(self, name: str) -> None:
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / name).touch()

    def delete(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)

    def find(self, name: str) -> StoredObject | None:
        with suppress(FileNotFoundError):
            return _described(name, (self._folder / name).stat())
        return None

    def under(self, folder: str) -> list[StoredObject]:
        found = []
        for entry in self._entries(folder):
            with suppress(FileNotFoundError):
                name = f"{folder}/{entry.name}"
                found += self.under(name) if entry.is_dir() else [_described(name, entry.stat())]
        return found

    def folders(self) -> list[str]:
        return [entry.name for entry in self._entries("") if entry.is_dir()]

    def _entries(self, folder: str) -> Iterator[os.DirEntry[str]]:
        with suppress(FileNotFoundError), os.scandir(self._folder / folder) as entries:
            yield from entries


class BucketObjects:
    def __init__(self, files: Any, root: str) -> None:
        """`files` is s3fs's file system."""
        self._files = files
        self.root = root.rstrip("/")

    def open(self, name: str) -> BinaryIO:
        return self._files.open(f"{self.root}/{name}", "rb")

    def read(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return self._files.cat_file(f"{self.root}/{name}")
        return None

    def write(self, name: str, source: BinaryIO) -> None:
        # Closing a file would commit as much of it as was written.
        target = self._files.open(f"{self.root}/{name}", "wb", autocommit=False, block_size=32 * 2**20)
        try:
            with target:
                shutil.copyfileobj(source, target, 2**20)
        except BaseException:
            target.discard()
            raise
        target.commit()

    def adopt(self, name: str, path: Path) -> bool:
        return False

    def lend(self, name: str, path: Path) -> bool:
        return False

    def refresh(self, name: str, source: BinaryIO) -> None:
        self.write(name, source)

    def mark(self, name: str) -> None:
        self._files.pipe_file(f"{self.root}/{name}", b"")

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._files.rm_file(f"{self.root}/{name}")

    def find(self, name: str) -> StoredObject | None:
        # s3fs's own takes a second request, to see whether a missing name is a folder.
        bucket, key, _ = self._files.split_path(f"{self.root}/{name}")
        with suppress(FileNotFoundError):
            head = self._files.call_s3("head_object", Bucket=bucket, Key=key)
            return StoredObject(name, head["ContentLength"], head["LastModified"])
        return None

    def under(self, folder: str) -> list[StoredObject]:
        return [
            StoredObject(path.removeprefix(f"{self.root}/"), info["size"], info["LastModified"])
            for path, info in self._files.find(f"{self.root}/{folder}", detail=True).items()
            if info["type"] == "file"  # Some S3 servers keep a folder that has been emptied.
        ]

    def folders(self) -> list[str]:
        with suppress(FileNotFoundError):
            entries = self._files.ls(self.root, detail=True)
            return [own["name"].rstrip("/").rpartition("/")[2] for own in entries if own["type"] != "file"]
        return []


def _linked(existing: Path, new: Path) -> bool:
    """It fails across disks, on FAT, and where the name is taken."""
    with suppress(OSError):
        new.hardlink_to(existing)
        return True
    return False


def _described(name: str, status: os.stat_result) -> StoredObject:
    return StoredObject(name, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC))
