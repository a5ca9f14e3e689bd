"""The files of a batch: one file, or all that are under a folder."""

import os
import posixpath
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.errors import InputError

_SYSTEM_NAMES = {
    "__macosx",
    "thumbs.db",
    "desktop.ini",
    "icon\r",
    "$recycle.bin",
    "system volume information",
}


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
        return [File(printable(path.name), path)], []
    root, files, rejected = path.resolve(), [], []
    seen = {root}

    def name_of(inside: Path) -> str:
        return printable(inside.relative_to(root).as_posix())

    def refuse(error: OSError) -> None:
        rejected.append(Rejection(name_of(Path(error.filename)), unreadable(error)))

    for parent, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        for folder in sorted(folders):
            real = Path(parent, folder).resolve()
            if is_system(folder) or real in seen or root.is_relative_to(real):
                folders.remove(folder)
            seen.add(real)
        folders.sort()
        for own in (Path(parent, name) for name in names if not is_system(name)):
            if not own.is_file():
                rejected.append(Rejection(name_of(own), "It is a broken link, or no ordinary file."))
            elif own not in leave_out:
                files.append(File(name_of(own), own))
    return sorted(files, key=lambda file: file.name), rejected


def unreadable(error: OSError) -> str:
    return f"It can't be read: {error.strerror}."


def is_system(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES


def printable(name: str) -> str:
    """Composed, as macOS doesn't, and without the stray bytes that no database or JSON file can hold."""
    return unicodedata.normalize("NFC", name.encode("utf-8", "backslashreplace").decode("utf-8"))
