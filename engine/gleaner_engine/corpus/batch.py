"""What reading a batch of a user's files gives: what was taken, and what was refused and why."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.decoded import Decoded
from gleaner_engine.corpus.normalising import Normaliser, Normalising
from gleaner_engine.corpus.utterance import Span, Utterance

Role: TypeAlias = Literal["seed", "dev", "pool", "text", "lexicon", "hypotheses"]
Origin: TypeAlias = Literal["human", "machine", "correction", "exported"]
SourceKind: TypeAlias = Literal["elan", "textgrid", "subtitles"]

_LONG_TEXT = 1000
JOINS_THE_POOL = "It has no transcript, so it joins the pool."


@dataclass(frozen=True)
class ReadOptions:
    normalising: Normalising = field(default_factory=Normalising)
    tiers: tuple[str, ...] = ()
    """Globs for the transcription tiers. Without any, they are found or asked for."""
    annotations: bool = True
    """False passes over the transcript files that lie beside recordings."""
    tiers_if_unclear: tuple[str, ...] = ()
    """A person's answer, for only those files whose tiers would be asked for."""


@dataclass(frozen=True, slots=True)
class Rejection:
    file: str
    reason: str


@dataclass(frozen=True, slots=True)
class TierSample:
    """A tier that may be the transcription, with enough of its text for a person to tell."""

    name: str
    texts: tuple[str, ...]
    annotations: int
    files: int = 1


@dataclass(frozen=True, slots=True)
class Recording:
    audio: str
    """The path as the user gave it, relative to the folder or archive."""
    file: Path
    """Where its untouched bytes can be read now."""
    digest: Digest
    duration_ms: int
    clipped_share: float = 0.0
    snr_db: float | None = None
    decoded: Decoded | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Source:
    """A user's own annotation of one recording, which is kept so that an export can add to it."""

    name: str
    file: Path
    digest: Digest
    kind: SourceKind
    recording: Digest
    offset_ms: int = 0
    """The time in the recording at which the file's times begin."""
    tiers: tuple[str, ...] = ()
    """Those that were taken as transcription."""


@dataclass(frozen=True, slots=True)
class Entry:
    """An utterance, with what the engine has no use for but the user wants back."""

    utterance: Utterance
    text_as_typed: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    """The table's other columns."""
    role: Role = "pool"
    """Seed or dev for a person's text, and pool for the rest, whatever the batch was given as."""
    source: str | None = None
    """The file that gave its times or text. None for audio that no file speaks of."""
    origin: Origin = "human"
    """From one of our exports: a model's line unchanged (it has no text) or edited, or a person's line."""
    is_overlapped: bool = False
    """Whether another annotation on its channel shares its time."""
    level_db: float | None = None
    anchor: Span | None = None
    """Its place in the user's own recording, if its audio is an export's clip or copy."""


@dataclass(frozen=True)
class Resource:
    """A text, a lexicon or an ARPA model, in the form that `Corpus` names by digest."""

    file: str
    kind: Literal["text", "lexicon", "arpa"]
    data: bytes
    size: int
    """Sentences, pronunciations or n-grams."""
    original: Path
    """The file as it was given."""


@dataclass
class Spelling:
    """The characters of a batch's text, before and after normalising."""

    alphabet: Counter[str] = field(default_factory=Counter)
    typed: Counter[str] = field(default_factory=Counter)
    """With their case folded, and without the notes."""
    notes: Counter[str] = field(default_factory=Counter)
    first_use: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The word and the file of each character."""

    def count(self, typed: str, normal: str, file: str, normalise: Normaliser) -> None:
        notes = normalise.notes(typed)
        self.notes.update(notes)
        self.typed.update(_characters(normalise.fold(normalise.without_notes(typed) if notes else typed)))
        self.alphabet.update(_characters(normal))
        if len(self.alphabet) > len(self.first_use):
            words = normal.split()
            for character in self.alphabet.keys() - self.first_use.keys():
                self.first_use[character] = next(word for word in words if character in word)[:40], file


def _characters(text: str) -> Mapping[str, int]:
    """But for spaces."""
    if len(text) < _LONG_TEXT:
        return Counter("".join(text.split()))
    counts = np.bincount(np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32))
    return {chr(own): int(counts[own]) for own in np.flatnonzero(counts) if not chr(own).isspace()}


@dataclass(frozen=True)
class Batch:
    recordings: tuple[Recording, ...] = ()
    entries: tuple[Entry, ...] = ()
    resources: tuple[Resource, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    sources: tuple[Source, ...] = ()
    notes: tuple[Rejection, ...] = ()
    """What was taken otherwise than the user may expect."""
    spelling: Spelling = field(default_factory=Spelling)
    unclear_tiers: tuple[TierSample, ...] = ()
    """Those of the files that were refused until their tiers are named."""

    def is_of_use(self, role: Role) -> bool:
        """Seed or dev of which no file says a thing is a mistake, although its audio could join the pool."""
        return bool(self.resources or self.sources) or any(
            own.source or role == "pool" for own in self.entries
        )

    def why_of_no_use(self, role: Role) -> list[Rejection]:
        """What to say after the rejections, for a batch that gave no transcript."""
        if role == "pool" or not self.recordings:
            return []
        reason = (
            "It has no transcript. Give it one in metadata.csv or in a file beside it, or put it in the pool."
        )
        notes = [note for note in self.notes if not note.reason.startswith(JOINS_THE_POOL)]
        return [*notes, Rejection(self.recordings[0].audio, reason)]
