"""Where the feature cache is and how large it may grow, from the environment."""

import os
from pathlib import Path

import platformdirs

from gleaner_engine.errors import InputError

_DEFAULT_GB = "10"


def cache_dir() -> Path:
    given = os.environ.get("GLEANER_CACHE_DIR")
    return Path(given).expanduser() if given else platformdirs.user_cache_path("gleaner", appauthor=False)


def cache_budget_bytes() -> int:
    given = os.environ.get("GLEANER_CACHE_GB") or _DEFAULT_GB
    try:
        budget = int(float(given) * 1e9)
    except (ValueError, OverflowError):
        budget = -1
    if budget < 0:
        raise InputError(f"GLEANER_CACHE_GB is {given!r}. Set it to a number of gigabytes, such as 2.5.")
    return budget
