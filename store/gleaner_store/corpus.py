"""Reading a project's recordings, transcripts and resources as the engine's corpus."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Select, select, update
from sqlalchemy.orm import Session

from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.assembly import corpus_of
from gleaner_engine.corpus.batch import Entry
from gleaner_engine.corpus.normalising import Normaliser, Normalising
from gleaner_engine.corpus.utterance import Corpus, Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_store.chunks import chunks
from gleaner_store.models import latest_promotion
from gleaner_store.tables.corpus import (
    HumanTranscriptRow,
    NormalisingRow,
    RecordingRow,
    ResourceRow,
    UtteranceRow,
)
from gleaner_store.tables.given import GivenRow
from gleaner_store.tables.jobs import JobRow

_IS_BIASED = (UtteranceRow.reviewed == "biased", UtteranceRow.role == "seed")


@dataclass(frozen=True, slots=True)
class KnownUtterance:
    row: UtteranceRow
    span: Span
    audio: str
    transcript: HumanTranscriptRow | None
    """The newest that a person gave."""

    @property
    def utterance(self) -> Utterance:
        """Without its text."""
        return Utterance(self.span, self.audio, self.row.speaker)


class NothingToLearnFrom(InputError):
    def __init__(self) -> None:
        super().__init__(
            "The project has no transcribed seed and no model. Add transcribed recordings (role=seed), "
            "or transcribe some in review, and start the round again; the test set (dev) doesn't count. "
            "With no transcripts at all, add models of other languages and choose the recipe cross-language."
        )


def require_seed_or_model(session: Session, project_id: int) -> None:
    seed = select(UtteranceRow.id).where(UtteranceRow.project_id == project_id, UtteranceRow.role == "seed")
    if session.scalar(seed.limit(1)) is None and not has_recogniser(session, project_id):
        raise NothingToLearnFrom


def has_recogniser(session: Session, project_id: int) -> bool:
    """A model, or the transcripts that an outside one made."""
    batches = select(JobRow.id).filter_by(project_id=project_id, parent_id=None)
    given = select(GivenRow.batch_id).where(GivenRow.batch_id.in_(batches))
    return bool(latest_promotion(session, project_id) or session.scalar(given.limit(1)))


def normalising_of(session: Session, project_id: int) -> Normalising:
    row = session.get(NormalisingRow, project_id)
    return Normalising.model_validate(row.setting if row else {})


def set_normalising(session: Session, project_id: int, setting: Normalising) -> None:
    """Transcripts are normalised again from what was typed. Texts and lexicons are when a round starts."""
    session.merge(NormalisingRow(project_id=project_id, setting=setting.model_dump(mode="json")))
    normalise = Normaliser(setting)
    transcripts = (
        select(HumanTranscriptRow.id, HumanTranscriptRow.text, HumanTranscriptRow.text_as_typed)
        .join(RecordingRow)
        .where(RecordingRow.project_id == project_id)
    )
    changed = [
        {"id": transcript_id, "text": normal}
        for transcript_id, text, as_typed in session.execute(transcripts)
        if (normal := normalise(as_typed)) != text
    ]
    if changed:
        session.execute(update(HumanTranscriptRow), changed)


def correct(
    session: Session, row: UtteranceRow, text_as_typed: str, is_biased: bool = True
) -> HumanTranscriptRow:
    """Append a person's transcript of one utterance. What was pool becomes seed."""
    transcript = HumanTranscriptRow(
        recording_id=row.recording_id,
        channel=row.channel,
        start_ms=row.start_ms,
        end_ms=row.end_ms,
        text=Normaliser(normalising_of(session, row.project_id))(text_as_typed),
        text_as_typed=text_as_typed,
    )
    session.add(transcript)
    if row.role == "pool":
        row.role, row.reviewed = "seed", "biased" if is_biased else "unbiased"
    return transcript


def span_of(row: UtteranceRow, recording: Digest = "") -> Span:
    """Spans of one recording can be compared without its digest."""
    return Span(recording, row.channel, row.start_ms, row.end_ms, row.alone)


def with_transcripts() -> Select[*tuple[Any, ...]]:
    """Each utterance, its recording, and the newest transcript that a person gave it, or None."""
    place = ("recording_id", "channel", "start_ms", "end_ms")
    newest = (
        select(HumanTranscriptRow.id)
        .filter_by(is_undone=False, **{name: getattr(UtteranceRow, name) for name in place})
        .order_by(HumanTranscriptRow.id.desc())
        .limit(1)
        .correlate(UtteranceRow)
        .scalar_subquery()
    )
    return (
        select(UtteranceRow, RecordingRow, HumanTranscriptRow)
        .join_from(UtteranceRow, RecordingRow)
        .outerjoin(HumanTranscriptRow, HumanTranscriptRow.id == newest)
    )


def transcript_of(session: Session, row: UtteranceRow) -> HumanTranscriptRow | None:
    query = with_transcripts().with_only_columns(HumanTranscriptRow)
    return session.scalar(query.where(UtteranceRow.id == row.id))


def latest_transcribed(session: Session, project_id: int, limit: int) -> list[Utterance]:
    """The last of the seed, oldest first."""
    place = (RecordingRow.digest, UtteranceRow.channel, UtteranceRow.start_ms, UtteranceRow.end_ms)
    query = with_transcripts().with_only_columns(UtteranceRow.speaker, HumanTranscriptRow.text, *place)
    query = query.where(UtteranceRow.project_id == project_id, UtteranceRow.role == "seed")
    rows = session.execute(query.order_by(UtteranceRow.id.desc()).limit(limit)).all()
    return [Utterance(Span(*row[2:]), "", row[0], row[1]) for row in rows[::-1]]


def utterances_of(session: Session, project_id: int) -> Iterator[KnownUtterance]:
    """Those that stand, by recording and time."""
    return _utterances(session, project_id, UtteranceRow.role.is_not(None))


def utterances_in(
    session: Session, project_id: int, recordings: Iterable[Digest]
) -> dict[Span, KnownUtterance]:
    return {
        known.span: known
        for some in chunks(set(recordings))
        for known in _utterances(session, project_id, RecordingRow.digest.in_(some))
    }


def utterance_ids(session: Session, project_id: int, spans: Sequence[Span]) -> list[int]:
    """It reads little more than their own rows, however many others their recordings have."""
    place = (RecordingRow.digest, UtteranceRow.channel, UtteranceRow.start_ms, UtteranceRow.end_ms)
    query = select(UtteranceRow.id, *place).join_from(RecordingRow, UtteranceRow)
    ids = {}
    for some in chunks(spans):
        near = query.where(
            RecordingRow.project_id == project_id,
            RecordingRow.digest.in_({span.recording for span in some}),
            UtteranceRow.start_ms.in_({span.start_ms for span in some}),
        )
        ids.update({tuple(row[1:]): row.id for row in session.execute(near)})
    return [ids[span.recording, span.channel, span.start_ms, span.end_ms] for span in spans]


def current_corpus(
    session: Session,
    project_id: int,
    pool_batches: Collection[int] | None = None,
    digest_of: Callable[[ResourceRow], Digest] = lambda row: row.digest,
) -> Corpus:
    """Sorted by content, so that the same files give the same digest however they arrived."""
    normalise = Normaliser(normalising_of(session, project_id))
    rows: dict[str, list[ResourceRow]] = defaultdict(list)
    query = select(ResourceRow).where(ResourceRow.project_id == project_id)
    for row in session.scalars(query.order_by(ResourceRow.batch_id, ResourceRow.id)):
        rows[row.kind].append(row)
    resources = Corpus(
        texts=tuple(sorted(map(digest_of, rows["text"]))),
        lexicons=tuple(sorted(map(digest_of, rows["lexicon"]))),
        arpa=digest_of(rows["arpa"][-1]) if rows["arpa"] else None,
        biased=tuple(known.span for known in _utterances(session, project_id, *_IS_BIASED)),
    )
    entries = (
        _entry(known, normalise)
        for known in utterances_of(session, project_id)
        if known.row.role != "pool" or pool_batches is None or known.row.batch_id in pool_batches
    )
    return corpus_of(entries, resources, normalise)


def _entry(known: KnownUtterance, normalise: Normaliser) -> Entry:
    role = known.row.role
    if role == "pool" or role is None or known.transcript is None:
        return Entry(known.utterance)
    as_typed = known.transcript.text_as_typed
    utterance = replace(known.utterance, text=normalise(as_typed))
    return Entry(utterance, as_typed, role=role, is_overlapped=known.row.is_overlapped)


def _utterances(session: Session, project_id: int, *where: ColumnElement[bool]) -> Iterator[KnownUtterance]:
    place = (UtteranceRow.channel, UtteranceRow.start_ms, UtteranceRow.end_ms)
    query = (
        with_transcripts()
        .with_only_columns(UtteranceRow, RecordingRow.digest, RecordingRow.audio, HumanTranscriptRow)
        .where(RecordingRow.project_id == project_id, *where)
        .order_by(RecordingRow.digest, *place)
    )
    for row, digest, audio, transcript in session.execute(query.execution_options(yield_per=1000)):
        yield KnownUtterance(row, span_of(row, digest), audio, transcript)
