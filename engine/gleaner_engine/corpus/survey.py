"""What one pass over a recording shows: its length, which channels hold voices, and how clean they are."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count
from typing import BinaryIO

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.audio import SAMPLES_PER_MS, Blocks, in_parts, mix
from gleaner_engine.corpus.utterance import Span

_FRAME_MS = 50
_FRAME = _FRAME_MS * SAMPLES_PER_MS
_FRAMES_AT_ONCE = 200
_MIX = 0
"""The row of the mix. Each channel's row follows it."""
_SILENCE_DB = -100.0
_FULL_SCALE = 0.99
_LEAST_SPEECH_FRAMES = 4
_LOUD_DB = 15
"""Frames this close to a channel's peak are speech, if it holds any, and not what leaks into it."""
_LEAST_RANGE_DB = 15
"""Hum and hiss vary less than this."""
_FAINTEST_DB = 40
"""Below the loudest channel. What is fainter is an open input."""
_LEAST_SWING_DB = 20
"""One voice keeps its balance between two microphones. With a voice at each, it swings this far."""


@dataclass(frozen=True, slots=True)
class Figures:
    level_db: float
    """RMS, in dB of full scale."""
    clipped_share: float
    """Of the samples, in the channel that clips most."""
    snr_db: float
    """Estimated: the power of the louder frames, over that of the quietest tenth."""


@dataclass(frozen=True, eq=False)
class Sound:
    duration_ms: int
    signals: tuple[int, ...]
    """The channels that each hold a voice of their own, as in a call. None if all make one signal."""
    power: Floats
    """The mix and each channel × frames."""
    clipped: Floats
    """The same, as counts of samples."""

    def packed(self) -> Floats:
        """The measures, after a frame that holds the seconds and milliseconds."""
        packed = np.zeros((2, len(self.power), 1 + self.power.shape[1]), np.float32)
        packed[:, 0, 0], packed[:, :, 1:] = divmod(self.duration_ms, 1000), (self.power, self.clipped)
        return packed

    @staticmethod
    def unpacked(packed: Floats) -> "Sound":
        return _sound(1000 * int(packed[0, 0, 0]) + int(packed[1, 0, 0]), packed[:, :, 1:])

    def speaking(self, times: Iterable[tuple[int, int]]) -> int | None:
        """The one of `signals` that these stretches, in milliseconds, are spoken on, if it is one."""
        if not self.signals:
            return None
        frames = np.concatenate([np.arange(*self._frames(*own)) for own in times])
        levels = _decibels(self.power[[1 + channel for channel in self.signals]])
        loud = (levels[:, frames] > np.array([[_peak(own)] for own in levels]) - _LOUD_DB).sum(axis=1)
        if not loud.any():  # It is said softly, so whichever side is nearest to its own peak says it.
            return self.signals[int(np.argmax([own[frames].max() - _peak(own) for own in levels]))]
        return self.signals[int(loud.argmax())] if loud.max() >= 0.8 * loud.sum() else None

    def figures(self, span: Span) -> Figures:
        row, frames = 1 + span.channel if span.alone else _MIX, self._frames(span.start_ms, span.end_ms)
        power = self.power[row, slice(*frames)].astype(np.float64)
        noise = np.interp(0.1 * (len(power) - 1), np.arange(len(power)), np.sort(power))  # A quick quantile.
        speech = power[power >= np.sqrt(noise * power.mean())]
        snr = _decibels(speech.mean() - noise) - _decibels(noise) if len(speech) else 0.0
        return Figures(
            level_db=round(float(_decibels(power.mean())), 1),
            clipped_share=round(float(self.clipped[row, slice(*frames)].mean()) / _FRAME, 5),
            snr_db=round(max(float(snr), 0.0), 1),
        )

    def _frames(self, start_ms: int, end_ms: int) -> tuple[int, int]:
        first = min(round(start_ms / _FRAME_MS), self.power.shape[1] - 1)
        return first, min(max(round(end_ms / _FRAME_MS), first + 1), self.power.shape[1])


def survey(file: BinaryIO, hear: Callable[[Floats], None] = lambda _: None) -> Sound:
    """`hear` is given all the samples as they pass, as channels × samples."""
    blocks, measured = Blocks(file), []
    for part in in_parts(blocks, _FRAMES_AT_ONCE * _FRAME):
        hear(part)
        measured.append(_measure(part))
    rows, frames = max((own.shape[1] for own in measured), default=2), sum(own.shape[2] for own in measured)
    whole = np.zeros((2, rows, max(frames, 1)), np.float32)
    for first, own in zip(count(0, _FRAMES_AT_ONCE), measured):
        whole[:, : own.shape[1], first : first + own.shape[2]] = own
    return _sound(blocks.duration_ms, whole[:, :, : max(round(blocks.duration_ms / _FRAME_MS), 1)])


def _sound(duration_ms: int, measures: Floats) -> Sound:
    power, clipped = measures
    return Sound(duration_ms, _signals(_decibels(power[1:])) if len(power) > 2 else (), power, clipped)


def _measure(channels: Floats) -> Floats:
    """Power and clipped samples × the mix and each channel × frames."""
    length = channels.shape[1]
    signals = np.zeros((1 + len(channels), length + -length % _FRAME), np.float32)
    signals[_MIX, :length], signals[1:, :length] = mix(channels), channels
    frames = signals.clip(-1, 1, out=signals).reshape(len(signals), -1, _FRAME)
    clipped = np.count_nonzero(np.abs(frames) >= _FULL_SCALE, axis=2)
    clipped[_MIX] = clipped[1:].max(axis=0)
    return np.array([np.einsum("cfs,cfs->cf", frames, frames) / _FRAME, clipped], np.float32)


def _signals(levels: Floats) -> tuple[int, ...]:
    """From the loudest channel down, each that holds a voice which none before it holds."""
    peaks = np.array([_peak(own) for own in levels])
    has_voice = (peaks - np.quantile(levels, 0.1, axis=1) > _LEAST_RANGE_DB) & (
        peaks > peaks.max() - _FAINTEST_DB
    )
    found: list[int] = []
    for channel in np.argsort(-peaks, kind="stable"):
        if has_voice[channel] and all(_swing(levels[channel], levels[o]) > _LEAST_SWING_DB for o in found):
            found.append(int(channel))
    return tuple(sorted(found)) if len(found) > 1 else ()


def _swing(one: Floats, other: Floats) -> float:
    """How much further `one` leads when it is loud than when `other` is. Their gains cancel out."""
    lead = one - other
    own, others = (lead[levels > _peak(levels) - _LOUD_DB] for levels in (one, other))
    return float(np.quantile(own, 0.8) - np.quantile(others, 0.2))


def _peak(levels: Floats) -> float:
    """The level of the loudest speech, which a click or a bump doesn't raise."""
    return float(np.sort(levels)[-min(max(_LEAST_SPEECH_FRAMES, len(levels) // 200), len(levels))])


def _decibels(power: Floats | np.floating) -> Floats:
    return 10 * np.log10(np.maximum(power, 10 ** (_SILENCE_DB / 10)))
