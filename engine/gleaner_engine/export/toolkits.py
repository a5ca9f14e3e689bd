"""A Kaldi data folder, and NeMo and Lhotse manifests. Their paths are relative to the export."""

import json
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from typing import Any

from gleaner_engine.corpus.utterance import SAMPLE_RATE
from gleaner_engine.export.folder import ExportFolder, identifier, one_line
from gleaner_engine.export.sound import write_signals
from gleaner_engine.export.tables import provenance, uploaders_columns, verdict
from gleaner_engine.export.transcribed import Line, Transcribed

_KALDI_FILES = (
    *("wav.scp", "reco2dur", "reco2source", "segments", "text", "text_normalised", "utt2spk"),
    *("spk2name", "utt2mark", "utt2role", "utt2confidence"),
)
_NEMO_KEYS = ("audio_filepath", "offset", "duration", "text", "speaker")
_LHOTSE_KEYS = ("id", "recording_id", "start", "duration", "channel", "text", "speaker", "alignment")


def json_line(row: dict[str, Any]) -> str:
    """On one line, even for a program that splits at Unicode's other line ends."""
    return json.dumps(row, ensure_ascii=False).translate(_LINE_ENDS) + "\n"


_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def write_kaldi(recordings: Iterable[Transcribed], folder: ExportFolder) -> None:
    """Kaldi wants each file in the order of its bytes, which is SQLite's order too."""
    folder.scratch.execute("CREATE TABLE kaldi (file, key, value, PRIMARY KEY (file, key))")
    for recording in recordings:
        for signal, audio, samples, lines in write_signals(folder, recording):
            rows = [("wav.scp", signal, audio), ("reco2dur", signal, str(samples / SAMPLE_RATE))]
            rows.append(("reco2source", signal, f"{recording.digest} {lines[0].channel}"))
            for number, line in enumerate(lines):
                speaker = _kaldi_speaker(folder, line.speaker, signal)
                # A hyphen sorts before all that an id may hold, so utterances sort as their speakers do.
                utterance = f"{speaker}-{_line_id(signal, number)}"
                values = {
                    "segments": f"{signal} {line.start_ms / 1000:.3f} {line.end_ms / 1000:.3f}",
                    "text": " ".join(line.text.split()),
                    "text_normalised": line.normalised,
                    "utt2spk": speaker,
                    "utt2mark": line.mark,
                    "utt2role": line.role,
                    "utt2confidence": "1" if line.is_human else f"{line.confidence:.4f}",
                }
                rows += [(name, utterance, value) for name, value in values.items()]
            folder.scratch.executemany("INSERT INTO kaldi VALUES (?, ?, ?)", rows)

    query = "SELECT key, value FROM kaldi WHERE file = ? ORDER BY key"
    for name in _KALDI_FILES:
        with folder.text(name) as file:
            file.writelines(" ".join(row).rstrip() + "\n" for row in folder.scratch.execute(query, (name,)))
    with folder.text("spk2utt") as file:
        for speaker, own in groupby(folder.scratch.execute(query, ("utt2spk",)), itemgetter(1)):
            file.write(speaker)
            file.writelines(f" {utterance}" for utterance, _ in own)
            file.write("\n")


def _kaldi_speaker(folder: ExportFolder, name: str | None, signal: str) -> str:
    """An id that no other name has. Where nobody is named, the recording stands for its speaker."""
    name = one_line(name or "")
    speaker = identifier(name) or signal
    while True:
        folder.scratch.execute("INSERT OR IGNORE INTO kaldi VALUES ('spk2name', ?, ?)", (speaker, name))
        query = "SELECT value FROM kaldi WHERE file = 'spk2name' AND key = ?"
        if folder.scratch.execute(query, (speaker,)).fetchone() == (name,):
            return speaker
        speaker += "_"


def write_nemo(recordings: Iterable[Transcribed], folder: ExportFolder) -> None:
    with folder.text("manifest.jsonl") as manifest:
        for recording in recordings:
            for _, audio, _, lines in write_signals(folder, recording):
                for line in lines:
                    values = audio, line.start_ms / 1000, line.span.seconds, line.text, line.speaker
                    row = dict(zip(_NEMO_KEYS, values, strict=True))
                    manifest.write(json_line(row | _more(recording, line, _NEMO_KEYS)))


def write_lhotse(recordings: Iterable[Transcribed], folder: ExportFolder) -> None:
    with folder.text("recordings.jsonl") as signals, folder.text("supervisions.jsonl") as supervisions:
        for recording in recordings:
            for signal, audio, samples, lines in write_signals(folder, recording):
                described = {
                    "id": signal,
                    "sources": [{"type": "file", "channels": [0], "source": audio}],
                    "sampling_rate": SAMPLE_RATE,
                    "num_samples": samples,
                    "duration": samples / SAMPLE_RATE,
                    "channel_ids": [0],
                }
                signals.write(json_line(described))
                for number, line in enumerate(lines):
                    supervisions.write(json_line(_supervision(recording, signal, number, line)))


def _supervision(recording: Transcribed, signal: str, number: int, line: Line) -> dict[str, Any]:
    words = [
        (word.word, word.start_ms / 1000, (word.end_ms - word.start_ms) / 1000, word.confidence)
        for word in line.words
    ]
    values = (
        _line_id(signal, number),
        signal,
        line.start_ms / 1000,
        line.span.seconds,
        0,
        line.text,
        line.speaker,
    )
    row = zip(_LHOTSE_KEYS, (*values, {"word": words} if words else None), strict=True)
    return {key: value for key, value in row if value is not None} | {
        "custom": _more(recording, line, _LHOTSE_KEYS)
    }


def _line_id(signal: str, number: int) -> str:
    return f"{signal}-{number:06}"


def _more(recording: Transcribed, line: Line, taken: tuple[str, ...]) -> dict[str, Any]:
    own = {"normalised_text": line.normalised} | verdict(line) | provenance(recording, line)
    return own | uploaders_columns(line, taken)
