"""Reading what rounds heard in utterances."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pydantic_core import from_json
from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session

from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.selection.decision import Decision, Reason
from gleaner_engine.transcript import Hypothesis, Token
from gleaner_store.chunks import chunks
from gleaner_store.corpus import span_of
from gleaner_store.tables.corpus import RecordingRow, UtteranceRow
from gleaner_store.tables.rounds import ConfidenceRow, HypothesisRow, RoundRow, SelectionRow

_REASONS = {reason.value: reason for reason in Reason}


@dataclass(frozen=True, slots=True)
class Heard:
    source: RoundRow
    row: UtteranceRow
    hypothesis: Hypothesis
    decision: Decision


def heard_in(session: Session, rounds: Sequence[RoundRow], utterance_ids: Iterable[int]) -> dict[int, Heard]:
    """For each utterance, the transcript of the first of these rounds that has one."""
    # As one JSON text, which pydantic reads several times as fast as the database's driver reads three.
    parts = [cast(table.words, Text) for table in (HypothesisRow, ConfidenceRow, SelectionRow)]
    words = parts[0] + "," + parts[1] + "," + parts[2]
    query = (
        select(UtteranceRow, RecordingRow.digest, RecordingRow.audio)
        .add_columns(ConfidenceRow.line, SelectionRow.line, "[" + words + "]")
        .join_from(HypothesisRow, ConfidenceRow)
        .join_from(HypothesisRow, SelectionRow)
        .join_from(HypothesisRow, UtteranceRow)
        .join_from(UtteranceRow, RecordingRow)
    )
    found: dict[int, Heard] = {}
    wanted = set(utterance_ids)
    for source in rounds:
        for some in chunks(wanted - found.keys()):
            own = query.where(HypothesisRow.round_id == source.id, HypothesisRow.utterance_id.in_(some))
            for row, digest, audio, line, verdict, text in session.execute(own):
                timed, confidences, reasons = from_json(text)
                tokens = tuple(
                    Token(word, tuple(units), start_ms, end_ms, confidence)
                    for (word, units, start_ms, end_ms), confidence in zip(timed, confidences, strict=True)
                )
                hypothesis = Hypothesis(
                    Utterance(span_of(row, digest), audio, row.speaker),
                    tokens,
                    line,
                    is_familiar=verdict != Reason.UNFAMILIAR,
                )
                decision = Decision(_REASONS[verdict], tuple(map(_REASONS.__getitem__, reasons)))
                found[row.id] = Heard(source, row, hypothesis, decision)
    return found
