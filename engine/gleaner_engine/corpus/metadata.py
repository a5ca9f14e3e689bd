"""Tables of recordings, such as metadata.csv: what each column means, and what each row says."""

import posixpath
import re
import sys
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace

from gleaner_engine.corpus.annotation import MAX_ANNOTATIONS, Annotation, Row, milliseconds, origin_of
from gleaner_engine.corpus.files import File
from gleaner_engine.corpus.marks import HUMAN, MARK_COLUMN, OWN_COLUMNS, from_text_cell
from gleaner_engine.corpus.table import column_key, find_columns, find_header, rows_below
from gleaner_engine.corpus.text_file import read_lines
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.errors import InputError


def _with_units(*names: str) -> tuple[str, ...]:
    units = ("", "s", "sec", "secs", "seconds", "ms", "msec", "milliseconds")
    clocks = ("mmss", "hhmmss", "ssmsec", "hhmmssms")
    return tuple(name + unit for name in names for unit in units + clocks)


TEXT_COLUMNS = ("transcription", "transcript", "transcriptions", "transcripts", "sentence", "text")
FIELDS = {
    "file": (
        *("filename", "audiofilepath", "filepath", "audiopath", "audiofilename", "audiofile", "wavfilename"),
        *("wavpath", "wavfile", "soundfile", "path", "file", "audio", "wav", "recording", "clip"),
    ),
    "speaker": ("speaker", "speakerid", "speakername", "spk", "spkid", "clientid", "participant"),
    "text": TEXT_COLUMNS,
    "start": _with_units("start", "starttime", "begin", "begintime", "onset", "offset", "tmin"),
    "end": _with_units("end", "endtime", "stop", "stoptime", "tmax"),
    "duration": _with_units("duration"),
    "channel": ("channel", "channelselector"),
    "mark": (column_key(MARK_COLUMN),),
}
_AFTER_ONSET = {"end": _with_units("offset")}
"""Toolkits begin at an offset, but phoneticians end at one."""
_IN_MILLISECONDS = re.compile(r".*(?<!ss)(ms|msec|milliseconds)")
_FAILED_FORMULA = re.compile(r"#(NAME\?|NOM\?|VALUE!|REF!|DIV/0!|N/A|ERROR!)")
_SIDES = {"a": 0, "b": 1, "l": 0, "r": 1, "left": 0, "right": 1} | {str(own): own for own in range(32)}


def is_table(file: File) -> bool:
    return file.suffix in (".csv", ".tsv") or (file.suffix == ".txt" and is_named_metadata(file))


def is_named_metadata(file: File) -> bool:
    return posixpath.splitext(posixpath.basename(file.name))[0].lower() == "metadata"


def read_table(table: File) -> tuple[list[Row], str | None]:
    """Its rows, and what to tell a user who expects transcripts from it, if it gives none."""
    lines = read_lines(table.path, most_lines=MAX_ANNOTATIONS)
    header = find_header(lines, FIELDS, "file")
    if header is None:
        raise InputError("It has no file_name column. Begin it with the row file_name,speaker,transcription.")
    is_ours = "mark" in header.columns
    names = [from_text_cell(name) if is_ours else name for name in header.names]
    width = max(column for column, name in enumerate(names) if name) + 1
    rows = []
    for line, cells in rows_below(lines, header):
        own = [from_text_cell(cell) for cell in cells] if is_ours else cells
        row = row_of(table.name, line, names, header.columns, own + [""] * (len(names) - len(own)))
        if len(cells) < width or any(cells[len(names) :]):
            fault = (
                f"The row at {row.annotation.place} has more or fewer cells than the header. "
                "Fill in every column, and put quotes around a cell that holds the separator."
            )
            row = replace(row, fault=fault)
        rows.append(row)
    if posixpath.basename(table.name) == "invalidated.tsv":
        rows = [replace(row, annotation=replace(row.annotation, text="")) for row in rows]
        return rows, "Common Voice's listeners found these transcripts wrong, so they are not learned from."
    lack = f"It has no transcription column, only: {', '.join(names)}. Rename or add one to give transcripts."
    return counted_from_zero(rows), None if "text" in header.columns else lack


def row_of(
    source: str, line: int, names: Sequence[str], columns: Mapping[str, int], cells: Sequence[str]
) -> Row:
    """`columns` has the place of each of `FIELDS` that is among the names."""
    if "start" in columns and column_key(names[columns["start"]]).startswith("onset"):
        columns = {**find_columns(names, _AFTER_ONSET), **columns}
    known = {field: cells[column] for field, column in columns.items()}
    channel = _SIDES.get(known.get("channel", "").lower())
    used = {"file", "speaker", "text"}
    used |= {"start", "end", "duration"} if "start" in known else set()
    used |= {"channel"} if channel is not None else set()
    taken = {columns[field] for field in used & columns.keys()}
    others = {
        name or f"column {column + 1}": cell
        for column, (name, cell) in enumerate(zip(names, cells, strict=False))
        if column not in taken and (name or cell) and not ("mark" in known and name in OWN_COLUMNS)
    }
    text, speaker = (
        known.get("text", ""),
        sys.intern(unicodedata.normalize("NFC", known.get("speaker", ""))) or None,
    )
    place, fault, start, end = f"line {line} of {source}", None, None, None
    try:
        start, end = _times({field: (names[columns[field]], known[field]) for field in used & known.keys()})
        if _FAILED_FORMULA.fullmatch(text):
            raise InputError(
                f"a spreadsheet took the transcript for a formula, and left {text}. Type it again."
            )
    except InputError as error:
        fault = f"In the row at {place}, {error}"
    ours = dict(zip(names, cells, strict=False)) if "mark" in known else {}
    origin, anchor = origin_of(text, known.get("mark")), _anchor(ours)
    if origin == "machine" and ours.get("origin", "").lower() == HUMAN:
        origin = "correction"  # A person has confirmed the model's text.
    annotation = Annotation(source, place, text, start, end, speaker, channel, origin, others, anchor)
    return Row(known["file"], annotation, fault)


def _anchor(cells: Mapping[str, str]) -> Span | None:
    try:
        start, end = (milliseconds(cells[name]) for name in ("source_start", "source_end"))
        return Span(cells["source_recording"], _SIDES[cells["source_channel"]], start, end)
    except (KeyError, InputError):
        return None


def counted_from_zero(rows: list[Row]) -> list[Row]:
    """People who name the channels 1 and 2 mean those that toolkits name 0 and 1."""
    channels = {row.annotation.channel for row in rows}
    if 0 in channels or 2 not in channels:
        return rows
    return [
        replace(row, annotation=replace(row.annotation, channel=channel - 1))
        if (channel := row.annotation.channel)
        else row
        for row in rows
    ]


def _times(cells: Mapping[str, tuple[str, str]]) -> tuple[int | None, int | None]:
    """From the name and the cell of each field."""
    start, end, duration = (_time(*cells.get(field, ("", ""))) for field in ("start", "end", "duration"))
    if start is None:
        if end is not None:
            raise InputError("there is an end but no start. Fill it in.")
        return None, None
    if end is None and duration is None and "end" in cells:
        raise InputError("there is a start but no end. Fill it in.")
    return start, start + duration if end is None and duration is not None else end


def _time(name: str, cell: str) -> int | None:
    if not cell:
        return None
    if not _IN_MILLISECONDS.fullmatch(column_key(name)):
        return milliseconds(cell)
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell):
        raise InputError(
            f"{cell!r} may have a decimal mark or a mark for thousands. Write whole milliseconds."
        )
    return round(milliseconds(cell) / 1000)
