"""Utterances, and the frozen corpus that is a round's only input."""

from dataclasses import dataclass, field

from gleaner_engine.blobs import Digest

SAMPLE_RATE = 16_000
"""Samples a second of everything that the engine hears."""
LONGEST_MS = 30_000
"""A longer span is cut into utterances before anything is learned from it."""
LONGEST_WHOLE_SECONDS = 120
"""A person's transcript up to this long is of use as one line. A longer one counts only by its pieces."""


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of one signal in a recording. It is an utterance's identity: no ids enter the engine."""

    recording: Digest
    channel: int
    start_ms: int
    end_ms: int
    alone: bool = field(default=False, compare=False)
    """The channel is heard by itself, as one side of a call is. Otherwise all channels are mixed."""

    @property
    def seconds(self) -> float:
        return (self.end_ms - self.start_ms) / 1000

    @property
    def key(self) -> str:
        return (
            f"{self.recording}:{self.channel}:{self.start_ms}:{self.end_ms}{':alone' if self.alone else ''}"
        )


@dataclass(frozen=True, slots=True)
class Utterance:
    span: Span
    audio: str
    """The recording's path as the user gave it, for messages and transcript lines."""
    speaker: str | None = None
    text: str | None = None
    """A person's transcript, normalised: words with one space between them."""

    @property
    def words(self) -> tuple[str, ...]:
        return tuple((self.text or "").split())


@dataclass(frozen=True, slots=True)
class Pronunciation:
    """A word, fragment or phone, and the units that it is said with."""

    word: str
    units: tuple[str, ...]


@dataclass(frozen=True)
class Corpus:
    """Everything that a round may learn from. The order of each part has no effect on the result."""

    seed: tuple[Utterance, ...] = ()
    dev: tuple[Utterance, ...] = ()
    pool: tuple[Utterance, ...] = ()
    texts: tuple[Digest, ...] = ()
    """Blobs of UTF-8 text, a normalised sentence on each line."""
    lexicons: tuple[Digest, ...] = ()
    """Artifacts of `list[Pronunciation]`. If none has units, words are said as they are spelled."""
    arpa: Digest | None = None
    """A UTF-8 ARPA file to use in place of a language model estimated from the texts."""
    digraphs: tuple[str, ...] = ()
    """Letters that are one unit together, where words are said as they are spelled."""
    biased: tuple[Span, ...] = ()
    """Seed that was corrected for what a model made of it. It is never held out, and never calibrates."""
    hypotheses: tuple[Digest, ...] = ()
    """Artifacts of `GivenSystem`: other recognisers' transcripts."""
