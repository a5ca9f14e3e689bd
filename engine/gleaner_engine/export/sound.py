"""Audio for training toolkits: what the engine heard, as 16 kHz mono WAV, which they all read alike."""

import wave
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.audio import SAMPLES_PER_MS, read_spans
from gleaner_engine.corpus.utterance import SAMPLE_RATE
from gleaner_engine.export.folder import ExportFolder, signal_id
from gleaner_engine.export.transcribed import Line, Transcribed

_BLOCK_MS = 30_000


def write_signals(folder: ExportFolder, recording: Transcribed) -> Iterator[tuple[str, str, int, list[Line]]]:
    """Write each signal whole, so that times hold. Gives its id, file, number of samples and lines."""
    for channel in sorted({line.channel for line in recording.lines}):
        lines = [line for line in recording.lines if line.channel == channel]
        name = f"audio/{signal_id(recording, channel)}.wav"
        if samples := _samples_if_fit(folder, recording):
            folder.copy_audio(recording, name)
        else:
            end_ms = max(recording.duration_ms, *(line.end_ms for line in lines))
            starts = range(0, end_ms, _BLOCK_MS)
            spans = [lines[0].at(at, min(at + _BLOCK_MS, end_ms)).span for at in starts]
            with folder.blobs.open(recording.digest) as file:
                _write_wav(folder.file(name), read_spans(file, spans))
            samples = end_ms * SAMPLES_PER_MS
        yield signal_id(recording, channel), name, samples, lines


def write_clips(folder: ExportFolder, recording: Transcribed, names: Sequence[str]) -> None:
    """One for each line, in one pass over the recording."""
    spans = [line.span for line in recording.lines]
    is_whole = [(span.start_ms, span.end_ms) for span in spans] == [(0, recording.duration_ms)]
    if is_whole and _samples_if_fit(folder, recording):
        folder.copy_audio(recording, names[0])
        return
    with folder.blobs.open(recording.digest) as file:
        for name, samples in zip(names, read_spans(file, spans), strict=True):
            _write_wav(folder.file(name), [samples])


def _samples_if_fit(folder: ExportFolder, recording: Transcribed) -> int:
    """How many the original has if it can go out as it is, and else 0. A copy is known when it comes back."""
    with (
        folder.blobs.open(recording.digest) as file,
        suppress(wave.Error, EOFError),
        wave.open(file) as sound,
    ):
        form = sound.getnchannels(), sound.getsampwidth(), sound.getframerate()
        if form == (1, 2, SAMPLE_RATE) and sound.getnframes() // SAMPLES_PER_MS == recording.duration_ms:
            return sound.getnframes()
    return 0


def _write_wav(path: Path, blocks: Iterable[Floats]) -> None:
    with path.open("xb") as file, wave.open(file, "wb") as sound:
        sound.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for block in blocks:
            sound.writeframesraw(np.clip(np.rint(block * 32768), -32768, 32767).astype(np.int16).tobytes())
