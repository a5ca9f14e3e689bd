"""What reading a batch of a user's files gives: what was taken, and what was refused and why."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.normalising import Normalising
from gleaner_engine.corpus.utterance import Utterance

Role: TypeAlias = Literal["seed", "dev", "pool", "text", "lexicon"]
Origin: TypeAlias = Literal["human", "machine", "correction"]
SourceKind: TypeAlias = Literal["elan", "textgrid", "subtitles"]


@dataclass(frozen=True)
class ReadOptions:
    normalising: Normalising = field(default_factory=Normalising)
    tiers: tuple[str, ...] = ()
    """Globs for the transcription tiers. Without any, they are found or asked for."""
    annotations: bool = True
    """False passes over the transcript files that lie beside recordings."""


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
    clipped_share: float = 0.0
    snr_db: float | None = None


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
    """`machine` is a model's line that came back unchanged. It has no text."""
    is_overlapped: bool = False
    """Whether another annotation on its channel shares its time."""


@dataclass(frozen=True)
class Resource:
    """A text, a lexicon or an ARPA model, in the form that `Corpus` names by digest."""

    file: str
    kind: Literal["text", "lexicon", "arpa"]
    data: bytes
    size: int
    """Sentences, pronunciations or n-grams."""
    original: Path | None = None
    """The file as it was given."""


@dataclass(frozen=True)
class Batch:
    recordings: tuple[Recording, ...] = ()
    entries: tuple[Entry, ...] = ()
    resources: tuple[Resource, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    sources: tuple[Source, ...] = ()
    notes: tuple[Rejection, ...] = ()
    """What was taken otherwise than the user may expect."""
