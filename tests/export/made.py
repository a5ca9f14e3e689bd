"""A small corpus with awkward names and texts, made without a model, and ways to export and read it."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from gleaner_engine.corpus.reader import read_batch
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.export.options import ExportOptions
from gleaner_engine.export.transcribed import Line, Original, Transcribed, Word
from gleaner_engine.export.writing import write_export
from gleaner_engine.folder_blobs import FolderBlobs
from tests.corpus.sounds import clip, encoded

TYPED = ('«Ngá», said "Yé" & <b>ba</b>; ĉu?', "=ki ta-se", "'-a 'ota", "Mɔ\u0301 tu\nla")


def glide(seconds, rate=16_000):
    """No two stretches of it are the same."""
    time = np.arange(seconds * rate) / rate
    return 0.3 * np.sin(2 * np.pi * (200 + 17.3 * time) * time)


def even_words(text, start_ms, end_ms, confidence=None):
    step = (end_ms - start_ms) // len(text.split())
    return tuple(
        Word(word, at, at + step, confidence, phones=((word[0], at, at + 50), ("x", at + 50, at + step)))
        for word, at in zip(text.split(), range(start_ms, end_ms, step), strict=False)
    )  # fmt: skip


def even_aligner(utterances):
    return [(own, even_words(own.text, own.span.start_ms, own.span.end_ms)) for own in utterances]


def human(start_ms, end_ms, text, speaker="ana", role="seed", **more):
    normalised = " ".join(filter(None, ("".join(filter(str.isalpha, own)) for own in text.lower().split())))
    return Line(Span("", 0, start_ms, end_ms), speaker, text, normalised, role, **more)


def machine(start_ms, end_ms, text, speaker="ana", confidence=0.9, **more):
    words = even_words(text, start_ms, end_ms, confidence)
    span = Span("", 0, start_ms, end_ms)
    return Line(span, speaker, text, text, "pool", confidence, confidence > 0.5, words, **more)


class Made:
    def __init__(self, folder):
        self.folder, self.blobs = folder, FolderBlobs(folder / "blobs")

    def recording(self, audio, data, seconds, *lines, originals=()):
        digest = self.blobs.put(data)
        lines = tuple(replace(line, span=replace(line.span, recording=digest)) for line in lines)
        return Transcribed(audio, digest, round(1000 * seconds), lines, tuple(originals))

    def original(self, name, data, **more):
        return Original(name, self.blobs.put(data), "elan" if name.endswith(".eaf") else "textgrid", **more)

    def corpus(self):
        return [
            self.recording(
                "day 1/ĉapitro #1.flac", encoded(glide(14, 44_100), 44_100, "flac", "flac"), 14,
                human(0, 2000, TYPED[0], "Ana María", metadata={"date": "2019-03-01", "origin": "Lima"}),
                human(2000, 3500, TYPED[1], "=Bo <b>", metadata={"=note": "@home"}),
                human(4000, 5000, TYPED[2], "007"),
                human(5000, 6250, TYPED[3], "Ana_María"),
                machine(7000, 9000, "la kato dormas", "Ana María"),
                machine(9000, 10_500, "ĉu ne", "Ana"),
                machine(11_000, 13_000, "eble ne", "Ana", confidence=0.25),
            ),
            self.recording("a.wav", clip(1, 2), 2, machine(0, 2000, "jes ja", None)),
            self.recording("a.wav", clip(2, 2), 2, human(0, 2000, "Bonan tagon.", None, "dev")),
        ]  # fmt: skip

    def export(self, recordings, form, include="all", **options):
        path = Path(tempfile.mkdtemp(dir=self.folder))
        options = ExportOptions(form, include, max_error=0.1, **options)
        self.summary = write_export(recordings, options, self.blobs, path, even_aligner)
        return path

    def read(self, path, role="seed"):
        return read_batch(path, role, self.folder / "scratch")

    def read_again(self, path):
        """The folder's one recording as a later export would get it, with people's lines only."""
        batch = self.read(path)
        (own,) = batch.recordings
        lines = [
            human(
                span.start_ms, span.end_ms, entry.text_as_typed, entry.utterance.speaker, source=entry.source
            )
            for entry in batch.entries
            if entry.role != "pool" and (span := entry.utterance.span)
        ]
        originals = [
            self.original(one.name, one.file.read_bytes(), offset_ms=one.offset_ms, tiers=one.tiers)
            for one in batch.sources
        ]
        return self.recording(
            own.audio, own.file.read_bytes(), own.duration_ms / 1000, *lines, originals=originals
        )


def with_lines(recording, *lines):
    lines = (replace(line, span=replace(line.span, recording=recording.digest)) for line in lines)
    return replace(recording, lines=(*recording.lines, *lines))


def all_lines(recordings):
    return [line for recording in recordings for line in recording.lines]
