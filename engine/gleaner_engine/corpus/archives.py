"""Archives, read as if they were unpacked where they lie, within limits."""

import bz2
import gzip
import io
import lzma
import os
import posixpath
import re
import shutil
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO, cast

from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.corpus.files import File, is_system, printable
from gleaner_engine.errors import InputError

MAX_MEMBERS = 500_000
MAX_NESTING = 3
MAX_UNPACKED_GB = 200
MAX_EXPANSION = 100
"""How many times its own size an archive may unpack to, beyond the `_FREE_BYTES` that a batch has."""
_FREE_BYTES = 250_000_000
_LONGEST_ZIP_DIRECTORY = 200_000_000
_LONGEST_TAR_HEADER = 4_000_000
_OCTAL = re.compile(rb"[0-7]+")

_TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    RecursionError,
)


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
            raise InputError(_too_many_members())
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
    spare: float = _FREE_BYTES
    for archive in filter(_is_archive, files):
        scratch.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=scratch))
        try:
            if depth > MAX_NESTING:
                raise InputError(f"It lies inside {MAX_NESTING} other archives. Unpack it first.")
            own = allowance or _allowance(archive, scratch, spare)
            members, refused = _unpack(archive, folder, own)
        except InputError as error:
            shutil.rmtree(folder)
            rejected.append(Rejection(archive.name, str(error)))
            continue
        members, refused_inside = _expand(members, scratch, own, depth + 1)
        spare = min(spare, own.size)  # Or many small archives would each have it.
        place = posixpath.dirname(archive.name)
        if any(posixpath.join(place, member.name) in found for member in members):
            place = archive.name
        for member in members:
            name = posixpath.join(place, member.name)
            found[name] = File(name, member.path)
        rejected += [Rejection(f"{archive.name}/{one.file}", one.reason) for one in refused + refused_inside]
    return sorted(found.values(), key=lambda file: file.name), rejected


def _allowance(archive: File, scratch: Path, spare: float) -> _Allowance:
    by_size = spare + MAX_EXPANSION * archive.path.stat().st_size
    return _Allowance(
        min(by_size, MAX_UNPACKED_GB * 1e9, 0.95 * shutil.disk_usage(scratch).free), MAX_MEMBERS
    )


def _unpack(archive: File, folder: Path, allowance: _Allowance) -> tuple[list[File], list[Rejection]]:
    """Members are stored under numbers, so no name in the archive decides where anything is written."""
    members: dict[str, File] = {}
    rejected = []
    try:
        for number, (given, content) in enumerate(_members(archive, allowance)):
            name = posixpath.normpath(printable(given).replace("\\", "/"))
            if name.split("/")[0] == ".." or PureWindowsPath(name).root:
                rejected.append(Rejection(name, "Its path leads outside the archive. Pack it again."))
            elif any(map(is_system, name.split("/"))):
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
        with _ZipStream(io.FileIO(archive.path)) as packed, _open_zip(packed) as zipped:
            allowance.spend(0, len(zipped.infolist()))
            allowance.check(sum(entry.file_size for entry in zipped.infolist()), 0)
            for entry in zipped.infolist():
                if stat.S_ISLNK(entry.external_attr >> 16):
                    yield entry.filename, link
                elif not entry.filename.endswith(("/", "\\")):
                    with _open_member(zipped, entry) as content:
                        yield entry.filename, content
    elif archive.name.lower().endswith(_TARS):
        with _open_tar(archive.path) as stream:
            _check_headers(stream, allowance)
        with _open_tar(archive.path) as stream, tarfile.open(None, "r:", stream, encoding="utf-8") as tar:
            for member in tar:
                allowance.spend(0, 1)
                allowance.check(member.size, 0)
                if not member.isdir():
                    yield member.name, (member.isfile() and tar.extractfile(member)) or link
    else:
        with gzip.open(archive.path) as single:
            yield posixpath.basename(archive.name)[: -len(".gz")], cast(IO[bytes], single)


class _ZipStream(io.BufferedReader):
    """`zipfile` reads a whole directory at once, and keeps ten times its size before it can be asked."""

    def read(self, size: int | None = -1, /) -> bytes:
        data = b"" if (size or 0) > _LONGEST_ZIP_DIRECTORY else super().read(size)
        if (size or 0) > _LONGEST_ZIP_DIRECTORY or data.count(b"PK\1\2") > MAX_MEMBERS:
            raise InputError(_too_many_members())
        return data


class _TarStream(io.BufferedReader):
    """`tarfile` reads a member's extended header whole, whatever size it claims."""

    def read(self, size: int | None = -1, /) -> bytes:
        if (size or 0) > _LONGEST_TAR_HEADER:
            raise tarfile.ReadError("a header is far too long")
        return super().read(size)


def _open_tar(path: Path) -> _TarStream:
    with path.open("rb") as file:
        magic = file.read(6)
    kinds = {b"\x1f\x8b": gzip.GzipFile, b"BZh": bz2.BZ2File, b"\xfd7zXZ": lzma.LZMAFile}
    kind = next((kind for start, kind in kinds.items() if magic.startswith(start)), io.FileIO)
    return _TarStream(cast(io.RawIOBase, kind(path)))


def _check_headers(stream: _TarStream, allowance: _Allowance) -> None:
    """A glance at each header, so that an archive past a limit is refused before anything is written."""
    total = members = headers = 0
    while _OCTAL.fullmatch(field := (header := stream.read(512))[124:136].strip(b" \0")):
        size, headers = int(field, 8), headers + 1
        total, members = total + size, members + (header[156:157] not in b"xgLK")
        allowance.check(total, max(members, headers // 4))
        stream.seek(size + -size % 512, os.SEEK_CUR)


def _too_many_members() -> str:
    return f"It holds more than {MAX_MEMBERS:,} files. Split it into smaller archives."


def _open_zip(stream: _ZipStream) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(stream, metadata_encoding="utf-8")  # macOS writes it, but doesn't say so.
    except UnicodeDecodeError:
        return zipfile.ZipFile(stream)


def _open_member(zipped: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return zipped.open(entry)
    except RuntimeError as error:
        raise InputError("It has a password, or an unusual compression. Unpack it first.") from error


def _is_archive(file: File) -> bool:
    return file.name.lower().endswith((".zip", ".gz", *_TARS))
