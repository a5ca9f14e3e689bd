"""Time and memory of each command as the audio grows, and in each format, beside decoding and copying it."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, cycle, islice
from pathlib import Path

import av

from benchmarks.clips import Clip, read_clips, write_clips, write_joined
from benchmarks.harness import parser, print_table, resources
from benchmarks.measuring import GLEANER, Measured, measured
from gleaner_engine.corpus.utterance import SAMPLE_RATE

_COMMANDS = ("inspect", "transcribe", "align", "run", "export")
_SHORT_SAMPLES = SAMPLE_RATE * 3 // 10
_CLIPS_A_SPEAKER = 100
_FORMATS = [(suffix, rate) for suffix in ("wav", "flac", "mp3") for rate in (8_000, 48_000)]


def copies(clips: Sequence[Clip]) -> Iterator[Clip]:
    """Without end. Each copy has its own gain, since the same audio twice would count once."""
    for copy in count():
        for clip in clips:
            yield replace(clip, name=f"{clip.name}-{copy}", samples=clip.samples * 0.999**copy)


def short_files(clips: Sequence[Clip], files: float, folder: Path) -> None:
    """The loudest moment of each clip, with the start of a word as its transcript."""

    def cut(clip: Clip) -> Clip:
        start = min(int(abs(clip.samples).argmax()), len(clip.samples) - _SHORT_SAMPLES)
        samples = clip.samples[start : start + _SHORT_SAMPLES]
        return replace(clip, text=(clip.text or "").split()[0][:3], samples=samples)

    made = enumerate(islice(copies(list(map(cut, clips))), int(files)))
    write_clips((replace(own, speaker=str(number // _CLIPS_A_SPEAKER)) for number, own in made), folder)


def whole_clips(clips: Sequence[Clip], files: float, folder: Path) -> None:
    write_clips(islice(copies(clips), int(files)), folder)


def long_file(clips: Sequence[Clip], minutes: float, folder: Path) -> None:
    """With its transcript, untimed."""
    placed = write_joined(cycle(clips), folder / "long.flac", 60 * minutes)
    text = " ".join(clip.text or "" for clip in islice(cycle(clips), len(placed)))
    (folder / "long.txt").write_text(text, encoding="utf-8")


_SHAPES: dict[str, Callable[[Sequence[Clip], float, Path], None]] = {
    "short": short_files,
    "clips": whole_clips,
    "long": long_file,
}


def floors(audio: Path, spare: Path) -> tuple[float, float]:
    """The CPU seconds of decoding and resampling with bare PyAV, and of copying the files."""
    began = time.process_time()
    for path in (path for path in audio.iterdir() if path.suffix not in (".csv", ".txt")):
        with av.open(path, container_options={"max_probe_packets": "1"}) as container:
            resampler = av.AudioResampler("flt", rate=SAMPLE_RATE, threads=1)
            for frame in container.decode(audio=0):
                resampler.resample(frame)
    decoded = time.process_time()
    shutil.copytree(audio, spare, copy_function=shutil.copyfile)
    copied = time.process_time()
    shutil.rmtree(spare)
    return decoded - began, copied - decoded


@dataclass(frozen=True)
class Bench:
    corpus: Path
    work: Path
    rounds: int

    def gleaner(self, *words: object) -> Measured:
        """On one core, with no cached features."""
        shutil.rmtree(self.work / "cache", ignore_errors=True)
        return measured([*GLEANER, *words, "--threads", 1], {"GLEANER_CACHE_DIR": self.work / "cache"})

    def run(self, pool: Path, out: Path) -> Measured:
        given = {"seed": self.corpus / "seed", "dev": self.corpus / "dev", "pool": pool, "out": out}
        given |= {name: path for name in ("text", "lexicon") for path in resources(self.corpus, name)}
        paths = (part for name, path in given.items() for part in (f"--{name}", path))
        return self.gleaner("run", "--recipe", "hmm", "--rounds", self.rounds, *paths)

    def measure(self, command: str, audio: Path, case: Path) -> Measured:
        """`run` finds its seed model trained already, so that only what grows is timed."""
        if command == "run":
            return self.run(audio, shutil.copytree(self.work / "seed", case / "run"))
        if command == "export":
            options = "--format", "elan", "--include", "all", "--out", case / "export"
            return self.gleaner("export", case / "run", *options)
        model = [] if command == "inspect" else [self.work / "seed" / "seed.model"]
        return self.gleaner(command, *model, audio)


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument("--shape", choices=_SHAPES, default="short")
    arguments.add_argument("--sizes", type=float, nargs="+", required=True, help="files, or minutes if long")
    arguments.add_argument("--formats", action="store_true", help="encode the first size in each format")
    arguments.add_argument("--commands", choices=_COMMANDS, nargs="+", default=_COMMANDS)
    arguments.add_argument("--rounds", type=int, default=0)
    given = arguments.parse_args()
    [corpus], work, case = given.corpora, given.work, given.work / "case"
    bench, clips = Bench(corpus, work, given.rounds), list(read_clips(corpus, "dev", work / "scratch"))
    if given.commands != ["inspect"]:
        replace(bench, rounds=0).run(min((corpus / "pool").glob("*.opus")), work / "seed")

    def inputs() -> Iterator[str]:
        """Each is in the case's folder until the next is asked for."""
        for suffix, rate in _FORMATS if given.formats else ():
            write_clips(islice(copies(clips), int(given.sizes[0])), case / "audio", suffix, rate)
            yield f"{suffix}, {rate // 1000} kHz"
        for size in () if given.formats else given.sizes:
            _SHAPES[given.shape](clips, size, case / "audio")
            yield f"{size:,.0f}"

    def rows() -> Iterator[list[str]]:
        first: dict[str, Measured] = {}
        shutil.rmtree(case, ignore_errors=True)
        for name in inputs():
            decoding, copying = floors(case / "audio", case / "copy")
            for command in given.commands:
                own = bench.measure(command, case / "audio", case)
                base = first.setdefault(command, own)
                yield [
                    name,
                    command,
                    f"{own.cpu_seconds:.1f} ({own.cpu_seconds / base.cpu_seconds:.1f}×)",
                    f"copying {copying:.2f}" if command == "export" else f"decoding {decoding:.2f}",
                    f"{own.peak_bytes / 1e6:.0f} ({own.peak_bytes / base.peak_bytes:.2f}×)",
                ]
            shutil.rmtree(case)

    print_table(["Input", "Command", "CPU seconds", "Floor", "Peak, MB"], rows())


if __name__ == "__main__":
    main()
