"""`gleaner transcribe`, `gleaner align` and `gleaner arpa`: what can be done with a model file."""

import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from gleaner.inputs import parse_settings, read_part
from gleaner.progress import progress
from gleaner.terminal import listed, say
from gleaner.transcripts import lines_in_order
from gleaner_engine.corpus.batch import ReadOptions, Rejection, Role
from gleaner_engine.corpus.keeping import keeping_in
from gleaner_engine.corpus.unspaced import split_words
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.cache_settings import cache_budget_bytes, cache_dir
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.language.arpa import write_arpa
from gleaner_engine.lines import transcript_line
from gleaner_engine.model import Model, load_model
from gleaner_engine.recipes.runner import Json
from gleaner_engine.recipes.segmenting_parameters import SegmentingParameters
from gleaner_engine.search.given import require_hearing
from gleaner_engine.segmentation.matching import left_out, match_transcript
from gleaner_engine.segmentation.passages import is_long
from gleaner_engine.segmentation.splitting import passages_of, segment
from gleaner_engine.segmentation.word_times import align_words, aligned_line

T = TypeVar("T")


def print_transcripts(model_path: Path, path: Path, settings: Sequence[str], threads: int) -> None:
    parameters, model = _parameters(settings), _load(model_path)
    require_hearing(model.card, str(model_path))
    with _read(path, "pool", ReadOptions(annotations=False), threads) as (given, cache, scratch):
        utterances = given
        if any(map(is_long, given)):
            with progress("Segmenting") as report:
                utterances = segment(model.single, given, cache, parameters, threads, report)
        heard = {own.span.recording for own in utterances}
        silent = {own.audio: None for own in given if own.span.recording not in heard}
        _warn([Rejection(audio, "No speech was found in it.") for audio in silent])
        hypotheses = _counted("Transcribing", model.transcribe(utterances, cache, threads), len(utterances))
        mark = {} if model.calibration else {"calibrated": False}
        lines = ((own.utterance.span, transcript_line(own) | mark) for own in hypotheses)
        _print(lines_in_order(given, lines, scratch))


def print_alignments(
    model_path: Path, path: Path, options: ReadOptions, settings: Sequence[str], threads: int
) -> None:
    parameters, model = _parameters(settings), _load(model_path)
    with _read(path, "seed", options, threads) as (entries, cache, scratch):
        known = model.language_model.ids
        given = [replace(own, text=split_words(own.text, known)) for own in entries if own.text]
        utterances, warnings = [own for own in given if not is_long(own)], []
        if wholes := list(filter(is_long, given)):
            with progress("Finding speech and speakers") as report:
                passages = passages_of(wholes, cache, parameters, threads, report)
            for whole, own in passages.items():
                with progress(f"Cutting {whole.audio}") as report:
                    pieces = match_transcript(model.single, whole, own, cache, parameters, threads, report)
                utterances += pieces
                warnings += [Rejection(whole.audio, reason)] if (reason := left_out(whole, pieces)) else []

        def lines() -> Iterator[tuple[Span, Json]]:
            for own, words in _counted(
                "Aligning", align_words(model, utterances, cache, threads), len(utterances)
            ):
                if not words:
                    reason = f"The transcript at {own.span.start_ms / 1000} s is too long for its audio."
                    warnings.append(Rejection(own.audio, reason))
                yield own.span, aligned_line(own, words)

        _print(lines_in_order(given, lines(), scratch))
        _warn(warnings)


def print_arpa(model_path: Path) -> None:
    _print(line.encode() for line in write_arpa(_load(model_path).language_model))


def _load(path: Path) -> Model:
    if not path.is_file():
        raise InputError(f"There is no model file named {path}. Give one that `gleaner run` wrote.")
    return load_model(path.read_bytes(), str(path))


def _parameters(settings: Sequence[str]) -> SegmentingParameters:
    try:
        return SegmentingParameters.model_validate(parse_settings(settings, {}))
    except ValidationError as error:
        faults = " ".join(f"Parameter {fault['loc'][0]!r}: {fault['msg']}." for fault in error.errors())
        raise InputError(f"{faults} --set takes: {', '.join(SegmentingParameters.model_fields)}.") from error


@contextmanager
def _read(
    path: Path, role: Role, options: ReadOptions, threads: int
) -> Iterator[tuple[list[Utterance], FeatureCache, Path]]:
    """The utterances, their features, and a scratch folder."""
    home, budget_bytes = cache_dir(), cache_budget_bytes()
    with tempfile.TemporaryDirectory(prefix="gleaner-") as folder, keeping_in(home, budget_bytes) as keeping:
        scratch = Path(folder)
        blobs = FolderBlobs(scratch / "blobs")
        cache = FeatureCache(blobs, home, budget_bytes)
        batch = read_part(path, role, blobs, scratch, threads, options=options, keeping=keeping)
        if batch.rejected:
            say("Refused:", *listed(batch.rejected))
        utterances = [entry.utterance for entry in batch.entries]
        del batch  # It is most of the memory that many files take.
        yield utterances, cache, scratch


def _counted(label: str, items: Iterable[T], count: int) -> Iterator[T]:
    with progress(label) as report:
        for done, item in enumerate(items, 1):
            report(done / count)
            yield item


def _warn(warnings: Sequence[Rejection]) -> None:
    if warnings:
        say("Warnings:", *listed(warnings))


def _print(lines: Iterable[bytes]) -> None:
    sys.stdout.buffer.writelines(lines)
    sys.stdout.buffer.flush()
