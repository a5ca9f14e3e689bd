"""Use cases: why a line is selected, what each allowed error keeps, and which phones that covers."""

from typing import Any

from pydantic import Field
from sqlalchemy import select

from gleaner_engine.artifacts import from_json
from gleaner_engine.selection.coverage import UnitTally
from gleaner_engine.selection.decision import Reason
from gleaner_engine.selection.explanation import why_selected, why_trained, word_reasons_at
from gleaner_engine.selection.promise import NOTHING
from gleaner_service.errors import NotFound
from gleaner_service.finding_views import AllowedError, Coverage, Curve, Explanation, UnitCounts, Verdict
from gleaner_service.lines import current_lines
from gleaner_service.operations import Call, operation
from gleaner_service.requests import InProject, UtteranceId
from gleaner_service.transcripts import MaxError, ReadPromise
from gleaner_service.views import KeptAtError
from gleaner_store.hypotheses import heard_in
from gleaner_store.rounds import promise_of, standing_rounds, thresholds_of
from gleaner_store.tables.columns import now
from gleaner_store.tables.finding import AllowedErrorRow, CountsRow
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.rounds import RoundRow
from gleaner_store.totals import recount_selected

_CURVE = [percent / 100 for percent in range(1, 51)]
_NO_MODEL = {
    "seed": ("A person transcribed it, so it is in the corpus at any error.", "Rounds learn from the seed."),
    "dev": ("A person transcribed it, so it is in the corpus at any error.", "Models are tested on dev."),
    "pool": ("No round has transcribed it yet.", "It has no words to learn from."),
    None: ("It was set aside, or has given way to another cut of its recording.", "Rounds leave it out."),
}
"""By role: why a line with no machine transcript is selected or not, and learned from or not."""


class ExplainSelection(UtteranceId):
    max_error: MaxError = None


class SetMaxError(InProject):
    max_error: float = Field(gt=0, le=1)


@operation("reader")
def explain_selection(call: Call, request: ExplainSelection) -> Explanation:
    """Why a line and each of its words is in the corpus or not, and why a round learns from it or not."""
    rounds = standing_rounds(call.session, call.project.id)
    max_error = request.max_error or (rounds[0].max_error if rounds else None)
    heard = heard_in(call.session, rounds, [request.id]).get(request.id)
    if heard is None or heard.row.role != "pool" or max_error is None:
        line = current_lines(call.session, call.project.id, [request.id])[request.id]
        fields = {name: line.fields[name] for name in ("text", "confidence", "selected")}
        why, trained = _NO_MODEL[line.row.role]
        own = Verdict(
            **fields, threshold=None, why=why, is_trained_on=line.row.role == "seed", why_trained=trained
        )
        return Explanation(max_error=max_error, line=own, words=[])

    hypothesis, decision, thresholds = (
        heard.hypothesis,
        heard.decision,
        thresholds_of(heard.source, max_error),
    )
    level = _training(call, heard.source).get("level", "utterance")
    is_calibrated = promise_of(heard.source).evidence_words > 0

    def verdict(noun: str, text: str, confidence: float, threshold: float, reason: Reason) -> Verdict:
        return Verdict(
            text=text,
            confidence=confidence,
            threshold=None if threshold == NOTHING else threshold,
            selected=confidence >= threshold,
            why=why_selected(noun, confidence, threshold, max_error if is_calibrated else None, reason),
            is_trained_on=reason.keeps,
            why_trained=why_trained(reason, is_with_its_line=noun == "word" and level == "utterance"),
        )

    line_verdict = verdict("line", hypothesis.text, hypothesis.confidence, thresholds.line, decision.line)
    words = [
        verdict("word", token.word, token.confidence, thresholds.word, reason)
        for token, reason in zip(hypothesis.tokens, word_reasons_at(level, decision), strict=True)
    ]
    if level != "utterance" and words:
        kept = sum(word.is_trained_on for word in words)
        why = f"Words are kept or left one by one. A round learns from {kept} of its {len(words)}."
        line_verdict = line_verdict.model_copy(update={"is_trained_on": kept > 0, "why_trained": why})
    return Explanation(max_error=max_error, line=line_verdict, words=words)


@operation("reader")
def read_curve(call: Call, request: InProject) -> Curve:
    """How much of the last round's transcripts is kept at each error."""
    last = _last_round(call)
    promise = promise_of(last)
    return Curve(
        max_error=last.max_error or 0,
        pool_hours=round(_report(call, last).get("pool_seconds", 0) / 3600, 4),
        items=[KeptAtError.model_validate(promise.summary(error)) for error in _CURVE],
    )


@operation("editor", writes=True)
def set_max_error(call: Call, request: SetMaxError) -> AllowedError:
    """Cut the selection at this error from now on: in lists, in exports and in later rounds."""
    call.session.merge(
        AllowedErrorRow(project_id=call.project.id, max_error=request.max_error, created_at=now())
    )
    for source in standing_rounds(call.session, call.project.id):
        source.max_error = request.max_error
    recount_selected(call.session, call.project.id)
    return AllowedError(max_error=request.max_error)


@operation("reader")
def read_coverage(call: Call, request: ReadPromise) -> Coverage:
    """How often each phone was in the seed, and in the last round's pool before and after selection."""
    last = _last_round(call)
    tally = call.session.scalar(select(CountsRow.units).filter_by(round_id=last.id))
    if tally is None:
        raise NotFound("The last round was run by a release that counted no phones. Start a round.")
    max_error = request.max_error or last.max_error or 0
    selected = from_json(UnitTally, tally).at_least(thresholds_of(last, max_error).line)
    items = [
        UnitCounts(unit=unit, selected=selected[unit], **counts)
        for unit, counts in _training(call, last).get("units", {}).items()
    ]
    return Coverage(round_id=last.id, max_error=max_error, items=sorted(items, key=lambda own: -own.pool))


def _last_round(call: Call) -> RoundRow:
    if not (rounds := standing_rounds(call.session, call.project.id)):
        raise NotFound("No round has finished yet, so nothing is selected. Start a round.")
    return rounds[0]


def _report(call: Call, source: RoundRow) -> dict[str, Any]:
    return (call.session.scalar(select(JobRow.result).filter_by(id=source.id)) or {}).get("report", {})


def _training(call: Call, source: RoundRow) -> dict[str, Any]:
    """What the round's report says of the selection from its final transcripts."""
    selections = reversed(_report(call, source).get("training", []))
    return next((own for own in selections if own["model"] == source.final_model), {})
