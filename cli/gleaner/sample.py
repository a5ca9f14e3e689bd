"""The tutorial's files: the demo's synthetic speech as a fieldworker would bring it, long and with ELAN."""

import csv
import tempfile
import wave
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jinja2 import Template

from gleaner.synthetic import in_english, write_corpus
from gleaner_engine.errors import InputError

_PEOPLE = {"m1": "Adam", "m3": "Ben", "f2": "Klara", "m7": "Dan", "f4": "Eva", "klatt": "Filip", "f1": "Ida"}
"""A name for each of the synthesiser's voices."""
_RAW_NOISE = (0, 0, 1500)
"""The RMS of what is added to each raw recording. The last is hard to hear, which leaves errors to review."""
_PAUSE_SECONDS = 0.8
_ELAN = """\
<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" DATE="2026-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0"
  xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
  xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
<HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">
  <MEDIA_DESCRIPTOR MEDIA_URL="./{{ audio }}" RELATIVE_MEDIA_URL="./{{ audio }}" MIME_TYPE="audio/x-wav"/>
</HEADER>
<TIME_ORDER>
{% for time in edges_ms %}
  <TIME_SLOT TIME_SLOT_ID="ts{{ loop.index }}" TIME_VALUE="{{ time }}"/>
{% endfor %}
</TIME_ORDER>
{% for name, lines in speakers.items() %}
<TIER TIER_ID="tx@{{ name }}" LINGUISTIC_TYPE_REF="tx" PARTICIPANT="{{ name }}">
{% for n, said, _ in lines %}
  <ANNOTATION>
    <ALIGNABLE_ANNOTATION ANNOTATION_ID="a{{ n }}" TIME_SLOT_REF1="ts{{ n }}" TIME_SLOT_REF2="ts{{ n + 1 }}">
      <ANNOTATION_VALUE>{{ said }}.</ANNOTATION_VALUE>
    </ALIGNABLE_ANNOTATION>
  </ANNOTATION>
{% endfor %}
</TIER>
<TIER TIER_ID="ft@{{ name }}" LINGUISTIC_TYPE_REF="ft" PARTICIPANT="{{ name }}" PARENT_REF="tx@{{ name }}">
{% for n, _, meant in lines %}
  <ANNOTATION>
    <REF_ANNOTATION ANNOTATION_ID="a{{ n + 1 }}" ANNOTATION_REF="a{{ n }}">
      <ANNOTATION_VALUE>{{ meant }}</ANNOTATION_VALUE>
    </REF_ANNOTATION>
  </ANNOTATION>
{% endfor %}
</TIER>
{% endfor %}
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="tx" TIME_ALIGNABLE="true"/>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="ft" TIME_ALIGNABLE="false" CONSTRAINTS="Symbolic_Association"/>
<CONSTRAINT STEREOTYPE="Symbolic_Association" DESCRIPTION="One for each parent annotation"/>
</ANNOTATION_DOCUMENT>
"""
"""Each speaker has a transcription tier, and a translation tier that depends on it."""


@dataclass(frozen=True)
class _Clip:
    path: Path
    speaker: str
    text: str


def write_sample(folder: Path, transcribed_seconds: float = 300, raw_seconds: float = 360) -> None:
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
        for number, noise in enumerate(_RAW_NOISE):
            _join(said[number :: len(_RAW_NOISE)], folder / "raw" / f"visit-{number + 1}.wav", noise)


def _clips(table: Path, folder: Path) -> list[_Clip]:
    """People speak in turn, each for a long while."""
    with table.open(encoding="utf-8", newline="") as file:
        clips = [
            _Clip(folder / name, _PEOPLE[voice], text) for name, voice, text in list(csv.reader(file))[1:]
        ]
    return sorted(clips, key=lambda clip: clip.speaker)


def _join(clips: Sequence[_Clip], audio: Path, noise: float = 0) -> list[int]:
    """Returns each clip's start and end, in milliseconds. A pause goes on with the noise before it."""
    audio.parent.mkdir(parents=True, exist_ok=True)
    edges_ms, chance = [], np.random.default_rng(0)
    with wave.open(str(audio), "wb") as whole:
        for clip in clips:
            with wave.open(str(clip.path)) as part:
                if clip is clips[0]:
                    whole.setparams(part.getparams())
                rate, samples = part.getframerate(), np.frombuffer(part.readframes(-1), np.int16)
            pause = chance.choice(samples[-rate // 10 :], int(_PAUSE_SECONDS * rate))
            for own in (samples, pause):
                edges_ms.append(1000 * whole.tell() // rate)
                whole.writeframes(chance.normal(own, noise).clip(-32767, 32767).astype(np.int16).tobytes())
    return edges_ms


def _write_elan(audio: Path, clips: Sequence[_Clip], edges_ms: Sequence[int]) -> None:
    speakers = defaultdict(list)
    for number, clip in enumerate(clips):
        speakers[clip.speaker].append((2 * number + 1, clip.text.capitalize(), in_english(clip.text)))
    text = Template(_ELAN, autoescape=True, trim_blocks=True).render(
        audio=audio.name, edges_ms=edges_ms, speakers=speakers
    )
    audio.with_suffix(".eaf").write_bytes(text.encode())
