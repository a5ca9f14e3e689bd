"""Kaldi's data folders. A command in wav.scp is refused, and never run."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace

from gleaner_engine.corpus.annotation import MAX_ANNOTATIONS, Annotation, Row, milliseconds, origin_of
from gleaner_engine.corpus.files import File
from gleaner_engine.corpus.text_file import read_lines
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.errors import InputError

_PART = re.compile(r"text|text_normalised|segments|frame_shift|stm|glm|\w+\.scp|(utt|spk|reco)2\w+")
_Listing = dict[str, tuple[int, str]]
"""The line and the rest of it, for each id."""


def is_kaldi_part(file: File) -> bool:
    return _PART.fullmatch(part_name(file)) is not None


def part_name(file: File) -> str:
    return posixpath.basename(file.name).lower()


def read_kaldi(parts: Mapping[str, File]) -> list[Row]:
    """`parts` are one folder's files by `part_name`, among them wav.scp."""
    paths, segments, texts, speakers, names, sides, marks, sources = (
        _listing(parts[name]) if name in parts else {}
        for name in (
            "wav.scp",
            "segments",
            "text",
            "utt2spk",
            "spk2name",
            "reco2file_and_channel",
            "utt2mark",
            "reco2source",
        )
    )
    listing = parts["segments" if segments else "wav.scp"].name
    source = parts["text"].name if "text" in parts else listing
    rows = []
    for key, (line, segment) in (segments or paths).items():
        recording, *times = segment.split() or [""] if segments else [key]
        text, speaker, mark = (own.get(key, (0, ""))[1] for own in (texts, speakers, marks))
        # With no speakers, Kaldi has each utterance stand for one.
        speaker = names[speaker][1] if speaker in names else "" if speaker == key else speaker
        channel = {"A": 0, "B": 1}.get(sides.get(recording, (0, ""))[1][-1:])
        annotation = Annotation(
            source,
            f"line {line} of {listing}",
            text,
            None,
            None,
            speaker or None,
            channel,
            origin_of(text, mark),
        )
        if found := re.fullmatch(r"(\w+) (\d\d?)", sources.get(recording, (0, ""))[1]):
            annotation = replace(annotation, anchor=Span(found[1], int(found[2]), 0, 0))
        rows.append(_row(recording, paths, annotation, times if segments else None))
    for key in sorted(texts.keys() - (segments or paths).keys()):
        annotation = Annotation(source, f"line {texts[key][0]} of {source}")
        rows.append(Row("", annotation, f"At {annotation.place}, {key} is not in {listing}. Add it there."))
    used = {segment.split()[0] for _, segment in segments.values() if segment} if segments else paths.keys()
    for key in sorted(paths.keys() - used):
        annotation = Annotation(parts["wav.scp"].name, f"line {paths[key][0]} of {parts['wav.scp'].name}")
        rows.append(_row(key, paths, annotation, None))
    return rows


def _row(recording: str, paths: _Listing, annotation: Annotation, times: list[str] | None) -> Row:
    try:
        return Row(_path(recording, paths), annotation if times is None else _timed(annotation, times))
    except InputError as error:
        return Row("", annotation, f"At {annotation.place}, {error}")


def _path(recording: str, paths: _Listing) -> str:
    if recording not in paths:
        raise InputError(f"the recording {recording} is not in wav.scp. Add it there.")
    path = paths[recording][1]
    if path.endswith("|"):
        raise InputError(f"the recording {recording} is a command, which is never run. Give its file's path.")
    return path.strip('"')


def _timed(annotation: Annotation, times: list[str]) -> Annotation:
    if len(times) not in (2, 3):
        raise InputError("a segment needs a recording, a start and an end.")
    start, end = map(milliseconds, times[:2])
    channel = int(times[2]) if times[2:] in (["0"], ["1"]) else annotation.channel
    return replace(annotation, start_ms=start, end_ms=None if end == -1000 else end, channel=channel)


def _listing(file: File) -> _Listing:
    try:
        lines = read_lines(file.path, most_lines=MAX_ANNOTATIONS)
    except InputError as error:
        raise InputError(f"{file.name} can't be read. {error}") from error
    found: _Listing = {}
    for at, line in enumerate(lines, 1):
        if parts := line.split(maxsplit=1):
            rest = "".join(parts[1:]).strip()
            first, earlier = found.setdefault(parts[0], (at, rest))
            if earlier != rest:
                raise InputError(f"Lines {first} and {at} of {file.name} both begin {parts[0]}. Keep one.")
    return found
