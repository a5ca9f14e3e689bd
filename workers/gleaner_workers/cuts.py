"""Making the pieces that a round cut from long recordings the project's utterances."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from gleaner_engine import artifacts
from gleaner_engine.blobs import Blobs
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.utterance import LONGEST_MS, Span, Utterance
from gleaner_engine.recipes.outcome import Cut
from gleaner_engine.segmentation.as_typed import letters_digest, pieces_as_typed
from gleaner_store.corpus import KnownUtterance, normalising_of, utterances_in
from gleaner_store.tables.corpus import HumanTranscriptRow, UtteranceRow
from gleaner_workers.lease import Lease

_INHERITED = ("role", "batch_id", "extras", "source", "alone", "is_overlapped", "aside", "reviewed")


def add_pieces(lease: Lease, cuts: Sequence[Cut]) -> None:
    """Rows with no role yet, so that transcripts can be stored for them while the wholes still stand."""
    for own in _by_recording(cuts):
        with lease.writing() as (session, job):
            known = utterances_in(session, job.project_id, [own[0].whole.recording])
            spans = {piece.span: cut.whole for cut in own for piece in _pieces(lease.store.blobs, cut)}
            session.add_all(
                UtteranceRow(
                    project_id=job.project_id,
                    batch_id=known[whole].row.batch_id,
                    extras={},
                    **_place(known[whole].row.recording_id, span),
                )
                for span, whole in spans.items()
                if span not in known
            )


def replace_wholes(session: Session, blobs: Blobs, project_id: int, cuts: Sequence[Cut]) -> None:
    """A whole that a batch replaced or revised while the round ran is left for the next round."""
    normalise = Normaliser(normalising_of(session, project_id))
    for own in _by_recording(cuts):
        known = utterances_in(session, project_id, [own[0].whole.recording])
        for cut in own:
            whole, pieces = known[cut.whole], _pieces(blobs, cut)
            is_pause = cut.whole.end_ms - cut.whole.start_ms <= LONGEST_MS
            if not (pieces or is_pause) or not _is_as_it_was(whole, cut):
                continue
            for piece in pieces:
                row = known[piece.span].row
                for name in _INHERITED:
                    setattr(row, name, getattr(whole.row, name))
                row.speaker = whole.row.speaker or piece.speaker
                if cut.letters and not piece.words:
                    row.role, row.source, row.aside, row.reviewed = "pool", None, None, None
            if cut.letters and whole.transcript:
                pieces = [piece for piece in pieces if piece.words]
                typed = pieces_as_typed(
                    whole.transcript.text_as_typed, normalise, [p.text or "" for p in pieces]
                )
                session.add_all(
                    HumanTranscriptRow(
                        batch_id=whole.transcript.batch_id,
                        text=normalise(as_typed),
                        text_as_typed=as_typed,
                        **_place(whole.row.recording_id, piece.span),
                    )
                    for piece, as_typed in zip(pieces, typed, strict=True)
                )
            whole.row.role, whole.row.reviewed, whole.row.is_cut = None, None, True


def _is_as_it_was(whole: KnownUtterance, cut: Cut) -> bool:
    if cut.letters is None:
        return whole.row.role == "pool"
    text = whole.transcript.text if whole.transcript else ""
    return whole.row.role in ("seed", "dev") and letters_digest(text) == cut.letters


def _by_recording(cuts: Sequence[Cut]) -> list[list[Cut]]:
    found: dict[str, list[Cut]] = {}
    for cut in cuts:
        if cut.is_lasting:
            found.setdefault(cut.whole.recording, []).append(cut)
    return list(found.values())


def _pieces(blobs: Blobs, cut: Cut) -> list[Utterance]:
    return artifacts.load(blobs, list[Utterance], cut.pieces)


def _place(recording_id: int, span: Span) -> dict[str, int]:
    return {
        "recording_id": recording_id,
        "channel": span.channel,
        "start_ms": span.start_ms,
        "end_ms": span.end_ms,
    }
