"""Which stretches of recordings are taken, and what is left of a span beside them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.utterance import Span

SHORTEST_STRETCH_MS = 1000
"""Less than this between two annotations is a pause."""
SLACK_MS = 50
"""Neighbours that share no more than this were only placed by hand."""


class Coverage:
    """A span of the mix covers every channel, and one that is heard alone covers its own and the mix."""

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        # For each signal, the starts and ends of what is covered, in turn.
        self._edges: dict[Digest, dict[int | None, list[int]]] = defaultdict(dict)
        for span in spans:
            self.add(span)

    def add(self, span: Span) -> None:
        edges = self._edges[span.recording].setdefault(span.channel if span.alone else None, [])
        first, last = bisect_left(edges, span.start_ms), bisect_right(edges, span.end_ms)
        edges[first:last] = [span.start_ms] * (1 - first % 2) + [span.end_ms] * (1 - last % 2)

    def free(self, span: Span) -> list[Span]:
        """The span if it is uncovered, or else its uncovered parts that are long enough to hold speech."""
        parts = self._uncovered(span)
        if _length(parts) >= max(span.end_ms - span.start_ms - SLACK_MS, 1):
            return [span]
        return [replace(span, start_ms=a, end_ms=b) for a, b in parts if b - a >= SHORTEST_STRETCH_MS]

    def overlaps(self, span: Span) -> bool:
        return _length(self._uncovered(span)) < max(span.end_ms - span.start_ms - SLACK_MS, 1)

    def _uncovered(self, span: Span) -> list[tuple[int, int]]:
        parts = [(span.start_ms, span.end_ms)]
        for channel, edges in self._edges.get(span.recording, {}).items():
            if channel is None or channel == span.channel or not span.alone:
                parts = [own for start, end in parts for own in _between(edges, start, end)]
        return parts


def overlapped(spans: list[Span]) -> set[int]:
    """The places of the spans of one recording that share time with another on their channel."""
    found = set()
    latest: dict[int | None, int] = {}
    """For each signal, the span so far that ends last."""
    for at in sorted(range(len(spans)), key=lambda at: spans[at].start_ms):
        span = spans[at]
        own = span.channel if span.alone else None
        for channel, other in latest.items():
            shared = min(spans[other].end_ms, span.end_ms) - span.start_ms
            if shared > SLACK_MS and (own is None or channel in (own, None)):
                found |= {at, other}
        if own not in latest or spans[latest[own]].end_ms < span.end_ms:
            latest[own] = at
    return found


def _between(edges: list[int], start: int, end: int) -> list[tuple[int, int]]:
    first, last = bisect_right(edges, start), bisect_left(edges, end)
    points = [start] * (1 - first % 2) + edges[first:last] + [end] * (1 - last % 2)
    return list(zip(points[::2], points[1::2], strict=True))


def _length(parts: list[tuple[int, int]]) -> int:
    return sum(end - start for start, end in parts)
