"""Transcript lines in the order of the user's files, whatever order they were decoded in."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.lines import transcript_line
from gleaner_engine.selection.decision import Decision
from gleaner_engine.transcript import Hypothesis


def lines_in_order(
    utterances: Sequence[Utterance], results: Iterable[tuple[Hypothesis, Decision | None]], scratch: Path
) -> Iterator[bytes]:
    """A line of JSON in UTF-8 for each utterance. Lines wait on the disk, and only their places in memory."""
    places = dict.fromkeys((utterance.span for utterance in utterances), -1)
    with tempfile.TemporaryFile(dir=scratch) as waiting:
        for hypothesis, decision in results:
            places[hypothesis.utterance.span] = waiting.tell()
            line = json.dumps(transcript_line(hypothesis, decision), ensure_ascii=False)
            waiting.write(f"{line}\n".encode())
        for utterance in utterances:
            waiting.seek(places[utterance.span])
            yield waiting.readline()
