"""Erasing recordings from a project: their rows, and every row that holds their words or names their files.

Blobs go once no row names them, which `collection` sees to, so another project's copy is never harmed.
"""

import sqlite3
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Select, delete, func, insert, select, union, update
from sqlalchemy.orm import Session, undefer

from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.finder import stem_of
from gleaner_store import collection, ledger
from gleaner_store.cascade import delete_with_dependents
from gleaner_store.chunks import chunks
from gleaner_store.models import withhold_descendants
from gleaner_store.store import Store
from gleaner_store.tables.corpus import HumanTranscriptRow, RecordingRow, SourceRow, UtteranceRow
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.models import ModelRow
from gleaner_store.tables.rounds import HypothesisRow, NoiseRow, RoundRow
from gleaner_store.tables.transcriptions import TranscribedLineRow
from gleaner_store.tables.uploads import ForgottenRow
from gleaner_store.totals import count_in

NO_CORPUS = "0" * 64
"""What a round names once the corpus that it froze is erased."""


@dataclass
class Erased:
    recordings: int = 0
    utterances: int = 0
    exports: int = 0
    cancelled_jobs: list[int] = field(default_factory=list)
    model_ids: set[int] = field(default_factory=set)
    """The models that learned from what went."""


def erase_recordings(
    session: Session, project_id: int, recording_ids: Sequence[int], learners: Collection[int] = ()
) -> Erased:
    """The project is locked. `learners` are uploaded models that are known to have learned from them."""
    erased = Erased(model_ids=set(learners))
    if not recording_ids:
        return erased
    erased.cancelled_jobs = _cancel_listeners(session, project_id)
    forget_rounds_work(session, project_id)
    jobs = select(JobRow.id).filter_by(project_id=project_id, parent_id=None)
    erased.exports = delete_jobs(session, JobRow.project_id == project_id, JobRow.kind == "export")
    batch_ids: set[int | None] = set()
    names: set[str | None] = set()
    for some in chunks(recording_ids):
        which = RecordingRow.id.in_(some)
        utterances = select(UtteranceRow).where(UtteranceRow.recording_id.in_(some))
        erased.model_ids.update(_learners(session, project_id, some))
        standing = utterances.with_only_columns(UtteranceRow.id).where(UtteranceRow.role.is_not(None))
        utterance_ids = session.scalars(standing).all()
        count_in(session, project_id, utterance_ids, -1)
        erased.utterances += len(utterance_ids)
        batch_ids.update(session.scalars(_batches(some)))
        audio = select(RecordingRow.audio).where(which)
        names.update(session.scalars(audio))
        session.execute(delete(NoiseRow).where(NoiseRow.round_id.in_(jobs), NoiseRow.audio.in_(audio)))
        names.update(session.scalars(utterances.with_only_columns(UtteranceRow.speaker).distinct()))
        digests = select(RecordingRow.digest).where(which)
        forget_features(session, digests)
        lines = delete(TranscribedLineRow).where(TranscribedLineRow.job_id.in_(jobs))
        session.execute(lines.where(TranscribedLineRow.recording.in_(digests)))
        erased.recordings += delete_with_dependents(session, RecordingRow, which)
    erased.model_ids = _withhold(session, project_id, erased.model_ids)
    _clean_jobs(session, project_id, batch_ids, {name for name in names if name})
    forget_search_queries(session, project_id)
    return erased


def forget_rounds_work(session: Session, project_id: int) -> None:
    """Drop the frozen corpora and the steps' artifacts. No round may be under way."""
    ledger.forget_steps(session, project_id)
    session.execute(update(RoundRow).filter_by(project_id=project_id).values(corpus=NO_CORPUS))
    collection.request(session)


def forget_search_queries(session: Session, project_id: int) -> None:
    """A round's report may quote the seed and the texts in them, and they name no file."""
    rounds = select(JobRow).filter_by(project_id=project_id, parent_id=None, kind="round")
    for job in session.scalars(rounds.options(undefer(JobRow.result))):
        if job.result and job.result.get("report", {}).get("search_queries"):
            job.result = job.result | {"report": job.result["report"] | {"search_queries": []}}


def forget_features(session: Session, digests: Select[Digest]) -> None:
    session.execute(insert(ForgottenRow).from_select(["digest"], digests))


def delete_jobs(session: Session, *which: ColumnElement[bool]) -> int:
    """With their steps and all that they made. A worker that holds one loses its claim."""
    job_ids = session.scalars(select(JobRow.id).where(JobRow.parent_id.is_(None), *which)).all()
    collection.request(session)
    return sum(delete_with_dependents(session, JobRow, JobRow.id.in_(some)) for some in chunks(job_ids))


def empty_sqlite_log(store: Store) -> None:
    """It holds rows as they were. Writers wait while this waits for readers, so it soon gives up."""
    if store.engine.name == "sqlite":
        with closing(sqlite3.connect(str(store.engine.url.database), timeout=3)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _cancel_listeners(session: Session, project_id: int) -> list[int]:
    """The jobs that have begun on the project's audio, and would go on storing its features."""
    jobs = ledger.unfinished_jobs(session, project_id)
    under_way = [job for job in jobs if job.kind in ("round", "check", "comparison") and job.started_at]
    for job in under_way:
        ledger.cancel(session, job)
        job.error = "It was cancelled because something that it used was deleted. Retry it to go on without."
    return [job.id for job in under_way]


def _learners(session: Session, project_id: int, recording_ids: list[int]) -> set[int]:
    """Models made after a person's transcript of these, and those that self-trained on their machine ones."""
    trained = select(ModelRow.id).filter_by(project_id=project_id).where(ModelRow.round_id.is_not(None))
    transcribed_at = select(func.min(HumanTranscriptRow.created_at)).where(
        HumanTranscriptRow.recording_id.in_(recording_ids)
    )
    heard_in = (
        select(HypothesisRow.round_id).join(UtteranceRow).where(UtteranceRow.recording_id.in_(recording_ids))
    )
    from_people = ModelRow.created_at >= transcribed_at.scalar_subquery()
    from_machines = (ModelRow.machine_seconds > 0) & ModelRow.round_id.in_(heard_in)
    return set(session.scalars(trained.where(from_people | from_machines)))


def _withhold(session: Session, project_id: int, model_ids: set[int]) -> set[int]:
    """Returns them, with the descendants that this withholds."""
    withheld = select(ModelRow.id).filter_by(project_id=project_id, is_withheld=True)
    before = set(session.scalars(withheld))
    session.execute(update(ModelRow).where(ModelRow.id.in_(model_ids)).values(is_withheld=True))
    withhold_descendants(session, project_id)
    return model_ids | (set(session.scalars(withheld)) - before)


def _batches(recording_ids: list[int]) -> Any:
    parts = (UtteranceRow, HumanTranscriptRow, SourceRow)
    return union(
        select(RecordingRow.batch_id).where(RecordingRow.id.in_(recording_ids)),
        *(select(part.batch_id).where(part.recording_id.in_(recording_ids)) for part in parts),
    )


def _clean_jobs(session: Session, project_id: int, batch_ids: set[int | None], names: set[str]) -> None:
    """Any upload may be an archive that holds the audio, and any report may quote it."""
    ended = select(JobRow).filter_by(project_id=project_id).where(JobRow.state.not_in(ledger.UNFINISHED))
    stems = set(map(stem_of, names))
    for job in session.scalars(ended.options(undefer(JobRow.request), undefer(JobRow.result))):
        if job.request.get("files"):
            job.request = job.request | {"files": []}
        report = job.result or {}
        refused = {stem_of(own["file"]) for own in report.get("rejected", ())}
        may_quote = report.get("unclear_tiers") or refused & stems
        if job.kind != "round" and job.result:
            if may_quote or job.id in batch_ids or job.state != "succeeded" or _names_any(report, names):
                job.result = {name: _only_figures(value) for name, value in job.result.items()} | {
                    name: job.result[name] for name in job.result.keys() & {"role"}
                }
        elif job.result:
            job.result = _without(job.result, names)
        if job.error and (may_quote or any(name in job.error for name in names if len(name) > 3)):
            job.error = "The reason may have quoted a recording that has since been deleted."


def _only_figures(value: Any) -> Any:
    """Numbers stay. Lists and tables stay too, for the programs that read them, but empty."""
    return value if value is None or isinstance(value, int | float) else type(value)()


def _names_any(value: Any, names: set[str]) -> bool:
    if isinstance(value, dict):
        return any(_names_any(part, names) for item in value.items() for part in item)
    if isinstance(value, list):
        return any(_names_any(item, names) for item in value)
    return isinstance(value, str) and value in names


def _without(value: Any, names: set[str]) -> Any:
    if isinstance(value, dict):
        return {name: _without(item, names) for name, item in value.items()}
    if isinstance(value, list):
        return [item for item in value if not _names_any(item, names)]
    return value
