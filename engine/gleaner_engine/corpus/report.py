"""The report on a batch: what came in, how it is spelled, how it sounds, and what stays out."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

from gleaner_engine.corpus.assembly import why_set_aside
from gleaner_engine.corpus.batch import Batch, Rejection, Role, Spelling, TierSample
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.utterance import Span, Utterance

MOST_LISTED = 100
"""Of speakers, notes removed, rare characters, and recordings that are clipped or noisy."""
_CLIPPED_SHARE = 0.001
_NOISY_DB = 10


@dataclass(frozen=True)
class RareCharacter:
    character: str
    name: str
    count: int
    word: str
    file: str
    """The first word that has it, and where."""


@dataclass(frozen=True)
class Stretch:
    audio: str
    channel: int
    start: float
    end: float
    reason: str


@dataclass
class Report:
    role: Role
    recordings: int = 0
    utterances: int = 0
    seconds: float = 0.0
    """Of all the utterances, those set aside too."""
    hours: dict[str, float] = field(default_factory=dict)
    """Of seed, dev, pool and set_aside."""
    speaker_count: int = 0
    speakers: dict[str, float] = field(default_factory=dict)
    """The seconds of those who speak most."""
    corrections: int = 0
    machine_lines: int = 0
    """A model's lines that came back edited, and unchanged."""
    alphabet: dict[str, int] = field(default_factory=dict)
    rare_characters: list[RareCharacter] = field(default_factory=list)
    removed_characters: dict[str, int] = field(default_factory=dict)
    removed_notes: dict[str, int] = field(default_factory=dict)
    clipped: dict[str, float] = field(default_factory=dict)
    """The share of samples at full scale, in the recordings where that can be heard."""
    median_snr_db: float | None = None
    noisy: dict[str, float] = field(default_factory=dict)
    """The estimated SNR of the noisiest recordings."""
    set_aside: list[Stretch] = field(default_factory=list)
    also_in_dev: list[Stretch] = field(default_factory=list)
    """Audio that was given as dev and as seed or pool. It is kept out of training."""
    rejected: list[Rejection] = field(default_factory=list)
    notes: list[Rejection] = field(default_factory=list)
    unclear_tiers: list[TierSample] = field(default_factory=list)
    """What to choose from, for the files that were refused until their tiers are named."""

    def remarks(self) -> list[Rejection]:
        """The notes, and a line for each cause that keeps audio out of training."""
        causes: dict[str, list[Stretch]] = defaultdict(list)
        for stretch in (*self.set_aside, *self.also_in_dev):
            causes[stretch.reason].append(stretch)
        return self.notes + [
            Rejection(
                f"{first.audio} at {first.start} s",
                f"{reason} It stays out of training" + (f", with {len(more)} more." if more else "."),
            )
            for reason, (first, *more) in causes.items()
        ]


def report_on(
    batch: Batch, role: Role, normalise: Normaliser, is_dev: Callable[[Span], bool] | None = None
) -> Report:
    """`is_dev` tells the audio that other batches gave as dev."""
    report = Report(role, len(batch.recordings), len(batch.entries))
    report.rejected, report.notes = list(batch.rejected), list(batch.notes)
    report.unclear_tiers = sorted(batch.unclear_tiers, key=lambda tier: -tier.files)[:MOST_LISTED]
    seconds = dict.fromkeys(("seed", "dev", "pool", "set_aside"), 0.0)
    speakers: dict[str, float] = {}
    for entry in batch.entries:
        utterance = entry.utterance
        if reason := why_set_aside(entry, normalise):
            report.set_aside.append(stretch_of(utterance, reason))
        elif is_dev and entry.role != "dev" and is_dev(utterance.span):
            report.also_in_dev.append(stretch_of(utterance, f"It was given as {entry.role} and as dev."))
        seconds["set_aside" if reason else entry.role] += utterance.span.seconds
        if utterance.speaker:
            speakers[utterance.speaker] = round(
                speakers.get(utterance.speaker, 0) + utterance.span.seconds, 3
            )
    report.seconds = round(sum(seconds.values()), 3)
    report.hours = {name: round(own / 3600, 4) for name, own in seconds.items()}
    report.speaker_count, report.speakers = len(speakers), _first(speakers, -1)
    origins = Counter(entry.origin for entry in batch.entries)
    report.corrections, report.machine_lines = origins["correction"], origins["machine"]

    recordings = batch.recordings
    clipped = {own.audio: own.clipped_share for own in recordings if own.clipped_share >= _CLIPPED_SHARE}
    snr_db = {own.audio: own.snr_db for own in recordings if own.snr_db is not None}
    report.clipped = _first(clipped, -1)
    report.median_snr_db = round(median(snr_db.values()), 1) if snr_db else None
    report.noisy = _first({name: own for name, own in snr_db.items() if own < _NOISY_DB}, 1)

    spelling = batch.spelling
    report.alphabet = dict(sorted(spelling.alphabet.items()))
    report.rare_characters = _rare(spelling)
    report.removed_characters = dict((spelling.typed - spelling.alphabet).most_common())
    report.removed_notes = dict(spelling.notes.most_common(MOST_LISTED))
    return report


def stretch_of(utterance: Utterance, reason: str) -> Stretch:
    span = utterance.span
    return Stretch(utterance.audio, span.channel, span.start_ms / 1000, span.end_ms / 1000, reason)


def _first(figures: dict[str, float], sign: int) -> dict[str, float]:
    return dict(sorted(figures.items(), key=lambda own: sign * own[1])[:MOST_LISTED])


def _rare(spelling: Spelling) -> list[RareCharacter]:
    """Usually typos. A character is rare at one in 10,000, or in a small batch at two uses."""
    total = spelling.alphabet.total()
    most = min(max(2, total // 10_000), total // 200)
    return [
        RareCharacter(own, unicodedata.name(own, f"U+{ord(own):04X}"), count, *spelling.first_use[own])
        for own, count in spelling.alphabet.most_common()[::-1][:MOST_LISTED]
        if count <= most
    ]
