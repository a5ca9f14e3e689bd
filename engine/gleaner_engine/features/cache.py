"""Features of utterances: computed from the audio once, then kept on disk within a budget."""

import os
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count, groupby, pairwise
from pathlib import Path
from typing import Protocol, runtime_checkable

import filelock
import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.blobs import Blobs, Digest, digest_of
from gleaner_engine.corpus.utterance import SAMPLE_RATE, Span

_SWEEP_EVERY = 0.05
"""The share of the budget that is written between two sweeps, and that a sweep leaves free."""
_PART = 20 * SAMPLE_RATE
"""A long recording is kept decoded, in parts of this many samples: seeking in a codec is not exact."""
_NEAR_START = 120 * SAMPLE_RATE
"""What ends by then is decoded whenever it is needed."""
_RECORDING_SHARE = 0.5
"""Of the budget, the most that one recording's parts take."""


class Extractor(Protocol):
    """The costly start of a front end, which depends on one utterance alone."""

    @property
    def cache_key(self) -> str:
        """Differs whenever the output would."""

    def extract(self, samples: Floats) -> Floats:
        """Frames × dimensions, in the type that they are stored in, from 16 kHz samples in [-1, 1]."""


@runtime_checkable
class BatchExtractor(Protocol):
    def extract_each(self, clips: Iterable[Floats]) -> Iterator[Floats]:
        """As `extract` would give them, lazily and in order."""


class FeatureCache:
    """One file for each span and extractor. Threads and processes may share the folder."""

    def __init__(self, blobs: Blobs, folder: Path, budget_bytes: int) -> None:
        self._blobs = blobs
        self._folder = folder / "features"
        self._budget_bytes = budget_bytes
        self._lock = threading.Lock()

    def features(self, extractor: Extractor, spans: Sequence[Span]) -> list[Floats]:
        """The features of each span. A recording is decoded once for all of its missing spans."""
        found: dict[Span, Floats] = {}
        missing = []
        for span in dict.fromkeys(spans):
            try:
                found[span] = _load(self._path(extractor, span))
            except (OSError, ValueError, EOFError):
                missing.append(span)
        missing.sort(key=lambda span: (span.recording, span.start_ms))
        clips = self._samples(missing)
        computed = (
            extractor.extract_each(clips)
            if isinstance(extractor, BatchExtractor)
            else map(extractor.extract, clips)
        )
        for span, features in zip(missing, computed, strict=True):
            found[span] = features
            with suppress(OSError):  # A full or read-only disk costs time, not the result.
                self._store(self._path(extractor, span), features, span.recording)
        return [found[span] for span in spans]

    def holds(self, extractor: Extractor, span: Span) -> bool:
        return self._path(extractor, span).exists()

    def channels(self, recording: Digest, times_ms: Sequence[tuple[int, int]]) -> Iterator[Floats]:
        """Channels × samples of each stretch, exactly as decoding from the start gives. Starts are sorted."""
        # Imported here so that computing on stored features needs no PyAV.
        from gleaner_engine.corpus.audio import SAMPLES_PER_MS, Blocks, stretches

        times = [(start * SAMPLES_PER_MS, end * SAMPLES_PER_MS) for start, end in times_ms]
        done = 0
        if any(end > _NEAR_START for _, end in times):
            with suppress(OSError, ValueError, EOFError):  # What the cache can't hold is decoded below.
                self._keep_parts(recording, [number for own in times for number in _part_numbers(*own)])
                for start, end in times:
                    parts = (_load(self._part_path(recording, own)) for own in _part_numbers(start, end))
                    [channels] = stretches(parts, [(start % _PART, start % _PART + end - start)])
                    yield channels
                    done += 1
        if done < len(times):
            with self._blobs.open(recording) as file:
                yield from stretches(Blocks(file), times[done:])

    def _keep_parts(self, recording: Digest, wanted: Sequence[int]) -> None:
        """If one is missing, decode the recording once, and keep the later parts too for later calls."""
        from gleaner_engine.corpus.audio import Blocks, stretches

        self._folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(self._folder / f"decoding-{recording[:2]}.lock"):
            missing = [number for number in wanted if not self._part_path(recording, number).exists()]
            room = _RECORDING_SHARE * self._budget_bytes
            if not missing or 4 * _PART * (max(wanted) - min(wanted) + 1) > room:
                return
            with self._blobs.open(recording) as file:
                for number, part in enumerate(stretches(Blocks(file), pairwise(count(0, _PART)))):
                    # Earlier parts are kept only if they leave room for the wanted ones.
                    if part.nbytes * (max(wanted) - number + 1) <= room or number >= min(wanted):
                        self._store(self._part_path(recording, number), part, recording)
                        room -= part.nbytes
                    if room < part.nbytes or (not len(part) and number >= max(wanted)):
                        return

    def _samples(self, spans: Sequence[Span]) -> Iterator[Floats]:
        for recording, group in groupby(spans, lambda span: span.recording):
            from gleaner_engine.corpus.audio import signal_of

            own = list(group)
            heard = self.channels(recording, [(span.start_ms, span.end_ms) for span in own])
            yield from (signal_of(*pair) for pair in zip(own, heard, strict=True))

    def _path(self, extractor: Extractor, span: Span) -> Path:
        return self._named(f"{extractor.cache_key} {span.key}")

    def _part_path(self, recording: Digest, number: int) -> Path:
        return self._named(f"samples 1 {recording} {number}")

    def _named(self, key: str) -> Path:
        name = digest_of(key.encode())
        return self._folder / name[:2] / f"{name[2:32]}.npy"

    def _store(self, path: Path, features: Floats, recording: Digest) -> None:
        if features.nbytes > self._budget_bytes:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".part", delete=False) as file:
            np.save(file, features)
            file.write(recording.encode())  # So that deleting the recording can find what came from it.
        Path(file.name).replace(path)
        with self._lock:
            # A byte for each kilobyte stored: a count that every process shares, with no lock file.
            with (self._folder / "written").open("ab") as tally:
                tally.write(bytes(features.nbytes // 1024 + 1))
                is_due = tally.tell() * 1024 > _SWEEP_EVERY * self._budget_bytes
                if is_due:
                    tally.truncate(0)
            if is_due:
                self._sweep()

    def _sweep(self) -> None:
        """Delete the files that were used longest ago, until the rest fit the budget."""
        files = []
        for path in self._folder.glob("*/*"):
            with suppress(FileNotFoundError):
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size, path))
        room = (1 - _SWEEP_EVERY) * self._budget_bytes
        for _, size, path in sorted(files, reverse=True):
            room -= size
            if room < 0:
                path.unlink(missing_ok=True)


def _load(path: Path) -> Floats:
    array = np.load(path)
    os.utime(path)
    return array


def _part_numbers(start: int, end: int) -> range:
    return range(start // _PART, (end - 1) // _PART + 1)
