"""A small corpus for the demo and the tests: eSpeak NG speaking Esperanto, which is said as spelled."""

import csv
import ctypes
import importlib.util
import os
import random
import subprocess
import sys
import wave
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.errors import InputError

_NAMES = ["maria", "petro", "johano", "sofia", "lukas", "helena"]
_NOUNS = {"hundo": "dog", "kato": "cat", "birdo": "bird", "fiŝo": "fish", "ĉevalo": "horse", "knabo": "boy"}
_NOUNS |= {"virino": "woman", "domo": "house", "libro": "book", "pomo": "apple", "floro": "flower"}
_NOUNS |= {"ŝipo": "ship"}
_ADJECTIVES = {"granda": "big", "bela": "fine", "nova": "new", "ruĝa": "red", "verda": "green"}
_ADJECTIVES |= {"juna": "young", "rapida": "quick"}
_VERBS = {"vidas": "sees", "havas": "has", "portas": "carries", "trovis": "found", "serĉas": "seeks"}
_VERBS |= {"amas": "loves", "donis": "gave"}
_PREPOSITIONS = {"en": "in", "sur": "on", "apud": "beside", "sub": "under"}
_PLACES = {"ĝardeno": "garden", "rivero": "river", "urbo": "town", "monto": "hill", "tablo": "table"}
_TIMES = {"hodiaŭ": "today", "hieraŭ": "yesterday", "ofte": "often", "matene": "mornings"}
_ENGLISH = _NOUNS | _ADJECTIVES | _VERBS | _PREPOSITIONS | _PLACES | _TIMES | {"la": "the", "ne": "never"}
_ENGLISH |= {name: name.capitalize() for name in _NAMES}
_TEXT_SENTENCES = 300


@dataclass(frozen=True)
class _Voice:
    variant: str
    """One of eSpeak NG's, which is also the speaker's name."""
    words_a_minute: int
    pitch: int
    snr_db: int


_SEED_VOICES = (_Voice("m1", 160, 45, 30), _Voice("m3", 175, 55, 26), _Voice("f2", 165, 50, 28))
_OTHER_VOICES = (
    _Voice("m7", 195, 35, 16),
    _Voice("f4", 150, 65, 16),
    _Voice("klatt", 185, 50, 18),
    _Voice("f1", 190, 40, 14),
)


def write_corpus(
    folder: Path, seed_seconds: float = 45, dev_seconds: float = 90, pool_seconds: float = 600
) -> None:
    """Write seed/, dev/ and pool/, each with its metadata.csv, then text.txt and pool-truth.csv.

    Dev and pool have voices that the seed lacks. The same arguments always give the same files.
    """
    if importlib.util.find_spec("espeakng_loader") is None:
        raise InputError("The demo speaks with eSpeak NG. Install it with: pip install espeakng-loader")
    # eSpeak NG keeps state from one sentence to the next and exits on errors, so it gets its own process.
    sizes = map(str, (seed_seconds, dev_seconds, pool_seconds))
    speaker = subprocess.run([sys.executable, "-m", __name__, folder.resolve(), *sizes], capture_output=True)
    if speaker.returncode:
        cause = speaker.stderr.decode("utf-8", "replace").strip().rpartition("\n")[2]
        raise InputError(f"eSpeak NG could not write a corpus to {folder}: {cause}")


def in_english(sentence: str) -> str:
    """Word for word. An object ends in n."""
    return " ".join(_ENGLISH.get(word) or _ENGLISH[word.removesuffix("n")] for word in sentence.split())


def _sentence(chance: random.Random) -> str:
    def pick(words: Iterable[str]) -> str:
        return chance.choice(list(words))

    def sometimes(share: float, *words: str) -> list[str]:
        return list(words) if chance.random() < share else []

    def phrase(ending: str) -> list[str]:
        adjective = sometimes(0.5, pick(_ADJECTIVES) + ending)
        return [*sometimes(0.6, "la"), *adjective, pick(_NOUNS) + ending]

    words = sometimes(0.3, pick(_TIMES))
    words += sometimes(0.4, pick(_NAMES)) or phrase("")
    words += [*sometimes(0.2, "ne"), pick(_VERBS), *phrase("n")]
    words += sometimes(0.4, pick(_PREPOSITIONS), "la", pick(_PLACES))
    return " ".join(words)


class _Espeak:
    """eSpeak NG's C interface, as speak_lib.h declares it."""

    _SYNCHRONOUS, _RATE, _PITCH, _BY_CHARACTER, _UTF_8 = 2, 1, 3, 1, 1
    _Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)

    def __init__(self) -> None:
        import espeakng_loader

        self._library = ctypes.CDLL(espeakng_loader.get_library_path())
        # It keeps its data's path in 160 bytes, which a deep installation overflows.
        os.chdir(espeakng_loader.get_data_path())
        self.sample_rate: int = self._library.espeak_Initialize(self._SYNCHRONOUS, 0, b".", 0)
        self._library.espeak_ng_SetRandSeed(ctypes.c_long(1))
        self._heard = bytearray()
        self._callback = self._Callback(self._hear)
        self._library.espeak_SetSynthCallback(self._callback)

    def say(self, text: str, variant: str, words_a_minute: int, pitch: int) -> Floats:
        self._library.espeak_SetVoiceByName(f"eo+{variant}".encode())
        self._library.espeak_SetParameter(self._RATE, words_a_minute, 0)
        self._library.espeak_SetParameter(self._PITCH, pitch, 0)
        self._heard.clear()
        data = text.encode()
        size = ctypes.c_size_t(len(data) + 1)
        self._library.espeak_Synth(data, size, 0, self._BY_CHARACTER, 0, self._UTF_8, None, None)
        return np.frombuffer(bytes(self._heard), np.int16) / 32768

    def _hear(self, samples: int | None, count: int, _events: Any) -> int:
        if samples:
            self._heard += ctypes.string_at(samples, 2 * count)
        return 0


def _record(espeak: _Espeak, text: str, voice: _Voice, chance: random.Random) -> Floats:
    """The sentence between two pauses, in noise, never said quite the same way twice."""
    rate, pitch = voice.words_a_minute + chance.randint(-15, 15), voice.pitch + chance.randint(-8, 8)
    speech = espeak.say(text, voice.variant, rate, pitch)
    before, after = (int(chance.uniform(0.15, 0.35) * espeak.sample_rate) for _ in range(2))
    samples = np.pad(speech / speech.std(), (before, after))
    noise = np.random.default_rng(chance.getrandbits(32)).standard_normal(len(samples))
    return chance.uniform(0.04, 0.1) * (samples + noise * 10 ** (-voice.snr_db / 20))


def _write_part(espeak: _Espeak, folder: Path, voices: Sequence[_Voice], seconds: float) -> list[list[str]]:
    """Returns the rows of a table, with its header."""
    folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(folder.name)
    rows = [["file_name", "speaker", "transcription"]]
    for voice in cycle(voices):
        if seconds <= 0:
            break
        name, text = f"{folder.name}-{len(rows):04}.wav", _sentence(chance)
        samples = _record(espeak, text, voice, chance)
        with wave.open(str(folder / name), "wb") as file:
            file.setparams((1, 2, espeak.sample_rate, 0, "NONE", ""))
            file.writeframes((np.clip(samples, -1, 1) * 32767).astype(np.int16).tobytes())
        rows.append([name, voice.variant, text])
        seconds -= len(samples) / espeak.sample_rate
    return rows


def _write_table(path: Path, rows: list[list[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def _speak_corpus(folder: Path, seed_seconds: float, dev_seconds: float, pool_seconds: float) -> None:
    espeak, mixed = _Espeak(), (*_OTHER_VOICES, _SEED_VOICES[0])
    seed = _write_part(espeak, folder / "seed", _SEED_VOICES, seed_seconds)
    dev = _write_part(espeak, folder / "dev", mixed, dev_seconds)
    pool = _write_part(espeak, folder / "pool", mixed, pool_seconds)
    _write_table(folder / "seed" / "metadata.csv", seed)
    _write_table(folder / "dev" / "metadata.csv", dev)
    _write_table(folder / "pool" / "metadata.csv", [row[:2] for row in pool])
    chance, held_out = random.Random("text"), {text for _, _, text in dev + pool}
    sentences = (_sentence(chance) for _ in range(_TEXT_SENTENCES))
    text = "".join(f"{sentence}\n" for sentence in sentences if sentence not in held_out)
    (folder / "text.txt").write_bytes(text.encode())
    _write_table(folder / "pool-truth.csv", pool)


if __name__ == "__main__":
    _speak_corpus(Path(sys.argv[1]), *map(float, sys.argv[2:]))
