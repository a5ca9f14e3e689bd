"""A project of any size, written straight into the database, for benchmarks of the API."""

import random
from typing import Any

from sqlalchemy import JSON, Double, String, case, cast, insert, literal, select, text, update
from sqlalchemy.orm import Session

from gleaner_engine.artifacts import to_json
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.selection.promise import Cut, Promise
from gleaner_engine.transcript import Hypothesis, Rival, Token
from gleaner_store.store import Store
from gleaner_store.tables.columns import now
from gleaner_store.tables.corpus import HumanTranscriptRow, RecordingRow, UtteranceRow
from gleaner_store.tables.finding import SpotRow
from gleaner_store.tables.jobs import JobRow
from gleaner_store.tables.projects import ProjectRow
from gleaner_store.tables.rounds import ConfidenceRow, HypothesisRow, RoundRow, SelectionRow
from gleaner_store.totals import recount
from gleaner_workers.indexing import Indexer

BATCH_UTTERANCES = 1000
SPEAKER_UTTERANCES = 200
_WORDS = 8
_LETTERS = "aeiouáéíóúbdfgklmnprstvwyz"
_PROMISE = Promise(
    lines=(Cut(0.99, 0.02, 9, 1.0), Cut(0.6, 0.09, 90, 9.0)),
    words=(Cut(0.995, 0.02, 9, 1.0), Cut(0.7, 0.09, 90, 9.0)),
    evidence_words=500,
    uncovered_share=0,
)


def fill(store: Store, utterances: int) -> None:
    """Project p in an empty store, as if a round had ended: one clip for each utterance, and no audio.

    The first two batches are the seed and dev. Confidences are spread evenly, and at random.
    """
    store.prepare()
    batches = utterances // BATCH_UTTERANCES
    ended = {"project_id": 1, "request": {}, "result": {}, "state": "succeeded", "finished_at": now()}
    first = select(literal(1, RecordingRow.id.type).label("n")).cte("numbers", recursive=True)
    n = first.union_all(select(first.c.n + 1).where(first.c.n < utterances)).c.n
    name, batch = cast(n, String), (n - 1) // BATCH_UTTERANCES + 1
    speaker = "speaker " + cast((n - 1) // SPEAKER_UTTERANCES, String)
    role = case((batch == 1, "seed"), (batch == 2, "dev"), else_="pool")
    line = cast(n * 618_033 % 1_000_003, Double) / 1_000_003
    span = {"channel": 0, "start_ms": 0, "end_ms": 3000}
    heard, sentence = {"round_id": batches + 1, "utterance_id": n}, " ".join(["word"] * _WORDS)
    with store.writing() as session:

        def add(table: Any, where: Any, **columns: Any) -> None:
            values = [
                own if hasattr(own, "label") else literal(own, JSON if isinstance(own, dict | list) else None)
                for own in columns.values()
            ]
            session.execute(insert(table).from_select(list(columns), select(*values).where(where)))

        session.execute(insert(ProjectRow).values(name="p"))
        session.execute(insert(JobRow), [ended | {"kind": kind} for kind in ["batch"] * batches + ["round"]])
        promise = {"promise": to_json(Promise, _PROMISE), "max_error": 0.1, "is_published": True}
        session.execute(insert(RoundRow).values(id=batches + 1, project_id=1, corpus="0" * 64, **promise))
        place = {"project_id": 1, "batch_id": batch}
        add(RecordingRow, n > 0, **place, digest=name, audio=name + ".wav", duration_ms=3000)
        add(UtteranceRow, n > 0, **place, recording_id=n, **span, role=role, speaker=speaker, extras={})
        typed = {"text": sentence, "text_as_typed": sentence}
        add(HumanTranscriptRow, batch <= 2, batch_id=batch, recording_id=n, **span, **typed)
        add(HypothesisRow, batch > 2, **heard, text=sentence, words=[["word", list("word"), 0, 300]] * _WORDS)
        add(ConfidenceRow, batch > 2, **heard, line=line, best_word=line * 0.8 + 0.2, words=[0.5] * _WORDS)
        add(SelectionRow, batch > 2, **heard, line="confident", words=["confident"] * _WORDS)
        _index(session, batches + 1, utterances)
        recount(session, 1)
    if store.engine.name == "postgresql":  # As its autovacuum would within a minute.
        with store.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text("VACUUM ANALYZE"))


def _index(session: Session, round_id: int, utterances: int) -> None:
    """Each line has an entry, and one in a hundred has real words."""
    draw, ids, heard = random.Random(0), HypothesisRow.utterance_id, {}
    filler = select(literal(round_id), cast(ids // 50, String), ids % 1000 + 1, ids)
    session.execute(insert(SpotRow).from_select(["round_id", "spelling", "chance", "utterance_id"], filler))
    for key in range(2 * BATCH_UTTERANCES + 51, utterances, 100):
        words = ["okondzi", *("".join(draw.choices(_LETTERS, k=5)) for _ in range(7))]
        tokens = tuple(
            Token(own, tuple(own), 300 * n, 300 * n + 300, draw.random() ** 0.2)
            for n, own in enumerate(words)
        )
        rivals = (
            Rival(own.word[1:] + last, own.start_ms, own.end_ms, 0.05) for own in tokens for last in "aeio"
        )
        heard[key] = Hypothesis(Utterance(Span("", 0, 0, 3000), ""), tokens, 0.5, rivals=tuple(rivals))
        line = {"round_id": round_id, "utterance_id": key}
        timed = [[own.word, own.units, own.start_ms, own.end_ms] for own in tokens]
        session.execute(update(HypothesisRow), [line | {"words": timed}])
        session.execute(update(ConfidenceRow), [line | {"words": [own.confidence for own in tokens]}])
    indexer = Indexer(round_id, _PROMISE)
    indexer.add(session, heard)
    indexer.finish(session)
