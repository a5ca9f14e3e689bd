"""A Hugging Face audio folder: a clip for each line, their metadata, and a data card."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, TextIO

from gleaner_engine.corpus.marks import COLUMNS_COLUMN, HUMAN, MACHINE
from gleaner_engine.export.folder import ExportFolder, signal_id
from gleaner_engine.export.options import ExportOptions
from gleaner_engine.export.sound import write_clips
from gleaner_engine.export.tables import provenance, uploaders_columns, verdict
from gleaner_engine.export.toolkits import json_line
from gleaner_engine.export.transcribed import Line, Transcribed

_CARD = """\
---
task_categories:
- automatic-speech-recognition
tags:
- audio
- gleaner
annotations_creators:
{creators}
configs:
- config_name: default
  data_files:
{splits}
---

# A speech corpus made with Gleaner

Clips are 16 kHz mono WAV. Before you share this corpus, add its language, its licence and the terms to
which its speakers agreed: Gleaner knows none of them.

| Split | Transcribed by | Clips | Hours |
|---|---|---|---|
{amounts}

{selection}

| Column | Holds |
|---|---|
| `transcription` | A person's text as typed, or a model's |
| `normalised_text` | The same in the one spelling that the model learned |
| `speaker` | Empty where nobody is named |
| `origin` | `human` or `machine` |
| `confidence` | The share of a model's words that is expected to be right; 1 for a person's text |
| `selected` | Whether the line is fit for the corpus |
| `role` | `seed`, `dev` or `pool`. The `validation` split is dev, on which the model was tuned. |
| `gleaner_mark` | A checksum by which Gleaner tells whether a model's text has been edited |
| `source_*` | The recording that the clip is from, its SHA-256, and the channel and seconds in it |
| `uploader_columns` | The columns that came with the recording, as JSON |
"""


def write_huggingface(recordings: Iterable[Transcribed], folder: ExportFolder) -> None:
    clips: Counter[tuple[str, str]] = Counter()
    milliseconds: Counter[tuple[str, str]] = Counter()
    with ExitStack() as files:
        tables: dict[str, TextIO] = {}
        for recording in recordings:
            paths = []
            for number, line in enumerate(recording.lines):
                split = "validation" if line.role == "dev" else "train"
                # The Hub takes at most 10,000 files in a folder.
                name = f"{clips.total() // 5000:03}/{signal_id(recording, line.channel)}-{number:06}.wav"
                if split not in tables:
                    tables[split] = files.enter_context(folder.text(f"{split}/metadata.jsonl"))
                tables[split].write(json_line(_row(name, recording, line)))
                paths.append(f"{split}/{name}")
                clips[split, line.origin] += 1
                milliseconds[split, line.origin] += line.end_ms - line.start_ms
            write_clips(folder, recording, paths)
    with folder.text("README.md") as file:
        file.write(_card(clips, milliseconds, folder.options))


def _row(name: str, recording: Transcribed, line: Line) -> dict[str, Any]:
    """`datasets` guesses each column's type, and refuses splits whose types differ.

    So no cell is null, and the uploader's columns, which might be taken for dates, stay in one string.
    """
    text = {"transcription": line.text, "normalised_text": line.normalised, "speaker": line.speaker or ""}
    row = {"file_name": name} | text | verdict(line) | provenance(recording, line)
    row["confidence"] = 1.0 if line.is_human else float(row["confidence"])
    return row | {COLUMNS_COLUMN: json.dumps(uploaders_columns(line, ()), ensure_ascii=False)}


def _card(clips: Counter[tuple[str, str]], ms: Counter[tuple[str, str]], options: ExportOptions) -> str:
    origins = {origin for _, origin in clips}
    creators = {HUMAN: "found", MACHINE: "machine-generated"}
    authors = {HUMAN: "A person", MACHINE: "A model"}
    return _CARD.format(
        creators="\n".join(f"- {creators[origin]}" for origin in sorted(origins)),
        splits="\n".join(
            f"  - split: {split}\n    path: {split}/**" for split in sorted({split for split, _ in clips})
        ),
        amounts="\n".join(
            f"| {split} | {authors[origin]} | {count} | {ms[split, origin] / 3_600_000:.2f} |"
            for (split, origin), count in sorted(clips.items())
        ),
        selection=_selection(options) if MACHINE in origins else "Every transcript is a person's.",
    )


def _selection(options: ExportOptions) -> str:
    promise = (
        f"so that their word error is expected to be at most {options.max_error:.1%}. That figure comes from "
        "checked speech, and is only an estimate for speakers who have none."
    )
    if options.include == "all":
        return f"Nobody has checked the model's transcripts. Those marked `selected` were chosen {promise}"
    return f"Nobody has checked the model's transcripts. They were chosen by their confidence, {promise}"
