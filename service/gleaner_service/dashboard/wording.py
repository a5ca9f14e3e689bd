"""Figures and names as a linguist would say them."""

import math
import re
import unicodedata
from collections.abc import Callable
from datetime import datetime
from itertools import pairwise
from typing import Any

from gleaner_service.views import Job
from gleaner_store.tables.columns import now

ROLES = {
    "seed": ("Transcribed recordings", "Audio with its ELAN, Praat, subtitle or text files, or a table."),
    "pool": ("Recordings to transcribe", "Audio or video of any length, in any common format."),
    "dev": ("A test set", "Transcribed audio that is never learned from. Without one, a part is held out."),
    "text": ("Written text", "Anything in the language. It teaches words and their order."),
    "lexicon": ("A pronouncing dictionary", "Without one, words are taken to be said as they are spelled."),
    "hypotheses": ("Another recogniser's transcripts", "CTM or JSON lines, for recordings that are here."),
}
RECIPES = {
    "encoder": "The fewest errors. It downloads a pretrained speech model once, about 2 GB.",
    "hmm": "The quickest, with no download. It makes more errors.",
    "two-stage": "No download. Better than hmm when the same people speak throughout.",
    "fragments": "No download. It learns from the sure parts of words, which helps if many are new.",
    "multi-pass": "No download. Several systems listen in turn and vote, which is slow.",
    "unit-search": "Tries ways of modelling each sound, for little or noisy speech.",
    "cross-language": "Starts with no transcripts at all, from models of other languages.",
}
"""A recipe that is not here is described by its schema."""
FORMATS = {
    "elan": "ELAN",
    "textgrid": "Praat TextGrid",
    "csv": "Spreadsheet (CSV)",
    "srt": "Subtitles (SRT)",
    "vtt": "Subtitles (WebVTT)",
    "ctm": "Timed words (CTM)",
    "huggingface": "Hugging Face dataset",
    "kaldi": "Kaldi",
    "lhotse": "Lhotse",
    "nemo": "NeMo",
}
INCLUDES = {
    "selected": "People's lines and the selected ones",
    "all": "Every line, to correct elsewhere",
    "human": "People's lines alone",
}
RESOURCES = {"text": "sentence", "lexicon": "pronunciation"}
"""What the size of each kind counts. Any other has n-grams."""
STATES = {
    "queued": "Waiting",
    "running": "Running",
    "succeeded": "Done",
    "failed": "Failed",
    "cancelled": "Cancelled",
}
PREVIEW = {"rounds": 0, "hours": 0.02}
"""The parameters of a round that only shows a cross-language mapping."""
FAR_SOUND = 1.0
"""The distance beyond which a source's sound is a poor match."""
_LABELS = {
    "rounds": "Passes of self-training",
    "max_error": "Error allowed",
    "hours": "Hours of audio to use",
    "lm_order": "Language model order",
}


def label(name: str) -> str:
    return _LABELS.get(name) or name.replace("_", " ").capitalize()


def duration(seconds: float) -> str:
    if round(seconds) < 60:
        return f"{seconds:.0f} s" if seconds >= 9.5 or not seconds else f"{seconds:.1f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    if not hours:
        return f"{minutes} min" if minutes >= 10 else f"{round(seconds / 60, 1):g} min"
    return f"{hours} h {minutes} min" if minutes and hours < 100 else f"{hours:,} h"


def clock(seconds: float) -> str:
    """A time in a recording."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    head = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{head}:{tenths / 10:04.1f}"


def percent(share: float, digits: int = 0) -> str:
    return f"{round(100 * share, digits):g}%"


def number(count: int) -> str:
    return f"{count:,}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else noun + 's'}"


def size(count: int) -> str:
    unit, name = (1e9, "GB") if count >= 1e9 else (1e6, "MB") if count >= 1e6 else (1e3, "kB")
    return f"{count / unit:.1f} {name}"


def ago(moment: datetime) -> str:
    """It needs no time zone, which the server doesn't know."""
    seconds = (now() - moment).total_seconds()
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def time_left(job: Job) -> str:
    """At the pace so far. Early on, that says nothing."""
    elapsed = (now() - job.started_at).total_seconds() if job.started_at else 0
    if job.progress < 0.05 or elapsed < 3:
        return "Working out the time left" if job.started_at else "Waiting its turn"
    left = elapsed * (1 - job.progress) / job.progress
    return "Under a minute left" if left < 50 else f"About {duration(60 * round(left / 60))} left"


def stage_name(stage: str) -> str:
    """A round's own rounds of self-training are passes here, as in its form."""
    return re.sub(r"\bround (?=\d)", "pass ", stage)


def stage_seconds(job: Job) -> list[float]:
    times = [*(stage.started_at for stage in job.stages), job.finished_at or now()]
    return [(end - start).total_seconds() for start, end in pairwise(times)]


def glyph(character: str) -> str:
    """A combining mark is shown on a dotted circle."""
    return f"◌{character}" if character and unicodedata.category(character[0]).startswith("M") else character


def holds_any(word: str, wanted: str) -> bool:
    """Whether a word of a search's result is one to point out."""
    own, *others = (unicodedata.normalize("NFC", text).casefold() for text in (word, *wanted.split()))
    return any(other in own for other in others)


def axis(most: float) -> list[float]:
    """Three to six round figures from 0, which reach `most`."""
    power = 10 ** math.floor(math.log10(max(most, 1) / 5))
    step = next(power * times for times in (1, 2, 5, 10, 20) if 5 * power * times >= max(most, 1))
    return [round(step * index, 6) for index in range(math.ceil(max(most, 1) / step) + 1)]


_FILTERS = (
    label,
    duration,
    clock,
    percent,
    number,
    counted,
    size,
    ago,
    time_left,
    stage_name,
    stage_seconds,
    glyph,
    holds_any,
    axis,
)
FILTERS: dict[str, Callable[..., Any]] = {own.__name__: own for own in _FILTERS}
