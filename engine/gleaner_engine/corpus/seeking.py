"""Reading one short stretch of a long recording at once, and at the very time that the engine gives it."""

import io
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

import av
from av.container import InputContainer

from gleaner_engine.arrays import Floats
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.audio import (
    SAMPLES_PER_MS,
    frames_of,
    opened,
    read_spans,
    resampled,
    signal_of,
    stretches,
)
from gleaner_engine.corpus.utterance import SAMPLE_RATE, Span
from gleaner_engine.errors import InputError

_NEAR_MS = 60_000
"""Up to here, decoding from the start is as quick as seeking."""
_RUN_UP_SECONDS = 2.0
"""A lossy decoder needs the packets before a frame to get it right."""
_AGREEMENT_SECONDS = 0.003
_LANDMARK_SECONDS = 20
_INDEX_BYTES = 100_000_000
"""For a day of MP3. With less, FFmpeg thins its index until a seek into the first hour lands at its start."""


class _BadClock(Exception):
    """The file's timestamps don't tell the time that counting its samples does."""


class _Landmark(NamedTuple):
    seconds: float
    byte: int


def read_clip(file: BinaryIO, span: Span, duration_ms: int) -> Floats:
    """What `read_spans` gives, to within a millisecond. `duration_ms` is the recording's, as counted.

    The engine's times are counts of samples, and seeking goes by timestamps. They part in a file that was
    joined or whose clock was reset, which shows at its end, and such a file is decoded from its start.
    """
    if span.start_ms > _NEAR_MS:
        with suppress(_BadClock, av.FFmpegError, InputError):
            if landmarks := _known_landmarks(span.recording):
                return _between(landmarks, file, span)
            with opened(file, indexmem=str(_INDEX_BYTES)) as container:
                return _sought(container, span, duration_ms / 1000)
    [samples] = read_spans(file, [span])
    return samples


@lru_cache(maxsize=1000)
def _known_landmarks(recording: Digest) -> list[_Landmark]:
    """Filled by an MP3's first clip.

    FFmpeg seeks in an MP3 by counting its frames, not by the rough table that browsers use. That is exact,
    but reads the whole file, so it is done once.
    """
    return []


def _sought(container: InputContainer, span: Span, duration: float) -> Floats:
    origin, _ = _timed(frames_of(container))
    time, frames = _before(container, origin + duration)
    end = time + sum(frame.samples / frame.sample_rate for frame in frames)
    if abs(end - origin - duration) > _AGREEMENT_SECONDS:
        raise _BadClock
    if container.format.name == "mp3":
        times = range(0, int(duration), _LANDMARK_SECONDS)
        _known_landmarks(span.recording)[:] = [_landmark(container, origin, time) for time in times]
    time, frames = _before(container, origin + span.start_ms / 1000)
    return _cut(time - origin, frames, span)


def _landmark(container: InputContainer, origin: float, seconds: float) -> _Landmark:
    stream = container.streams.audio[0]
    container.seek(round((origin + seconds) / (stream.time_base or 1)), stream=stream)
    packet = next(container.demux(stream))
    if packet.pts is None or packet.pos is None:
        raise _BadClock
    return _Landmark(float(packet.pts * packet.time_base) - origin, packet.pos)


def _between(landmarks: list[_Landmark], file: BinaryIO, span: Span) -> Floats:
    """Any run of an MP3's frames is an MP3."""
    first = landmarks[bisect(landmarks, (span.start_ms / 1000 - _RUN_UP_SECONDS,)) - 1]
    later = landmarks[bisect(landmarks, (span.end_ms / 1000 + _RUN_UP_SECONDS,)) :]
    file.seek(first.byte)
    with opened(io.BytesIO(file.read(later[0].byte - first.byte if later else -1))) as container:
        time, frames = _timed(frames_of(container))
        return _cut(first.seconds + time, frames, span)


def _cut(seconds: float, frames: Iterator[av.AudioFrame], span: Span) -> Floats:
    """`seconds` is the time of the first frame."""
    passed = round(seconds * SAMPLE_RATE)
    times = span.start_ms * SAMPLES_PER_MS - passed, span.end_ms * SAMPLES_PER_MS - passed
    return signal_of(span, next(stretches(resampled(frames), [times])))


def _before(container: InputContainer, time: float) -> tuple[float, Iterator[av.AudioFrame]]:
    """The frames from a little before a timestamp, and that of the first."""
    stream = container.streams.audio[0]
    container.seek(round((time - _RUN_UP_SECONDS) / (stream.time_base or 1)), stream=stream)
    # The first frame after a seek may still state the rate that the file began with.
    found, frames = _timed(islice(frames_of(container), 1, None))
    if found > time:
        raise _BadClock
    return found, frames


def _timed(frames: Iterator[av.AudioFrame]) -> tuple[float, Iterator[av.AudioFrame]]:
    first = next(frames, None)
    if first is None or first.time is None:
        raise _BadClock
    return first.time, chain([first], frames)
