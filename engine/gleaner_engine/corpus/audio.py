"""Decoding: from any recording that PyAV reads to the samples that the engine hears."""

import gc
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.filter import Graph

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import SAMPLE_RATE, Span
from gleaner_engine.errors import InputError

MAX_HOURS = 24
MAX_CHANNELS = 32
SAMPLES_PER_MS = SAMPLE_RATE // 1000

# Playlists, scripts, streams and devices take their sound from elsewhere: one named .wav would open it.
_POINTERS = [
    "alsa",
    "concat",
    "dash",
    "hls",
    "image2",
    "imf",
    "lavfi",
    "oss",
    "rtp",
    "rtsp",
    "sap",
    "sbg",
    "sdp",
    "vobsub",
    "webm_dash_manifest",
]
_CONTAINERS = ",".join(sorted(name for name in av.formats_available - set(_POINTERS) if "," not in name))
_OPTIONS = {"protocol_whitelist": "none", "format_whitelist": _CONTAINERS}
_SAMPLE_RATES = range(4_000, 768_001)
_BLOCK_SECONDS = 10
"""Frames are resampled in blocks, since a call costs more than a frame's arithmetic."""
_MOST_CHUNKS = 50
_CHUNK_OR_TAG = re.compile(rb"\0?(ID3|TAG|APETAGEX|[\w ]{4}...[\0-\3])", re.DOTALL)
_JITTER_SECONDS = 0.05
_LONGEST_DROPOUT_SECONDS = 60
"""A longer jump in the timestamps is a clock that was reset, not audio that was lost."""


class Blocks:
    """The whole recording at 16 kHz, a few seconds at a time: channels × samples."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._seconds = 0.0

    @property
    def duration_ms(self) -> int:
        """Of what has been read so far. It comes from counted samples, since headers lie."""
        return int(1000 * self._seconds + 1e-3)

    def __iter__(self) -> Iterator[Floats]:
        return resampled(self._counted_frames())

    def _counted_frames(self) -> Iterator[av.AudioFrame]:
        with opened(self._file) as container:
            for frame in frames_of(container):
                self._seconds += frame.samples / frame.sample_rate
                yield frame


def resampled(all_frames: Iterable[av.AudioFrame]) -> Iterator[Floats]:
    """At 16 kHz, a few seconds at a time: channels × samples."""
    for (form, _, rate), frames in groupby(all_frames, _encoding):
        # The engine's own kind of audio passes as it is, since setting up takes longer than a clip.
        as_it_is = (form, rate) == ("s16", SAMPLE_RATE)
        with _resampler(form if as_it_is else "flt") as resampler:
            waiting = av.AudioFifo()
            for frame in frames:
                frame.pts = None
                waiting.write(frame)
                if waiting.samples >= _BLOCK_SECONDS * rate:
                    yield from map(_samples, resampler.resample(waiting.read()))
            if waiting.samples:
                yield from map(_samples, resampler.resample(waiting.read()))
            yield from map(_samples, resampler.resample(None))


@contextmanager
def _resampler(form: str) -> Iterator[av.AudioResampler]:
    """PyAV's graph and its filters refer to each other, and would hold a megabyte until a collection."""
    resampler = av.AudioResampler(form, rate=SAMPLE_RATE, threads=1)
    try:
        yield resampler
    finally:
        graphs = (own for own in gc.get_referents(resampler) if isinstance(own, Graph))
        for filters in gc.get_referents(*graphs):
            if isinstance(filters, dict | list):
                filters.clear()


def read_spans(file: BinaryIO, spans: Sequence[Span]) -> Iterator[Floats]:
    """The float32 samples, in [-1, 1], of each span of one recording. Spans are sorted by start."""
    times = [(span.start_ms * SAMPLES_PER_MS, span.end_ms * SAMPLES_PER_MS) for span in spans]
    return map(signal_of, spans, stretches(Blocks(file), times))


def stretches(blocks: Iterable[Floats], times: Iterable[tuple[int, int]]) -> Iterator[Floats]:
    """Channels × samples, from each start to its end. Past the last block there are no channels."""
    blocks = iter(blocks)
    held: deque[tuple[int, Floats]] = deque()
    decoded = 0
    for start, end in times:
        while held and held[0][0] + held[0][1].shape[1] <= start:
            held.popleft()
        while decoded < end and (block := next(blocks, None)) is not None:
            if decoded + block.shape[1] > start:
                held.append((decoded, block))
            decoded += block.shape[1]
        channels = np.zeros((max((len(block) for _, block in held), default=0), end - start), np.float32)
        for first, block in held:
            part, at = block[:, max(start - first, 0) : max(end - first, 0)], max(first - start, 0)
            channels[: len(part), at : at + part.shape[1]] = part
        yield channels


def in_parts(blocks: Iterable[Floats], length: int) -> Iterator[Floats]:
    """The same samples in parts of one length, but for the last."""
    held = np.zeros((0, 0), np.float32)
    for block in blocks:
        held = _joined(held, block) if held.size else block
        while held.shape[1] >= length:
            yield held[:, :length]
            held = held[:, length:]
    if held.size:
        yield held


def _joined(first: Floats, second: Floats) -> Floats:
    joined = np.zeros((max(len(first), len(second)), first.shape[1] + second.shape[1]), np.float32)
    joined[: len(first), : first.shape[1]], joined[: len(second), first.shape[1] :] = first, second
    return joined


def signal_of(span: Span, channels: Floats) -> Floats:
    """What the engine hears of a span, from all the channels of its stretch."""
    own = channels[span.channel : span.channel + 1] if span.alone else channels
    return np.clip(mix(own), -1, 1) if len(own) else np.zeros(channels.shape[1], np.float32)


def _encoding(frame: av.AudioFrame) -> tuple[str, int, int]:
    """What may change in the middle of a file, as when two MP3s were joined."""
    return frame.format.name, frame.layout.nb_channels, frame.sample_rate


def _samples(frame: av.AudioFrame) -> Floats:
    samples = np.asarray(frame.to_ndarray(), np.float32).reshape(frame.samples, -1).T
    if frame.format.name == "s16":
        return samples / np.float32(2**15)
    return samples if np.isfinite(samples).all() else np.nan_to_num(samples, posinf=1, neginf=-1)


def mix(channels: Floats) -> Floats:
    """The sum of the channels, each turned to agree with the loudest, which keeps its level.

    An average would cancel a voice that is wired in opposite phase, and halve one with a silent partner.
    """
    if len(channels) == 1:
        return channels[0]
    products = np.einsum("is,js->ij", channels, channels, dtype=np.float64)
    with_loudest = products[products.diagonal().argmax()]
    if not with_loudest.any():
        return channels[0]
    weights = np.where(with_loudest < 0, -1, 1) * with_loudest.max() / np.abs(with_loudest).sum()
    return np.einsum("i,is->s", weights.astype(np.float32), channels)


@contextmanager
def opened(file: BinaryIO, **more_options: str) -> Iterator[InputContainer]:
    """A recording whose first audio stream can be decoded."""
    options = _OPTIONS | more_options | _wav_options(file)
    file.seek(0)
    try:
        container = av.open(_Nameless(file), "r", container_options=options, metadata_errors="ignore")
    except (av.FFmpegError, OSError) as error:
        raise InputError("It is not audio that can be read, or is damaged. Save it again as WAV.") from error
    with container:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise InputError("It has no sound track that can be decoded. Save it again as WAV.")
        if container.streams.audio[0].channels > MAX_CHANNELS:
            raise InputError(f"It has more than {MAX_CHANNELS} channels. Export those that hold speech.")
        container.streams.audio[0].codec_context.thread_count = 1
        yield container


def frames_of(container: InputContainer) -> Iterator[av.AudioFrame]:
    """The first audio stream. Silence stands in for what is damaged, so that later times stay right."""
    expected: float | None = None
    seconds = 0.0
    for frame, follows_damage in _decode(container):
        if frame.sample_rate not in _SAMPLE_RATES:
            raise InputError(f"Its rate, {frame.sample_rate} Hz, can't be right. Save it again as WAV.")
        time = frame.time
        gap = 0.0 if time is None or expected is None else time - expected
        if expected is None or abs(gap) > _LONGEST_DROPOUT_SECONDS:
            expected, gap = time, 0.0
        length = frame.samples / frame.sample_rate
        if gap > (0.001 if follows_damage else _JITTER_SECONDS):
            yield _silence(frame, gap)
            length += gap
        yield frame
        expected = None if expected is None else expected + length
        seconds += length
        if seconds > MAX_HOURS * 3600:
            raise InputError(f"It is longer than {MAX_HOURS} hours. Split it into shorter recordings.")


def _wav_options(file: BinaryIO) -> dict[str, str]:
    file.seek(0)
    if not re.fullmatch(rb"RIFF....WAVE", file.read(12), re.DOTALL):
        return {}
    # FFmpeg would search the samples for a hidden codec, for ten times as long as a clip takes to read.
    return {"max_probe_packets": "1", "ignore_length": str(int(_outgrew_its_header(file)))}


def _outgrew_its_header(file: BinaryIO) -> bool:
    """Whether a WAV file's chunks have samples past the declared length, as when a recorder lost power."""
    for _ in range(_MOST_CHUNKS):
        chunk = file.read(8)
        size = int.from_bytes(chunk[4:], "little")
        file.seek(size, os.SEEK_CUR)
        if chunk.startswith(b"data"):
            after = file.read(16)
            return len(after) == 16 and not _CHUNK_OR_TAG.match(after)
        file.seek(size % 2, os.SEEK_CUR)
    return False


def _decode(container: InputContainer) -> Iterator[tuple[av.AudioFrame, bool]]:
    """Each frame, and whether a packet was lost just before it."""
    stream = container.streams.audio[0]
    follows_damage = False
    try:
        for packet in container.demux(stream):
            try:
                for frame in packet.decode():
                    yield frame, follows_damage
                    follows_damage = False
            except av.FFmpegError:
                follows_damage = True
    except (av.InvalidDataError, av.EOFError):
        return  # A file that was cut short is kept as far as it goes.
    except av.FFmpegError as error:
        raise InputError(f"It can't be read to its end ({error.strerror}). Save it again as WAV.") from error


def _silence(like: av.AudioFrame, seconds: float) -> av.AudioFrame:
    frame = av.AudioFrame(like.format, like.layout, round(seconds * like.sample_rate))
    frame.sample_rate, frame.time_base = like.sample_rate, like.time_base
    for plane in frame.planes:
        plane.update((b"\x80" if like.format.name.startswith("u8") else b"\0") * plane.buffer_size)
    return frame


class _Nameless:
    """A file without its name, so that it is read the same way before and after it is stored by digest."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.tell, self._seek = file.read, file.tell, file.seek

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._seek(offset, whence)
        except (OSError, ValueError):
            return -1  # FFmpeg probes outside the file, and expects to be told so.
