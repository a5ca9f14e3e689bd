"""Laying an upload's files out in a folder, under the names that the client gave them."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

from gleaner_engine.blobs import Blobs, Digest
from gleaner_engine.corpus.batch import Rejection
from gleaner_store.requests import StoredFile


def lay_out(
    files: Iterable[StoredFile], blobs: Blobs, folder: Path, report: Callable[[float], None]
) -> list[Rejection]:
    """Copy each file into `folder`, an absolute path, and return those that can't be given their name."""
    contents: dict[PurePosixPath, set[Digest]] = defaultdict(set)
    for file in files:
        contents[PurePosixPath(file.name.replace("\\", "/"))].add(file.digest)
    rejected = []
    for done, (name, digests) in enumerate(sorted(contents.items())):
        report(done / len(contents))
        if reason := _refuse(name, digests, folder) or _copy(blobs, digests.pop(), folder / name):
            rejected.append(Rejection(str(name), reason))
    return rejected


def copy_out(blobs: Blobs, digest: Digest, folder: Path) -> Path:
    with blobs.open(digest) as source, (folder / digest).open("wb") as target:
        shutil.copyfileobj(source, target)
    return folder / digest


def _refuse(name: PurePosixPath, digests: set[Digest], folder: Path) -> str | None:
    if not name.parts or "\0" in str(name):
        return "It has no usable name. Give it one and upload it again."
    # On Windows a name such as C:x leaves the folder too.
    if name.is_absolute() or ".." in name.parts or not (folder / name).is_relative_to(folder):
        return "Its name points outside the upload. Send it under a relative name without '..'."
    if len(digests) > 1:
        # Keeping one could give it another's transcript.
        return (
            f"{len(digests)} different files have this name, so none was used. "
            "Send each with its folder in its name, or in one archive."
        )
    return None


def _copy(blobs: Blobs, digest: Digest, path: Path) -> str | None:
    """Returns the reason if the file system won't take the name."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        target = path.open("xb")
    except (FileExistsError, NotADirectoryError):
        return "Its name clashes with another file's. Rename it and upload it again."
    except OSError as error:
        return f"It can't be saved under this name ({error.strerror}). Rename it and upload it again."
    with target, blobs.open(digest) as source:
        shutil.copyfileobj(source, target)
    return None
