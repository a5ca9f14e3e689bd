"""Indexing a round's transcripts as they are stored, so that words can be found and units counted."""

from collections import Counter
from collections.abc import Mapping

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from gleaner_engine.artifacts import to_json
from gleaner_engine.selection.coverage import UnitTally
from gleaner_engine.selection.promise import Promise
from gleaner_engine.transcript import Hypothesis
from gleaner_store.rounds import standing_rounds
from gleaner_store.spots import add_spots
from gleaner_store.tables.finding import CountsRow, RivalsRow, SpotRow
from gleaner_store.tables.rounds import RoundRow
from gleaner_workers.lease import Lease

_LINES_AT_ONCE = 500


class Indexer:
    def __init__(self, round_id: int, promise: Promise) -> None:
        self._round_id = round_id
        self._letters = Counter[str]()
        self._units = UnitTally.empty(cut.threshold for cut in promise.lines)

    def add(self, session: Session, hypotheses: Mapping[int, Hypothesis]) -> None:
        add_spots(session, self._round_id, hypotheses)
        for hypothesis in hypotheses.values():
            self._letters.update("".join(token.word for token in hypothesis.tokens))
            self._units.add(hypothesis)

    def finish(self, session: Session) -> None:
        letters = "".join(letter for letter, _ in self._letters.most_common())
        session.add(
            CountsRow(round_id=self._round_id, letters=letters, units=to_json(UnitTally, self._units))
        )


def drop_old_indexes(lease: Lease) -> None:
    """Those of rounds that no longer stand. A few lines at a time, so that no writer waits long."""
    project_id = lease.claim.project_id
    with lease.writing() as (session, _):
        standing = [own.id for own in standing_rounds(session, project_id)]
        old = select(RoundRow.id).filter_by(project_id=project_id).where(RoundRow.id.not_in(standing))
        round_ids = session.scalars(old).all()
        session.execute(delete(CountsRow).where(CountsRow.round_id.in_(round_ids)))
    indexed = select(RivalsRow.round_id, RivalsRow.utterance_id).where(RivalsRow.round_id.in_(round_ids))
    while True:
        with lease.writing() as (session, _):
            lines = session.execute(indexed.limit(_LINES_AT_ONCE)).all()
            for round_id in {own for own, _ in lines}:
                ids = [key for own, key in lines if own == round_id]
                for table in (SpotRow, RivalsRow):
                    session.execute(
                        delete(table).filter_by(round_id=round_id).where(table.utterance_id.in_(ids))
                    )
        if len(lines) < _LINES_AT_ONCE:
            return
