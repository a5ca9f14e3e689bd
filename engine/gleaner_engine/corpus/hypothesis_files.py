"""Another recogniser's output: CTM, transcript lines, NeMo's predictions or Whisper's JSON."""

import math
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from gleaner_engine.corpus.annotation import milliseconds
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.corpus.files import File
from gleaner_engine.corpus.manifests import is_manifest, json_records, storable
from gleaner_engine.corpus.metadata import FIELDS
from gleaner_engine.corpus.table import find_columns
from gleaner_engine.corpus.text_file import read_lines
from gleaner_engine.errors import InputError

_CTM_ROW = re.compile(
    r"(?P<audio>\S.*?)\s+(?P<channel>[A-Za-z]|\d{1,2})\s+(?P<start>\d[\d.,]*(?:e-\d+)?)\s+"
    r"(?P<length>\d[\d.,]*(?:e-\d+)?)\s+(?P<word>\S+)(?:\s+(?P<confidence>[-\d.,][-+\d.,e]*|NA|nan)(?: .*)?)?"
)
_LONGEST_ROW = 1000
_LINE_FIELDS = FIELDS | {"text": ("predtext", "prediction", "hypothesis", *FIELDS["text"])}
"""Beside a prediction, `text` is the truth."""
_WORD_FIELDS = FIELDS | {
    "text": ("word", "text"),
    "confidence": ("confidence", "probability", "conf", "score"),
}
_FAULTS_SHOWN = 10


@dataclass(frozen=True, slots=True)
class Said:
    """A word, or words whose own times are not known."""

    text: str
    channel: int
    start_ms: int
    end_ms: int | None
    """None is the end of the recording."""
    confidence: float | None


def read_hypotheses(file: File) -> tuple[dict[str, list[Said]], list[Rejection]]:
    """What is said in each recording that the file names, and which of its lines were left out."""
    if file.suffix != ".ctm" and file.name.lower().rpartition("/")[2] != "ctm" and not is_manifest(file):
        raise InputError("Another recogniser's transcripts are read from .ctm, .jsonl and .json files.")
    said: dict[str, list[Said]] = {}
    faults: list[tuple[int, str]] = []
    rows: Iterator[tuple[int, Any]] = json_records(file) if is_manifest(file) else _ctm_rows(file)
    for number, row in rows:
        try:
            audio, found = _from_ctm(row) if isinstance(row, str) else _from_record(file, row)
            said.setdefault(audio, []).extend(found)
        except (InputError, LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            known = isinstance(error, InputError)
            faults.append((number, str(error) if known else "a field is missing or of the wrong type."))
    cause = f"At line {faults[0][0]}, {faults[0][1]}" if faults else "It is empty."
    if not said:
        raise InputError(cause)
    numbers = ", ".join(str(number) for number, _ in faults[:_FAULTS_SHOWN])
    more = f" and {len(faults) - _FAULTS_SHOWN} more" if faults[_FAULTS_SHOWN:] else ""
    left_out = Rejection(
        file.name, f"These lines were left out, and the rest taken: {numbers}{more}. {cause}"
    )
    return _on_one_scale(said, is_ctm=not is_manifest(file)), [left_out] if faults else []


def _ctm_rows(file: File) -> Iterator[tuple[int, str]]:
    rows = enumerate(map(str.strip, read_lines(file.path)), 1)
    return ((number, row) for number, row in rows if row and not row.startswith((";;", "#")))


def _from_ctm(row: str) -> tuple[str, list[Said]]:
    found = _CTM_ROW.fullmatch(" ".join(row[:_LONGEST_ROW].split()))
    if not found:
        raise InputError("the fields are not FILE CHANNEL START DURATION WORD, and perhaps CONFIDENCE.")
    channel = int(found["channel"]) if found["channel"].isdecimal() else ord(found["channel"].lower()) - 96
    start_ms, length_ms = (_ms(float(found[name].replace(",", "."))) for name in ("start", "length"))
    confidence = None
    with suppress(ValueError):  # It may be NA.
        confidence = float((found["confidence"] or "").replace(",", "."))
    return found["audio"], [Said(found["word"], channel, start_ms, start_ms + length_ms, confidence)]


def _from_record(file: File, record: Mapping[str, Any] | None) -> tuple[str, list[Said]]:
    if record is None:
        raise InputError("it is not a JSON object.")
    audio = _fields(record, FIELDS).get("file")
    if audio is None and "segments" not in record:
        raise InputError("there is no `audio` to name the recording.")
    # Whisper names its file after the recording.
    audio = storable(audio or posixpath.splitext(posixpath.basename(file.name))[0])
    return audio, [said for line in record.get("segments", [record]) for said in _from_line(line)]


def _from_line(line: Mapping[str, Any]) -> list[Said]:
    """Its words, if they all have times."""
    fields = _fields(line, _LINE_FIELDS | {"confidence": ("confidence",)})
    channel = int(fields.get("channel", 0))
    words = [_fields(word, _WORD_FIELDS) for word in line.get("words") or ()]
    if words and all("start" in own and own.keys() & {"end", "duration"} for own in words):
        return [_said(own, channel) for own in words]
    if "text" not in fields:
        raise InputError("there is neither a `text` nor `words` with times.")
    return [_said(fields, channel)]


def _said(fields: Mapping[str, Any], channel: int) -> Said:
    start_ms = _ms(fields.get("start", 0))
    end_ms = start_ms + _ms(fields["duration"]) if "duration" in fields else None
    end_ms = _ms(fields["end"]) if "end" in fields else end_ms
    if end_ms is not None and end_ms < start_ms:
        raise InputError("it ends before it starts.")
    confidence = float(fields["confidence"]) if "confidence" in fields else None
    return Said(storable(fields["text"]), channel, start_ms, end_ms, confidence)


def _fields(record: Mapping[str, Any], aliases: Mapping[str, tuple[str, ...]]) -> dict[str, Any]:
    """Times are seconds, unless their name ends in `ms`."""
    given = [(name, value) for name, value in record.items() if value is not None]
    found = {field: given[place] for field, place in find_columns([own for own, _ in given], aliases).items()}
    is_ms = re.compile(r"(?<!ss)(ms|msec|milliseconds)$", re.IGNORECASE).search
    return {field: float(value) / 1000 if is_ms(name) else value for field, (name, value) in found.items()}


def _ms(time: object) -> int:
    return milliseconds(f"{time:.3f}" if isinstance(time, int | float) else str(time))


def _on_one_scale(said: Mapping[str, list[Said]], is_ctm: bool) -> dict[str, list[Said]]:
    """With channels that count from 0, and confidences from 0 to 1. Only a whole file shows how it counts."""
    every = [own for found in said.values() for own in found]
    first_channel = int(is_ctm and all(own.channel for own in every))  # NIST counts from 1, or A.
    given = [own.confidence for own in every if own.confidence is not None and math.isfinite(own.confidence)]
    is_log, most = min(given, default=0) < 0 and max(given) <= 0.01, max([1, *given])

    def scaled(own: Said) -> Said:
        share = None
        if own.confidence is not None and math.isfinite(own.confidence) and (is_log or own.confidence >= 0):
            share = (
                math.exp(min(own.confidence, 0))
                if is_log
                else min(own.confidence / (100 if most > 2 else 1), 1)
            )
        return replace(own, channel=own.channel - first_channel, confidence=share)

    return {audio: list(map(scaled, found)) for audio, found in said.items()}
