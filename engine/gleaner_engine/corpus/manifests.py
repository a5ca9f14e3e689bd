"""Manifests in JSON: NeMo's, Lhotse's, Hugging Face's metadata.jsonl, and Gleaner's transcript lines."""

import json
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from gleaner_engine.corpus.annotation import MAX_ANNOTATIONS, TOO_MANY, Annotation, Row
from gleaner_engine.corpus.files import File
from gleaner_engine.corpus.marks import COLUMNS_COLUMN, HUMAN, MACHINE, MARK_COLUMN, mark_of
from gleaner_engine.corpus.metadata import FIELDS, row_of
from gleaner_engine.corpus.table import find_columns
from gleaner_engine.corpus.text_file import read_lines
from gleaner_engine.corpus.unspaced import join_words
from gleaner_engine.errors import InputError

Record = dict[str, Any]
_TRIED = 1000
"""A file with so many bad records before its first good one is no manifest."""


def is_manifest(file: File) -> bool:
    return file.suffix in (".json", ".jsonl", ".ndjson")


class Manifests:
    """Those of one batch, since Lhotse keeps its recordings in one and its supervisions in another."""

    def __init__(self, files: Sequence[File]) -> None:
        self._recordings: dict[tuple[str, str], Record] = {}
        for file in files:
            with suppress(InputError):
                for _, record in json_records(file):
                    if not record or "sources" not in record:
                        break
                    self._recordings[posixpath.dirname(file.name), str(record.get("id"))] = record

    def read(self, file: File) -> list[Row]:
        rows: list[Row] = []
        is_known = False
        for line, record in json_records(file):
            place = f"line {line} of {file.name}"
            try:
                if record is None:
                    raise InputError("it is not a JSON object. Mend it, or take it out.")
                rows += [
                    _row(file.name, line, own) for own in self._flat(record, posixpath.dirname(file.name))
                ]
                is_known = True
            except (InputError, LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
                cause = error if isinstance(error, InputError) else "a field is missing or of the wrong type."
                rows.append(Row("", Annotation(file.name, place), f"At {place}, {cause}"))
            if not is_known and len(rows) >= _TRIED:
                break
        if not is_known:
            raise InputError(rows[0].fault if rows else "It is empty.")
        return rows

    def _flat(self, record: Record, folder: str) -> Iterator[Record]:
        """A record for each utterance, with a table's column names."""
        if "tracks" in record:
            raise InputError("the cut is a mix. Give the recordings and supervisions that it was made from.")
        if "sources" in record:
            yield from ({"file_name": _path(source)} for source in record["sources"])
        elif "supervisions" in record:
            whole = {"start": 0, "duration": record["duration"]}
            for own in record["supervisions"] or [whole]:
                yield _supervision(
                    {"channel": record.get("channel")} | own, record["recording"], record["start"]
                )
        elif (
            "recording_id" in record
            and "duration" in record
            and not _columns(tuple(record)).keys() & {"file"}
        ):
            name = str(record["recording_id"])
            by_name = {"sources": [{"type": "file", "source": name}]}
            yield _supervision(record, self._recordings.get((folder, name), by_name), 0)
        elif {"words", "confidence", "audio"} <= record.keys() and MARK_COLUMN not in record:
            # A transcript line has no mark, but its words say what the model wrote.
            words = [word["word"] for word in record["words"]]
            written = " ".join(words) if record["text"] == " ".join(words) else join_words(words)
            yield record | {MARK_COLUMN: HUMAN if record.get("origin") == HUMAN else mark_of(written)}
        elif MARK_COLUMN in record:
            yield record | {
                f"metadata_{name}" if _columns((name,)) else name: value
                for name, value in json.loads(record.get(COLUMNS_COLUMN) or "{}").items()
            }
        else:
            yield {MARK_COLUMN: MACHINE} | record if record.get("origin") == MACHINE else record


def _supervision(supervision: Record, recording: Record, offset: float) -> Record:
    if recording.get("transforms"):
        raise InputError(
            "the recording is transformed, so its times may not be the file's. Give the original."
        )
    channel = supervision.get("channel")
    channel = channel[0] if isinstance(channel, list) and len(channel) == 1 else channel
    sources = recording["sources"]
    source = next((own for own in sources if channel in own.get("channels", ())), sources[0])
    channels = source.get("channels", [])
    record: Record = {
        "file_name": _path(source),
        "start": float(offset) + float(supervision["start"]),
        "duration": supervision["duration"],
        "channel": channels.index(channel) if channel in channels else None,
        "transcription": supervision.get("text"),
    }
    others = {name: supervision[name] for name in ("speaker", "language", "gender") if name in supervision}
    custom = supervision.get("custom") or {}
    return record | others | {name: own for name, own in custom.items() if name not in (*record, "end")}


def _path(source: Record) -> str:
    if source["type"] != "file":
        raise InputError(f"the audio is a {source['type']}, which is never run or fetched. Name a file.")
    return source["source"]


def _row(source: str, line: int, record: Record) -> Row:
    names = tuple(storable(name) for name, value in record.items() if value is not None)
    columns = _columns(names)
    if "file" not in columns:
        raise InputError("there is no audio_filepath or file_name. Give a NeMo or Lhotse manifest.")
    cells = [storable(value) for value in record.values() if value is not None]
    row = row_of(source, line, names, columns, cells)
    audio = record.get(names[columns["file"]])
    return replace(row, path=storable(audio["path"])) if isinstance(audio, dict) else row


@lru_cache(maxsize=64)
def _columns(names: tuple[str, ...]) -> Mapping[str, int]:
    return find_columns(names, FIELDS)


def storable(value: object) -> str:
    """JSON can spell characters that no database or UTF-8 file can hold."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode().replace("\0", "")


def json_records(file: File) -> Iterator[tuple[int, Record | None]]:
    """Each with its line, or with its number in a list. None stands for what isn't an object."""
    lines = read_lines(file.path)
    first = next((line.strip() for line in lines if line.strip()), "")
    if len(lines) > MAX_ANNOTATIONS and first not in ("[", "{"):
        raise InputError(TOO_MANY)
    if first.startswith("[") or first == "{":
        whole = _parsed("\n".join(lines))
        numbered: Iterator[tuple[int, object]] = enumerate(whole if isinstance(whole, list) else [whole], 1)
    else:
        numbered = ((at, _parsed(line)) for at, line in enumerate(lines, 1) if line.strip())
    return ((at, record if isinstance(record, dict) else None) for at, record in numbered)


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
