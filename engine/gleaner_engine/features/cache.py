"""Features of utterances: computed from the audio once, then kept on disk within a budget."""

import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.blobs import Blobs, digest_of
from gleaner_engine.corpus.utterance import Span

_SWEEP_EVERY = 0.05
"""The share of the budget that is written between two sweeps, and that a sweep leaves free."""


class Extractor(Protocol):
    """The costly start of a front end, which depends on one utterance alone."""

    @property
    def cache_key(self) -> str:
        """Differs whenever the output would."""

    def extract(self, samples: Floats) -> Floats:
        """Frames × dimensions, in the type that they are stored in, from 16 kHz samples in [-1, 1]."""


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
        missing: dict[str, list[Span]] = defaultdict(list)
        for span in dict.fromkeys(spans):
            try:
                path = self._path(extractor, span)
                found[span] = np.load(path)
                os.utime(path)
            except (OSError, ValueError, EOFError):
                missing[span.recording].append(span)
        for own in missing.values():
            found |= self._compute(extractor, sorted(own, key=lambda span: span.start_ms))
        return [found[span] for span in spans]

    def holds(self, extractor: Extractor, span: Span) -> bool:
        return self._path(extractor, span).exists()

    def _compute(self, extractor: Extractor, spans: list[Span]) -> dict[Span, Floats]:
        # Imported here so that computing on stored features needs no PyAV.
        from gleaner_engine.corpus.audio import read_spans

        computed = {}
        with self._blobs.open(spans[0].recording) as file:
            for span, samples in zip(spans, read_spans(file, spans), strict=True):
                computed[span] = extractor.extract(samples)
                with suppress(OSError):  # A full or read-only disk costs time, not the result.
                    self._store(self._path(extractor, span), computed[span])
        return computed

    def _path(self, extractor: Extractor, span: Span) -> Path:
        name = digest_of(f"{extractor.cache_key} {span.key}".encode())
        return self._folder / name[:2] / f"{name[2:32]}.npy"

    def _store(self, path: Path, features: Floats) -> None:
        if features.nbytes > self._budget_bytes:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".part", delete=False) as file:
            np.save(file, features)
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
