"""The files of a batch: those in a folder, and those in its archives as if unpacked where they lie."""

import gzip
import lzma
import os
import posixpath
import shutil
import stat
import tarfile
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO, cast

from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.errors import InputError

MAX_MEMBERS = 500_000
MAX_NESTING = 3
MAX_UNPACKED_GB = 200
MAX_EXPANSION = 100
"""How many times its own size an archive may unpack to, beyond `_FREE_BYTES`."""
_FREE_BYTES = 250_000_000

_TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_SYSTEM_NAMES = {
    "__macosx",
    "thumbs.db",
    "desktop.ini",
    "icon\r",
    "$recycle.bin",
    "system volume information",
}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)


@dataclass(frozen=True, slots=True)
class File:
    name: str
    """Relative to the folder or archive, with forward slashes."""
    path: Path

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.name)[1].lower()


def list_files(path: Path, leave_out: Collection[Path] = ()) -> tuple[list[File], list[Rejection]]:
    """One file, or all that are under a folder, by name. The system's own files are left out."""
    if not path.is_dir():
        if not path.is_file():
            raise InputError(f"There is no file or folder named {path}.")
        return [File(_printable(path.name), path)], []
    root, files, rejected = path.resolve(), [], []
    seen = {root}

    def name_of(inside: Path) -> str:
        return _printable(inside.relative_to(root).as_posix())

    def refuse(error: OSError) -> None:
        rejected.append(Rejection(name_of(Path(error.filename)), unreadable(error)))

    for parent, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        for folder in sorted(folders):
            real = Path(parent, folder).resolve()
            if _is_system(folder) or real in seen or root.is_relative_to(real):
                folders.remove(folder)
            seen.add(real)
        folders.sort()
        for own in (Path(parent, name) for name in names if not _is_system(name)):
            if not own.is_file():
                rejected.append(Rejection(name_of(own), "It is a broken link, or no ordinary file."))
            elif own not in leave_out:
                files.append(File(name_of(own), own))
    return sorted(files, key=lambda file: file.name), rejected


def unreadable(error: OSError) -> str:
    return f"It can't be read: {error.strerror}."


def unpack_archives(files: list[File], scratch: Path) -> tuple[list[File], list[Rejection]]:
    """The files with each archive's members in its place. An archive past a limit gives none."""
    return _expand(files, scratch, None, 1)


@dataclass
class _Allowance:
    """What an archive, with all those inside it, may still unpack."""

    size: float
    members: int

    def check(self, size: int, members: int) -> None:
        if members > self.members:
            raise InputError(f"It holds more than {MAX_MEMBERS:,} files. Split it into smaller archives.")
        if size > self.size:
            raise InputError(
                f"It unpacks to more than {MAX_UNPACKED_GB} GB, {MAX_EXPANSION} times its size or the free "
                "space on the disk. Split it, or give its files unpacked."
            )

    def spend(self, size: int, members: int) -> None:
        self.check(size, members)
        self.size -= size
        self.members -= members


def _expand(
    files: list[File], scratch: Path, allowance: _Allowance | None, depth: int
) -> tuple[list[File], list[Rejection]]:
    found = {file.name: file for file in files if not _is_archive(file)}
    rejected = []
    for archive in filter(_is_archive, files):
        scratch.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=scratch))
        try:
            if depth > MAX_NESTING:
                raise InputError(f"It lies inside {MAX_NESTING} other archives. Unpack it first.")
            own = allowance or _allowance(archive, scratch)
            members, refused = _unpack(archive, folder, own)
        except InputError as error:
            shutil.rmtree(folder)
            rejected.append(Rejection(archive.name, str(error)))
            continue
        members, refused_inside = _expand(members, scratch, own, depth + 1)
        place = posixpath.dirname(archive.name)
        if any(posixpath.join(place, member.name) in found for member in members):
            place = archive.name
        for member in members:
            name = posixpath.join(place, member.name)
            found[name] = File(name, member.path)
        rejected += [Rejection(f"{archive.name}/{one.file}", one.reason) for one in refused + refused_inside]
    return sorted(found.values(), key=lambda file: file.name), rejected


def _allowance(archive: File, scratch: Path) -> _Allowance:
    by_size = _FREE_BYTES + MAX_EXPANSION * archive.path.stat().st_size
    return _Allowance(
        min(by_size, MAX_UNPACKED_GB * 1e9, 0.95 * shutil.disk_usage(scratch).free), MAX_MEMBERS
    )


def _unpack(archive: File, folder: Path, allowance: _Allowance) -> tuple[list[File], list[Rejection]]:
    """Members are stored under numbers, so no name in the archive decides where anything is written."""
    members: dict[str, File] = {}
    rejected = []
    try:
        for number, (given, content) in enumerate(_members(archive, allowance)):
            name = posixpath.normpath(_printable(given).replace("\\", "/"))
            if name.split("/")[0] == ".." or PureWindowsPath(name).root:
                rejected.append(Rejection(name, "Its path leads outside the archive. Pack it again."))
            elif any(map(_is_system, name.split("/"))):
                continue
            elif isinstance(content, str):
                rejected.append(Rejection(name, content))
            elif name in members:
                rejected.append(Rejection(name, "The archive holds this name twice; the first was taken."))
            else:
                path = folder / str(number)
                with path.open("wb") as file:
                    while chunk := content.read(1 << 20):
                        allowance.spend(len(chunk), 0)
                        file.write(chunk)
                members[name] = File(name, path)
    except _DAMAGE as error:
        raise InputError(f"It can't be unpacked ({error}). Pack or copy it again, as zip or tar.") from error
    if not members and not rejected:
        raise InputError("It is an empty archive.")
    return list(members.values()), rejected


def _members(archive: File, allowance: _Allowance) -> Iterator[tuple[str, IO[bytes] | str]]:
    """Each member's name, with its content or the reason why it can't be had."""
    link = "It is a link or a device. Pack the file itself."
    if archive.suffix == ".zip":
        with _open_zip(archive.path) as zipped:
            allowance.spend(0, len(zipped.infolist()))
            allowance.check(sum(entry.file_size for entry in zipped.infolist()), 0)
            for entry in zipped.infolist():
                if stat.S_ISLNK(entry.external_attr >> 16):
                    yield entry.filename, link
                elif not entry.filename.endswith(("/", "\\")):
                    with _open_member(zipped, entry) as content:
                        yield entry.filename, content
    elif archive.name.lower().endswith(_TARS):
        with tarfile.open(archive.path, encoding="utf-8") as tar:
            for member in tar:
                allowance.spend(0, 1)
                allowance.check(member.size, 0)
                if not member.isdir():
                    yield member.name, (member.isfile() and tar.extractfile(member)) or link
    else:
        with gzip.open(archive.path) as single:
            yield posixpath.basename(archive.name)[: -len(".gz")], cast(IO[bytes], single)


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path, metadata_encoding="utf-8")  # macOS writes it, but doesn't say so.
    except UnicodeDecodeError:
        return zipfile.ZipFile(path)


def _open_member(zipped: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return zipped.open(entry)
    except RuntimeError as error:
        raise InputError("It has a password, or an unusual compression. Unpack it first.") from error


def _is_archive(file: File) -> bool:
    return file.name.lower().endswith((".zip", ".gz", *_TARS))


def _is_system(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES


def _printable(name: str) -> str:
    """Composed, as macOS doesn't, and without the stray bytes that no database or JSON file can hold."""
    return unicodedata.normalize("NFC", name.encode("utf-8", "backslashreplace").decode("utf-8"))
