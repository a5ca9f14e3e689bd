"""Other recognisers' transcripts of a corpus's recordings, and which of their files are one system."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from gleaner_engine import artifacts
from gleaner_engine.blobs import Blobs, Digest
from gleaner_engine.corpus.archives import unpack_archives
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.corpus.files import File, list_files
from gleaner_engine.corpus.finder import Finder, stem_of
from gleaner_engine.corpus.hypothesis_files import Said, read_hypotheses
from gleaner_engine.corpus.normalising import Normaliser, is_event
from gleaner_engine.corpus.unspaced import split_words
from gleaner_engine.corpus.utterance import LONGEST_MS
from gleaner_engine.errors import InputError

_OVERRUN_MS = 1000
_NAMES_SHOWN = 5
_AUDIO_SUFFIX = re.compile(r"\.(wav|flac|mp3|ogg|opus|m4a|sph)$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class KnownRecording:
    audio: str
    digest: Digest
    duration_ms: int


@dataclass(frozen=True, slots=True)
class GivenTranscript:
    """What one file says of one recording, in order of time. Everything in it has an end."""

    file: str
    recording: Digest
    said: tuple[Said, ...]


@dataclass(frozen=True)
class GivenSystem:
    transcripts: tuple[GivenTranscript, ...]
    """Normalised, and one for each recording."""


def read_given(
    path: Path, scratch: Path, named: Callable[[Collection[str]], Iterable[KnownRecording]]
) -> tuple[list[GivenTranscript], list[Rejection]]:
    """A file, a folder or an archive. `named` gives at least the recordings whose names have these stems."""
    files, rejected = list_files(path)
    files, not_unpacked = unpack_archives(files, scratch)
    rejected += not_unpacked
    read = {}
    for file in files:
        try:
            read[file.name], left_out = read_hypotheses(file)
            rejected += left_out
        except InputError as error:
            rejected.append(Rejection(file.name, str(error)))
    stems = {stem_of(audio) for said in read.values() for audio in said}
    known = {File(own.audio, Path(own.digest)): own for own in named(stems)}
    finder, transcripts = Finder(known), []
    for name, said in read.items():
        taken, faults = defaultdict[Digest, list[Said]](list), defaultdict(list)
        for audio, named_fits in zip(said, finder.each("", list(said)), strict=True):
            # The recogniser may have heard a copy in another format.
            fits = named_fits or finder.guess("", _AUDIO_SUFFIX.sub("", audio))
            if fault := _fault(said[audio], [known[own] for own in fits]):
                faults[fault].append(audio)
            else:
                recording = known[fits[0]]
                ended = (
                    replace(own, end_ms=recording.duration_ms) if own.end_ms is None else own
                    for own in said[audio]
                )
                taken[recording.digest] += ended
        rejected += [Rejection(name, f"{fault} Left out: {_some(names)}.") for fault, names in faults.items()]
        transcripts += [
            GivenTranscript(name, digest, tuple(sorted(own, key=lambda one: one.start_ms)))
            for digest, own in taken.items()
        ]
    return transcripts, rejected


def save_systems(
    blobs: Blobs, transcripts: Iterable[GivenTranscript], normalise: Normaliser
) -> tuple[Digest, ...]:
    """In order of name, each file joins the first system that has none of its recordings.

    So a recogniser's files for dev and for the pool are one system, and two recognisers' are two.
    """
    systems: list[dict[Digest, GivenTranscript]] = []
    for _, same in groupby(
        sorted(transcripts, key=lambda own: (own.file, own.recording)), lambda own: own.file
    ):
        own = {one.recording: replace(one, said=tuple(_normalised(one.said, normalise))) for one in same}
        if (system := next((other for other in systems if other.keys().isdisjoint(own)), None)) is None:
            systems.append(system := {})
        system |= own
    return tuple(artifacts.save(blobs, GivenSystem, GivenSystem(tuple(own.values()))) for own in systems)


def _normalised(said: Iterable[Said], normalise: Normaliser) -> Iterator[Said]:
    for own in said:
        if not is_event(own.text) and (text := normalise(own.text)):
            yield replace(own, text=text)


def _fault(said: Sequence[Said], fits: Sequence[KnownRecording]) -> str | None:
    if not fits:
        return "It names audio that isn't here. Give the audio first, and name each recording by its file."
    if len(fits) > 1:
        return "Several recordings have a name that it gives. Name them with their folders."
    if any(own.start_ms > fits[0].duration_ms + _OVERRUN_MS for own in said):
        return "It has words after the end of their recording. Times are seconds from the start of the file."
    lengths = (
        (own.end_ms or fits[0].duration_ms) - own.start_ms
        for own in said
        if len(split_words(own.text).split()) > 1
    )
    if max(lengths, default=0) > LONGEST_MS + _OVERRUN_MS:
        return (
            "It has a line of over 30 seconds whose words have no times. Save times for words or sentences."
        )
    return None


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if names[_NAMES_SHOWN:] else ""
    return ", ".join(name[:200] for name in names[:_NAMES_SHOWN]) + more
