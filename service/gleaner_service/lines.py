"""From an utterance's rows to its public transcript line, whoever wrote it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.lines import pool_line, transcript_line
from gleaner_engine.transcript import Hypothesis
from gleaner_service.views import TranscriptLine
from gleaner_store.corpus import span_of, with_transcripts
from gleaner_store.hypotheses import heard_in
from gleaner_store.rounds import promise_of, standing_rounds
from gleaner_store.tables.corpus import HumanTranscriptRow, RecordingRow, UtteranceRow
from gleaner_store.tables.models import ModelRow
from gleaner_store.tables.rounds import RoundRow

L = TypeVar("L", bound=TranscriptLine)


@dataclass(frozen=True, slots=True)
class Line:
    row: UtteranceRow
    fields: dict[str, Any]

    def view(self, kind: type[L], **more: Any) -> L:
        line = self.fields | {"id": self.row.id, "recording_id": self.row.recording_id} | more
        for column, value in self.row.extras.items():
            # An uploader's `id` or `origin` neither hides ours nor is lost.
            while column in line:
                column = f"metadata_{column}"
            line[column] = value
        return kind.model_validate(line)


def current_lines(
    session: Session, project_id: int, ids: Sequence[int], max_error: float | None = None
) -> dict[int, Line]:
    """A person's where there is one, and otherwise the last model's."""
    rows = session.execute(with_transcripts().where(UtteranceRow.id.in_(ids))).all()
    pool = [row.id for row, _, _ in rows if row.role == "pool"]
    heard = machine_lines(session, standing_rounds(session, project_id), pool, max_error)
    return {own[0].id: heard.get(own[0].id) or plain_line(*own) for own in rows}


def machine_lines(
    session: Session, rounds: Sequence[RoundRow], ids: Iterable[int], max_error: float | None = None
) -> dict[int, Line]:
    about = {}
    for own in rounds:
        promise = promise_of(own)
        model = select(ModelRow.id).filter_by(project_id=own.project_id, digest=own.final_model)
        source = {"model_id": session.scalar(model), "origin": "machine", "calibrated": promise.is_calibrated}
        about[own.id] = promise.thresholds(max_error or rounds[0].max_error or 0), source
    lines = {}
    for key, heard in heard_in(session, rounds, ids).items():
        thresholds, source = about[heard.source.id]
        lines[key] = Line(heard.row, pool_line(heard.hypothesis, heard.decision, thresholds) | source)
    return lines


def plain_line(row: UtteranceRow, recording: RecordingRow, typed: HumanTranscriptRow | None) -> Line:
    """One with no timed words: a person's, one that is marked, or one that no model has heard."""
    text = typed.text_as_typed if typed and row.role in ("seed", "dev") else ""
    utterance = Utterance(span_of(row, recording.digest), recording.audio, row.speaker)
    is_human = row.role != "pool"
    fields = transcript_line(Hypothesis(utterance, (), float(is_human)))
    fields |= {"text": text, "selected": is_human and not row.mark, "training": None, "model_id": None}
    return Line(row, fields | {"origin": "human" if is_human else "machine", "calibrated": is_human})
