"""Speech detection, by Silero's small network."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib.metadata import distribution
from typing import Any, TypeAlias

import numpy as np
from scipy.ndimage import binary_dilation, uniform_filter1d

from gleaner_engine.arrays import Bools, Floats
from gleaner_engine.corpus.audio import SAMPLES_PER_MS, signal_of
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.parallel import map_in_order

Stretch: TypeAlias = tuple[int, int]
"""A start and an end, in milliseconds of the recording."""

_FRAME_MS = 32
_FRAME, _CONTEXT = _FRAME_MS * SAMPLES_PER_MS, 64
_BLOCK_MS, _RUN_IN_MS = 640 * _FRAME_MS, 32 * _FRAME_MS
"""The network starts afresh a little before each block, so nothing that it heard can deafen it for long."""
_LEVEL, _MOST_GAIN = 0.15, 100.0
"""A quiet block is turned up until its loud frames have this RMS."""
_STARTS, _GOES_ON = 0.35, 0.15
"""Probabilities. They are low, since speech that is missed is lost and noise only gives an empty line."""
_SHORTEST_PAUSE_FRAMES, _SHORTEST_FRAMES, _LONGEST_FRAMES = 6, 4, 400
_QUIET_FRAMES = 7
"""Longer than the closure of a stop, which is as quiet as any pause."""
_ECHO_FRAMES, _ECHO_CORRELATION, _ECHO_DB = 31, 0.85, 3.0


def detect_speech(
    span: Span, features: FeatureCache, report: Callable[[float], None], threads: int = 1
) -> list[Stretch]:
    """The phrases of a span: speech with no pause in it. One that runs on is cut where it is quietest."""
    starts = range(span.start_ms, span.end_ms, _BLOCK_MS)
    times = [(max(own - _RUN_IN_MS, span.start_ms), min(own + _BLOCK_MS, span.end_ms)) for own in starts]

    def measure(channels: Floats) -> Floats:
        frames = _framed(signal_of(span, channels))
        levels = frames.std(axis=1)
        probabilities = _probabilities(frames, levels)
        if span.alone and span.channel < len(channels):
            probabilities[_is_echo(channels, span.channel)] = 0
        return np.stack([probabilities, levels])

    blocks = []
    for number, block in enumerate(map_in_order(measure, features.channels(span.recording, times), threads)):
        blocks.append(block[:, (starts[number] - times[number][0]) // _FRAME_MS :])
        report((number + 1) / len(times))
    probabilities, levels = np.hstack(blocks)
    return [
        (span.start_ms + start, min(span.start_ms + end, span.end_ms))
        for start, end in _phrases(probabilities, levels)
    ]


def phrases_in(samples: Floats) -> list[Stretch]:
    """The same for one short signal, in milliseconds from its start."""
    frames = _framed(samples)
    levels = frames.std(axis=1)
    return _phrases(_probabilities(frames, levels), levels)


def _phrases(probabilities: Floats, levels: Floats) -> list[Stretch]:
    found = [own for own in runs(probabilities > _GOES_ON) if probabilities[slice(*own)].max() > _STARTS]
    quiet = uniform_filter1d(levels, _QUIET_FRAMES)
    return [
        (_FRAME_MS * start, _FRAME_MS * end)
        for phrase in _bridged(found)
        for start, end in _shortened(*phrase, quiet)
    ]


def runs(is_on: Bools) -> list[tuple[int, int]]:
    """The first place of each run, and the one after its last."""
    edges = np.flatnonzero(np.diff(is_on, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _bridged(found: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in found:
        is_near = joined and start - joined[-1][1] < _SHORTEST_PAUSE_FRAMES
        joined.append((joined.pop()[0] if is_near else start, end))
    return [(start, end) for start, end in joined if end - start >= _SHORTEST_FRAMES]


def _shortened(start: int, end: int, levels: Floats) -> Iterator[tuple[int, int]]:
    while end - start > _LONGEST_FRAMES:
        first = start + _LONGEST_FRAMES // 4
        cut = first + int(levels[first : first + _LONGEST_FRAMES // 2].argmin())
        yield start, cut
        start = cut
    yield start, end


def _probabilities(frames: Floats, levels: Floats) -> Floats:
    frames = frames * np.float32(np.clip(_LEVEL / (np.quantile(levels, 0.97) + 1e-9), 1, _MOST_GAIN))
    before = np.vstack([np.zeros((1, _CONTEXT), np.float32), frames[:-1, -_CONTEXT:]])
    state = np.zeros((1, 1, 128), np.float32)
    given = {"input": np.hstack([before, frames]).clip(-1, 1), "h": state, "c": state}
    return _network().run(["speech_probs"], given)[0].reshape(-1)


def _is_echo(channels: Floats, channel: int) -> Bools:
    """The frames in which this channel only follows a louder one, as with a neighbour's voice."""
    levels = 20 * np.log10(_framed(channels).std(axis=-1, dtype=np.float64) + 1e-5)
    own = levels[channel]

    def mean(values: Floats) -> Floats:
        return uniform_filter1d(values, _ECHO_FRAMES)

    covariance = mean(levels * own) - mean(levels) * mean(own)
    deviation = np.sqrt(np.maximum(mean(levels**2) - mean(levels) ** 2, 1e-3))
    follows = covariance > _ECHO_CORRELATION * deviation * deviation[channel]
    is_sure = (follows & (mean(levels) > mean(own) + _ECHO_DB)).any(axis=0)
    # Near a change of speaker the window holds both, and only the levels can tell.
    return binary_dilation(is_sure, iterations=_ECHO_FRAMES, mask=levels.max(axis=0) > own)


def _framed(samples: Floats) -> Floats:
    padding = [(0, 0)] * (samples.ndim - 1) + [(0, -samples.shape[-1] % _FRAME)]
    return np.pad(samples, padding).reshape(*samples.shape[:-1], -1, _FRAME)


@cache
def _network() -> Any:
    """Loaded from Silero's file, since importing its package would load torch and hold it to one thread."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.inter_op_num_threads = options.intra_op_num_threads = 1
    path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
