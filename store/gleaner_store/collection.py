"""Collecting the blobs that nothing needs: mark from the database, then sweep the storage.

A blob is stored before the row that names it is committed. So each writer takes a hold first, and
nothing is swept that was stored after the oldest live hold was taken.
"""

import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, String, and_, func, or_, select, update
from sqlalchemy.orm import Session

from gleaner_engine.blobs import Digest
from gleaner_store import ledger
from gleaner_store.blob_storage import BlobStorage
from gleaner_store.chunks import chunks
from gleaner_store.installation import require_own_storage
from gleaner_store.objects import StoredObject
from gleaner_store.store import Store
from gleaner_store.tables.columns import Row, now
from gleaner_store.tables.corpus import RecordingRow
from gleaner_store.tables.jobs import InstallationRow, JobRow
from gleaner_store.tables.models import ModelRow
from gleaner_store.tables.rounds import RoundRow

BACKUP_HOLDER = "backup"
_DIGEST = re.compile(rb"[0-9a-f]{64}")
_ONLY_NAMES = {
    "api_keys.digest",
    "jobs.key",
    "rounds.start_model",
    "rounds.final_model",
}
"""Columns of digests that keep no blob."""
_LONGEST_UPLOAD = timedelta(days=1)
_PIECE_BYTES = 2**24


@dataclass
class Collected:
    files: int = 0
    bytes: int = 0
    waiting_for: set[str] = field(default_factory=set)
    """Holds that may have spared something."""


def request(session: Session) -> None:
    """Have the server collect as soon as this transaction commits, and again when running jobs end."""
    session.execute(update(InstallationRow).values(collections_asked=InstallationRow.collections_asked + 1))


def holder(job_id: int, attempt: int) -> str:
    """The name of a job's hold, which lapses when the attempt ends."""
    return f"job-{job_id}-{attempt}"


def checkpoint_stem(project_id: int, key: Digest) -> str:
    return f"checkpoints/{project_id}-{key}"


def collect(store: Store, keep_days: float | None = None, is_trial: bool = False) -> Collected:
    """Safe while anything else runs. A trial only counts.

    Projects that have been idle for `keep_days` forget their steps first, and compute again what they need.
    """
    blobs, objects = store.blobs, store.blobs.objects
    with store.reading() as session:
        require_own_storage(session, blobs)
    idle = [] if keep_days is None else _forget_old_steps(store, keep_days, is_trial)
    is_step = and_(JobRow.parent_id.is_not(None), JobRow.project_id.not_in(idle if is_trial else []))
    started = _next_tick(blobs)
    holds = live_holds(store, started)
    before = min([started, *(hold.touched_at for hold in holds)])
    with store.reading() as session:
        needed = _needed_digests(session, blobs, is_step)
        resumable = select(JobRow.project_id, JobRow.key).where(is_step, JobRow.state != "succeeded")
        steps = {checkpoint_stem(project_id, str(key)) for project_id, key in session.execute(resumable)}
    if backups := {hold.name for hold in live_holds(store, started) if is_of_a_backup(hold.name)}:
        return Collected(waiting_for=backups)  # Their rows may name what ours no longer do.
    unneeded = [own for own in blobs.listing() if _is_ours(own) and own.digest not in needed]
    unneeded += [own for own in objects.under("checkpoints") if own.name.partition(".")[0] not in steps]
    collected = Collected()
    for own in unneeded:
        if own.touched_at >= before:
            collected.waiting_for = {hold.name for hold in holds}
        elif is_trial or blobs.delete_if_older(own.name, before):
            collected.files, collected.bytes = collected.files + 1, collected.bytes + own.size
    for mark in objects.under("doomed"):
        if mark.touched_at < started - _LONGEST_UPLOAD:
            objects.delete(mark.name)
    return collected


def _needed_digests(session: Session, blobs: BlobStorage, is_step: ColumnElement[bool]) -> set[Digest]:
    """What tables name; what jobs need to run again; and all that a round may reach from its steps.

    It errs towards keeping: anything in a step's artifact that looks like a digest counts as one.
    """
    needed = {
        digest
        for table in Row.metadata.sorted_tables
        for column in table.columns
        if isinstance(column.type, String) and column.type.length == 64 and str(column) not in _ONLY_NAMES
        if table.info.get("holds_blobs", True)
        for digest in session.scalars(select(column).execution_options(yield_per=10_000))
    }
    # A round's request names only models, which go when their rows do.
    may_run = JobRow.parent_id.is_(None), JobRow.state != "succeeded", JobRow.kind != "round"
    needed.update(_named_in(session, JobRow.request, *may_run))
    # Not by a JSON operator: PostgreSQL's refuse a whole document if a file's name in it holds a NUL.
    reports = select(JobRow.id, JobRow.result).filter_by(kind="batch").execution_options(yield_per=100)
    asking = [job_id for job_id, report in session.execute(reports) if report and report.get("unclear_tiers")]
    needed.update(
        d for some in chunks(asking) for d in _named_in(session, JobRow.request, JobRow.id.in_(some))
    )
    needed.update(_named_in(session, JobRow.result, JobRow.kind.in_(("export", "transcription"))))

    reached = {*_named_in(session, JobRow.request, is_step), *_named_in(session, JobRow.result, is_step)}
    under_way = select(RoundRow).join(JobRow).where(JobRow.state.in_(ledger.UNFINISHED))
    reached.update(d for own in session.scalars(under_way) for d in (own.corpus, own.start_model) if d)
    leaves = {*session.scalars(select(RecordingRow.digest)), *session.scalars(select(ModelRow.digest))}
    unread = reached - leaves
    while unread:
        found = set(_named_by(blobs, unread.pop())) - reached
        reached |= found
        unread |= found - leaves
    return needed | reached


def _forget_old_steps(store: Store, days: float, is_trial: bool) -> list[int]:
    """Returns the ids of the projects that are idle."""
    is_recent = JobRow.finished_at > now() - timedelta(days=days)
    is_in_use = and_(JobRow.kind.in_(("round", "step")), or_(JobRow.state.in_(ledger.UNFINISHED), is_recent))
    with store.reading() as session:
        project_ids = session.scalars(select(JobRow.project_id).where(JobRow.kind == "step").distinct()).all()
    idle = []
    for project_id in project_ids:
        with store.writing() as session:
            ledger.lock_project(session, project_id)
            if not session.scalar(select(func.count()).where(JobRow.project_id == project_id, is_in_use)):
                idle.append(project_id)
                if not is_trial:
                    ledger.forget_steps(session, project_id)
    return idle


def _next_tick(blobs: BlobStorage) -> datetime:
    """A time by the storage's clock that is later than all that is stored. S3 counts whole seconds."""
    times: list[datetime] = []
    while not times or times[-1] == times[0]:
        time.sleep(0.02 * len(times))
        blobs.objects.mark("clock")
        times += [found.touched_at for found in [blobs.objects.find("clock")] if found]
    return times[-1]


def live_holds(store: Store, moment: datetime) -> list[StoredObject]:
    holds = store.blobs.objects.under("holds")
    with store.reading() as session:
        running = session.execute(select(JobRow.id, JobRow.attempt).where(JobRow.state == "running"))
        names = {f"holds/{holder(job_id, attempt)}" for job_id, attempt in running}
    live = []
    for hold in holds:
        if hold.name.startswith("holds/job-"):
            is_live = hold.name.partition(".")[0] in names
        else:
            is_live = hold.touched_at > moment - _LONGEST_UPLOAD and not store.blobs.is_abandoned(hold.name)
        if is_live:
            live.append(hold)
        else:
            store.blobs.drop_hold(hold.name)
    return live


def is_of_a_backup(hold: str) -> bool:
    return hold.startswith(f"holds/{BACKUP_HOLDER}.")


def _is_ours(stored: StoredObject) -> bool:
    """Whatever else someone has put in the storage is left alone."""
    return stored.digest is not None or re.search(r"/\.[0-9a-f]{32}\.part$", stored.name) is not None


def _named_in(session: Session, column: Any, *where: ColumnElement[bool]) -> Iterator[Digest]:
    for value in session.scalars(select(column).where(*where).execution_options(yield_per=100)):
        yield from map(bytes.decode, _DIGEST.findall(json.dumps(value).encode()))


def _named_by(blobs: BlobStorage, digest: Digest) -> Iterator[Digest]:
    try:
        file = blobs.objects.open(f"{digest[:2]}/{digest[2:]}")
    except FileNotFoundError:
        return
    with file:
        tail = b""
        while piece := file.read(_PIECE_BYTES):
            yield from map(bytes.decode, _DIGEST.findall(tail + piece))
            tail = piece[-64:]
