"""Keeping what a recording's check yields, so that it is decoded once in a run, and not again to resume."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import BinaryIO

import av

from gleaner_engine.arrays import Floats
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.decoded import Decoded
from gleaner_engine.corpus.survey import Sound, survey
from gleaner_engine.features.cache_files import CacheFiles
from gleaner_engine.scratch import scratch_in

_SHARE = 0.5
"""Of the cache's budget, and of the free disk, the most that samples take."""


@dataclass(frozen=True)
class Keeping:
    cache: CacheFiles
    """For surveys."""
    folder: Path
    """For samples: a file for each process."""
    room_bytes: float = 0
    """In each file."""

    def shared_among(self, processes: int) -> "Keeping":
        try:
            used = sum(file.stat().st_size for file in self.folder.iterdir())
            most = _SHARE * min(self.cache.budget_bytes, used + shutil.disk_usage(self.folder).free)
        except OSError:  # The cache has been cleaned.
            return replace(self, room_bytes=0)
        return replace(self, room_bytes=(most - used) / processes)

    def survey(self, file: BinaryIO, recording: Digest) -> tuple[Sound, Decoded | None]:
        key = f"survey 1 {av.__version__} {recording}"
        if (packed := self.cache.load(key)) is not None:
            return Sound.unpacked(packed), None
        writer = _Writer(self.folder, self.room_bytes)
        sound = survey(file, writer.add)
        self.cache.store(key, sound.packed(), recording)
        return sound, writer.decoded


@contextmanager
def keeping_in(cache_dir: Path, budget_bytes: int) -> Iterator[Keeping | None]:
    """The samples are deleted at the end. Nothing is kept where the cache's folder is read-only."""
    with ExitStack() as stack:
        keeping = None
        with suppress(OSError):
            keeping = Keeping(CacheFiles(cache_dir, budget_bytes), stack.enter_context(scratch_in(cache_dir)))
        yield keeping


@cache
def _own_file(folder: Path) -> Path:
    """Made once: if it were removed and made again, earlier offsets would give other recordings' samples."""
    (path := folder / uuid.uuid4().hex).touch()
    return path


@dataclass
class _Writer:
    """Appends one recording. It gives up when the room or the disk is full, or if the channels change."""

    folder: Path
    room_bytes: float
    decoded: Decoded | None = None
    has_given_up: bool = False

    def add(self, channels: Floats) -> None:
        if not self.has_given_up:
            so_far, self.decoded = self.decoded, None
            with suppress(OSError):
                self.decoded = self._appended(so_far, channels)
            self.has_given_up = self.decoded is None

    def _appended(self, so_far: Decoded | None, channels: Floats) -> Decoded | None:
        with (path := _own_file(self.folder)).open("r+b") as file:
            file.seek(0, os.SEEK_END)
            so_far = so_far or Decoded(path, file.tell(), len(channels), 0)
            if len(channels) != so_far.channels or file.tell() + channels.nbytes > self.room_bytes:
                file.truncate(so_far.offset)
                return None
            file.write(channels.T.ravel().data)
        return replace(so_far, length=so_far.length + channels.shape[1])
