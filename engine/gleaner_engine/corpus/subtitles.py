"""SRT and WebVTT subtitles, and the plain text that lies beside a recording."""

import html
import re
from dataclasses import replace
from itertools import pairwise, takewhile

from gleaner_engine.corpus.annotation import MAX_ANNOTATIONS, Annotation, Document, milliseconds, origin_of
from gleaner_engine.corpus.files import File
from gleaner_engine.corpus.marks import HUMAN, MARK, split_cue_label
from gleaner_engine.corpus.text_file import read_lines
from gleaner_engine.errors import InputError

MAX_PLAIN_MB = 20
"""More than can be said in the longest recording."""
_MOST_ROWS = 4
_SCROLL_MS = 100
"""Between two rolling cues, a cue as brief as this may show the finished line alone."""

_TIMING = re.compile(r"\s*(\d[\d:.,]*)\s*--?>\s*(\d[\d:.,]*)(\s.*)?")
_MARKUP = re.compile(
    r"<rt>[^<]*</rt>|</?(?:[ibucv]|font|lang|ruby|rt|span)(?:[\s.][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}", re.I
)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]*)>")
_IDENTIFIER = re.compile(rf"\d+ ({HUMAN}|{MARK.pattern})")
_LINE_BREAK = re.compile(r"<(?i:br) ?/?>|(?<=</v>)(?=<v)")
_NAMED = re.compile(r"([^\W\d][\w .,'’-]{0,30}(?:\([^()\n]{1,30}\))?): +(.*)", re.DOTALL)
_AUDACITY_LABEL = re.compile(r"(\d+[.,]\d+)[\t ]+(\d+[.,]\d+)(?:[\t ](.*))?")
_TWO_TIMES = re.compile(r"(?:^|\t)\d{1,6}[:.,][\d:.,]{1,20}[\t -]{1,5}\d[\d:.,]{0,20}(?:\s|$)")
_OTHER_FORMAT = re.compile(r'\d[\d:.,]{4,20} --> \d|File type = "ooTextFile')
_COUNTED_TIMES = re.compile(r"\d+\s+\d{4,}\s+\S.*")


def read_subtitles(file: File) -> Document:
    lines = read_lines(file.path, MAX_PLAIN_MB, MAX_ANNOTATIONS)
    is_vtt = file.suffix == ".vtt" or lines[0].startswith("WEBVTT")
    timings = [at for at, line in enumerate(lines) if re.match(r"\s*[\d:.,]+\s*--?>|.*-->\s*\d+:", line)]
    if not timings and not lines[0].startswith("WEBVTT"):
        raise InputError("It has no line of times, such as 00:00:01,500 --> 00:00:03,000. Save it again.")
    cues = []
    for at, following in zip(timings, [*timings[1:], len(lines)], strict=False):
        timing = _TIMING.fullmatch(lines[at])
        try:
            start, end = map(milliseconds, (timing[1], timing[2]) if timing else (lines[at],) * 2)
        except InputError as error:
            raise InputError(f"Line {at + 1} has no start and end: {error}") from error
        body = lines[at + 1 : following]
        if following < len(lines) and body and body[-1].strip().isdigit():
            body.pop()
        if body and body[0].isspace() and (len(body) > 2 or following == len(lines)):
            del body[0]  # Rolling captions keep the place of their upper line with a space.
        # In WebVTT an empty line ends the cue, and what follows it may be a comment.
        text = "\n".join(takewhile(str.strip, body) if is_vtt else filter(str.strip, body))
        cue = Annotation(file.name, f"line {at + 1}", text, start, end)
        cues.append(_from_vtt(cue, lines[at - 1]) if is_vtt else _from_srt(cue))
    return Document(_with_named_speakers(_unrolled(cues)), "subtitles")


def _from_vtt(cue: Annotation, identifier: str) -> Annotation:
    voices = {html.unescape(voice).strip() for voice in _VOICE.findall(cue.text)}
    text = html.unescape(_unmarked(cue.text))
    mark = _IDENTIFIER.fullmatch(identifier.strip())
    speaker = voices.pop() if len(voices) == 1 else None
    return replace(cue, text=text, speaker=speaker or None, origin=origin_of(text, mark and mark[1]))


def _from_srt(cue: Annotation) -> Annotation:
    """In an export, what looks like markup is what a person typed."""
    speaker, mark, text = split_cue_label(cue.text)
    if mark != HUMAN:
        text = _unmarked(text.replace("\\N", "\n"))
    if mark is None:
        speaker, mark, text = split_cue_label(text)
    return replace(cue, text=text, speaker=speaker, origin=origin_of(text, mark))


def _unmarked(text: str) -> str:
    return _MARKUP.sub("", _LINE_BREAK.sub("\n", text))


def _unrolled(cues: list[Annotation]) -> list[Annotation]:
    """Rolling captions leave each line up beside the next: they repeat it, or its cue lasts that long."""
    shown = [[line.strip() for line in cue.text.split("\n") if line.strip()] for cue in cues]
    repeats = [0, *(_repeated(*pair) for pair in pairwise(shown))]
    tall = sum(len(lines) > 1 for lines in shown)
    if sum(map(bool, repeats)) > max(tall / 2, len(cues) / 4, 1):  # A speaker repeats only now and then.
        return [
            replace(cue, text="\n".join(lines[repeat:]))
            for cue, lines, before, repeat in zip(cues, shown, [[], *shown], repeats, strict=False)
            if not lines or lines != before[-1:] or (cue.end_ms or 0) - (cue.start_ms or 0) > _SCROLL_MS
        ]
    lasting = sum(cue.end_ms == later.start_ms for cue, later in zip(cues, cues[2:], strict=False))
    if 2 * lasting > len(cues) - 2 > 1:
        cut = (
            replace(cue, end_ms=min(cue.end_ms or 0, after.start_ms or 0)) for cue, after in pairwise(cues)
        )
        return [*cut, cues[-1]]
    return cues


def _repeated(before: list[str], lines: list[str]) -> int:
    """How many of a cue's first lines are the last of the cue before it. Its own last line is new."""
    most = min(len(lines) - 1, _MOST_ROWS)
    return next((count for count in range(most, 0, -1) if lines[:count] == before[-count:]), 0)


def _with_named_speakers(cues: list[Annotation]) -> list[Annotation]:
    """Meeting software begins most cues with "Ana: ", and subtitlers begin a turn with "ANA: "."""
    if len(cues) < 2 or any(cue.speaker or cue.origin != "human" for cue in cues):
        return cues
    named = [_NAMED.fullmatch(cue.text) for cue in cues]
    names = [own[1] for own in named if own]
    # A colon may also mark a long vowel, but then few cues begin with the same word.
    is_usual = len(names) == len(cues) or (2 * len(names) > len(cues) and 2 * len(set(names)) <= len(names))
    return [
        replace(cue, speaker=own[1], text=own[2])
        if own and (is_usual or (len(own[1]) > 2 and own[1].isupper() and not own[2].isupper()))
        else cue
        for cue, own in zip(cues, named, strict=True)
    ]


def read_plain(file: File) -> Document:
    """The whole recording's transcript, or Audacity's labels."""
    lines = read_lines(file.path, MAX_PLAIN_MB, MAX_ANNOTATIONS)
    filled = [(at, line) for at, line in enumerate(lines, 1) if line.strip() and not line.startswith("\\\t")]
    labels = [(at, label) for at, line in filled if (label := _AUDACITY_LABEL.fullmatch(line))]
    if filled and len(labels) == len(filled):
        return Document(
            [
                Annotation(file.name, f"line {at}", own[3] or "", milliseconds(own[1]), milliseconds(own[2]))
                for at, own in labels
            ]
        )
    is_counted = all(_COUNTED_TIMES.fullmatch(line.strip()) for _, line in filled)
    if filled and is_counted and (len(filled) > 1 or filled[0][1].split()[0] == "0"):
        raise InputError(
            "Its lines begin with times in samples or HTK's units. Leave only the words, or give a TextGrid."
        )
    if any(_OTHER_FORMAT.match(line) for _, line in filled[:5]):
        raise InputError("It holds subtitles or a TextGrid. End its name with .srt, .vtt or .TextGrid.")
    if 2 * sum(bool(_TWO_TIMES.search(line)) for _, line in filled) > len(filled):
        raise InputError(
            "Its lines hold times. Leave only the words, or begin every line with a start and an end, "
            "as in 0.5 2.0, or give the ELAN file or TextGrid."
        )
    return Document([Annotation(file.name, file.name, "\n".join(lines).strip())])
