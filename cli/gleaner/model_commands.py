"""`gleaner transcribe` and `gleaner arpa`: what can be done with a model file."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from gleaner.inputs import read_part
from gleaner.progress import progress
from gleaner.terminal import listed, say
from gleaner.transcripts import lines_in_order
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.cache_settings import cache_budget_bytes, cache_dir
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.language.arpa import write_arpa
from gleaner_engine.lines import transcript_line
from gleaner_engine.model import Model, load_model
from gleaner_engine.recipes.runner import Json
from gleaner_engine.transcript import Hypothesis


def print_transcripts(model_path: Path, path: Path, threads: int) -> None:
    model = _load(model_path)
    with tempfile.TemporaryDirectory(prefix="gleaner-") as folder:
        scratch = Path(folder)
        blobs = FolderBlobs(scratch / "blobs")
        cache = FeatureCache(blobs, cache_dir(), cache_budget_bytes())
        batch = read_part(path, "pool", blobs, scratch, threads)
        if batch.rejected:
            say("Refused:", *listed(batch.rejected))
        utterances = [entry.utterance for entry in batch.entries]
        results = _with_progress(model.transcribe(utterances, cache, threads), len(utterances))
        _print(lines_in_order(utterances, results, scratch))


def print_arpa(model_path: Path) -> None:
    _print(line.encode() for line in write_arpa(_load(model_path).language_model))


def _load(path: Path) -> Model:
    if not path.is_file():
        raise InputError(f"There is no model file named {path}. Give one that `gleaner run` wrote.")
    return load_model(path.read_bytes(), str(path))


def _with_progress(hypotheses: Iterable[Hypothesis], count: int) -> Iterator[tuple[Span, Json]]:
    with progress("Transcribing") as report:
        for done, hypothesis in enumerate(hypotheses, 1):
            report(done / count)
            yield hypothesis.utterance.span, transcript_line(hypothesis)


def _print(lines: Iterable[bytes]) -> None:
    sys.stdout.buffer.writelines(lines)
    sys.stdout.buffer.flush()
