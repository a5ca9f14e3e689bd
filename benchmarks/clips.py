"""Making new corpus folders out of the audio of others."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.audio import read_spans
from gleaner_engine.corpus.batch import Role
from gleaner_engine.corpus.reader import read_batch
from gleaner_engine.corpus.utterance import SAMPLE_RATE

_PAUSE_SECONDS = (0.3, 2.0)
_NOISE_DB = 20
"""How far the white noise in a pause is below the clip that follows it."""


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    speaker: str | None
    text: str | None
    samples: Floats

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE


def read_clips(corpus: Path, role: Role, scratch: Path) -> Iterator[Clip]:
    batch = read_batch(corpus / role, role, scratch)
    files = {recording.digest: recording.file for recording in batch.recordings}
    for utterance in (entry.utterance for entry in batch.entries):
        with files[utterance.span.recording].open("rb") as file:
            [samples] = read_spans(file, [utterance.span])
        yield Clip(utterance.audio, utterance.speaker, utterance.text, samples)


def write_clips(clips: Iterable[Clip], folder: Path, suffix: str = "wav", rate: int = SAMPLE_RATE) -> Path:
    """With a metadata.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "metadata.csv").open("w", encoding="utf-8", newline="") as table:
        rows = csv.writer(table)
        rows.writerow(["file_name", "speaker", "transcription"])
        for clip in clips:
            with av.open(folder / f"{clip.name}.{suffix}", "w") as output:
                stream = output.add_stream(output.default_audio_codec, rate=rate, layout="mono")
                assert isinstance(stream, av.AudioStream)
                output.mux([*stream.encode(_frame(clip.samples, 0)), *stream.encode(None)])
            rows.writerow([f"{clip.name}.{suffix}", clip.speaker, clip.text])
    return folder


def _frame(samples: Floats, written: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray((32_767 * samples.clip(-1, 1)).astype(np.int16)[None], "s16", "mono")
    frame.sample_rate, frame.pts = SAMPLE_RATE, written
    return frame


@dataclass(frozen=True)
class Placed:
    """Where a clip is in a joined recording, in seconds."""

    start: float
    end: float
    speaker: str | None


def write_joined(clips: Iterable[Clip], path: Path, most_seconds: float = np.inf) -> list[Placed]:
    """One FLAC file, with a noisy pause before each clip."""
    path.parent.mkdir(parents=True, exist_ok=True)
    random, placed, written = np.random.default_rng(0), [], 0
    with av.open(str(path), "w") as output:
        stream = output.add_stream(
            "flac", rate=SAMPLE_RATE, layout="mono", options={"compression_level": "0"}
        )
        for clip in clips:
            level = clip.samples.std() * 10 ** (-_NOISE_DB / 20)
            pause = random.normal(0, level, int(random.uniform(*_PAUSE_SECONDS) * SAMPLE_RATE))
            samples = np.concatenate([pause, clip.samples])
            output.mux(stream.encode(_frame(samples, written)))
            written += len(samples)
            placed.append(Placed(written / SAMPLE_RATE - clip.seconds, written / SAMPLE_RATE, clip.speaker))
            if placed[-1].end >= most_seconds:
                break
        output.mux(stream.encode(None))
    return placed
