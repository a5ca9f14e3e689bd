"""Keeping the audit: each line that was drawn for it, measured against what people now say of it."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from gleaner_engine.selection.audit import audited
from gleaner_store.corpus import transcript_of
from gleaner_store.hypotheses import heard_in
from gleaner_store.rounds import standing_rounds, thresholds_of
from gleaner_store.tables.corpus import UtteranceRow
from gleaner_store.tables.review import AuditRow


def update_audit(session: Session, was: UtteranceRow, row: UtteranceRow, drawn_in: int | None = None) -> None:
    """`was` has just become `row`. `drawn_in` is the round whose audit asked for it, if one did."""
    earlier = session.scalar(select(AuditRow).filter_by(utterance_id=was.id))
    round_id, heard_id = (earlier.round_id, earlier.heard_id) if earlier else (drawn_in, was.id)
    if earlier:
        session.delete(earlier)
    if round_id is None or row.role == "pool":
        return
    rounds = standing_rounds(session, row.project_id, round_id)
    heard = heard_in(session, rounds, [heard_id]).get(heard_id)
    if heard is None or rounds[0].id != round_id:
        return
    typed = None if row.mark else transcript_of(session, row)
    max_error = earlier.max_error if earlier else rounds[0].max_error
    if found := audited(
        heard.hypothesis, typed.text if typed else "", thresholds_of(heard.source, max_error)
    ):
        drawn = {"round_id": round_id, "heard_id": heard_id, "max_error": max_error}
        session.add(AuditRow(utterance_id=row.id, **drawn, **found._asdict()))
