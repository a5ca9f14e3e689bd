"""Transcript lines in the order of the user's files, whatever order they were decoded in."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.recipes.runner import Json


def lines_in_order(
    utterances: Sequence[Utterance], lines: Iterable[tuple[Span, Json]], scratch: Path
) -> Iterator[bytes]:
    """Each line as JSON in UTF-8, by recording and then by time. Only their places wait in memory."""
    rank: dict[Digest, int] = {}
    for utterance in utterances:
        rank.setdefault(utterance.span.recording, len(rank))
    places: dict[tuple[int, int, int, int], int] = {}
    with tempfile.TemporaryFile(dir=scratch) as waiting:
        for span, line in lines:
            places[rank[span.recording], span.start_ms, span.channel, span.end_ms] = waiting.tell()
            waiting.write(f"{json.dumps(line, ensure_ascii=False)}\n".encode())
        for key in sorted(places):
            waiting.seek(places[key])
            yield waiting.readline()
