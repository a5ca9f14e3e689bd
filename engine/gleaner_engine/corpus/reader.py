"""The one reader of what people bring: a folder, a file, a table or an archive becomes a batch."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from gleaner_engine.corpus import audio
from gleaner_engine.corpus.batch import Batch, Entry, Recording, Rejection, Role
from gleaner_engine.corpus.cutting import cut
from gleaner_engine.corpus.files import File, list_files, unpack_archives, unreadable
from gleaner_engine.corpus.metadata import Label, is_table, read_labels
from gleaner_engine.corpus.normalising import normalise
from gleaner_engine.corpus.resources import read_resource
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.parallel import map_in_order

SHORTEST_MS = 100
LONGEST_TRANSCRIBED_MS = 120_000
MOST_LETTERS_A_SECOND = 35

_OTHER_TRANSCRIPTS = {
    *(".txt", ".lab", ".eaf", ".textgrid", ".srt", ".vtt", ".trs", ".cha", ".stm", ".ctm", ".scp"),
    *(".json", ".jsonl", ".xlsx", ".xls", ".ods", ".numbers"),
}


@dataclass(frozen=True, slots=True)
class _Taken:
    recording: Recording
    entries: list[Entry]


def read_batch(
    path: Path,
    role: Role,
    scratch: Path,
    report: Callable[[float], None] | None = None,
    threads: int = 1,
    leave_out: Collection[Path] = (),
) -> Batch:
    """Take all that can be used, in the user's order, and say why the rest can't.

    Archives are unpacked into `scratch`, which the caller deletes once it is done with the recordings.
    `report` is told the progress, from 0 to 1. `leave_out` holds resolved paths of files to pass over.
    """
    files, unlisted = list_files(path, leave_out)
    is_lone_table = path.is_file() and is_table(files[0])
    files, not_unpacked = unpack_archives(files, scratch)
    report = report or (lambda _: None)
    if role == "text" or role == "lexicon":
        batch = _read_resources(files, role, report)
    else:
        beside = list_files(path.parent)[0] if is_lone_table else None
        labels, refused = _label(files, beside, role != "pool")
        batch = _read_recordings(labels, role != "pool", report, threads)
        batch = replace(batch, rejected=(*refused, *batch.rejected))
    return replace(batch, rejected=(*unlisted, *not_unpacked, *batch.rejected))


def _read_resources(files: list[File], role: Role, report: Callable[[float], None]) -> Batch:
    resources, rejected = [], []
    for done, file in enumerate(files, 1):
        try:
            resource, skipped = read_resource(file, role)
            resources.append(resource)
            rejected += skipped
        except InputError as error:
            rejected.append(Rejection(file.name, str(error)))
        report(done / len(files))
    return Batch(resources=tuple(resources), rejected=tuple(rejected))


def _label(
    files: list[File], beside: list[File] | None, transcribed: bool
) -> tuple[dict[File, Label], list[Rejection]]:
    """The recordings to read. A table that is given alone takes only those it names from `beside` it."""
    tables = [file for file in files if is_table(file)]
    rejected = [
        Rejection(file.name, "Transcripts are not read from this kind of file. Put them in metadata.csv.")
        for file in files
        if file.suffix in _OTHER_TRANSCRIPTS and not is_table(file)
    ]
    recordings = [
        file for file in beside or files if not is_table(file) and file.suffix not in _OTHER_TRANSCRIPTS
    ]
    labels, refused = read_labels(tables, recordings, transcribed)
    if beside is None:
        labels |= {file: Label() for file in recordings if file not in labels}
    # Untranscribed audio is still of use without its row.
    usable = {file: label or Label() for file, label in labels.items() if label or not transcribed}
    return usable, rejected + refused


def _read_recordings(
    labels: dict[File, Label], transcribed: bool, report: Callable[[float], None], threads: int
) -> Batch:
    copies: dict[str, list[_Taken]] = defaultdict(list)
    rejected = []
    for done, result in enumerate(map_in_order(partial(_try, transcribed), labels.items(), threads), 1):
        if isinstance(result, Rejection):
            rejected.append(result)
        else:
            copies[result.recording.digest].append(result)
        report(done / len(labels))

    taken = []
    for first, *others in copies.values():
        if any(other.entries[0].utterance.text != first.entries[0].utterance.text for other in others):
            names = [copy.recording.audio for copy in (first, *others)]
            reason = f"{names[0]} and {len(others)} more are the same audio with other transcripts. Keep one."
            rejected += [Rejection(name, reason) for name in names]
        else:
            taken.append(first)
            reason = f"It is the same audio as {first.recording.audio}, which was taken in its place."
            rejected += [Rejection(other.recording.audio, reason) for other in others]
    return Batch(
        recordings=tuple(own.recording for own in taken),
        entries=tuple(entry for own in taken for entry in own.entries),
        rejected=tuple(rejected),
    )


def _try(transcribed: bool, labelled: tuple[File, Label]) -> _Taken | Rejection:
    file, label = labelled
    try:
        return _read_recording(file, label, transcribed)
    except InputError as error:
        return Rejection(file.name, str(error))
    except OSError as error:
        return Rejection(file.name, unreadable(error))


def _read_recording(file: File, label: Label, transcribed: bool) -> _Taken:
    with file.path.open("rb") as content:
        duration_ms = audio.duration_ms(content)
        if duration_ms < SHORTEST_MS:
            raise InputError(f"It holds {duration_ms} ms of sound, too little for a word. Copy it again.")
        text = _checked_text(label, duration_ms) if transcribed else None
        times = [(0, duration_ms)] if transcribed else cut(content, duration_ms)
        content.seek(0)
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    utterances = (Utterance(Span(digest, 0, *own), file.name, label.speaker, text) for own in times)
    return _Taken(
        Recording(file.name, file.path, digest, duration_ms),
        [Entry(utterance, label.text, label.metadata) for utterance in utterances],
    )


def _checked_text(label: Label, duration_ms: int) -> str:
    text, seconds = normalise(label.text or ""), duration_ms / 1000
    if not text:
        raise InputError("It has no transcript. Give it one in metadata.csv, or put it in the pool.")
    if duration_ms > LONGEST_TRANSCRIBED_MS:
        raise InputError(
            f"It lasts {seconds:.0f} s, and a transcribed one may last {LONGEST_TRANSCRIBED_MS // 1000} s. "
            "Cut it and its transcript into shorter clips."
        )
    letters = sum(map(str.isalnum, text))
    if letters > MOST_LETTERS_A_SECOND * seconds:
        raise InputError(
            f"Its transcript is too long for its audio: {letters} letters in {seconds:.1f} s. "
            "Check that the two belong together, and that the audio is whole."
        )
    return text
