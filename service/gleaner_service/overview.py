"""Use cases: where a project stands, what its audit has measured, and its special characters."""

import io
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.corpus.unspaced import has_unspaced
from gleaner_engine.selection.audit import Audited, error_interval
from gleaner_service.advice import Standing, advice_for
from gleaner_service.operations import Call, operation
from gleaner_service.requests import InProject
from gleaner_service.review_views import Audit, AuditedError, Characters, Hours, Overview, RoundError
from gleaner_service.views import DevScore
from gleaner_store.corpus import latest_transcribed
from gleaner_store.rounds import promise_of, standing_rounds, start_of
from gleaner_store.tables.corpus import ResourceRow, UtteranceRow
from gleaner_store.tables.listing import TotalRow
from gleaner_store.tables.models import EvaluationRow, ModelRow
from gleaner_store.tables.review import AuditRow, CorrectionRow
from gleaner_store.tables.rounds import RoundRow
from gleaner_store.totals import selected_ms

_LINES, _TEXTS, _TEXT_CHARACTERS = 1000, 3, 30_000
"""How much is read to find a project's characters."""
_MOST_CHARACTERS = 60


@operation("reader")
def read_overview(call: Call, request: InProject) -> Overview:
    """Hours by people, selected and left; error on dev by round; and what to do next."""
    session, project_id = call.session, call.project.id
    totals = session.scalars(select(TotalRow).filter_by(project_id=project_id, speaker=None))
    seconds = defaultdict(float, {own.role: own.duration_ms / 1000 for own in totals})
    rounds = standing_rounds(session, project_id)
    last = rounds[0] if rounds else None
    counted_ms = last.selected_ms if last else 0
    selected = (selected_ms(session, rounds) if counted_ms is None else counted_ms) / 1000
    amounts = seconds["seed"] + seconds["dev"], selected, seconds["pool"] - selected
    people, selected, left = (round(own / 3600, 6) for own in amounts)
    errors, unlearned = _round_errors(session, project_id), _unlearned_seconds(session, project_id, last)
    score = errors[-1].final if errors else None
    standing = Standing(project_id, seconds["seed"], seconds["pool"], amounts[2], unlearned, last, score)
    return Overview(
        hours=Hours(people=people, selected=selected, left=left),
        unlearned_seconds=unlearned,
        rounds=errors,
        max_error=last.max_error if last and promise_of(last).is_calibrated else None,
        audit=_audit(session, project_id, last),
        advice=advice_for(session, standing),
    )


@operation("reader")
def read_audit(call: Call, request: InProject) -> Audit:
    """The selection's error, measured on the queue's random sample, beside the predicted one."""
    rounds = standing_rounds(call.session, call.project.id)
    return _audit(call.session, call.project.id, rounds[0] if rounds else None)


@operation("reader")
def read_characters(call: Call, request: InProject) -> Characters:
    """The letters of the project's transcripts and texts that a plain keyboard lacks."""
    texts = [own.text or "" for own in latest_transcribed(call.session, call.project.id, _LINES)]
    digests = select(ResourceRow.digest).filter_by(project_id=call.project_id, kind="text")
    for digest in call.session.scalars(digests.order_by(ResourceRow.id.desc()).limit(_TEXTS)):
        with io.TextIOWrapper(call.store.blobs.open(digest), "utf-8") as file:
            texts.append(file.read(_TEXT_CHARACTERS))
    counts = Counter[str]()
    for word, count in Counter(" ".join(texts).split()).items():
        for letter in () if word.isascii() else _letters(word):
            counts[letter] += count
    special = (own for own, _ in counts.most_common() if not own.isascii())
    # Scripts without spaces have thousands of characters, and input methods of their own.
    return Characters(items=[own for own in special if not has_unspaced(own)][:_MOST_CHARACTERS])


def _letters(word: str) -> Iterable[str]:
    """Each with the accents that it carries."""
    letters: list[str] = []
    for character in word:
        is_accent = letters and unicodedata.combining(character)
        letters.append(letters.pop() + character if is_accent else character)
    return letters


def _round_errors(session: Session, project_id: int) -> list[RoundError]:
    models = {own.digest: own for own in session.scalars(select(ModelRow).filter_by(project_id=project_id))}
    scores: dict[int, dict[int, EvaluationRow]] = defaultdict(dict)
    evaluations = select(EvaluationRow).join(ModelRow).where(ModelRow.project_id == project_id)
    for own in session.scalars(evaluations.order_by(ModelRow.version)):
        scores[own.round_id][own.model_id] = own
    published = select(RoundRow.id, RoundRow.start_model, RoundRow.final_model)
    published = published.filter_by(project_id=project_id, is_published=True).order_by(RoundRow.id)
    errors = []
    for round_id, start, final in session.execute(published):
        if model := models.get(final or ""):
            given, scored = models.get(start or ""), scores[round_id]
            first = (given and scored.get(given.id)) or next(iter(scored.values()), None)
            errors.append(
                RoundError(
                    round_id=round_id,
                    model_id=model.id,
                    version=model.version,
                    human_seconds=model.human_seconds,
                    first=DevScore.of(first) if first else None,
                    final=DevScore.of(scored[model.id]) if model.id in scored else None,
                )
            )
    return errors


def _unlearned_seconds(session: Session, project_id: int, last: RoundRow | None) -> float:
    made = select(CorrectionRow.utterance_id).filter_by(
        project_id=project_id, action="corrected", is_undone=False
    )
    if last:
        made = made.where(CorrectionRow.created_at > start_of(session, last))
    lines = select(UtteranceRow.role, UtteranceRow.end_ms - UtteranceRow.start_ms)
    found = session.execute(lines.where(UtteranceRow.id.in_(made)))
    return sum(int(ms) for role, ms in found if role == "seed") / 1000


def _audit(session: Session, project_id: int, last: RoundRow | None) -> Audit:
    """Each selection is measured by itself: a round has another once its error is set anew."""
    groups: dict[tuple[int, float, str], list[AuditRow]] = defaultdict(list)
    for row in session.scalars(select(AuditRow).join(RoundRow).where(RoundRow.project_id == project_id)):
        groups[row.round_id, row.max_error, row.level].append(row)
    items = [_measured(key[0], groups[key]) for key in sorted(groups)]
    present = [
        own
        for own in items
        if last and (own.round_id, own.promised) == (last.id, round(last.max_error or 0, 4))
    ]
    if not items:
        return Audit(current=None, overall=None, items=[])
    level = (present or items[::-1])[0].level
    alike = [row for rows in groups.values() for row in rows if row.level == level]
    return Audit(current=present[0] if present else None, overall=_measured(None, alike), items=items)


def _measured(round_id: int | None, rows: Sequence[AuditRow]) -> AuditedError:
    lines = [Audited(row.level, row.words, row.errors, row.expected_errors) for row in rows]
    words = sum(row.words for row in rows)
    measured, low, high = (round(own, 4) for own in error_interval(lines))
    return AuditedError(
        round_id=round_id,
        level=rows[0].level,
        lines=len(lines),
        words=words,
        measured=measured,
        low=low,
        high=high,
        predicted=round(sum(row.expected_errors for row in rows) / words, 4),
        promised=round(sum(row.words * row.max_error for row in rows) / words, 4),
    )
