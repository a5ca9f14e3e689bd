"""From all that is said about one recording to its utterances: a person's, and what is left for the pool."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from gleaner_engine.blobs import digest_of_file
from gleaner_engine.corpus.annotation import Annotation
from gleaner_engine.corpus.audio import opened
from gleaner_engine.corpus.batch import Entry, Recording, Rejection, Role, Source
from gleaner_engine.corpus.files import File
from gleaner_engine.corpus.keeping import Keeping
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.pairing import DOCUMENTS, Said
from gleaner_engine.corpus.spans import SLACK_MS, Coverage, overlapped
from gleaner_engine.corpus.survey import Sound, survey
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.errors import InputError

SHORTEST_MS = 100
MOST_LETTERS_A_SECOND = 35
_MOST_TYPED_A_SECOND = 1000
"""Characters, notes included. It is checked first, so that nothing huge is normalised."""
_LARGE_BYTES = 10_000_000
_NOTHING = Annotation("", "")


@dataclass(slots=True)
class Taken:
    recording: Recording
    entries: list[Entry] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)
    notes: list[Rejection] = field(default_factory=list)
    unused_transcripts: int = 0
    """Those that came as pool."""


def take(
    file: File, said: Said, role: Role, normalise: Normaliser, may_correct: bool, keeping: Keeping | None
) -> Taken:
    """Text is taken from a pool only if it is in one of our exports, and `may_correct`."""
    with file.path.open("rb") as content:
        if file.path.stat().st_size > _LARGE_BYTES:
            with opened(content):  # If it is not audio, it is refused without being read.
                pass
        digest = digest_of_file(file.path)
        sound, decoded = keeping.survey(content, digest) if keeping else (survey(content), None)
    if sound.duration_ms < SHORTEST_MS:
        raise InputError(f"It holds {sound.duration_ms} ms of sound, too little for a word. Copy it again.")
    figures = sound.figures(whole := Span(digest, 0, 0, sound.duration_ms))
    taken = Taken(
        Recording(
            file.name, file.path, digest, sound.duration_ms, figures.clipped_share, figures.snr_db, decoded
        )
    )

    general, annotations = _annotations(said, taken)
    is_ours = may_correct and any(own.origin != "human" for own in annotations)
    takes_text = role != "pool" or is_ours
    placed = list(_placed(annotations, sound, taken, normalise if takes_text else None))
    if role == "dev" and (said.has_fault or taken.rejected) and not any(text for _, _, text in placed):
        return taken  # It would be learned from as pool, and once mended be dev.

    def add(span: Span, own: Annotation, text: str | None = None, is_overlapped: bool = False) -> None:
        as_dev = role == "dev" and own.origin != "correction"
        anchor = own.anchor
        if anchor and own.start_ms is not None:  # A whole copy keeps the original's times.
            anchor = replace(anchor, start_ms=span.start_ms, end_ms=span.end_ms)
        entry = Entry(
            Utterance(span, file.name, own.speaker or general.speaker, text),
            None if text is None else own.text,
            {**general.metadata, **own.metadata} or _NOTHING.metadata,
            "pool" if text is None else "dev" if as_dev else "seed",
            own.source or None,
            own.origin,
            is_overlapped,
            (figures if span == whole and not span.alone else sound.figures(span)).level_db,
            anchor,
        )
        taken.entries.append(entry)

    people = _peoples(placed)
    shared = overlapped([span for span, _, _ in people])
    covered, seen = Coverage(), set()
    for at, (span, own, text) in enumerate(people):
        if text is not None:
            while span in seen:  # An utterance is known by its span, and two people may have the same.
                span = replace(span, end_ms=span.end_ms - 1)
            seen.add(span)
            covered.add(span)
            add(span, own, text, at in shared)
    for span, own, text in placed:
        if text is None:
            for part in covered.free(span):
                covered.add(part)
                add(part, own)
            taken.unused_transcripts += own.is_transcript
    # A table of the pool's segments lists all that is wanted.
    if role != "pool" or not placed or taken.sources:
        for signal in [replace(whole, channel=own, alone=True) for own in sound.signals] or [whole]:
            for part in covered.free(signal):
                add(part, _NOTHING)
    taken.entries.sort(key=lambda entry: (entry.utterance.span.start_ms, entry.utterance.span.channel))
    return taken


def _peoples(placed: list[tuple[Span, Annotation, str | None]]) -> list[tuple[Span, Annotation, str | None]]:
    """Without a model's lines, and the empty annotations whose speech an export's line has since written."""
    written: dict[str | None, Coverage] = defaultdict(Coverage)
    for span, own, text in placed:
        if text is not None and own.origin != "human":
            for speaker in {own.speaker, None}:
                written[speaker].add(span)
    return [
        (span, own, text)
        for span, own, text in placed
        if own.origin != "machine" and (own.text.strip() or not written[own.speaker].overlaps(span))
    ]


def _annotations(said: Said, taken: Taken) -> tuple[Annotation, list[Annotation]]:
    """What a table says of the whole recording, and the annotations of the one file that is followed.

    That is the first to hold a transcript: the tables, and then the documents in the order of `DOCUMENTS`.
    """
    rows = _agreeing(said.rows, taken)
    general = next(filter(_is_general, rows), _NOTHING)
    rows = [own for own in rows if not _is_general(own)]
    documents = sorted(said.documents, key=lambda own: (DOCUMENTS.index(own[0].suffix), len(own[0].name)))
    transcribing = [own for own in documents if _has_text(own[1].annotations)]
    if _has_text(rows) or not (transcribing or (documents and not rows)):
        taken.notes += [_read_instead(file, rows[0].source) for file, _, _ in transcribing]
        return general, rows

    (file, document, offset_ms), *others = transcribing or documents[:1]
    stem = taken.recording.audio.rpartition(".")[0]
    for other, its, _ in others:
        if _words(its.annotations) == _words(document.annotations):
            continue
        # Of talk.srt and talk.fr.srt the first is meant, but talk.en.srt has no better claim.
        first, second = (own.name.rpartition(".")[0] for own in (file, other))
        # Nor does its format put talk.en.srt before talk.txt, for it may be a translation.
        is_alike = second != stem and posixpath.basename(first) == posixpath.basename(second)
        is_preferred = other.suffix != file.suffix and (document.tiers or first == second or is_alike)
        if not (is_preferred or first == stem != second):
            reason = f"{file.name} and {other.name} both transcribe it, and differ. Give one of them."
            taken.rejected.append(Rejection(taken.recording.audio, reason))
            return general, []
        taken.notes.append(_read_instead(other, file.name))
    if document.kind:
        recording, digest = taken.recording.digest, digest_of_file(file.path)
        taken.sources.append(
            Source(file.name, file.path, digest, document.kind, recording, offset_ms, document.tiers)
        )
    if document.unused_tiers:
        used, unused = (", ".join(own) or "none" for own in (document.tiers, document.unused_tiers))
        taken.notes.append(Rejection(file.name, f"Tiers taken as transcription: {used}. Left: {unused}."))
    return general, [own for own in document.annotations if not _is_general(own)]


def _is_general(annotation: Annotation) -> bool:
    return annotation.start_ms is None and annotation.channel is None and not annotation.text.strip()


def _has_text(annotations: list[Annotation]) -> bool:
    return any(own.is_transcript for own in annotations)


def _words(annotations: list[Annotation]) -> str:
    return " ".join(" ".join(own.text.split()) for own in annotations if own.is_transcript)


def _read_instead(file: File, other: str) -> Rejection:
    return Rejection(file.name, f"{other} transcribes the same recording, and was read instead.")


def _agreeing(rows: list[Annotation], taken: Taken) -> list[Annotation]:
    """Rows about the same stretch become one, unless they contradict each other."""
    same = defaultdict(list)
    for row in rows:
        same[row.start_ms, row.end_ms, row.channel, None if row.start_ms is None else row.speaker].append(row)
    merged = []
    is_timed = any(row.start_ms is not None and row.text for row in rows)
    for group in same.values():
        first, *others = sorted(group, key=lambda own: not own.text)
        if is_timed and first.start_ms is None and first.text:
            reason = (
                f"The row at {first.place} has no times, although the file's other rows have. Fill them in."
            )
            taken.rejected.append(Rejection(taken.recording.audio, reason))
            continue
        for other in others:
            if other.text not in ("", first.text) or len({first.speaker, other.speaker} - {None}) > 1:
                reason = (
                    f"The rows at {first.place} and {other.place} differ. Keep one row for each utterance."
                )
                taken.rejected.append(Rejection(taken.recording.audio, reason))
                break
            first = replace(
                first, speaker=first.speaker or other.speaker, metadata={**other.metadata, **first.metadata}
            )
        else:
            merged.append(first)
    return merged


def _placed(
    annotations: list[Annotation], sound: Sound, taken: Taken, normalise: Normaliser | None
) -> Iterator[tuple[Span, Annotation, str | None]]:
    """Each that fits the recording, with its normalised text if that is to be taken."""
    faults = []
    sides = _sides(annotations, sound)
    for own in annotations:
        try:
            times = _times(own, sound.duration_ms)
            text = _text(own, times, normalise) if normalise and own.is_transcript else None
        except InputError as error:
            if own.is_transcript or not taken.sources:
                faults.append((own, error))
            continue
        channel = own.channel if own.channel in sound.signals else None
        if channel is None and own.start_ms is not None:
            channel = sides[own.speaker] if sides.get(own.speaker) is not None else sound.speaking([times])
        # With no text to share, each side of a call is an utterance.
        for side in [channel] if channel is not None or text is not None else sound.signals or [None]:
            yield Span(taken.recording.digest, side or 0, *times, alone=side is not None), own, text
    for source, found in groupby(faults, lambda fault: fault[0].source):
        (first, cause), *others = found
        name = taken.recording.audio if source in first.place else source
        more = f" {len(others)} more are left out for such reasons." if others else ""
        taken.rejected.append(Rejection(name, f"The transcript at {first.place} {cause}{more}"))


def _sides(annotations: list[Annotation], sound: Sound) -> dict[str | None, int | None]:
    """The channel of each speaker in a call, from all that they say: where both speak, levels can't tell."""
    times = defaultdict(list)
    for own in annotations if sound.signals else ():
        if own.speaker and own.start_ms is not None:
            times[own.speaker].append((max(own.start_ms, 0), own.end_ms or sound.duration_ms))
    return {speaker: sound.speaking(own) for speaker, own in times.items()}


def _times(annotation: Annotation, duration_ms: int) -> tuple[int, int]:
    start, end = annotation.start_ms or 0, duration_ms if annotation.end_ms is None else annotation.end_ms
    if end - start < SHORTEST_MS and start < duration_ms:
        raise InputError(f"runs from {start / 1000} to {end / 1000} s, too short for a word. Mend its times.")
    # Programs differ a little on the length of compressed audio.
    inside = max(start, 0), duration_ms if end > duration_ms - SLACK_MS // 5 else end
    if inside[1] - inside[0] < max((end - start) / 2 if annotation.is_transcript else 0, SHORTEST_MS):
        raise InputError(
            f"runs from {start / 1000} to {end / 1000} s, but the recording lasts {duration_ms / 1000} s. "
            "Check that the two belong together, and that times are in seconds."
        )
    return inside


def _text(annotation: Annotation, times: tuple[int, int], normalise: Normaliser) -> str:
    seconds = (times[1] - times[0]) / 1000
    is_huge = len(annotation.text) > _MOST_TYPED_A_SECOND * max(seconds, 1)
    text = annotation.text if is_huge else normalise(annotation.text)
    letters = len(text) if is_huge else sum(map(str.isalnum, text))
    if letters > MOST_LETTERS_A_SECOND * seconds:
        raise InputError(
            f"is too long for its audio: {letters} letters in {seconds:.1f} s. "
            "Check that the two belong together, and that the audio is whole."
        )
    return text
