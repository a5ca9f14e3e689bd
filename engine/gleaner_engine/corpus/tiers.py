"""Which tiers of an ELAN or TextGrid file are transcription. Where that isn't plain, the user is asked."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import combinations
from statistics import median

import numpy as np

from gleaner_engine.corpus.annotation import Annotation, Document
from gleaner_engine.corpus.batch import SourceKind, TierSample
from gleaner_engine.corpus.marks import OwnTier, TimedMarks
from gleaner_engine.errors import InputError

MAX_TIERS = 1000
_SAMPLES, _SAMPLE_LETTERS = 3, 120

_TRANSLATION = re.compile(r"transl.*|tradu.*|übersetz.*|перевод.*|terjemah.*|.*翻译.*|.*翻訳.*")
# What the words of a tier's name say that it holds, from the least like a transcription to the most.
_OTHER, _PHONES, _WORDS, _UNKNOWN, _SPEECH, _TRANSCRIPTION = range(6)
_NAMES = {
    _OTHER: re.compile(
        rf"{_TRANSLATION.pattern}|free|gloss?(es|e|a|ing)?|gls|"
        r"morph.*|notes?|notas?|comments?|commentaires?|comentarios?|remarks?|markers?|gest(ures?)?|gaze|"
        r"events?|noises?|pitch|tones?|title|segnum|punct|lemma|language|lang|topic|reference"
    ),
    _PHONES: re.compile(r"phones?|phonemes?|syllables?"),
    _WORDS: re.compile(r"words?|mots?|palabras?|tokens?"),
    _TRANSCRIPTION: re.compile(r"tx|txt|trs|trans[ck]ri.*|trascri.*|ort|orth|orth?ogra.*|транскрип.*"),
    _SPEECH: re.compile(r"text[eo]?|utt|utterances?|phrases?|sentences?|speech|ipu"),
}
_ABBREVIATION = re.compile(r"ft[a-z]?|f[nr]e|tl|trl|lit|g[el]|gn|mb|ps|pos|nt|ref|id")
"""Toolbox's markers. In capitals they may be a speaker's initials."""
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+(?![^\W\dA-Z_])|[^\W\d_]+")
_NOBODY = {"", "default", "silences"}
"""What ELAN and Praat name a tier themselves."""
PAUSES = {"sil", "sp", "<sil>", "<eps>", "<p:>", "<p>", "#", "_"}
_LONGEST_PHRASE_MS = 20_000


@dataclass(frozen=True, eq=False)
class Tier:
    name: str
    annotations: list[Annotation]
    """In the order of time, empty ones too."""
    participant: str | None = None
    type: str = ""
    ancestors: tuple[str, ...] = ()
    is_controlled: bool = False
    """Whether its labels come from a fixed list."""

    @cached_property
    def filled(self) -> list[Annotation]:
        return [own for own in self.annotations if own.is_transcript]

    @cached_property
    def speaker(self) -> str | None:
        return self.participant or self._who_and_what[0].strip() or None

    @cached_property
    def named_as(self) -> int:
        return _named_as(self._who_and_what[1])

    @cached_property
    def _who_and_what(self) -> tuple[str, str]:
        """From a name such as tx@Ana, Ana - words or Translation - Ana."""
        if "@" in self.name:
            return self.name.rpartition("@")[2], self.name.partition("@")[0]
        first, _, last = self.name.rpartition(" - ")
        is_turned = _named_as(last) == _UNKNOWN != _named_as(first) or names_a_translation(first)
        return (last, first) if is_turned else (first, last)

    @cached_property
    def rank(self) -> int:
        by_type = _named_as(self.type)
        labels = [own.text.strip() for own in self.filled]
        stems = {re.sub(r"\d+[a-z]?$", "", label) for label in labels}
        # Such as story.001 and story.002. One label alone may be a word with tone numbers.
        is_numbering = len(stems) == 1 and (len(set(labels)) > 1 or bool(re.search(r"0\d+$", labels[0])))
        if self.is_controlled or _OTHER in (self.named_as, by_type):
            return _OTHER
        if is_numbering and self.named_as in (_UNKNOWN, _SPEECH):
            return _OTHER
        return by_type if self.named_as == _UNKNOWN else self.named_as

    @cached_property
    def times(self) -> np.ndarray:
        return np.array([(own.start_ms, own.end_ms) for own in self.filled or self.annotations]).reshape(
            -1, 2
        )


class UnclearTiers(InputError):
    """A person must say which tiers are the transcription."""

    def __init__(self, message: str, samples: Iterable[TierSample]) -> None:
        super().__init__(message)
        self.samples = list(samples)


def document_of(
    tiers: Sequence[Tier],
    globs: Sequence[str],
    marks: TimedMarks,
    kind: SourceKind,
    earlier: Sequence[str] = (),
) -> Document:
    """From the chosen tiers, and those that an export added. `earlier` names the ones chosen before it."""
    if len(tiers) > MAX_TIERS:
        raise InputError(f"It has more than {MAX_TIERS} tiers. Save a copy with fewer.")
    ours = {tier: own for tier in tiers if (own := _own(tier))}
    names = {tier.name for tier in ours}
    theirs = [tier for tier in tiers if tier not in ours and names.isdisjoint(tier.ancestors)]
    if globs:
        chosen = [tier for tier in theirs if any(_matches(tier.name, glob) for glob in globs)]
        if not chosen and not ours:
            raise UnclearTiers(
                f"No tier matches {' or '.join(globs)}. Its tiers are {_listed(theirs)}.", _samples(theirs)
            )
    else:
        chosen = [tier for tier in theirs if tier.name in earlier] or _choose(theirs, bool(ours))

    returned = [line for tier, own in ours.items() for line in _returned(tier, own, marks)]
    # A person's line in an export that has the times of one of their own is a later form of it.
    revised = {(line.start_ms, line.end_ms) for line in returned if line.origin == "exported"}
    annotations = [
        replace(line, speaker=_speaker(tier, len(chosen) > 1))
        for tier in chosen
        for line in _phrases(tier)
        if (line.start_ms, line.end_ms) not in revised
    ]
    unused = tuple(tier.name for tier in theirs if tier.filled and tier not in chosen)
    presumed = _samples(own for own in chosen if own.rank == _UNKNOWN and not (globs or own.name in earlier))
    return Document(annotations + returned, kind, (), tuple(tier.name for tier in chosen), unused, presumed)


def _choose(tiers: Sequence[Tier], may_be_none: bool) -> list[Tier]:
    """Tiers that share a speaker or their times are rivals, and only a name can settle which is taken."""
    possible = [tier for tier in tiers if tier.rank > _PHONES and tier.annotations]
    is_named = any(tier.rank > _UNKNOWN for tier in tiers)
    rivals = [pair for pair in combinations(possible, 2) if _are_rivals(*pair)]
    beaten = {loser for pair in rivals for winner, loser in (pair, pair[::-1]) if _beats(winner, loser)}
    # If fr@Ana is no transcription, then neither is fr@Bo, although Bo may have no other tier.
    kinds = {tier.name.partition("@")[0] for tier in beaten if tier.rank == _UNKNOWN and "@" in tier.name}
    beaten |= {tier for tier in possible if tier.name.partition("@")[0] in kinds}
    chosen = [tier for tier in possible if tier not in beaten]
    filled = [tier for tier in chosen if tier.filled]
    has_others = is_named or any(tier.speaker for tier in chosen)
    is_unclear = (
        any(beaten.isdisjoint(pair) and (pair[0].filled or pair[1].filled) for pair in rivals)
        or (has_others and any(tier.rank == _UNKNOWN and not tier.speaker for tier in filled))
        or (not chosen and not may_be_none and any(tier.filled for tier in tiers))
    )
    if is_unclear:
        example = (filled or tiers)[0].name
        raise UnclearTiers(
            f"It isn't clear which of its tiers are the transcription: {_listed(tiers)}. "
            f"Name them with the tier option, as in --tier {example!r}, where * stands for any text.",
            _samples(tiers),
        )
    return chosen


def _are_rivals(one: Tier, other: Tier) -> bool:
    if one.name in other.ancestors or other.name in one.ancestors:
        return True
    if one.speaker and other.speaker:
        if one.speaker == other.speaker:
            return True
        if one.rank == other.rank == _TRANSCRIPTION:
            return False
    # Speakers take turns, but a translation runs beside what it translates.
    return _share_beside(one, other) > 0.7 or (
        not (one.speaker and other.speaker) and _share_within(one, other)
    )


def _share_beside(one: Tier, other: Tier) -> float:
    """The share of the shorter tier's annotations that begin and end about when one of the other's does."""
    few, many = sorted((one.times, other.times), key=len)
    nearest = many[np.searchsorted(many[:, 0], few[:, 0] - 200).clip(max=len(many) - 1)]
    return float((np.abs(nearest - few) <= 200).all(axis=1).mean())


def _share_within(one: Tier, other: Tier) -> bool:
    """Whether each tier is annotated for most of the time that the other is, or one is the other's words."""
    lengths = [np.diff(tier.times).sum() for tier in (one, other)]
    elapsed = np.cumsum(np.diff(one.times))
    so_far = np.stack([elapsed - np.diff(one.times)[:, 0], elapsed], axis=1)
    shared = np.diff(np.interp(other.times, one.times.ravel(), so_far.ravel())).sum()
    return bool(shared > 0.8 * min(lengths) and (one.rank != other.rank or shared > 0.4 * max(lengths)))


def _beats(one: Tier, other: Tier) -> bool:
    if one.rank == _TRANSCRIPTION or other.rank == _WORDS:
        return one.rank > other.rank and (bool(one.filled) or one.rank == _TRANSCRIPTION)
    is_above = one.name in other.ancestors and bool(one.filled)
    return one.rank == _SPEECH and (is_above or not other.filled) and other.rank < _TRANSCRIPTION


def _named_as(name: str) -> int:
    words = _NAME_WORD.findall(name)
    if any(_ABBREVIATION.fullmatch(word) for word in words):
        return _OTHER
    matched = (rank for rank, names in _NAMES.items() if any(names.fullmatch(own.lower()) for own in words))
    return next(matched, _UNKNOWN)


def names_a_translation(name: str) -> bool:
    return any(_TRANSLATION.fullmatch(word.lower()) for word in _NAME_WORD.findall(name))


def _speaker(tier: Tier, is_one_of_several: bool) -> str | None:
    name = tier.name.strip()
    is_a_name = is_one_of_several or (tier.named_as == _UNKNOWN and name not in _NOBODY)
    return tier.speaker or (name if is_a_name else None) or None


def _phrases(tier: Tier) -> list[Annotation]:
    """A tier of single words is taken as the phrases that they make between pauses."""
    is_of_words = (
        len(tier.filled) > 1
        and (tier.rank == _WORDS or all(len(own.text.split()) == 1 for own in tier.filled))
        and median(np.diff(tier.times)[:, 0]) < 800
    )
    if not is_of_words:
        return tier.annotations
    phrases: list[Annotation] = []
    for word in (own for own in tier.filled if own.text.strip() not in PAUSES):
        assert word.start_ms is not None and word.end_ms is not None
        last = phrases[-1] if phrases else None
        if (
            last
            and word.start_ms - (last.end_ms or 0) < 150
            and word.end_ms - (last.start_ms or 0) <= _LONGEST_PHRASE_MS
        ):
            phrases[-1] = replace(last, text=f"{last.text} {word.text}", end_ms=word.end_ms)
        else:
            phrases.append(word)
    return phrases


def _own(tier: Tier) -> OwnTier | None:
    """By its name or, if a person renamed it, by its type."""
    return OwnTier.named(tier.name) or (None if tier.ancestors else OwnTier.named(tier.type))


def _returned(tier: Tier, own: OwnTier, marks: TimedMarks) -> list[Annotation]:
    if own.kind not in ("machine", "human"):
        return []
    lines = []
    for line in tier.annotations:
        is_unchanged = not line.text.strip() or marks.is_a_models(
            line.text, line.start_ms or 0, line.end_ms or 0
        )
        line = replace(line, speaker=tier.participant or own.speaker, channel=own.channel)
        if own.kind == "human":
            lines.append(replace(line, origin="exported"))
        else:
            lines.append(replace(line, origin="machine" if is_unchanged else "correction"))
    return lines


def _matches(name: str, glob: str) -> bool:
    name, glob = (unicodedata.normalize("NFC", own).strip().casefold() for own in (name, glob))
    return name == glob or fnmatchcase(name, glob)


def _samples(tiers: Iterable[Tier]) -> tuple[TierSample, ...]:
    return tuple(
        TierSample(
            tier.name, tuple(own.text[:_SAMPLE_LETTERS] for own in tier.filled[:_SAMPLES]), len(tier.filled)
        )
        for tier in tiers
        if tier.filled
    )


def _listed(tiers: Sequence[Tier]) -> str:
    """Each with its first words, by which a person can tell them apart."""
    return ", ".join(
        f"{tier.name!r} ({' '.join(tier.filled[0].text[:30].split()) if tier.filled else 'empty'})"
        for tier in tiers
    )
