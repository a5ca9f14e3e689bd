"""Counting a project's utterances when they change, so that reading a summary counts nothing."""

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from gleaner_store.tables.corpus import UtteranceRow
from gleaner_store.tables.listing import TotalRow


def recount(session: Session, project_id: int) -> None:
    """Call it with the project locked, in the transaction that changed roles, speakers or spans."""
    session.flush()
    group = (UtteranceRow.speaker, UtteranceRow.role)
    counted = session.execute(
        select(*group, func.count(), func.sum(UtteranceRow.end_ms - UtteranceRow.start_ms))
        .where(UtteranceRow.project_id == project_id, UtteranceRow.role.is_not(None))
        .group_by(*group)
    )
    totals: dict[tuple[str | None, str | None], tuple[int, int]] = {}
    for speaker, role, utterances, duration_ms in counted:
        for whose in {speaker, None}:
            before = totals.get((whose, role), (0, 0))
            totals[whose, role] = before[0] + utterances, before[1] + int(duration_ms)
    session.execute(delete(TotalRow).where(TotalRow.project_id == project_id))
    if totals:
        rows = [
            {"speaker": speaker, "role": role, "utterances": utterances, "duration_ms": duration_ms}
            for (speaker, role), (utterances, duration_ms) in totals.items()
        ]
        session.execute(insert(TotalRow).values(project_id=project_id), rows)
