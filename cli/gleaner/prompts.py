"""Debian's Asterisk prompts as small transcribed corpora, to train source models on."""

import csv
import gzip
import re
import wave
from collections.abc import Iterator
from pathlib import Path

import av

from gleaner_engine.corpus.utterance import LONGEST_MS, SAMPLE_RATE
from gleaner_engine.errors import InputError

PHONE_MAPS = {
    "en": {"a": "æ", "e": "ɛ", "i": "ɪ", "r": "ɹ", "u": "ʌ"},
    "es": {"h": "", "j": "x", "v": "b", "z": "s"},
    "fr": {"e": "ə", "é": "e", "è": "ɛ", "ê": "ɛ", "h": "", "j": "ʒ", "r": "ʁ"},
    "it": {"h": "", "j": "j", "z": "t͡s"},
    "ru": {
        "е": "e",
        "ё": "o",
        "и": "i",
        "й": "j",
        "х": "x",
        "ц": "t͡s",
        "ч": "t͡ʃ",
        "щ": "ɕ",
        "ы": "ɨ",
        "э": "ɛ",
        "ю": "ju",
        "я": "ja",
    },
}
"""For each language, the letters that sound otherwise than they do in most."""
_DEV_EVERY = 12
_G722_BYTES_A_MS = 8
_TONES = re.compile(r"beep|.*2tone|confbridge-(join|leave)$|tt-monkeys$")
_NOT_AS_SAID = re.compile(r"[\d\[\](){}<>*#@/]|\b[A-Z]{2,}\b|^\W*(\w\W+)*\w?$")
"""Figures, signs, remarks, acronyms and the names of letters."""


def write_corpus(root: Path, language: str, folder: Path) -> None:
    """`seed/` and `dev/`, from the packages that are installed or unpacked under `root`."""
    prompts = [
        (name, text, audio)
        for name, text, audio in read_prompts(root, language)
        if not (_TONES.match(name) or _NOT_AS_SAID.search(text))
        and audio.stat().st_size <= _G722_BYTES_A_MS * LONGEST_MS
    ]
    dev = prompts[::_DEV_EVERY]
    for part, own in (("seed", [prompt for prompt in prompts if prompt not in dev]), ("dev", dev)):
        (folder / part).mkdir(parents=True, exist_ok=True)
        with (folder / part / "metadata.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            table.writerow(["file_name", "speaker", "transcription"])
            for name, text, audio in own:
                _decode(audio, folder / part / f"{name}.wav")
                table.writerow([f"{name}.wav", language, text])


def read_prompts(root: Path, language: str) -> Iterator[tuple[str, str, Path]]:
    """The name, text and G.722 recording of each prompt that has both."""
    package = f"asterisk-core-sounds-{language}"
    script = root / f"usr/share/doc/{package}/core-sounds-{language}.txt.gz"
    voice = min(root.glob(f"usr/share/asterisk/sounds/{language}_*"), default=root / language)
    recordings = {own.relative_to(voice).with_suffix("").as_posix(): own for own in voice.rglob("*.g722")}
    if not script.is_file() or not recordings:
        raise InputError(
            f"{root} lacks the {language} prompts or their text. Run `apt-get download {package} "
            f"{package}-g722`, unpack both with `dpkg -x FILE {root}`, and try again."
        )
    with gzip.open(script, "rt", encoding="utf-8-sig") as lines:
        for line in lines:
            name, _, text = line.partition(":")
            if audio := recordings.pop(name, None):
                yield name.replace("/", "-"), text.strip(), audio


def _decode(source: Path, target: Path) -> None:
    """G.722 has no header, so only its name says what it is."""
    with av.open(source, format="g722") as container, wave.open(str(target), "wb") as out:
        out.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        out.writeframes(b"".join(frame.to_ndarray().tobytes() for frame in container.decode(audio=0)))
