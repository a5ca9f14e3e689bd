"""Why a use case refuses, in words that each adapter maps to its own statuses."""

from typing import Literal, TypeAlias

from pydantic import ValidationError
from sqlalchemy.exc import TimeoutError

from gleaner_engine.errors import InputError
from gleaner_store.corpus import NothingToLearnFrom
from gleaner_store.faults import is_disk_full, is_outage

Refusal: TypeAlias = Literal[
    "unauthenticated",
    "forbidden",
    "not_found",
    "conflict",
    "changed",
    "too_large",
    "out_of_range",
    "invalid",
    "full",
    "unavailable",
    "internal",
]


class Unauthenticated(Exception):
    """No key came, or one that the server doesn't accept."""


class Forbidden(Exception):
    """The key is good, but not for this."""


class NotFound(Exception):
    pass


class Conflict(Exception):
    """The request is sound, but not while things are as they are."""


class AlreadyExists(Conflict):
    """The name is taken."""


class Changed(Exception):
    """Someone has changed it since the caller read it."""


class TooLarge(Exception):
    pass


class OutOfRange(Exception):
    """A download was asked for bytes that it doesn't have."""


REFUSALS: dict[type[Exception], Refusal] = {
    Unauthenticated: "unauthenticated",
    Forbidden: "forbidden",
    NotFound: "not_found",
    Conflict: "conflict",
    NothingToLearnFrom: "conflict",
    Changed: "changed",
    TooLarge: "too_large",
    OutOfRange: "out_of_range",
    InputError: "invalid",
}


def refusal(error: BaseException) -> tuple[Refusal, str]:
    """The kind of an error, and what a client may be told of it."""
    for kind in type(error).__mro__:
        if kind in REFUSALS:
            return REFUSALS[kind], str(error)
    if isinstance(error, ValidationError):
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors())
        return "invalid", " ".join(faults)
    if is_disk_full(error):
        return "full", "The server's disk is full. Free some space and send the request again."
    if is_outage(error) or isinstance(error, TimeoutError):
        return "unavailable", "The database doesn't answer. Send the request again in a moment."
    return "internal", "The server failed. Its log has the cause."
