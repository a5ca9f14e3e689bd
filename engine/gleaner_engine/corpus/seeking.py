"""Reading one short stretch of a long recording at once, and at the very time that the engine gives it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import BinaryIO

import av
from av.container import InputContainer

from gleaner_engine.arrays import Floats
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

_NEAR_MS = 60_000
"""Up to here, decoding from the start is as quick as seeking."""
_RUN_UP_SECONDS = 2.0
"""A lossy decoder needs the packets before a frame to get it right."""
_AGREEMENT_SECONDS = 0.003


class _BadClock(Exception):
    """The file's timestamps don't tell the time that counting its samples does."""


def read_clip(file: BinaryIO, span: Span, duration_ms: int) -> Floats:
    """What `read_spans` gives, to within a millisecond. `duration_ms` is the recording's, as counted.

    The engine's times are counts of samples, and seeking goes by timestamps. They part in a file that was
    joined or whose clock was reset, which shows at its end, and such a file is decoded from its start.
    FFmpeg seeks in an MP3 by counting its frames, not by the rough table that browsers use.
    """
    if span.start_ms > _NEAR_MS:
        with suppress(_BadClock, av.FFmpegError), opened(file) as container:
            return _sought(container, span, duration_ms / 1000)
    [samples] = read_spans(file, [span])
    return samples


def _sought(container: InputContainer, span: Span, duration: float) -> Floats:
    origin, _ = _timed(frames_of(container))
    time, frames = _before(container, origin + duration)
    end = time + sum(frame.samples / frame.sample_rate for frame in frames)
    if abs(end - origin - duration) > _AGREEMENT_SECONDS:
        raise _BadClock
    time, frames = _before(container, origin + span.start_ms / 1000)
    passed = round((time - origin) * SAMPLE_RATE)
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
