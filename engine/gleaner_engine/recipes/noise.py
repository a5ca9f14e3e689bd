"""The steps that estimate the signal-to-noise ratio of each of a round's recordings."""

from collections.abc import Sequence
from dataclasses import dataclass

from gleaner_engine import artifacts
from gleaner_engine.arrays import Floats
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.utterance import Corpus, Span, Utterance
from gleaner_engine.recipes.preparation import Prepared
from gleaner_engine.recipes.runner import Json, Workspace
from gleaner_engine.recipes.step import Plan, step
from gleaner_engine.unit_search.snr import estimate_snr

_BATCH_MS = 1_200_000


@dataclass(frozen=True)
class _Signal:
    """A recording, or one side of a call."""

    audio: str
    role: str
    last: Span
    """Of the utterances in it."""


def noise_report(plan: Plan, corpus: Prepared) -> list[Json]:
    batches = plan.one("Listing the recordings", list_signals(corpus.transcribed, corpus.shards))
    return [row for rows in plan.each("Measuring noise", list(map(measure_noise, batches))) for row in rows]


@step(version=1)
def list_signals(workspace: Workspace, transcribed: Digest, shards: Sequence[Digest]) -> list[Digest]:
    """Artifacts of `list[_Signal]`. A recording that is in several parts has the role of the first."""
    corpus = artifacts.load(workspace.blobs, Corpus, transcribed)
    pool = (own for shard in shards for own in artifacts.load(workspace.blobs, list[Utterance], shard))
    signals: dict[tuple[Digest, int], _Signal] = {}
    for role, utterances in (("seed", corpus.seed), ("dev", corpus.dev), ("pool", pool)):
        for own in utterances:
            key = own.span.recording, own.span.channel if own.span.alone else 0
            first = signals.get(key, _Signal(own.audio, role, own.span))
            signals[key] = _Signal(first.audio, first.role, max(first.last, own.span, key=lambda s: s.end_ms))
    batches: dict[int, list[_Signal]] = {}
    elapsed_ms = 0
    for signal in signals.values():
        batches.setdefault(elapsed_ms // _BATCH_MS, []).append(signal)
        elapsed_ms += signal.last.end_ms
    return [artifacts.save(workspace.blobs, list[_Signal], batch) for batch in batches.values()]


@step(version=1)
def measure_noise(workspace: Workspace, batch: Digest) -> list[Json]:
    """Of whole recordings, since the pauses between utterances tell most about the noise."""
    # Here, so that the engine imports without PyAV.
    from gleaner_engine.corpus.audio import Blocks, signal_of

    signals, rows = artifacts.load(workspace.blobs, list[_Signal], batch), []
    for number, signal in enumerate(signals):

        def heard(channels: Floats, number: int = number) -> Floats:
            workspace.report(number / len(signals))
            return signal_of(signals[number].last, channels)

        with workspace.blobs.open(signal.last.recording) as file:
            blocks = Blocks(file)
            snr = estimate_snr(map(heard, blocks))
        rows.append(
            {
                "audio": signal.audio,
                "channel": signal.last.channel,
                "role": signal.role,
                "seconds": blocks.duration_ms / 1000,
                "nist_db": snr and snr.nist_db,
                "wada_db": snr and snr.wada_db,
            }
        )
    return rows
