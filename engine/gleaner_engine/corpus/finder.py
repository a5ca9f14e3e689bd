"""Which of a batch's files a transcript means. Only names are compared, so nothing outside is opened."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain

from gleaner_engine.corpus.files import File

_ABSOLUTE = re.compile(r"/|~/|[a-z]+:/", re.IGNORECASE)


class Finder:
    """Finds a file although its letter case, extension or leading folders were typed otherwise."""

    def __init__(self, files: Iterable[File]) -> None:
        self._by_name: dict[str, list[File]] = defaultdict(list)
        for file in files:
            self._by_name[file.name].append(file)

    @cached_property
    def _by_end(self) -> dict[tuple[str, ...], list[File]]:
        """Made only once a path is not exact."""
        found = defaultdict(list)
        for file in chain.from_iterable(self._by_name.values()):
            *folders, base = file.name.casefold().split("/")
            for key in {base, posixpath.splitext(base)[0]}:
                for end in {(key,), (*folders[-1:], key)}:
                    found[end].append(file)
        return found

    @cached_property
    def _folders(self) -> set[str]:
        paths = {tuple(name.casefold().split("/")[:-1]) for name in self._by_name}
        return {"", *("/".join(folders[:end]) for folders in paths for end in range(len(folders) + 1))}

    def exactly(self, folder: str, path: str) -> list[File]:
        return self._by_name.get(posixpath.normpath(posixpath.join(folder, _tidy(path))), [])

    def each(self, folder: str, paths: Sequence[str]) -> list[list[File]]:
        """The fits for all of a table's paths. A file that one names exactly is not guessed for another."""
        exact = {path: self.exactly(folder, path) for path in paths}
        taken = {file for files in exact.values() for file in files}
        fits = {path: own or (self.guess(folder, path, taken) if path else []) for path, own in exact.items()}
        namesakes = _namesakes(
            {path: own[0] for path, own in fits.items() if len(own) == 1 and _ABSOLUTE.match(_tidy(path))}
        )
        return [[] if path in namesakes else fits[path] for path in paths]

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
            agrees = shared == min(len(own), len(folders))
            if is_absolute and not agrees:
                # The folder may have been renamed, but not if one of its name lies beside this one.
                above = name.split("/")[: -2 - shared]
                agrees = "/".join([*above, folders[-1 - shared]]) not in self._folders
            if file not in taken and agrees and (is_inside or is_apart or shared):
                is_there = posixpath.dirname(name) == posixpath.dirname(joined)
                fits[is_there, is_inside, shared].append(file)
        return fits[max(fits)] if fits else []


def stem_of(path: str) -> str:
    """What a file has in common with any path that may mean it."""
    return posixpath.basename(_tidy(path)).casefold().partition(".")[0]


def _namesakes(found: dict[str, File]) -> set[str]:
    """Of a table's paths from another computer, those whose audio is missing, although a file has its name.

    What is left of a path, without the end that it shares with its file, is where that file's tree was.
    """
    roots, rivals = {}, defaultdict(set)
    for path, file in found.items():
        theirs, own = (
            posixpath.normpath(_tidy(name)).casefold().split("/")[:-1] for name in (path, file.name)
        )
        shared = _shared_end(own, theirs)
        roots[path] = -shared, tuple(theirs[: len(theirs) - shared])
        rivals[file].add(roots[path])
    known = {root for fit, root in roots.values() if fit}
    return {
        path
        for path, (fit, root) in roots.items()
        if any(root[:end] in known for end in range(len(root)))
        or any(other != root and others_fit <= fit for others_fit, other in rivals[found[path]])
    }


def _tidy(path: str) -> str:
    return unicodedata.normalize("NFC", path.strip()).replace("\\", "/")


def _shared_end(one: list[str], other: list[str]) -> int:
    pairs = list(zip(reversed(one), reversed(other), strict=False))
    return next((at for at, (mine, theirs) in enumerate(pairs) if mine != theirs), len(pairs))
