"""The bytes of an upload, from any offset: one file as it is, or several as a tar that is never written."""

import logging
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gleaner.terminal import plain
from gleaner_engine.corpus.batch import Rejection, Role
from gleaner_engine.corpus.files import File, list_files, unreadable
from gleaner_engine.errors import InputError

_CHUNK_BYTES = 1 << 18
_log = logging.getLogger("gleaner.client")


@dataclass(frozen=True, slots=True)
class _Content:
    path: Path
    size: int

    def __len__(self) -> int:
        return self.size

    def read_from(self, offset: int) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            file.seek(offset)
            while chunk := file.read(min(_CHUNK_BYTES, self.size - offset)):
                offset += len(chunk)
                yield chunk
            if offset < self.size or file.read(1):
                raise InputError(f"{self.path} changed while it was being sent. Upload it again.")


class Parcel:
    """The same names and contents always give the same bytes, which is what lets an upload resume."""

    def __init__(self, files: Sequence[File]) -> None:
        contents = [_Content(file.path, file.path.stat().st_size) for file in files]
        self._parts: list[bytes | _Content] = []
        if len(files) == 1:
            self.name = files[0].name
            self._parts += contents
        else:
            self.name = "upload.tar"
            for file, content in zip(files, contents, strict=True):
                member = tarfile.TarInfo(file.name)
                member.size = content.size
                padding = bytes(-content.size % tarfile.BLOCKSIZE)
                self._parts += [member.tobuf(encoding="utf-8"), content, padding]
            self._parts.append(bytes(2 * tarfile.BLOCKSIZE))
        self.size = sum(map(len, self._parts))

    def read_from(self, offset: int) -> Iterator[bytes]:
        """In chunks of a size worth sending, however small the files are."""
        waiting = bytearray()
        for part in self._parts:
            if offset < len(part):
                for chunk in [part[offset:]] if isinstance(part, bytes) else part.read_from(offset):
                    if len(waiting) >= _CHUNK_BYTES:
                        yield bytes(waiting)
                        waiting.clear()
                    waiting += chunk
            offset = max(offset - len(part), 0)
        if waiting:
            yield bytes(waiting)


def parcel_of(path: Path, role: Role | None) -> Parcel:
    """What the server needs to read `path` in this role. A file that can't be read costs only a warning."""
    if role in ("seed", "dev", "pool") and not path.is_dir():
        from gleaner_engine.corpus.reader import files_to_send  # It loads the audio decoders.

        files, passed_over = files_to_send(path, role)
    else:
        files, passed_over = list_files(path)
    readable, rejected = [], list(passed_over)
    for file in files:
        try:
            file.path.open("rb").close()
            readable.append(file)
        except OSError as error:
            rejected.append(Rejection(file.name, unreadable(error)))
    for rejection in rejected:
        _log.warning("Not sent: %s", plain(f"{rejection.file}: {rejection.reason}"))
    if not readable:
        raise InputError(f"There is no file to send in {path}.")
    return Parcel(readable)
