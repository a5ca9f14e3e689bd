"""What reading a batch of a user's files gives: what was taken, and what was refused and why."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.utterance import Utterance

Role: TypeAlias = Literal["seed", "dev", "pool", "text", "lexicon"]


@dataclass(frozen=True, slots=True)
class Rejection:
    file: str
    reason: str


@dataclass(frozen=True, slots=True)
class Recording:
    audio: str
    """The path as the user gave it, relative to the folder or archive."""
    file: Path
    """Where its untouched bytes can be read now."""
    digest: Digest
    duration_ms: int


@dataclass(frozen=True, slots=True)
class Entry:
    """An utterance, with what the engine has no use for but the user wants back."""

    utterance: Utterance
    text_as_typed: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    """The table's other columns."""


@dataclass(frozen=True)
class Resource:
    """A text, a lexicon or an ARPA model, in the form that `Corpus` names by digest."""

    file: str
    kind: Literal["text", "lexicon", "arpa"]
    data: bytes
    size: int
    """Sentences, pronunciations or n-grams."""


@dataclass(frozen=True)
class Batch:
    recordings: tuple[Recording, ...] = ()
    entries: tuple[Entry, ...] = ()
    resources: tuple[Resource, ...] = ()
    rejected: tuple[Rejection, ...] = ()
