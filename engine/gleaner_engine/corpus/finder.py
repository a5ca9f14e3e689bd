"""Which of a batch's files a transcript means. Only names are compared, so nothing outside is opened."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable

from gleaner_engine.corpus.files import File

_ABSOLUTE = re.compile(r"/|~/|[a-z]+:/", re.IGNORECASE)


class Finder:
    """Finds a file although its letter case, extension or leading folders were typed otherwise."""

    def __init__(self, files: Iterable[File]) -> None:
        self._by_name: dict[str, list[File]] = defaultdict(list)
        self._by_end: dict[tuple[str, ...], list[File]] = defaultdict(list)
        self._folders = {""}
        for file in files:
            self._by_name[file.name].append(file)
            *folders, base = file.name.casefold().split("/")
            self._folders |= {"/".join(folders[:end]) for end in range(len(folders) + 1)}
            for key in {base, posixpath.splitext(base)[0]}:
                for end in {(key,), (*folders[-1:], key)}:
                    self._by_end[end].append(file)

    def exactly(self, folder: str, path: str) -> list[File]:
        return self._by_name.get(posixpath.normpath(posixpath.join(folder, _tidy(path))), [])

    def guess(self, folder: str, path: str, taken: Collection[File] = ()) -> list[File]:
        """The best fits for a path that is relative to `folder`, or from another computer."""
        *folders, base = posixpath.normpath(_tidy(path)).casefold().split("/")
        joined = posixpath.normpath(posixpath.join(folder.casefold(), *folders, base))
        is_absolute = bool(_ABSOLUTE.match(_tidy(path)))
        if not is_absolute and joined.startswith("../"):
            return []
        inside = f"{folder.casefold()}/" if folder else ""
        # Where the folder holds no sound, transcripts and recordings are kept in trees of their own.
        is_apart = folder.casefold() not in self._folders
        fits: dict[tuple[bool, bool, int], list[File]] = defaultdict(list)
        near = self._by_end.get(tuple(joined.split("/")[-2:]), [])
        for file in near or self._by_end.get((base,), []):
            name = file.name.casefold()
            own = name.removeprefix(inside).split("/")[:-1]
            shared = _shared_end(own, folders)
            is_inside = name.startswith(inside)
            agrees = is_absolute or shared == min(len(own), len(folders))
            if file not in taken and agrees and (is_inside or is_apart or shared):
                is_there = posixpath.dirname(name) == posixpath.dirname(joined)
                fits[is_there, is_inside, shared].append(file)
        return fits[max(fits)] if fits else []


def stem_of(path: str) -> str:
    """What a file has in common with any path that may mean it."""
    return posixpath.basename(_tidy(path)).casefold().partition(".")[0]


def _tidy(path: str) -> str:
    return unicodedata.normalize("NFC", path.strip()).replace("\\", "/")


def _shared_end(one: list[str], other: list[str]) -> int:
    pairs = list(zip(reversed(one), reversed(other), strict=False))
    return next((at for at, (mine, theirs) in enumerate(pairs) if mine != theirs), len(pairs))
