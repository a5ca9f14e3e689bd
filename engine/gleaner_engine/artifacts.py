"""Artifacts that are plain data: frozen dataclasses stored as JSON and checked when loaded."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from gleaner_engine.blobs import Blobs, Digest, read_blob

T = TypeVar("T")


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def save(blobs: Blobs, kind: type[T], value: T) -> Digest:
    return blobs.put(_adapter(kind).dump_json(value))


def load(blobs: Blobs, kind: type[T], digest: Digest) -> T:
    return _adapter(kind).validate_json(read_blob(blobs, digest))


def to_json(kind: type[T], value: T) -> Any:
    """The value as dicts, lists, strings and numbers."""
    return _adapter(kind).dump_python(value, mode="json")


def from_json(kind: type[T], data: Any) -> T:
    return _adapter(kind).validate_python(data)
