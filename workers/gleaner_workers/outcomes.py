"""Recording a round's outcome: its transcripts a shard at a time, then everything else at once."""

from collections import Counter
from dataclasses import asdict
from math import ceil

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from gleaner_engine import artifacts
from gleaner_engine.recipes.outcome import Outcome, Shard
from gleaner_engine.recipes.runner import Json
from gleaner_engine.selection.decision import Decision
from gleaner_engine.selection.promise import Promise, Thresholds
from gleaner_engine.transcript import GIVEN_RECIPE, Hypothesis
from gleaner_store import ledger
from gleaner_store.chunks import chunks
from gleaner_store.corpus import utterance_ids
from gleaner_store.models import add_model, latest_promotion, promote
from gleaner_store.review_queue import ranked_queue
from gleaner_store.rounds import allowed_error
from gleaner_store.tables.models import EvaluationRow, ModelRow
from gleaner_store.tables.rounds import ConfidenceRow, HypothesisRow, NoiseRow, RoundRow, SelectionRow
from gleaner_store.totals import recount
from gleaner_workers.cuts import add_pieces, replace_wholes
from gleaner_workers.indexing import Indexer, drop_old_indexes
from gleaner_workers.lease import Lease

_NOISE_IN_A_REPORT = 2000


def record_outcome(lease: Lease, start: RoundRow, outcome: Outcome) -> None:
    with lease.writing() as (session, job):
        job.stage = "Storing the transcripts"
        # What an earlier attempt, or a cancelled round, wrote and never showed.
        unpublished = select(RoundRow.id).filter_by(project_id=start.project_id, is_published=False)
        session.execute(delete(HypothesisRow).where(HypothesisRow.round_id.in_(unpublished)))
    drop_old_indexes(lease)
    add_pieces(lease, outcome.cuts)
    thresholds = outcome.promise.thresholds(outcome.max_error)
    totals = Counter(transcripts=0, selected=0, words=0, selected_words=0)
    indexer = Indexer(start.id, outcome.promise)
    for shard in outcome.shards:
        totals.update(_record_shard(lease, shard, thresholds, indexer))
    with lease.writing() as (session, job):
        indexer.finish(session)
        replace_wholes(session, lease.store.blobs, start.project_id, outcome.cuts)
        models = _record_models(session, start, outcome)
        published = session.get_one(RoundRow, start.id)
        published.is_published, published.final_model = True, outcome.vote or outcome.final
        published.promise = artifacts.to_json(Promise, outcome.promise)
        published.max_error = allowed_error(session, start.project_id, job.created_at) or outcome.max_error
        published.is_partial |= outcome.report["left_out_seconds"] > 0
        report = _with_noise_apart(session, start.id, outcome.report)
        ledger.succeed(session, job, models | dict(totals) | {"report": report})
        recount(session, start.project_id)
        ranked_queue(session, start.project_id)


def _with_noise_apart(session: Session, round_id: int, report: Json) -> Json:
    """The report keeps an even sample of its recordings' noise, and a table gets all."""
    rows = report.get("snr", [])
    for some in chunks(row | {"round_id": round_id, "number": number} for number, row in enumerate(rows, 1)):
        session.connection().execute(insert(NoiseRow), some)
    return report | {"snr": rows[:: ceil(len(rows) / _NOISE_IN_A_REPORT)]} if rows else report


def _record_shard(lease: Lease, shard: Shard, thresholds: Thresholds, indexer: Indexer) -> Counter[str]:
    hypotheses = artifacts.load(lease.store.blobs, list[Hypothesis], shard.hypotheses)
    decisions = artifacts.load(lease.store.blobs, list[Decision], shard.decisions)
    if not hypotheses:
        return Counter()
    spans = [hypothesis.utterance.span for hypothesis in hypotheses]
    with lease.store.reading() as session:
        ids = utterance_ids(session, lease.claim.project_id, spans)
    keys = [{"round_id": lease.claim.job_id, "utterance_id": own} for own in ids]
    with lease.writing() as (session, _):
        for table, rows in (
            (HypothesisRow, map(_hypothesis_columns, hypotheses)),
            (ConfidenceRow, map(_confidence_columns, hypotheses)),
            (SelectionRow, map(_selection_columns, decisions)),
        ):
            session.connection().execute(
                insert(table), [key | row for key, row in zip(keys, rows, strict=True)]
            )
        indexer.add(session, dict(zip(ids, hypotheses, strict=True)))
    words = [token for hypothesis in hypotheses for token in hypothesis.tokens]
    return Counter(
        transcripts=len(decisions),
        selected=sum(hypothesis.confidence >= thresholds.line for hypothesis in hypotheses),
        words=len(words),
        selected_words=sum(token.confidence >= thresholds.word for token in words),
    )


def _hypothesis_columns(hypothesis: Hypothesis) -> Json:
    words = [[token.word, token.units, token.start_ms, token.end_ms] for token in hypothesis.tokens]
    return {"text": hypothesis.text, "words": words}


def _confidence_columns(hypothesis: Hypothesis) -> Json:
    words = [token.confidence for token in hypothesis.tokens]
    return {"line": hypothesis.confidence, "best_word": max(words, default=0.0), "words": words}


def _selection_columns(decision: Decision) -> Json:
    return {
        "line": decision.line.value,
        "words": [reason.value for reason in decision.words],
    }


def _record_models(session: Session, start: RoundRow, outcome: Outcome) -> Json:
    models = {}
    for version in outcome.versions:
        model = models[version.model] = add_model(
            session, start.project_id, version.model, version.card, start.id
        )
        if version.dev is not None:
            session.merge(EvaluationRow(model_id=model.id, round_id=start.id, **asdict(version.dev)))
    final = models[outcome.final]
    return {
        "model_id": final.id,
        "model_ids": [model.id for model in models.values()],
        "note": _promote_unless_overruled(session, start, final),
    }


def _promote_unless_overruled(session: Session, start: RoundRow, final: ModelRow) -> str | None:
    """Returns why the final model is not current, if it isn't."""
    if final.recipe == GIVEN_RECIPE:
        return "No model was trained. To train one on these transcripts, start an `encoder` round."
    latest = latest_promotion(session, start.project_id)
    if latest is not None and latest.model_id == final.id:
        return None
    if latest is not None and latest.id != start.promotion_id:
        return (
            f"Model {latest.model_id} was made current while this round ran, and stays current. "
            f"To use this round's model instead, promote model {final.id}."
        )
    promote(session, final, start.id)
    return None
