"""Transcript lines in the order of the user's files, whatever order they were decoded in."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.recipes.runner import Json


def lines_in_order(
    utterances: Sequence[Utterance], lines: Iterable[tuple[Span, Json]], scratch: Path
) -> Iterator[bytes]:
    """Each line as JSON in UTF-8, by recording and then by time. Only their places wait in memory."""
    recordings = dict.fromkeys(utterance.span.recording for utterance in utterances)
    rank = {recording: number for number, recording in enumerate(recordings)}
    places: dict[Span, int] = {}
    with tempfile.TemporaryFile(dir=scratch) as waiting:
        for span, line in lines:
            places[span] = waiting.tell()
            waiting.write(f"{json.dumps(line, ensure_ascii=False)}\n".encode())
        for span in sorted(
            places, key=lambda own: (rank[own.recording], own.start_ms, own.channel, own.end_ms)
        ):
            waiting.seek(places[span])
            yield waiting.readline()
