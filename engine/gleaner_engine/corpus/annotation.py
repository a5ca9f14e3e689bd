"""What every kind of transcript file comes down to: annotations of a recording."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from gleaner_engine.corpus.batch import Origin, SourceKind, TierSample
from gleaner_engine.corpus.marks import HUMAN, MACHINE, is_a_models
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.errors import InputError

MAX_ANNOTATIONS = 2_000_000
"""In one file: a table's rows, or the intervals of all tiers."""
TOO_MANY = f"It holds more than {MAX_ANNOTATIONS:,} annotations. Split it."

_TIME = re.compile(
    r"(?:(?:(\d{1,6}):)?(\d{1,6}):)?(-?(?:\d{1,15}(?:[.,]\d*)?|[.,]\d+)(?:e-\d+|e\+?0?\d)?) ?s?", re.I
)


@dataclass(frozen=True, slots=True)
class Annotation:
    source: str
    """The name of the file that holds it."""
    place: str
    """Where it is, for messages: "line 4 of metadata.csv"."""
    text: str = ""
    """As typed."""
    start_ms: int | None = None
    """None for the whole recording."""
    end_ms: int | None = None
    """None for the recording's end."""
    speaker: str | None = None
    channel: int | None = None
    origin: Origin = "human"
    metadata: Mapping[str, str] = field(default_factory=dict)
    anchor: Span | None = None
    """Where it lay in the user's own recording, if an export cut or converted its audio."""

    @property
    def is_transcript(self) -> bool:
        return self.origin != "machine" and bool(self.text.strip())


@dataclass(frozen=True, slots=True)
class Row:
    """A line of a table or manifest, which may name any recording."""

    path: str
    """As the row spells it."""
    annotation: Annotation
    fault: str | None = None
    """Why it can't be used."""


@dataclass(frozen=True)
class Document:
    """A file that is about one recording."""

    annotations: list[Annotation]
    kind: SourceKind | None = None
    media: tuple[tuple[str, int], ...] = ()
    """The files that it links to, sound first, each with the time in it at which annotation begins."""
    tiers: tuple[str, ...] = ()
    unused_tiers: tuple[str, ...] = ()
    """Those that hold text and were not taken."""
    presumed: tuple[TierSample, ...] = ()
    """Those that were taken only for want of a rival."""


def milliseconds(time: str) -> int:
    """From seconds, with a point or a comma, or from a clock time such as 1:02:03.5."""
    found = _TIME.fullmatch(time.strip())
    if not found:
        raise InputError(f"{time[:30]!r} is not a time. Write seconds, as in 62.5, or 0:01:02.5.")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in found.groups("0"))
    return round(1000 * (3600 * hours + 60 * minutes + seconds))


def origin_of(text: str, mark: str | None) -> Origin:
    """`mark` is what an export wrote beside the text, if the file is one."""
    mark = (mark or "").strip().lower()
    if mark.startswith(MACHINE):
        return "machine" if mark == MACHINE or is_a_models(text, mark) else "correction"
    return "exported" if mark == HUMAN else "human"
