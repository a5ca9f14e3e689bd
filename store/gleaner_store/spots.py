"""The index of words: writing a round's, and reading lines from it in order of their score for a word."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import NamedTuple

from sqlalchemy import Text, column, insert, select, tuple_, values
from sqlalchemy.orm import Session

from gleaner_engine.search.spotting import SURE, Match, matches, proxies, spots
from gleaner_engine.transcript import Hypothesis, Rival
from gleaner_store.chunks import chunks
from gleaner_store.hypotheses import Heard, heard_in
from gleaner_store.tables.columns import MAX_ID
from gleaner_store.tables.finding import CountsRow, RivalsRow, SpotRow
from gleaner_store.tables.rounds import RoundRow


class Position(NamedTuple):
    """Lines come in falling order of this."""

    score: int
    utterance_id: int


class NotIndexed(Exception):
    pass


def add_spots(session: Session, round_id: int, hypotheses: Mapping[int, Hypothesis]) -> None:
    """`hypotheses` are by utterance, and already have their rows."""
    rivals, rows = [], []
    for key, hypothesis in hypotheses.items():
        line = {"round_id": round_id, "utterance_id": key}
        words = [(own.word, own.start_ms, own.end_ms, own.posterior) for own in hypothesis.rivals]
        rivals.append(line | {"words": words, "unseen": hypothesis.unseen})
        chances = {own.spelling: own.chance for own in sorted(spots(hypothesis), key=lambda own: own.chance)}
        rows += [line | {"spelling": spelling, "chance": chance} for spelling, chance in chances.items()]
    for table, own in ((RivalsRow, rivals), (SpotRow, rows)):
        if own:
            session.connection().execute(insert(table), own)


def with_rivals(session: Session, rounds: Sequence[RoundRow], ids: Iterable[int]) -> dict[int, Heard]:
    found = heard_in(session, rounds, ids)
    for source in rounds:
        for some in chunks(key for key, heard in found.items() if heard.source is source):
            query = select(RivalsRow.utterance_id, RivalsRow.words, RivalsRow.unseen).filter_by(
                round_id=source.id
            )
            for key, words, unseen in session.execute(query.where(RivalsRow.utterance_id.in_(some))):
                rivals = tuple(Rival(*own) for own in words)
                hypothesis = replace(found[key].hypothesis, rivals=rivals, unseen=tuple(unseen))
                found[key] = replace(found[key], hypothesis=hypothesis)
    return found


def likeliest_lines(
    session: Session, rounds: Sequence[RoundRow], word: str, start: Position, limit: int, min_score: float
) -> tuple[dict[int, list[Match]], Position | None]:
    """At most `limit` of the pool's lines that come after `start`, and where to go on if there are more."""
    letters = session.scalar(select(CountsRow.letters).filter_by(round_id=rounds[0].id))
    if letters is None:
        raise NotIndexed
    weights, least = proxies(word, letters), round(min_score * SURE**2)
    by_round = (_entries(session, own.id, weights, start, least, limit + 1) for own in rounds)
    entries = sorted(set(chain.from_iterable(by_round)), reverse=True)
    heard, found = with_rivals(session, rounds, (own.utterance_id for own in entries[:limit])), {}
    for score, key in entries[:limit]:
        # A line has an entry for each spelling and round, and counts only at the one that is its best.
        own = matches(heard[key].hypothesis, weights)
        if heard[key].row.role == "pool" and own and own[0].score == score:
            found[key] = [match for match in own if match.score >= least]
    return found, [start, *entries][limit] if len(entries) > limit else None


def _entries(
    session: Session, round_id: int, weights: Mapping[str, int], start: Position, least: int, count: int
) -> list[Position]:
    """The first few of all spellings' entries. A spelling whose best can't be among them is never read."""
    found: list[Position] = []
    order = SpotRow.chance, SpotRow.utterance_id
    for weight, spellings in groupby(weights, weights.__getitem__):
        if SURE * weight < least:
            break
        chance, rest = divmod(start.score, weight)
        is_later = (
            SpotRow.round_id == round_id,
            tuple_(*order) < (chance, MAX_ID if rest else start.utterance_id),
        )
        later = select(*order).where(*is_later).order_by(*(own.desc() for own in order))
        wanted = values(column("spelling", Text), name="wanted").data([(own,) for own in spellings]).cte()
        best = later.with_only_columns(SpotRow.chance).where(SpotRow.spelling == wanted.c.spelling).limit(1)
        heads = session.execute(select(best.scalar_subquery(), wanted.c.spelling))
        for head, spelling in sorted((tuple(own) for own in heads if own[0]), reverse=True):
            if head * weight < least:
                break
            rows = session.execute(later.filter_by(spelling=spelling).limit(count))
            entries = (Position(own * weight, key) for own, key in rows if own * weight >= least)
            found = sorted({*found, *entries}, reverse=True)[:count]
            least = found[-1].score if len(found) == count else least
    return found
