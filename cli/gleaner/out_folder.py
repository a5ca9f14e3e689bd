"""The folder that `gleaner run` writes to, in which it replaces only what it wrote itself."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from gleaner_engine.blobs import Digest, digest_of_file
from gleaner_engine.errors import InputError
from gleaner_engine.folder_blobs import written_whole
from gleaner_engine.unit_search.plots import TITLES as PLOTS

OUTPUTS = ("seed.model", "final.model", "pool.jsonl", "report.json")
EXTRAS = (*PLOTS, "queries.txt")
"""What only some recipes write."""
_STATE = ".gleaner-run"
"""Hidden, so that it is never read as input."""


class OutFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.state = self.path / _STATE
        self.scratch = self.state / "scratch"
        self._ledger = self.state / "written.json"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder for one run. The system lets go of the lock if the process dies."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. --out takes a folder.")
        if not self._ledger.exists() and any(self.state.glob("[!.]*")):
            raise InputError(f"{self.state} holds files that Gleaner didn't write. Choose another --out.")
        self.state.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.state / ".lock").acquire(blocking=False)
        except filelock.Timeout as error:
            raise InputError(f"Another run is using {self.path}. Wait, or choose another --out.") from error
        with lock:
            for name in OUTPUTS:
                self._check(name)
            self._record({})
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
            try:
                yield
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        staged = self.scratch / name
        with written_whole(staged) as file:
            file.writelines(chunks)
        # Both versions are ours until the rename, wherever a crash falls.
        self._record({name: [*self._check(name), digest_of_file(staged)]})
        staged.replace(self.path / name)

    def remove(self, name: str) -> None:
        self._check(name)
        (self.path / name).unlink(missing_ok=True)

    def write_extras(self, texts: Mapping[str, str]) -> None:
        """Those of an earlier run go, unless the user has changed them."""
        for name in EXTRAS:
            with suppress(InputError):
                self.remove(name)
        for name, text in texts.items():
            self.write(name, [text.encode()])

    def _check(self, name: str) -> list[Digest]:
        """The digest of the file if there is one, which must be just as Gleaner left it."""
        path = self.path / name
        if not path.exists() and not path.is_symlink():
            return []
        ours = self._written().get(name, [])
        if path.is_symlink() or not path.is_file() or (digest := digest_of_file(path)) not in ours:
            raise InputError(
                f"{path} was not written by Gleaner, or has been changed since, so it won't be replaced. "
                "Move it away, or choose another --out."
            )
        return [digest]

    def _written(self) -> dict[str, list[Digest]]:
        try:
            return json.loads(self._ledger.read_bytes())
        except (FileNotFoundError, ValueError):
            return {}

    def _record(self, digests: dict[str, list[Digest]]) -> None:
        content = json.dumps(self._written() | digests).encode()
        with written_whole(self._ledger) as file:
            file.write(content)
