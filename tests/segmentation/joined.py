"""Long recordings, made by joining the synthetic corpus's clips."""

import csv

import numpy as np

from gleaner_engine.corpus.audio import Blocks


def clips_of(folder):
    """Each clip's speaker, text and samples, speaker by speaker."""
    with (folder / "metadata.csv").open(encoding="utf-8", newline="") as table:
        rows = sorted(csv.DictReader(table), key=lambda row: row["speaker"])
    clips = []
    for row in rows:
        with (folder / row["file_name"]).open("rb") as file:
            [samples] = np.hstack(list(Blocks(file)))
        clips.append((row["speaker"], row.get("transcription"), samples))
    return clips


def joined(clips, pause=1.2):
    """The samples, and each clip's start and end in seconds."""
    random, parts, times, elapsed = np.random.default_rng(0), [], [], 0
    for _, _, samples in clips:
        parts += [random.normal(0, 0.003, int(16_000 * pause)), samples]
        elapsed += len(parts[-2]) + len(samples)
        times.append(((elapsed - len(samples)) / 16_000, elapsed / 16_000))
    return np.concatenate(parts), times
