"""Page cursors: a few ids, which clients treat as one opaque string."""

import re

from gleaner_engine.errors import InputError

BAD_CURSOR = "The cursor is not one that this list gave. Pass `next_cursor` as it came, or start without one."


def write_cursor(*ids: int) -> str:
    return "-".join(map(str, ids))


def read_cursor(cursor: str, count: int) -> list[int]:
    parts = cursor.split("-")
    if len(parts) != count or not all(re.fullmatch(r"[0-9]{1,18}", part) for part in parts):
        raise InputError(BAD_CURSOR)
    return [int(part) for part in parts]
