"""What the service asks of the workers: the stored requests of their jobs."""

from dataclasses import dataclass

from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.batch import Role
from gleaner_engine.recipes.runner import Json
from gleaner_engine.recipes.source_parameters import Source


@dataclass(frozen=True, slots=True)
class StoredFile:
    name: str
    """As the client sent it. It is not yet safe to use as a path."""
    digest: Digest


@dataclass(frozen=True)
class BatchRequest:
    role: Role
    files: tuple[StoredFile, ...]
    tiers: tuple[str, ...] = ()
    """Globs that name the transcription tiers of annotation files."""
    path: str | None = None
    """A folder or an S3 prefix to read where it is, in place of `files`."""
    tiers_if_unclear: tuple[str, ...] = ()
    """A person's answer to an earlier batch of the same files."""


@dataclass(frozen=True)
class TranscriptionRequest:
    model_id: int
    files: tuple[StoredFile, ...]


@dataclass(frozen=True)
class RoundRequest:
    recipe: str
    parameters: Json
    """All of them, so that new defaults don't change a round that is under way."""
    batches: tuple[int, ...] | None = None
    """The batches of the pool to use. None stands for all."""
    sources: tuple[Source, ...] = ()


@dataclass(frozen=True)
class CheckRequest:
    encoder: str | None
    """None for GMM-HMMs."""


@dataclass(frozen=True)
class ComparisonRequest:
    first_model_id: int
    second_model_id: int


@dataclass(frozen=True)
class BorrowingRequest:
    name: str
    promote: bool
