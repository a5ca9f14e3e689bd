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
    """Each line as JSON in UTF-8. Lines wait on the disk, and only their places in memory."""
    places: dict[Span, int | None] = dict.fromkeys(utterance.span for utterance in utterances)
    with tempfile.TemporaryFile(dir=scratch) as waiting:
        for span, line in lines:
            places[span] = waiting.tell()
            waiting.write(f"{json.dumps(line, ensure_ascii=False)}\n".encode())
        for place in places.values():
            if place is not None:
                waiting.seek(place)
                yield waiting.readline()
