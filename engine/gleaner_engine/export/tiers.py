"""What ELAN and TextGrid exports share: which lines the user's file lacks, and which tier each goes on."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count

from gleaner_engine.corpus.marks import OwnTier
from gleaner_engine.export.transcribed import Line, Original


def is_in(original: Original | None, line: Line) -> bool:
    return original is not None and line.is_human and line.source == original.name


def in_lanes(lines: Iterable[Line], taken: Mapping[str, list[tuple[int, int]]]) -> dict[OwnTier, list[Line]]:
    """Each line on its speaker's first tier that has room. `taken` has the times that tiers already hold."""
    times = defaultdict(list, {name: sorted(own) for name, own in taken.items()})
    lanes: dict[OwnTier, list[Line]] = defaultdict(list)
    for line in sorted(lines, key=lambda own: (own.start_ms, own.end_ms)):
        speaker = re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", line.speaker or "") or None
        for lane in count(1):
            tier = OwnTier("human" if line.is_human else "machine", speaker, line.channel, lane)
            held = times[tier.name]
            place = bisect_left(held, (line.end_ms,))
            if not place or held[place - 1][1] <= line.start_ms:
                held.insert(place, (line.start_ms, line.end_ms))
                lanes[tier].append(line)
                break
    return dict(sorted(lanes.items(), key=lambda own: (own[0].speaker or "", own[0].name)))
