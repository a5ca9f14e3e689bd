"""Laying an upload's files out in a folder, under the names that the client gave them."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.batch import Rejection
from gleaner_store.blob_storage import BlobStorage
from gleaner_store.faults import is_disk_full
from gleaner_store.requests import StoredFile

_REASONS_IN_AN_ERROR = 10


def lay_out(
    files: Iterable[StoredFile],
    open_file: Callable[[Digest], BinaryIO],
    folder: Path,
    report: Callable[[float], None],
    lend: Callable[[Digest, Path], bool] = lambda *_: False,
) -> list[Rejection]:
    """Copy each file into a new `folder`, an absolute path, and return those that can't have their name.

    `lend` may put a file there without a copy.
    """

    def place(digest: Digest, path: Path) -> str | None:
        """Returns the reason if the file system won't take the name."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if lend(digest, path):
                return None
            target = path.open("xb")
        except (FileExistsError, NotADirectoryError):
            return "Its name clashes with another file's. Rename it and upload it again."
        except OSError as error:
            if is_disk_full(error):
                raise
            return f"It can't be saved under this name ({error.strerror}). Rename it and upload it again."
        with target, open_file(digest) as source:
            shutil.copyfileobj(source, target)
        return None

    folder.mkdir()
    contents: dict[PurePosixPath, set[Digest]] = defaultdict(set)
    for file in files:
        contents[PurePosixPath(file.name.replace("\\", "/"))].add(file.digest)
    rejected = []
    for done, (name, digests) in enumerate(sorted(contents.items())):
        report(done / len(contents))
        if reason := _refuse(name, digests, folder) or place(digests.pop(), folder / name):
            rejected.append(Rejection(str(name), reason))
    return rejected


def copy_out(blobs: BlobStorage, digest: Digest, folder: Path) -> Path:
    """A file of the blob's bytes, which must only be read."""
    folder.mkdir(exist_ok=True)
    if not ((folder / digest).exists() or blobs.lend(digest, folder / digest)):
        with blobs.open(digest) as source, (folder / digest).open("xb") as target:
            shutil.copyfileobj(source, target)
    return folder / digest


def why_unusable(rejected: Sequence[Rejection], opening: str = "Nothing in this batch could be used.") -> str:
    """The error of a job that refused all its files."""
    reasons = [f"{rejection.file}: {rejection.reason}" for rejection in rejected[:_REASONS_IN_AN_ERROR]]
    if len(rejected) > len(reasons):
        reasons.append(f"The job's result lists {len(rejected) - len(reasons)} more.")
    return " ".join([opening, *reasons])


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
