"""CSV for spreadsheets, CTM for scoring, and the columns that every table and manifest shares."""

import csv
import json
from collections.abc import Collection, Iterable
from typing import Any

from gleaner_engine.corpus.marks import HUMAN, MACHINE, MARK_COLUMN, OWN_COLUMNS, as_text_cell
from gleaner_engine.export.folder import ExportFolder, one_line, signal_id
from gleaner_engine.export.transcribed import Line, Transcribed

_TABLE = "transcripts.csv"
_PLACE = ("file_name", "channel", "start", "end", "speaker", "transcription")
_VERDICT = ("origin", "confidence", "selected", "role", MARK_COLUMN)


def verdict(line: Line) -> dict[str, Any]:
    """Whose the line is, and how far it can be trusted."""
    confidence = None if line.confidence is None else round(line.confidence, 4)
    return dict(zip(_VERDICT, (line.origin, confidence, line.selected, line.role, line.mark), strict=True))


def provenance(recording: Transcribed, line: Line) -> dict[str, Any]:
    """Where the line lies in the user's own recording, for audio that was converted or cut."""
    return {
        "source_audio": recording.audio,
        "source_recording": recording.digest,
        "source_channel": line.channel,
        "source_start": line.start_ms / 1000,
        "source_end": line.end_ms / 1000,
    }


def uploaders_columns(line: Line, taken: Collection[str]) -> dict[str, str]:
    """One that is named like a column of ours neither hides it nor is lost."""
    columns = {}
    for name, value in line.metadata.items():
        while name.casefold() in taken or name.casefold() in OWN_COLUMNS or name in columns:
            name = f"metadata_{name}"
        columns[name] = value
    return columns


def write_csv(recordings: Iterable[Transcribed], folder: ExportFolder) -> None:
    folder.claim([_TABLE])
    # The header names the uploader's columns, which are all known only after the last row.
    folder.scratch.execute("CREATE TABLE rows (cells TEXT)")
    header = dict.fromkeys((*_PLACE, *_VERDICT), "")
    for recording in recordings:
        (audio,) = folder.claim([recording.audio], recording.digest)
        if folder.options.audio:
            folder.copy_audio(recording, audio)
        for line in recording.lines:
            place = audio, line.channel, line.start_ms / 1000, line.end_ms / 1000, line.speaker, line.text
            row = dict(zip(_PLACE, place, strict=True)) | verdict(line) | uploaders_columns(line, _PLACE)
            header |= dict.fromkeys(row, "")
            folder.scratch.execute("INSERT INTO rows VALUES (?)", (json.dumps(row),))
    # Without a byte-order mark, Excel reads the file in the system's code page.
    with folder.file(_TABLE).open("x", encoding="utf-8-sig", newline="") as file:
        # All in quotes, since where the separator is a semicolon, a bare one would start a new cell.
        table = csv.writer(file, quoting=csv.QUOTE_ALL)
        table.writerow(map(as_text_cell, header))
        for (cells,) in folder.scratch.execute("SELECT cells FROM rows ORDER BY rowid"):
            table.writerow(map(_cell, (header | json.loads(cells)).values()))


def _cell(value: object) -> str:
    if isinstance(value, str):
        return as_text_cell(value)
    return "" if value is None else json.dumps(value)


def write_ctm(recordings: Iterable[Transcribed], folder: ExportFolder) -> None:
    """A file of people's words and one of the model's, sorted by recording and time as sclite wants."""
    folder.scratch.execute("CREATE TABLE words (origin, recording, channel, start_ms, row)")
    for recording in recordings:
        name = signal_id(recording, 0)
        rows = [(line.origin, name, *row) for line in recording.lines for row in _ctm_rows(name, line)]
        rows += [
            (origin, name, -1, 0, f";; {name} is {one_line(recording.audio)}")
            for origin in {line.origin for line in recording.lines}
        ]
        folder.scratch.executemany("INSERT INTO words VALUES (?, ?, ?, ?, ?)", rows)
    for origin in (HUMAN, MACHINE):
        query = "SELECT row FROM words WHERE origin = ? ORDER BY recording, channel, start_ms, rowid"
        with folder.text(f"{origin}.ctm") as file:
            file.writelines(f"{row}\n" for (row,) in folder.scratch.execute(query, (origin,)))


def _ctm_rows(name: str, line: Line) -> list[tuple[int, int, str]]:
    def row(start_ms: int, end_ms: int, text: str) -> str:
        return f"{name} {line.channel + 1} {start_ms / 1000:.3f} {(end_ms - start_ms) / 1000:.3f} {text}"

    if not line.words:
        untimed = row(line.start_ms, line.end_ms, one_line(line.text))
        return [(line.channel, line.start_ms, f";; no word times: {untimed}")]
    return [
        (
            line.channel,
            word.start_ms,
            row(word.start_ms, word.end_ms, word.word) + ("" if line.is_human else f" {word.confidence:.4f}"),
        )
        for word in line.words
    ]
