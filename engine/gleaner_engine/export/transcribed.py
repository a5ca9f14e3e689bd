"""What every writer is given: a recording with its lines, and the choice of which lines go out."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby

from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.assembly import why_set_aside
from gleaner_engine.corpus.batch import Entry
from gleaner_engine.corpus.marks import HUMAN, MACHINE, mark_of
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.unspaced import join_words, split_words
from gleaner_engine.corpus.utterance import LONGEST_WHOLE_SECONDS, Span
from gleaner_engine.export.options import ExportOptions, Summary
from gleaner_engine.selection.promise import Thresholds
from gleaner_engine.transcript import Hypothesis


@dataclass(frozen=True, slots=True)
class Word:
    word: str
    start_ms: int
    end_ms: int
    confidence: float | None = None
    selected: bool = True
    phones: tuple[tuple[str, int, int], ...] = ()
    """Each unit, with its start and end."""


@dataclass(frozen=True, slots=True)
class Line:
    span: Span
    speaker: str | None
    text: str
    """A person's as typed, or a model's."""
    normalised: str
    """As the engine has it, with spaces between words in any script."""
    role: str
    confidence: float | None = None
    """A person's line has none."""
    selected: bool = True
    """A person's line is, unless it is unfit to learn from."""
    words: tuple[Word, ...] = ()
    metadata: Mapping[str, str] = field(default_factory=dict)
    source: str | None = None
    """The name of the user's file that holds it."""

    @property
    def channel(self) -> int:
        return self.span.channel

    @property
    def start_ms(self) -> int:
        return self.span.start_ms

    @property
    def end_ms(self) -> int:
        return self.span.end_ms

    @property
    def is_human(self) -> bool:
        return self.confidence is None

    @property
    def origin(self) -> str:
        return HUMAN if self.is_human else MACHINE

    @property
    def mark(self) -> str:
        return HUMAN if self.is_human else mark_of(self.text)

    def at(self, start_ms: int, end_ms: int) -> "Line":
        return replace(self, span=replace(self.span, start_ms=start_ms, end_ms=end_ms))


@dataclass(frozen=True, slots=True)
class Original:
    """The user's own file, to which an export adds tiers."""

    name: str
    digest: Digest
    kind: str
    offset_ms: int = 0
    """Time in the recording is time in the file plus this."""
    tiers: tuple[str, ...] = ()
    """Those that hold its transcripts."""


@dataclass(frozen=True, slots=True)
class Transcribed:
    audio: str
    digest: Digest
    duration_ms: int
    lines: tuple[Line, ...]
    originals: tuple[Original, ...] = ()
    """Oldest first."""

    def original(self, kind: str) -> Original | None:
        return next((own for own in reversed(self.originals) if own.kind == kind), None)


def human_line(entry: Entry, normalise: Normaliser) -> Line:
    utterance = entry.utterance
    is_fit = utterance.span.seconds <= LONGEST_WHOLE_SECONDS and not why_set_aside(entry, normalise)
    texts = entry.text_as_typed or utterance.text or "", split_words(utterance.text or "")
    return Line(
        utterance.span, utterance.speaker, *texts, entry.role, None, is_fit, (), entry.metadata, entry.source
    )


def whole_or_pieces(whole: Line, pieces: Sequence[Line]) -> Sequence[Line]:
    """A person's long line goes out as the pieces that it was cut into, which have times of their own.

    They lack the words that matched no audio. Rather than lose those, a line that is short enough to be of
    use goes out whole.
    """
    is_complete = "".join(word for own in pieces for word in own.text.split()) == "".join(whole.text.split())
    return pieces if is_complete or whole.span.seconds > LONGEST_WHOLE_SECONDS else [whole]


def machine_line(hypothesis: Hypothesis, metadata: Mapping[str, str]) -> Line:
    """It is not selected until `selected_at` says so."""
    utterance, spelled = hypothesis.utterance, [token.word for token in hypothesis.tokens]
    words = tuple(
        Word(own.word, own.start_ms, own.end_ms, own.confidence, False) for own in hypothesis.tokens
    )
    texts = join_words(spelled), " ".join(spelled)
    return Line(
        utterance.span, utterance.speaker, *texts, "pool", hypothesis.confidence, False, words, metadata
    )


def selected_at(thresholds: Thresholds, line: Line) -> Line:
    if line.confidence is None:
        return line
    words = tuple(replace(own, selected=(own.confidence or 0) >= thresholds.word) for own in line.words)
    return replace(line, selected=line.confidence >= thresholds.line, words=words)


def chosen(recording: Transcribed, options: ExportOptions, summary: Summary) -> Transcribed:
    """With the lines that were asked for, in order of time. A person's line replaces a model's."""
    # What was given as both seed and dev goes out once, as dev.
    by_role = sorted((line for line in recording.lines if line.is_human), key=lambda own: own.role == "dev")
    human = list({(line.span, line.speaker, line.text): line for line in by_role}.values())
    lines = list(human)
    if options.include != "human":
        for channel in {line.channel for line in recording.lines}:
            heard = (own for own in human if own.channel == channel)
            is_replaced = covered_by((own.start_ms, own.end_ms) for own in heard)
            lines += [
                line
                for line in recording.lines
                if line.channel == channel
                and not line.is_human
                and not is_replaced(line.start_ms, line.end_ms)
            ]
    lines = [line for line in lines if line.text.strip()]
    if options.include == "selected":
        unselected = [line for line in lines if not line.selected]
        summary.unselected_lines += len(unselected)
        lines = [line for line in lines if line.selected]
        if options.level == "word":
            lines += [run for line in unselected if not line.is_human for run in _selected_runs(line)]
    return replace(
        recording, lines=tuple(sorted(lines, key=lambda own: (own.start_ms, own.end_ms, own.channel)))
    )


def covered_by(times: Iterable[tuple[int, int]]) -> Callable[[int, int], bool]:
    """A test of whether a stretch shares with one of these more than half of the shorter of the two."""
    ordered = sorted(times)
    reach = list(accumulate((end for _, end in ordered), max))

    def is_covered(start_ms: int, end_ms: int) -> bool:
        near = ordered[bisect_left(reach, start_ms) : bisect_left(ordered, (end_ms,))]
        return any(
            2 * (min(end, end_ms) - max(start, start_ms)) > min(end - start, end_ms - start_ms)
            for start, end in near
        )

    return is_covered


def _selected_runs(line: Line) -> Iterator[Line]:
    for is_selected, run in groupby(line.words, lambda word: word.selected):
        words = tuple(run)
        if is_selected and words[-1].end_ms > words[0].start_ms:
            yield replace(
                line.at(words[0].start_ms, words[-1].end_ms),
                text=join_words(word.word for word in words),
                normalised=" ".join(word.word for word in words),
                confidence=sum(word.confidence or 0 for word in words) / len(words),
                selected=True,
                words=words,
            )
