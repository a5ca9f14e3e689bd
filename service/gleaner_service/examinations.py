"""Use cases: checking people's transcripts against their audio, and comparing two models on dev."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from sqlalchemy import select

from gleaner_engine.artifacts import to_json
from gleaner_engine.card import Score
from gleaner_engine.errors import InputError
from gleaner_service.cursors import page_by_id, read_cursor, unindexed, write_cursor
from gleaner_service.errors import Conflict, NotFound
from gleaner_service.finding_views import Comparison, Difference, Doubt, Doubts
from gleaner_service.jobs import find_job, job_view
from gleaner_service.models import current_encoder
from gleaner_service.operations import Call, operation
from gleaner_service.requests import Id, InProject, JobId, Limit, Page
from gleaner_service.views import Accepted, DevScore
from gleaner_store import ledger
from gleaner_store.corpus import with_transcripts
from gleaner_store.requests import CheckRequest, ComparisonRequest
from gleaner_store.tables.corpus import HumanTranscriptRow, UtteranceRow
from gleaner_store.tables.finding import FindingRow
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.models import ModelRow


class StartCheck(InProject):
    recipe: Literal["encoder", "hmm"] | None = None
    """The kind of model that checks. By default, the kind that is current, or else `encoder`."""
    encoder: Literal["default", "fast"] | None = None
    """By default, the current model's."""


class ListDoubts(Page, InProject):
    limit: Limit = 50


class StartComparison(InProject):
    first_model_id: Id
    second_model_id: Id


class ReadComparison(Page, JobId):
    limit: Limit = 50


@operation("editor", creates=True)
def start_check(call: Call, request: StartCheck) -> Accepted:
    """Check the seed's and dev's transcripts, each by a model that is trained without it."""
    if request.recipe == "hmm" and request.encoder:
        raise InputError("The recipe `hmm` has no encoder. Leave out one of the two.")
    encoder = request.encoder or current_encoder(call)
    if request.recipe:
        encoder = None if request.recipe == "hmm" else encoder or "default"
    asked = to_json(CheckRequest, CheckRequest(encoder))
    return Accepted(job=job_view(call, ledger.submit(call.session, call.project.id, "check", asked)))


@operation("reader")
def list_doubts(call: Call, request: ListDoubts) -> Doubts:
    """From the last check that has ended. A cursor stays on the check that it began in."""
    checks = select(JobRow.id).filter_by(project_id=call.project_id, parent_id=None, kind="check")
    checks = checks.where(unindexed(JobRow.state) == "succeeded").order_by(JobRow.id.desc())
    if request.cursor:
        job_id, after = read_cursor(request.cursor, 2)
        checks, request = checks.filter_by(id=job_id), request.model_copy(update={"cursor": str(after)})
    last = call.session.scalar(checks.limit(1))
    if last is None:
        return Doubts(job_id=None, items=[], next_cursor=None)
    is_unchanged = unindexed(HumanTranscriptRow.id) == unindexed(FindingRow.transcript_id)
    query = _findings(last).where(is_unchanged, unindexed(UtteranceRow.role).in_(("seed", "dev")))
    rows, cursor = page_by_id(call.session, query, FindingRow.number, request)
    items = [Doubt(**fields) for fields in _fields(rows)]
    return Doubts(job_id=last, items=items, next_cursor=cursor and write_cursor(last, int(cursor)))


@operation("editor", creates=True)
def start_comparison(call: Call, request: StartComparison) -> Accepted:
    """Both models transcribe the dev lines that neither has trained on."""
    ids = [call.find(ModelRow, own, "model").id for own in (request.first_model_id, request.second_model_id)]
    if ids[0] == ids[1]:
        raise InputError(f"Both are model {ids[0]}. Name two different models.")
    asked = to_json(ComparisonRequest, ComparisonRequest(*ids))
    return Accepted(job=job_view(call, ledger.submit(call.session, call.project.id, "comparison", asked)))


@operation("reader")
def read_comparison(call: Call, request: ReadComparison) -> Comparison:
    """Both models' scores, and a page of the lines that they heard differently."""
    job = find_job(call, request)
    if job.kind != "comparison":
        raise NotFound(f"Job {job.id} is not a comparison.")
    if job.state != "succeeded" or job.result is None:
        raise Conflict(f"Job {job.id} has no comparison until it has succeeded.")
    if not job.result["first"]:
        raise Conflict(f"Job {job.id}'s result went with a deleted recording. Start another comparison.")
    scores = {}
    for name in ("first", "second"):
        own = Score(**job.result[name])
        scores[name] = DevScore(
            wer=round(own.wer, 2), cer=round(own.cer, 2), words=own.words, round_id=job.id
        )
    rows, cursor = page_by_id(call.session, _findings(job.id), FindingRow.number, request)
    items = [Difference(**fields) for fields in _fields(rows)]
    return Comparison.model_validate(job.result | scores | {"items": items, "next_cursor": cursor})


def _findings(job_id: int) -> Any:
    query = with_transcripts().join(FindingRow, FindingRow.utterance_id == UtteranceRow.id)
    return query.add_columns(FindingRow.found).where(FindingRow.job_id == job_id)


def _fields(rows: Sequence[Sequence[Any]]) -> Iterator[dict[str, Any]]:
    for row, recording, typed, found in rows:
        yield found | {
            "id": row.id,
            "recording_id": recording.id,
            "audio": recording.audio,
            "channel": row.channel,
            "start": row.start_ms / 1000,
            "end": row.end_ms / 1000,
            "speaker": row.speaker,
            "role": row.role,
            "text": typed.text_as_typed if typed else "",
        }
