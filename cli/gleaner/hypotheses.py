"""`--hypotheses`: other recognisers' transcripts of a run's audio."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gleaner.inputs import MOST_LISTED, ReadInputs
from gleaner.terminal import listed
from gleaner_engine.blobs import Blobs
from gleaner_engine.corpus.batch import Batch
from gleaner_engine.corpus.hypotheses import GivenTranscript, KnownRecording, read_given, save_systems
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.errors import InputError


def with_hypotheses(
    read: ReadInputs, paths: Sequence[Path], normalise: Normaliser, blobs: Blobs, scratch: Path
) -> ReadInputs:
    recordings = (own for _, batch in read.batches for own in batch.recordings)
    known = [KnownRecording(own.audio, own.digest, own.duration_ms) for own in recordings]
    transcripts, batches = list[GivenTranscript](), list(read.batches)
    for path in paths:
        found, rejected = read_given(path, scratch, lambda _: known)
        if not found:
            cause = listed(rejected, MOST_LISTED) or ["  It is empty."]
            raise InputError("\n".join([f"Nothing in {path} can be used as hypotheses.", *cause]))
        # Two recognisers may well have written files of one name.
        folder = path if path.is_dir() else path.parent
        transcripts += (replace(own, file=(folder / own.file).as_posix()) for own in found)
        batches.append(("hypotheses", Batch(rejected=tuple(rejected))))
    corpus = replace(read.corpus, hypotheses=save_systems(blobs, transcripts, normalise))
    return replace(read, corpus=corpus, batches=batches)
