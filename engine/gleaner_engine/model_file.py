"""The model file: safetensors arrays, with a JSON card and structure in its header. Never a pickle."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from gleaner_engine.artifacts import from_json, to_json
from gleaner_engine.card import Card
from gleaner_engine.errors import InputError

FORMAT_VERSION = 2
"""In 1, even the longest lists were in the header."""
Arrays = dict[str, np.ndarray[Any, Any]]


@dataclass(frozen=True)
class ModelFile:
    card: Card
    structure: Any
    """JSON that names the arrays."""
    arrays: Arrays


def write_model_file(file: ModelFile) -> bytes:
    content = {"card": to_json(Card, file.card), "structure": file.structure}
    header = content | {"format": FORMAT_VERSION, "checksum": _checksum(content, file.arrays)}
    # One metadata entry, because safetensors writes several in a random order.
    return safetensors.numpy.save(file.arrays, {"gleaner": json.dumps(header, sort_keys=True)})


def read_model_file(data: bytes, name: str) -> ModelFile:
    """Check a file and take it apart. This loads neither numba nor torch."""
    try:
        arrays = safetensors.numpy.load(data)
        header_size = int.from_bytes(data[:8], "little")
        header = json.loads(json.loads(data[8 : 8 + header_size])["__metadata__"]["gleaner"])
        if header["format"] > FORMAT_VERSION:
            raise InputError(f"{name} was written by a newer Gleaner. Upgrade to open it.")
        content = {part: header[part] for part in ("card", "structure")}
        if header["checksum"] != _checksum(content, arrays):
            raise InputError(f"{name} is corrupt: its checksum doesn't match. Copy or download it again.")
        return ModelFile(from_json(Card, header["card"]), header["structure"], arrays)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{name} is not a Gleaner model, or is corrupt or cut short. Copy or download it again."
        ) from error


def _checksum(content: Any, arrays: Arrays) -> str:
    checksum = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        checksum.update(f"{name} {array.dtype} {array.shape}".encode())
        checksum.update(array.data)
    return checksum.hexdigest()
