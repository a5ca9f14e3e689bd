"""Jobs that listen to people's lines: checking them against their audio, and comparing two models on dev."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from rapidfuzz.distance import Levenshtein
from scipy.special import bdtr
from sqlalchemy import insert, select

from gleaner_engine.artifacts import from_json
from gleaner_engine.corpus.utterance import Corpus, Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.fingerprints import fingerprints
from gleaner_engine.parallel import keep_blas_to_one_thread
from gleaner_engine.recipes.catalog import execute
from gleaner_engine.recipes.checking import check_transcripts
from gleaner_engine.recipes.preparation import hold_out, in_order
from gleaner_engine.recipes.runner import Done, Json, Stage
from gleaner_engine.recipes.stored import feature_cache, report_between, reporting, stored_model
from gleaner_engine.search.recognizer import recognize_all
from gleaner_engine.segmentation.passages import is_long
from gleaner_engine.selection.error_rates import right_words, score
from gleaner_store import collection, ledger
from gleaner_store.chunks import chunks
from gleaner_store.corpus import utterances_in
from gleaner_store.requests import CheckRequest, ComparisonRequest
from gleaner_store.tables.finding import FindingRow
from gleaner_store.tables.models import ModelRow
from gleaner_workers.freezing import frozen_corpus
from gleaner_workers.lease import Lease


@dataclass(frozen=True)
class _InTurn:
    """A runner that computes each call within this job, and keeps no result."""

    lease: Lease
    round_name: str = ""

    def announce(self, needs: str) -> None:
        pass

    def run(self, stage: Stage) -> list[Done]:
        self.lease.begin(stage.label)
        workspace, done = self.lease.workspace(), []
        share = (stage.progress_to - stage.progress_from) / len(stage.calls)
        for number, call in enumerate(stage.calls):
            start = stage.progress_from + number * share
            done.append(
                execute(call, replace(workspace, report=report_between(workspace, (start, start + share))))
            )
        return done


def run_check(lease: Lease) -> None:
    request, (corpus, transcripts) = from_json(CheckRequest, lease.claim.request), _peoples_lines(lease)
    checked = check_transcripts(_InTurn(lease), lease.store.blobs, corpus, request.encoder)
    findings = [(doubt.utterance.span, doubt.finding()) for doubt in checked.doubts]
    _finish(lease, transcripts, findings, {"lines": len(findings), "too_long": checked.too_long})


def run_comparison(lease: Lease) -> None:
    request, (corpus, transcripts) = from_json(ComparisonRequest, lease.claim.request), _peoples_lines(lease)
    seed, dev = (
        in_order(own for own in part if own.words and not is_long(own)) for part in (corpus.seed, corpus.dev)
    )
    if not dev and len(seed) > 1:
        _, dev = hold_out(seed)
    first, second = (
        _hear(lease, model_id, dev, (number / 2, (number + 1) / 2))
        for number, model_id in enumerate((request.first_model_id, request.second_model_id))
    )
    lines = [own for own in dev if own in first and own in second]
    if not lines:
        raise InputError(
            "No dev line is new to both models, so none can compare them. Upload a batch with role=dev."
        )
    findings = [
        (own.span, {"first": _reading(own, first[own]), "second": _reading(own, second[own])})
        for own in lines
        if first[own] != second[own]
    ]
    findings.sort(key=lambda own: -abs(_lead(own[1])))
    wins = [sum(sign * _lead(found) > 0 for _, found in findings) for sign in (1, -1)]
    result = asdict(request) | {
        "first": asdict(score((own.words, first[own]) for own in lines)),
        "second": asdict(score((own.words, second[own]) for own in lines)),
        "lines": len(lines),
        "first_wins": wins[0],
        "second_wins": wins[1],
        "p_value": min(2 * float(bdtr(min(wins), sum(wins), 0.5)), 1.0),  # A two-sided sign test.
    }
    _finish(lease, transcripts, findings, result)


def _hear(
    lease: Lease, model_id: int, dev: Sequence[Utterance], progress: tuple[float, float]
) -> dict[Utterance, list[str]]:
    """Its words for each line that it never trained on."""
    with lease.writing() as (session, job):
        job.stage = f"Transcribing dev with model {model_id}"
        digest = session.scalar(select(ModelRow.digest).filter_by(id=model_id))
    if digest is None:
        raise InputError(f"Model {model_id} has been deleted.")
    model = stored_model(workspace := lease.workspace(), digest, f"Model {model_id}")
    learned = set(model.learned.tolist())
    new = [own for own, mark in zip(dev, fingerprints(dev).tolist(), strict=True) if mark not in learned]
    keep_blas_to_one_thread()
    heard = recognize_all(model.recognizer, new, feature_cache(workspace), workspace.threads)
    return {
        own: lattice.best_words(model.recognizer.weights)
        for own, lattice in reporting(workspace, heard, new, progress)
    }


def _reading(line: Utterance, heard: Sequence[str]) -> Json:
    marks = zip(heard, right_words(line.words, heard), strict=True)
    words = [{"word": word, "is_wrong": not is_right} for word, is_right in marks]
    return {"errors": Levenshtein.distance(line.words, heard), "words": words}


def _lead(found: Json) -> int:
    return found["second"]["errors"] - found["first"]["errors"]


def _peoples_lines(lease: Lease) -> tuple[Corpus, dict[Span, tuple[int, int]]]:
    """The corpus without its pool, and the ids of each line's utterance and transcript."""
    with lease.store.reading() as session:
        corpus = frozen_corpus(lease.store, session, lease.claim.project_id, pool_batches=())
        recordings = (own.span.recording for own in (*corpus.seed, *corpus.dev))
        known = utterances_in(session, lease.claim.project_id, recordings)
        return corpus, {
            span: (own.row.id, own.transcript.id) for span, own in known.items() if own.transcript
        }


def _finish(
    lease: Lease,
    transcripts: dict[Span, tuple[int, int]],
    findings: Sequence[tuple[Span, Json]],
    result: Json,
) -> None:
    """What was deleted meanwhile is left out."""
    with lease.writing() as (session, job):
        kept = utterances_in(session, job.project_id, (span.recording for span, _ in findings))
        rows = (
            dict(zip(("utterance_id", "transcript_id"), transcripts[span], strict=True))
            | {"job_id": job.id, "number": number, "found": found}
            for number, (span, found) in enumerate(findings, 1)
            if span in kept and kept[span].row.id == transcripts[span][0]
        )
        for some in chunks(rows):
            session.execute(insert(FindingRow), some)
        ledger.succeed(session, job, result)
        collection.request(session)
