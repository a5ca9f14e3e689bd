"""What the use cases answer with. These are the API's schemas, and their field names are public."""

from datetime import datetime
from typing import Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from gleaner_engine.card import Score
from gleaner_engine.selection.decision import Reason
from gleaner_store.tables.models import EvaluationRow
from gleaner_store.tables.projects import KeyRole

JobKind: TypeAlias = Literal["batch", "round", "export", "transcription", "check", "comparison", "borrowing"]
JobState: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class View(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Empty(View):
    pass


class Key(View):
    id: int
    name: str
    role: KeyRole
    projects: list[str]
    """None for an admin, who has access to all."""
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    key: str
    """What goes after `Bearer`."""


class Keys(View):
    items: list[Key]
    next_cursor: str | None


class Amount(View):
    utterances: int = 0
    seconds: float = 0.0


class Project(View):
    name: str
    created_at: datetime


class ProjectDetails(Project):
    seed: Amount
    dev: Amount
    pool: Amount
    current_model_id: int | None


class Projects(View):
    items: list[Project]
    next_cursor: str | None


class Speaker(View):
    name: str
    seed: Amount
    dev: Amount
    pool: Amount


class Speakers(View):
    items: list[Speaker]
    next_cursor: str | None


class Recording(View):
    id: int
    audio: str
    """Its path, as it was first given."""
    digest: str
    """The SHA-256 of its file."""
    seconds: float
    batch_id: int


class Recordings(View):
    items: list[Recording]
    next_cursor: str | None


class Utterance(View):
    id: int
    recording_id: int
    batch_id: int
    role: Literal["seed", "dev", "pool"]
    audio: str
    channel: int
    start: float
    end: float
    speaker: str | None
    text: str | None
    """A person's transcript, normalised."""
    text_as_typed: str | None
    metadata: dict[str, Any]
    """The uploader's own columns."""


class Utterances(View):
    items: list[Utterance]
    next_cursor: str | None


class ResumableUpload(View):
    id: int
    name: str
    size: int
    offset: int
    """How many of its bytes the server has."""
    sha256: str | None
    expires_at: datetime


class ResumableUploads(View):
    items: list[ResumableUpload]
    next_cursor: str | None


class Source(View):
    id: int
    path: str
    created_at: datetime


class Sources(View):
    items: list[Source]


class JobStage(View):
    label: str
    started_at: datetime


class Job(View):
    id: int
    project: str
    kind: JobKind
    request: dict[str, Any] = {}
    """What was asked: a round's `recipe` and `parameters`, a batch's `role`, an export's options."""
    state: JobState
    progress: float = Field(ge=0, le=1)
    """It never goes backwards."""
    stage: str | None
    """What the job is doing, or was doing when it stopped."""
    stages: list[JobStage] = []
    """Those that a round has begun, in order. One whose results were reused is left out."""
    result: dict[str, Any] | None
    """A batch's report, with `rejected` files and their reasons, or a round's models and report."""
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Accepted(View):
    job: Job


class Jobs(View):
    items: list[Job]
    next_cursor: str | None


class Resource(View):
    id: int
    kind: Literal["text", "lexicon", "arpa"]
    file: str
    size: int
    """Sentences, pronunciations or n-grams."""
    batch_id: int


class Resources(View):
    items: list[Resource]


class TimedWord(View):
    word: str
    start: float
    end: float
    confidence: float


class TranscribedLine(View):
    """One utterance of audio that was sent to be transcribed."""

    audio: str
    channel: int
    start: float
    end: float
    speaker: str | None
    text: str
    confidence: float
    words: list[TimedWord]


class TranscribedLines(View):
    items: list[TranscribedLine]
    next_cursor: str | None


class Word(TimedWord):
    selected: bool
    training: Reason


class TranscriptLine(View):
    """One utterance. Times are seconds in its recording. The uploader's own columns follow these."""

    model_config = ConfigDict(extra="allow")

    id: int
    """The utterance's."""
    recording_id: int
    model_id: int | None
    """None for a person's line, or once the model is deleted."""
    origin: Literal["machine", "human"]
    audio: str
    channel: int
    start: float
    end: float
    speaker: str | None
    text: str
    confidence: float
    """The share of its true words that is expected to be right."""
    calibrated: bool
    """False where no checked speech backs a model's confidences, which then only rank lines."""
    selected: bool
    training: Reason | None
    """Why a round would or would not learn from a model's line."""
    words: list[Word]


class Transcripts(View):
    items: list[TranscriptLine]
    next_cursor: str | None


class Kept(View):
    threshold: float | None
    """The least confidence that is selected. There is none if nothing can be promised."""
    words: int
    hours: float


class KeptAtError(View):
    max_error: float
    lines: Kept
    words: Kept


class PromiseSummary(KeptAtError):
    is_calibrated: bool
    """Without checked speech nothing is promised, and nothing selected."""
    is_estimate: bool
    """Some of the pool's speakers have no checked speech."""
    evidence_words: int
    notes: list[str]
    by_error: list[KeptAtError]


class DevScore(View):
    wer: float
    """Word errors, in percent."""
    cer: float
    """Character errors, in percent."""
    words: int
    round_id: int
    """The job of the round that measured it. Dev can change from one round to the next."""

    @classmethod
    def of(cls, row: EvaluationRow) -> Self:
        score = Score(row.word_errors, row.words, row.character_errors, row.characters)
        return cls(wer=round(score.wer, 2), cer=round(score.cer, 2), words=row.words, round_id=row.round_id)


class Model(View):
    id: int
    version: int
    """Counts from 1 in each project."""
    current: bool
    withheld: bool
    """It learned from audio that has since been deleted, so it can't be downloaded."""
    origin: Literal["trained", "uploaded"]
    recipe: str
    parents: list[int]
    """The ids of those parents that the project has."""
    dev: DevScore | None
    """The latest score on this project's dev set. An uploaded model has none until a round starts from it."""
    human_seconds: float
    machine_seconds: float
    digest: str
    """The SHA-256 of its file."""
    round_id: int | None
    created_at: datetime


class Models(View):
    items: list[Model]


class Deletion(View):
    recordings: int
    utterances: int
    exports: int
    cancelled_jobs: list[int]
    """Rounds that were using what went."""
    models: list[Model]
    """Those that learned from it, which are now withheld."""


class Recipe(View):
    name: str
    default: bool
    parameters: dict[str, Any]
    """A JSON Schema."""


class Recipes(View):
    items: list[Recipe]
