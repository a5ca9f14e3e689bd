"""What every kind of recogniser offers: one speaker's utterances in, lattices out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, runtime_checkable

from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.parallel import map_in_order
from gleaner_engine.search.lattice import Lattice, Weights

GROUP_SECONDS = 300
"""The most audio that is normalised and adapted together. It bounds memory, even for one speaker."""


class Recognizer(Protocol):
    @property
    def weights(self) -> Weights:
        """How to read this recogniser's lattices."""

    def units_of(self, word: str) -> tuple[str, ...]:
        """One way in which the recogniser would say the word, or nothing."""

    def recognize(self, spans: Sequence[Span], cache: FeatureCache) -> list[Lattice]:
        """A lattice for each of one speaker's spans. Several threads may call this at once."""


@runtime_checkable
class Grouping(Protocol):
    """A recogniser that chooses for itself what it hears together, such as by finding who is one speaker."""

    def groups(self, utterances: Iterable[Utterance], cache: FeatureCache) -> list[list[Utterance]]: ...


def groups_for(
    recognizer: Recognizer, utterances: Iterable[Utterance], cache: FeatureCache
) -> list[list[Utterance]]:
    return (
        recognizer.groups(utterances, cache)
        if isinstance(recognizer, Grouping)
        else speaker_groups(utterances)
    )


def recognize_all(
    recognizer: Recognizer, utterances: Iterable[Utterance], cache: FeatureCache, threads: int
) -> Iterator[tuple[Utterance, Lattice]]:
    """Each utterance with its lattice, speaker by speaker."""

    def recognize(group: list[Utterance]) -> Iterable[tuple[Utterance, Lattice]]:
        return zip(group, recognizer.recognize([utterance.span for utterance in group], cache), strict=True)

    for recognized in map_in_order(recognize, groups_for(recognizer, utterances, cache), threads):
        yield from recognized


def speaker_groups(
    utterances: Iterable[Utterance], most_seconds: float = GROUP_SECONDS
) -> list[list[Utterance]]:
    """Each speaker's utterances, in even groups of bounded length that depend on content alone.

    Where no speaker is named, a recording's channel stands in for one.
    """
    by_speaker: dict[tuple[str, str, int], list[Utterance]] = defaultdict(list)
    for utterance in utterances:
        span = utterance.span
        name = (utterance.speaker, "", 0) if utterance.speaker else ("", span.recording, span.channel)
        by_speaker[name].append(utterance)

    groups: list[list[Utterance]] = []
    for _, own in sorted(by_speaker.items()):
        own.sort(key=lambda u: (u.span.recording, u.span.channel, u.span.start_ms, u.span.end_ms))
        total = sum(utterance.span.seconds for utterance in own)
        parts: list[list[Utterance]] = [[] for _ in range(int(total // most_seconds) + 1)]
        elapsed = 0.0
        for utterance in own:
            parts[int(len(parts) * elapsed / (total + 1e-6))].append(utterance)
            elapsed += utterance.span.seconds
        groups += filter(None, parts)
    return groups


def packed_groups(utterances: Iterable[Utterance], least_seconds: float) -> Iterator[list[list[Utterance]]]:
    """Whole speaker groups, gathered until they make a piece of work that is worth handing out."""
    groups: list[list[Utterance]] = []
    seconds = 0.0
    for group in speaker_groups(utterances):
        groups.append(group)
        seconds += sum(utterance.span.seconds for utterance in group)
        if seconds >= least_seconds:
            yield groups
            groups, seconds = [], 0.0
    if groups:
        yield groups
