"""What searching, explaining the selection, checks and comparisons answer with. Field names are public."""

from typing import Literal

from gleaner_service.views import DevScore, KeptAtError, View


class Place(View):
    """Where in a line a word may be said. Times are seconds in the recording."""

    start: float
    end: float
    heard: str
    """What the model made of it, which may be spelled or spaced a little differently."""
    score: float
    is_written: bool
    """It is in the line's transcript, and not only among the rivals."""


class Excerpt(View):
    """A line, by where it is heard."""

    id: int
    """The utterance's."""
    recording_id: int
    audio: str
    channel: int
    start: float
    end: float
    speaker: str | None
    text: str


class Hit(Excerpt):
    origin: Literal["machine", "human"]
    score: float
    """From 0 to 1, to rank by. A person's line has 1."""
    places: list[Place]
    """Likeliest first. A person's line has none, since its words have no times."""


class Hits(View):
    items: list[Hit]
    next_cursor: str | None
    """A page may be short, or even empty, and still not be the last."""


class Alternative(View):
    text: str
    """What to write instead: a word, several, or none."""
    first: int
    count: int
    """It takes the place of so many of the line's words, from the one at `first`, which counts from 0."""
    probability: float


class Alternatives(View):
    items: list[Alternative]
    """Likeliest first. There are a few at most for each word."""


class Verdict(View):
    text: str
    confidence: float
    threshold: float | None
    """The least confidence that is selected. There is none if nothing can be promised."""
    selected: bool
    why: str
    """Why it is in the corpus or not, in a sentence or two."""
    is_trained_on: bool
    why_trained: str
    """Why a round would or would not learn from it."""


class Explanation(View):
    max_error: float | None
    line: Verdict
    words: list[Verdict]


class Curve(View):
    max_error: float
    """The error that is allowed now."""
    pool_hours: float
    items: list[KeptAtError]
    """For each whole percent of error, up to 50."""


class AllowedError(View):
    max_error: float


class UnitCounts(View):
    """How often a phone is said. The phones of an `encoder` model are letters."""

    unit: str
    seed: int
    pool: int
    """In all that the round transcribed."""
    selected: int
    """In the lines that are selected."""
    training: int
    """In what a round would learn from."""


class Coverage(View):
    round_id: int
    max_error: float
    items: list[UnitCounts]
    """The commonest in the pool first."""


class MarkedWord(View):
    word: str
    is_wrong: bool


class Doubt(Excerpt):
    """A person's transcript that the audio contradicts."""

    role: Literal["seed", "dev"]
    score: float
    """How much better something else fits the audio. It is for ranking within one check."""
    words: list[MarkedWord]
    """The transcript's, with those that fit worst marked."""
    heard: str
    """By a model that never learned from this line."""


class Doubts(View):
    job_id: int | None
    """The check that they come from. None if there has been none."""
    items: list[Doubt]
    """Worst first. Lines that have been changed since are left out."""
    next_cursor: str | None


class Reading(View):
    """What one model heard in a line."""

    errors: int
    """In words, with those that it left out."""
    words: list[MarkedWord]


class Difference(Excerpt):
    """A dev line that two models heard differently. `text` is the person's."""

    first: Reading
    second: Reading


class Comparison(View):
    first_model_id: int
    second_model_id: int
    first: DevScore
    second: DevScore
    """Both are on the dev set as it was when the job ran. Their `round_id` is that job."""
    lines: int
    first_wins: int
    second_wins: int
    """The lines in which each has fewer word errors than the other."""
    p_value: float
    """By a sign test, the chance of so uneven a count between equally good models."""
    items: list[Difference]
    """Those whose errors differ most come first."""
    next_cursor: str | None


class DevScores(View):
    items: list[DevScore]
    """Oldest first."""
