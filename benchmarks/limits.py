"""How fast, and in how much memory, `gleaner inspect` refuses input past each limit and reads large input."""

import argparse
import gzip
import io
import json
import os
import resource
import shutil
import struct
import subprocess
import sys
import tarfile
import wave
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np

from benchmarks.harness import fresh, print_table
from gleaner_engine.corpus.archives import MAX_MEMBERS

_CAP_BYTES = 3_000_000_000
"""Of address space."""
_MB = 1_000_000
_SENTENCE = "Wa láawámíná tsína, ámikámbá bea b'ókulu."


def sound(path: Path, seconds: float = 1, channels: int = 1) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, 8000, 0, "NONE", ""))
        noise = np.random.default_rng(list(path.name.encode()))
        file.writeframes(noise.integers(-999, 999, round(8000 * seconds) * channels, np.int16).tobytes())


def packed(path: Path, parts: Iterable[tuple[bytes, int]]) -> None:
    """Gzip members may follow each other, so a part that repeats is compressed once."""
    with path.open("wb") as file:
        for part, times in parts:
            file.writelines(repeat(gzip.compress(part), times))


def tar_header(size: int, kind: bytes = tarfile.REGTYPE) -> bytes:
    member = tarfile.TarInfo("a.wav")
    member.size, member.type = size, kind
    return member.tobuf()


def zip_of_many(folder: Path, members: int) -> None:
    entry = b"PK\1\2" + bytes(24) + struct.pack("<H", 5) + bytes(16) + b"a.wav"
    end = struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 1, 1, len(entry) * members, 0, 0)
    (folder / "a.zip").write_bytes(entry * members + end)


def nested(folder: Path) -> None:
    data = b""
    for _ in range(50):
        with zipfile.ZipFile(outer := io.BytesIO(), "w") as archive:
            archive.writestr("a.zip", data)
        data = outer.getvalue()
    (folder / "a.zip").write_bytes(data)


def beside_a_clip(folder: Path, name: str, megabytes: int, text: bytes = b"ha ho ") -> None:
    sound(folder / "a.wav")
    (folder / name).write_bytes(text * (megabytes * _MB // len(text)))


def too_large_a_text(folder: Path) -> None:
    with (folder / "a.txt").open("wb") as file:
        file.truncate(501 * _MB)


def subtitles(folder: Path, cues: int) -> None:
    sound(folder / "a.wav", 2 * cues)
    text = "".join(f"{at}\n{2 * at},000 --> {2 * at + 1},900\n{_SENTENCE}\n\n" for at in range(cues))
    (folder / "a.srt").write_text(text, "utf-8")


def clips(folder: Path, count: int) -> None:
    for at in range(count):
        sound(folder / f"{at}.wav", 2)
    lines = (json.dumps({"audio_filepath": f"/data/{at}.wav", "text": _SENTENCE}) for at in range(count))
    (folder / "manifest.jsonl").write_text("\n".join(lines), "utf-8")


def text(folder: Path, lines: int) -> None:
    (folder / "a.txt").write_text(f"{_SENTENCE}\n" * lines, "utf-8")


_ZEROS = (bytes(_MB), 5000)
CASES: list[tuple[str, str, Callable[[Path], None]]] = [
    ("One clip, for the cost of starting", "pool", lambda to: sound(to / "a.wav")),
    ("A .gz of 5 GB of zeros", "pool", lambda to: packed(to / "a.wav.gz", [_ZEROS])),
    ("A tar of the same", "pool", lambda to: packed(to / "a.tgz", [(tar_header(5000 * _MB), 1), _ZEROS])),
    (
        "A tar with a header of 300 MB",
        "pool",
        lambda to: packed(to / "a.tgz", [(tar_header(300 * _MB, tarfile.XHDTYPE), 1), _ZEROS]),
    ),
    ("A tar of a million files", "pool", lambda to: packed(to / "a.tgz", [(tar_header(0) * 1000, 1000)])),
    ("A zip of one file too many", "pool", partial(zip_of_many, members=MAX_MEMBERS + 1)),
    ("A zip of five million files", "pool", partial(zip_of_many, members=5_000_000)),
    ("50 zips in each other", "pool", nested),
    ("64 channels", "pool", lambda to: sound(to / "a.wav", 10, 64)),
    ("19 MB of transcript for a second", "seed", partial(beside_a_clip, name="a.txt", megabytes=19)),
    ("An ELAN file of 101 MB", "seed", partial(beside_a_clip, name="a.eaf", megabytes=101)),
    ("25 million XML elements", "seed", partial(beside_a_clip, name="a.eaf", megabytes=99, text=b"<a/>")),
    ("A table of 120 million lines", "seed", lambda to: packed(to / "a.csv.gz", [(b"a\n" * _MB, 120)])),
    ("A text of one line of 240 MB", "text", lambda to: packed(to / "a.txt.gz", [(b"a " * _MB, 120)])),
    ("A text of 501 MB", "text", too_large_a_text),
    *((f"Within limits: {n:,} subtitles", "seed", partial(subtitles, cues=n)) for n in (500, 5000)),
    *((f"Within limits: {n:,} clips", "seed", partial(clips, count=n)) for n in (300, 3000)),
    *((f"Within limits: {n:,} sentences", "text", partial(text, lines=n)) for n in (30_000, 300_000)),
]


def inspected(folder: Path, role: str) -> tuple[str, str, str]:
    """CPU seconds, peak megabytes and the first reason."""
    command = [
        sys.executable,
        "-m",
        "gleaner",
        "inspect",
        str(folder),
        "--json",
        "--role",
        role,
        "--threads",
        "1",
    ]
    cap = partial(resource.setrlimit, resource.RLIMIT_AS, (_CAP_BYTES, _CAP_BYTES))
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=cap) as process:
        assert process.stdout
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    reasons = [own["reason"].split(". ")[0] for own in json.loads(output)["rejected"]]
    return f"{usage.ru_utime + usage.ru_stime:.1f}", f"{usage.ru_maxrss / 1000:.0f}", next(iter(reasons), "")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--work", type=Path, required=True, help="a folder for the files")
    folder = fresh(arguments.parse_args().work) / "case"
    rows = []
    for name, role, make in CASES:
        folder.mkdir(parents=True)
        make(folder)
        rows.append((name, *inspected(folder, role)))
        shutil.rmtree(folder)
    print_table(["Input", "CPU seconds", "Peak, MB", "Refused because"], rows)


if __name__ == "__main__":
    main()
