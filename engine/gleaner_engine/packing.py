"""Frozen dataclasses to JSON and named arrays, and back.

What is rebuilt follows from type annotations alone: a file can't name a class to import.
"""

import json
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import safetensors.numpy

from gleaner_engine.blobs import Blobs, Digest, digest_of, read_blob
from gleaner_engine.model_file import Arrays

_hints = cache(get_type_hints)


def pack(value: Any, arrays: Arrays) -> Any:
    """The value as JSON. Its arrays are added to `arrays`, and stand in the JSON by name."""
    if isinstance(value, np.ndarray):
        # Named by content, so what several recognisers share is stored once.
        name = digest_of(f"{value.dtype} {value.shape}".encode() + value.tobytes())[:16]
        arrays[name] = np.ascontiguousarray(value)
        return name
    if is_dataclass(value):
        parts = {field.name: pack(getattr(value, field.name), arrays) for field in fields(value)}
        return {"type": type(value).__name__} | parts
    if isinstance(value, tuple):
        return [pack(item, arrays) for item in value]
    return value


def unpack(kind: Any, data: Any, arrays: Arrays) -> Any:
    """The `kind` that `pack` stored. A field that the data lacks takes its default."""
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        options = [option for option in arguments if (option is NoneType) == (data is None)]
        if isinstance(data, dict):
            options = [option for option in options if option.__name__ == data["type"]]
        return unpack(options[0], data, arrays)
    if origin is np.ndarray:
        return arrays[data]
    if origin is tuple:
        kinds = arguments[:1] * len(data) if arguments[-1] is Ellipsis else arguments
        return tuple(unpack(own, item, arrays) for own, item in zip(kinds, data, strict=True))
    if isinstance(origin, type) and is_dataclass(origin):
        parts = {
            name: unpack(own, data[name], arrays) for name, own in _hints(origin).items() if name in data
        }
        return origin(**parts)
    if (
        data in arguments
        if origin is Literal
        else isinstance(data, (int, float) if origin is float else origin)
    ):
        return data
    raise ValueError(f"{data!r} is not of type {kind}")


def save_packed(blobs: Blobs, value: Any) -> Digest:
    """Store an artifact that holds arrays."""
    arrays: Arrays = {}
    structure = json.dumps(pack(value, arrays)).encode()
    return blobs.put(safetensors.numpy.save(arrays | {"structure": np.frombuffer(structure, np.uint8)}))


def load_packed(blobs: Blobs, kind: Any, digest: Digest) -> Any:
    arrays = safetensors.numpy.load(read_blob(blobs, digest))
    return unpack(kind, json.loads(arrays["structure"].tobytes()), arrays)
