"""Reading what rounds heard in utterances."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.selection.decision import Decision, Reason
from gleaner_engine.transcript import Hypothesis, Token
from gleaner_store.chunks import chunks
from gleaner_store.corpus import span_of
from gleaner_store.tables.corpus import RecordingRow, UtteranceRow
from gleaner_store.tables.rounds import ConfidenceRow, HypothesisRow, RoundRow, SelectionRow


@dataclass(frozen=True, slots=True)
class Heard:
    source: RoundRow
    row: UtteranceRow
    hypothesis: Hypothesis
    decision: Decision


def heard_in(session: Session, rounds: Sequence[RoundRow], utterance_ids: Iterable[int]) -> dict[int, Heard]:
    """For each utterance, the transcript of the first of these rounds that has one."""
    query = (
        select(UtteranceRow, RecordingRow.digest, RecordingRow.audio)
        .add_columns(HypothesisRow.words, ConfidenceRow.line, ConfidenceRow.words)
        .add_columns(SelectionRow.line, SelectionRow.words)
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
            for row, digest, audio, words, line, confidences, verdict, reasons in session.execute(own):
                tokens = tuple(
                    Token(word, tuple(units), start_ms, end_ms, confidence)
                    for (word, units, start_ms, end_ms), confidence in zip(words, confidences, strict=True)
                )
                hypothesis = Hypothesis(
                    Utterance(span_of(row, digest), audio, row.speaker),
                    tokens,
                    line,
                    is_familiar=verdict != Reason.UNFAMILIAR,
                )
                decision = Decision(Reason(verdict), tuple(map(Reason, reasons)))
                found[row.id] = Heard(source, row, hypothesis, decision)
    return found
