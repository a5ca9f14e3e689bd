"""Logs on standard error, as text or as one JSON object a line, with the job that each is about."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from gleaner_store.settings import Settings

_FIELDS = (
    "worker",
    "project_id",
    "job_id",
    "parent_id",
    "kind",
    "attempt",
    "method",
    "route",
    "status",
    "seconds",
)
"""What a record's `extra` may give."""

# Not a context variable: a worker runs one job at a time, and that job's threads log too.
_context: dict[str, object] = {}


class _Formatter(logging.Formatter):
    def __init__(self, is_json: bool) -> None:
        super().__init__()
        self._is_json = is_json

    def format(self, record: logging.LogRecord) -> str:
        given = _context | vars(record)
        fields = {name: given[name] for name in _FIELDS if given.get(name) is not None}
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        if self._is_json:
            head = {"time": time, "level": record.levelname.lower(), "logger": record.name}
            return json.dumps(head | fields | {"message": super().format(record)})
        return " ".join(
            [time, record.levelname, *(f"{k}={v}" for k, v in fields.items()), super().format(record)]
        )


def start_logging(settings: Settings) -> None:
    """The level is that of Gleaner's own loggers. Libraries' debug logs would hold keys and transcripts."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings.log_format == "json"))
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler])
    logging.captureWarnings(True)
    for package in ("gleaner", "gleaner_service", "gleaner_store", "gleaner_workers", "gleaner_engine"):
        logging.getLogger(package).setLevel(level)


@contextmanager
def logged_with(**fields: object) -> Iterator[None]:
    """Add these to every record of the process."""
    _context.update(fields)
    try:
        yield
    finally:
        for name in fields:
            _context.pop(name, None)
