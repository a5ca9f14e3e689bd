"""Frozen dataclasses to JSON and named arrays, and back.

What is rebuilt follows from type annotations alone: a file can't name a class to import.
"""

import hashlib
import json
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter

from gleaner_engine.blobs import Blobs, Digest, read_blob
from gleaner_engine.corpus.utterance import Pronunciation
from gleaner_engine.model_file import Arrays

_hints = cache(get_type_hints)
_LISTED: dict[type, TypeAdapter[Any]] = {
    str: TypeAdapter(tuple[str, ...]),
    Pronunciation: TypeAdapter(tuple[Pronunciation, ...]),
}
_LONGEST_LIST = 1000
"""A longer tuple of `_LISTED` is JSON in an array of bytes: a header holds at most 100 MB, and is slow."""


def pack(value: Any, arrays: Arrays) -> Any:
    """The value as JSON. Its arrays are added to `arrays`, and stand in the JSON by name."""
    names: dict[int, str] = {}

    def named(value: Any) -> str:
        """By content, so what several recognisers share is stored once."""
        if id(value) not in names:
            is_list = isinstance(value, tuple)
            array = np.frombuffer(_LISTED[type(value[0])].dump_json(value), np.uint8) if is_list else value
            digest = hashlib.sha256(f"{array.dtype} {array.shape}".encode())
            array = np.ascontiguousarray(array)
            digest.update(array.data)
            arrays[names.setdefault(id(value), digest.hexdigest()[:16])] = array
        return names[id(value)]

    def packed(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return named(value)
        if is_dataclass(value):
            parts = {field.name: packed(getattr(value, field.name)) for field in fields(value)}
            return {"type": type(value).__name__} | parts
        if isinstance(value, tuple):
            is_long = len(value) > _LONGEST_LIST and type(value[0]) in _LISTED
            return named(value) if is_long else list(map(packed, value))
        return value

    return packed(value)


def unpack(kind: Any, data: Any, arrays: Arrays) -> Any:
    """The `kind` that `pack` stored. A field that the data lacks takes its default.

    Equal parts come back as one object, so they share whatever is computed from them.
    """
    built: dict[tuple[Any, str], Any] = {}

    def unpacked(kind: Any, data: Any) -> Any:
        origin, arguments = _parts(kind)
        if origin in (Union, UnionType):
            options = [option for option in arguments if (option is NoneType) == (data is None)]
            if isinstance(data, dict):
                options = [option for option in options if option.__name__ == data["type"]]
            return unpacked(options[0], data)
        if origin is np.ndarray:
            return arrays[data]
        if origin is tuple and isinstance(data, str) and arguments[0] in _LISTED:
            return _LISTED[arguments[0]].validate_json(arrays[data].tobytes())
        if origin is tuple:
            kinds = arguments[:1] * len(data) if arguments[-1] is Ellipsis else arguments
            return tuple(unpacked(own, item) for own, item in zip(kinds, data, strict=True))
        if isinstance(origin, type) and is_dataclass(origin):
            if (key := (origin, repr(data))) not in built:
                hints = _hints(origin).items()
                built[key] = origin(
                    **{name: unpacked(own, data[name]) for name, own in hints if name in data}
                )
            return built[key]
        if (
            data in arguments
            if origin is Literal
            else isinstance(data, (int, float) if origin is float else origin)
        ):
            return data
        raise ValueError(f"{data!r} is not of type {kind}")

    return unpacked(kind, data)


@cache
def _parts(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(kind) or kind, get_args(kind)


def save_packed(blobs: Blobs, value: Any) -> Digest:
    """Store an artifact that holds arrays."""
    arrays: Arrays = {}
    structure = json.dumps(pack(value, arrays)).encode()
    return blobs.put(safetensors.numpy.save(arrays | {"structure": np.frombuffer(structure, np.uint8)}))


def load_packed(blobs: Blobs, kind: Any, digest: Digest) -> Any:
    arrays = safetensors.numpy.load(read_blob(blobs, digest))
    return unpack(kind, json.loads(arrays["structure"].tobytes()), arrays)
