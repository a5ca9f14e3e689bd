"""From what a user types to an encoder, and what that encoder will cost before anything large is fetched."""

from dataclasses import dataclass
from pathlib import Path

import torch

from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.architectures import describe
from gleaner_engine.features.encoder.checkpoint import Checkpoint
from gleaner_engine.features.encoder.frozen import FrozenEncoder
from gleaner_engine.features.encoder.packing import FRAME_MS
from gleaner_engine.features.encoder.presets import PRESETS

_PRESETS = {name: FrozenEncoder(*own) for name, own in PRESETS.items()}
_USUAL_DEPTH = 2 / 3
"""Where an encoder is cut if no layer is named. The last layers serve its own task, not the sounds."""
_SECONDS_PER_WEIGHT = 2e-10
"""CPU seconds for each weight and second of audio, measured on a processor with VNNI."""
_HEADER_SHARE = 1.06
"""What the header of each clip's features adds, for clips of three seconds."""


@dataclass(frozen=True)
class EncoderCost:
    download_bytes: int
    """Still to be fetched, into the Hugging Face cache."""
    converted_bytes: int
    """Still to be written, for the int8 copy in Gleaner's cache folder."""
    feature_bytes: int
    cpu_seconds: float
    """On a recent processor. One without VNNI takes two or three times as long, and a GPU far less."""


def resolve_encoder(choice: str) -> FrozenEncoder:
    """`default`, `fast`, a name on the hub or a folder, each with an optional `@LAYER`."""
    name, layer = name_and_suffix(choice)
    preset = _PRESETS.get(name.lower()) or next((p for p in _PRESETS.values() if p.source == name), None)
    checkpoint = Checkpoint(preset.source, preset.revision) if preset else find_checkpoint(name)
    architecture, config = describe(checkpoint)
    depth = config[architecture.depth_key]
    if layer and not (layer.isdecimal() and 1 <= int(layer) <= depth):
        raise InputError(
            f"The encoder {name} has no layer {layer!r}. After the @, give one from 1 to {depth}."
        )
    usual_layer = preset.layer if preset else round(_USUAL_DEPTH * depth)
    return FrozenEncoder(
        source=checkpoint.source,
        revision=checkpoint.revision or checkpoint.identity(),
        layer=int(layer or usual_layer),
        dimensions=config[architecture.width_key],
    )


def name_and_suffix(choice: str) -> tuple[str, str]:
    """What comes before and after the last @, unless that is part of a folder's name."""
    choice = choice.strip()
    name, at, suffix = choice.rpartition("@")
    return (name, suffix) if at and not Path(choice).is_dir() else (choice, "")


def find_checkpoint(name: str) -> Checkpoint:
    """A folder, or else the hub's latest commit of that name."""
    if name and Path(name).expanduser().is_dir():
        return Checkpoint(str(Path(name).expanduser().resolve()))
    if not name or Path(name).is_absolute() or name[0] in ".~":
        raise InputError(f"The model {name!r} is not a folder. Check the path.")
    return Checkpoint(name, Checkpoint(name).identity())


def encoder_cost(encoder: FrozenEncoder, hours: float) -> EncoderCost:
    """What the features of that much audio will take."""
    checkpoint = Checkpoint(encoder.source, encoder.revision, encoder.language)
    architecture, _ = describe(checkpoint)
    weights = encoder.layer * architecture.squares_per_layer * encoder.dimensions**2
    has_gpu = torch.cuda.is_available()
    is_converted = not has_gpu and encoder.int8_folder.exists()
    seconds = 3600 * hours
    return EncoderCost(
        download_bytes=0 if is_converted else checkpoint.download_bytes(),
        converted_bytes=0 if is_converted or has_gpu else weights,
        feature_bytes=round(_HEADER_SHARE * seconds * 1000 / FRAME_MS * encoder.dimensions),
        cpu_seconds=seconds * (architecture.front_seconds + _SECONDS_PER_WEIGHT * weights),
    )
