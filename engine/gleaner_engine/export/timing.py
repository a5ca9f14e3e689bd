"""Word and phone times for the lines of an export, from forced alignment."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

from gleaner_engine.blobs import Blobs, Digest, read_blob
from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.export.options import Summary
from gleaner_engine.export.transcribed import Line, Transcribed, Word
from gleaner_engine.features.cache_settings import cache_budget_bytes, cache_dir
from gleaner_engine.transcript import GIVEN_RECIPE

if TYPE_CHECKING:
    from gleaner_engine.features.cache import FeatureCache
    from gleaner_engine.model import Model

Aligner: TypeAlias = Callable[[Sequence[Utterance]], Iterable[tuple[Utterance, tuple[Word, ...]]]]
"""Gives each utterance, in any order, with its words, or with none if its text can't fit its audio."""

_SECONDS_AT_ONCE = 1800
"""Short recordings are aligned together, since a model adapts to each speaker."""


def with_word_times(
    recordings: Iterable[Transcribed], align: Aligner | None, with_phones: bool, summary: Summary
) -> Iterator[Transcribed]:
    """A model's lines have word times already, and are aligned only `with_phones`."""
    for group in _groups(recordings):
        utterances = {
            _utterance(recording, line): None
            for recording in group
            for line in recording.lines
            if line.normalised and (line.is_human or with_phones)
        }
        timed = dict(align(list(utterances))) if align and utterances else {}
        for recording in group:
            lines = []
            for line in recording.lines:
                words = timed.get(_utterance(recording, line))
                summary.unaligned_lines += not words and (line.is_human or with_phones)
                lines.append(replace(line, words=_as_typed(line, words)) if words else line)
            yield replace(recording, lines=tuple(lines))


def _groups(recordings: Iterable[Transcribed]) -> Iterator[list[Transcribed]]:
    group: list[Transcribed] = []
    seconds = 0.0
    for recording in recordings:
        group.append(recording)
        seconds += sum(line.span.seconds for line in recording.lines)
        if seconds >= _SECONDS_AT_ONCE:
            yield group
            group, seconds = [], 0.0
    yield group


def _utterance(recording: Transcribed, line: Line) -> Utterance:
    return Utterance(line.span, recording.audio, line.speaker, line.normalised)


def _as_typed(line: Line, words: tuple[Word, ...]) -> tuple[Word, ...]:
    """Spelled as they were typed, where the two pair off. Notes and lone punctuation can prevent it."""
    typed = [own for own in line.text.split() if any(map(str.isalnum, own))]
    if len(typed) != len(words):
        return words
    return tuple(replace(word, word=own) for word, own in zip(words, typed, strict=True))


def aligner(blobs: Blobs, model: Digest, threads: int, report: Callable[[], None] = lambda: None) -> Aligner:
    """With a stored model, which is loaded only if something is aligned. `report` is called for each line."""

    @cache
    def loaded() -> "tuple[Model, FeatureCache]":
        from gleaner_engine.features.cache import FeatureCache
        from gleaner_engine.model import load_model

        features = FeatureCache(blobs, cache_dir(), cache_budget_bytes())
        return load_model(read_blob(blobs, model), "The model"), features

    def align(utterances: Sequence[Utterance]) -> Iterator[tuple[Utterance, tuple[Word, ...]]]:
        from gleaner_engine.segmentation.word_times import align_words

        if loaded()[0].card.recipe == GIVEN_RECIPE:  # A run that trained no model has none to align with.
            return
        for utterance, timed in align_words(loaded()[0], utterances, loaded()[1], threads):
            report()
            words = []
            for word in timed:
                phones = tuple((own.phone, own.start_ms, own.end_ms) for own in word.phones)
                words.append(Word(word.word, word.start_ms, word.end_ms, phones=phones))
            yield utterance, tuple(words)

    return align
