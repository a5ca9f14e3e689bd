"""Features of utterances: computed from the audio once, then kept on disk within a budget."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count, groupby, pairwise
from pathlib import Path
from typing import Protocol, runtime_checkable

import filelock

from gleaner_engine.arrays import Floats
from gleaner_engine.blobs import Blobs, Digest
from gleaner_engine.corpus.utterance import SAMPLE_RATE, Span
from gleaner_engine.features.cache_files import CacheFiles
from gleaner_engine.folder_blobs import FolderBlobs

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
        self._files = CacheFiles(folder, budget_bytes)

    def features(self, extractor: Extractor, spans: Sequence[Span]) -> list[Floats]:
        """The features of each span. A recording is decoded once for all of its missing spans."""
        stored = ((span, self._files.load(_key(extractor, span))) for span in dict.fromkeys(spans))
        found = {span: features for span, features in stored if features is not None}
        if missing := [span for span in dict.fromkeys(spans) if span not in found]:
            missing.sort(key=lambda span: (span.recording, span.start_ms))
            clips = self._samples(missing)
            computed = (
                extractor.extract_each(clips)
                if isinstance(extractor, BatchExtractor)
                else map(extractor.extract, clips)
            )
            for span, features in zip(missing, computed, strict=True):
                found[span] = features
                self._files.store(_key(extractor, span), features, span.recording)
        return [found[span] for span in spans]

    def holds(self, extractor: Extractor, span: Span) -> bool:
        return self._files.holds(_key(extractor, span))

    def channels(self, recording: Digest, times_ms: Sequence[tuple[int, int]]) -> Iterator[Floats]:
        """Channels × samples of each stretch, exactly as decoding from the start gives. Starts are sorted."""
        # Imported here so that computing on stored features needs no PyAV.
        from gleaner_engine.corpus.audio import SAMPLES_PER_MS, Blocks, stretches

        times = [(start * SAMPLES_PER_MS, end * SAMPLES_PER_MS) for start, end in times_ms]
        done = 0
        with suppress(OSError):  # What is not at hand is decoded below.
            for channels in self._at_hand(recording, times):
                yield channels
                done += 1
        if done < len(times):
            with self._blobs.open(recording) as file:
                yield from stretches(Blocks(file), times[done:])

    def _at_hand(self, recording: Digest, times: Sequence[tuple[int, int]]) -> Iterator[Floats]:
        """The first stretches or all, from what reading kept, or from the parts of a long recording."""
        from gleaner_engine.corpus.audio import stretches

        if isinstance(self._blobs, FolderBlobs) and (decoded := self._blobs.decoded(recording)):
            yield from (decoded.stretch(*own) for own in times)
        elif any(end > _NEAR_START for _, end in times):
            self._keep_parts(recording, [number for own in times for number in _part_numbers(*own)])
            for start, end in times:
                numbers = _part_numbers(start, end)
                stored = (self._files.load(_part_key(recording, number)) for number in numbers)
                if len(parts := [part for part in stored if part is not None]) < len(numbers):
                    return
                yield from stretches(parts, [(start % _PART, start % _PART + end - start)])

    def _keep_parts(self, recording: Digest, wanted: Sequence[int]) -> None:
        """If one is missing, decode the recording once, and keep the later parts too for later calls."""
        from gleaner_engine.corpus.audio import Blocks, stretches

        self._files.folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(self._files.folder / f"decoding-{recording[:2]}.lock"):
            is_held = all(self._files.holds(_part_key(recording, number)) for number in wanted)
            room = _RECORDING_SHARE * self._files.budget_bytes
            if is_held or 4 * _PART * (max(wanted) - min(wanted) + 1) > room:
                return
            with self._blobs.open(recording) as file:
                for number, part in enumerate(stretches(Blocks(file), pairwise(count(0, _PART)))):
                    # Earlier parts are kept only if they leave room for the wanted ones.
                    if part.nbytes * (max(wanted) - number + 1) <= room or number >= min(wanted):
                        self._files.store(_part_key(recording, number), part, recording)
                        room -= part.nbytes
                    if room < part.nbytes or (not len(part) and number >= max(wanted)):
                        return

    def _samples(self, spans: Sequence[Span]) -> Iterator[Floats]:
        from gleaner_engine.corpus.audio import signal_of

        for recording, group in groupby(spans, lambda span: span.recording):
            own = list(group)
            heard = self.channels(recording, [(span.start_ms, span.end_ms) for span in own])
            yield from (signal_of(*pair) for pair in zip(own, heard, strict=True))


def _key(extractor: Extractor, span: Span) -> str:
    return f"{extractor.cache_key} {span.key}"


def _part_key(recording: Digest, number: int) -> str:
    return f"samples 1 {recording} {number}"


def _part_numbers(start: int, end: int) -> range:
    return range(start // _PART, (end - 1) // _PART + 1)
