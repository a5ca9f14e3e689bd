"""The folder that an export is written to, where no user's name decides more than a harmless path."""

import posixpath
import re
import shutil
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import TextIO

from gleaner_engine.blobs import Blobs
from gleaner_engine.export.options import ExportOptions, Summary
from gleaner_engine.export.transcribed import Original, Transcribed

_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f-\x9f\u2028\u2029<>:"|?*\\]|^[. ]|^~(?=\$)|[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)
_LONGEST_NAME_BYTES = 160
_MOST_FOLDERS = 12


@dataclass(frozen=True)
class ExportFolder:
    path: Path
    blobs: Blobs
    options: ExportOptions
    summary: Summary
    scratch: sqlite3.Connection
    """A database on the disk, for whatever grows with the corpus."""

    def __post_init__(self) -> None:
        self.scratch.execute("CREATE TABLE taken (name TEXT PRIMARY KEY, is_folder)")

    def text(self, name: str) -> TextIO:
        return self.file(name).open("x", encoding="utf-8", newline="")

    def file(self, name: str) -> Path:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def copy_audio(self, recording: Transcribed, name: str) -> None:
        with self.blobs.open(recording.digest) as source, self.file(name).open("xb") as target:
            shutil.copyfileobj(source, target)

    def beside_audio(
        self, recording: Transcribed, suffix: str, original: Original | None = None
    ) -> tuple[str, str]:
        """Copy the audio if that was asked for. Gives its name, and that of the transcript to go with it."""
        name = original.name if original else posixpath.splitext(recording.audio)[0] + suffix
        audio, transcript = self.claim([recording.audio, name], recording.digest)
        if audio.casefold() == transcript.casefold():
            transcript += suffix
        if self.options.audio:
            self.copy_audio(recording, audio)
        return audio, transcript

    def claim(self, names: Sequence[str], key: str = "") -> list[str]:
        """The names as near as any system allows. If one is taken, all move to a folder named after `key`.

        They move together so that links between them hold. Names that differ only in letter case or in
        their extension count as the same, since a transcript finds its audio by its stem.
        """
        paths = [PurePosixPath(*map(_harmless, name.split("/")[-_MOST_FOLDERS:])) for name in names]
        for folder in chain(["", key[:8]], (f"{key[:8]}-{number}" for number in count(2))):
            moved = [folder / path for path in paths]
            needed = {str(own).casefold(): False for path in moved for own in (path, path.with_suffix(".*"))}
            needed |= {str(parent).casefold(): True for path in moved for parent in path.parents}
            if not any(self._is_taken(*own) for own in needed.items()):
                break
        self.scratch.executemany("INSERT OR IGNORE INTO taken VALUES (?, ?)", needed.items())
        return [str(path) for path in moved]

    def _is_taken(self, name: str, is_folder: bool) -> bool:
        row = self.scratch.execute("SELECT is_folder FROM taken WHERE name = ?", (name,)).fetchone()
        return row is not None and not (is_folder and row[0])


def identifier(name: str) -> str:
    """Only letters, digits and `_`, for formats that split at spaces and for shell scripts."""
    return _cut(re.sub(r"\W", "_", name), 80)


def signal_id(recording: Transcribed, channel: int) -> str:
    """The same in every export, whatever else it holds."""
    stem = identifier(PurePosixPath(recording.audio).stem)
    return f"{stem}_{recording.digest[:12]}" + (f"_ch{channel}" if channel else "")


def one_line(text: str) -> str:
    return " ".join(text.splitlines())


def _harmless(part: str) -> str:
    stem, suffix = posixpath.splitext(part)
    part = _NOT_IN_A_NAME.sub("_", _cut(stem, _LONGEST_NAME_BYTES) + _cut(suffix, 20))
    return f"_{part}" if not part or _DEVICE.match(part) else part


def _cut(text: str, most_bytes: int) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")
