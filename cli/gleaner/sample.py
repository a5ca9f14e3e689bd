"""The tutorial's files: the demo's synthetic speech as a fieldworker would bring it, long and with ELAN."""

import csv
import tempfile
import wave
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from lxml import etree
from lxml.builder import E

from gleaner.synthetic import in_english, write_corpus
from gleaner_engine.errors import InputError

_PEOPLE = {
    "m1": "Adam",
    "m3": "Bruno",
    "f2": "Klara",
    "m7": "David",
    "f4": "Eva",
    "klatt": "Filip",
    "f1": "Greta",
}
"""A name for each of the synthesiser's voices."""
_SCHEMA = {
    "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd"
}
_RAW_RECORDINGS = 3


@dataclass(frozen=True)
class _Clip:
    path: Path
    speaker: str
    text: str


def write_sample(folder: Path, transcribed_seconds: float = 300, raw_seconds: float = 450) -> None:
    """Write transcribed/, where each recording has an ELAN file, and raw/, where none has."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder.")
    with tempfile.TemporaryDirectory() as name:
        clips = Path(name)
        write_corpus(clips, transcribed_seconds / 2, transcribed_seconds / 2, raw_seconds)
        for number, part in enumerate(("seed", "dev"), 1):
            said = _clips(clips / part / "metadata.csv", clips / part)
            audio = folder / "transcribed" / f"story-{number}.wav"
            _write_elan(audio, said, _join(said, audio))
        said = _clips(clips / "pool-truth.csv", clips / "pool")
        for number in range(_RAW_RECORDINGS):
            _join(said[number::_RAW_RECORDINGS], folder / "raw" / f"visit-{number + 1}.wav")


def _clips(table: Path, folder: Path) -> list[_Clip]:
    """People speak in turn, each for a long while."""
    with table.open(encoding="utf-8", newline="") as file:
        clips = [
            _Clip(folder / name, _PEOPLE[voice], text) for name, voice, text in list(csv.reader(file))[1:]
        ]
    return sorted(clips, key=lambda clip: clip.speaker)


def _join(clips: Sequence[_Clip], audio: Path) -> list[int]:
    """Returns the milliseconds at which each clip starts, and at which the last ends."""
    audio.parent.mkdir(parents=True, exist_ok=True)
    times_ms = [0]
    with wave.open(str(audio), "wb") as whole:
        for clip in clips:
            with wave.open(str(clip.path)) as part:
                if clip is clips[0]:
                    whole.setparams(part.getparams())
                whole.writeframes(part.readframes(part.getnframes()))
            times_ms.append(1000 * whole.tell() // whole.getframerate())
    return times_ms


def _write_elan(audio: Path, clips: Sequence[_Clip], times_ms: Sequence[int]) -> None:
    """Each speaker has a transcription tier, and a translation tier that depends on it."""
    tiers = []
    for speaker in dict.fromkeys(clip.speaker for clip in clips):
        said = E.TIER(TIER_ID=f"tx@{speaker}", LINGUISTIC_TYPE_REF="tx", PARTICIPANT=speaker)
        meant = E.TIER(
            TIER_ID=f"ft@{speaker}", LINGUISTIC_TYPE_REF="ft", PARTICIPANT=speaker, PARENT_REF=f"tx@{speaker}"
        )
        tiers += [said, meant]
        for number, clip in enumerate(clips):
            if clip.speaker == speaker:
                name, slots = (
                    f"a{2 * number + 1}",
                    {f"TIME_SLOT_REF{side + 1}": f"ts{2 * number + side + 1}" for side in (0, 1)},
                )
                said.append(
                    _annotation("ALIGNABLE", f"{clip.text.capitalize()}.", ANNOTATION_ID=name, **slots)
                )
                meant.append(
                    _annotation(
                        "REF", in_english(clip.text), ANNOTATION_ID=f"a{2 * number + 2}", ANNOTATION_REF=name
                    )
                )
    edges = [time for pair in pairwise(times_ms) for time in pair]
    url = f"./{audio.name}"
    document = E.ANNOTATION_DOCUMENT(
        _SCHEMA,
        E.HEADER(
            E.MEDIA_DESCRIPTOR(MEDIA_URL=url, RELATIVE_MEDIA_URL=url, MIME_TYPE="audio/x-wav"),
            TIME_UNITS="milliseconds",
        ),
        E.TIME_ORDER(
            *(
                E.TIME_SLOT(TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(time))
                for number, time in enumerate(edges, 1)
            )
        ),
        *tiers,
        E.LINGUISTIC_TYPE(LINGUISTIC_TYPE_ID="tx", TIME_ALIGNABLE="true"),
        E.LINGUISTIC_TYPE(
            LINGUISTIC_TYPE_ID="ft", TIME_ALIGNABLE="false", CONSTRAINTS="Symbolic_Association"
        ),
        E.CONSTRAINT(STEREOTYPE="Symbolic_Association", DESCRIPTION="One for each parent annotation"),
        {"AUTHOR": "", "DATE": "2026-01-01T00:00:00Z", "FORMAT": "3.0", "VERSION": "3.0"},
    )
    audio.with_suffix(".eaf").write_bytes(
        etree.tostring(document, encoding="UTF-8", xml_declaration=True, pretty_print=True)
    )


def _annotation(kind: str, text: str, **attributes: str) -> etree._Element:
    return E.ANNOTATION(E(f"{kind}_ANNOTATION", E.ANNOTATION_VALUE(text), **attributes))
