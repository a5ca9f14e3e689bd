"""What is lost when clips are joined into one recording: in transcribing it, and in training on it."""

import csv
import json
import shutil
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rapidfuzz.distance import Levenshtein

from benchmarks.clips import Clip, Placed, read_clips, write_clips, write_joined
from benchmarks.harness import errors, out_folder, parser, print_table, resources, run_gleaner, with_options
from benchmarks.measuring import GLEANER, measured

Line = dict[str, Any]


def transcribe(model: Path, path: Path, cache: Path) -> list[Line]:
    output = measured([*GLEANER, "transcribe", model, path], {"GLEANER_CACHE_DIR": cache}).output
    return list(map(json.loads, output.splitlines()))


def error_rates(lines: Sequence[Line], clips: Sequence[Clip]) -> str:
    """Of all the text at once, so that it doesn't matter where lines end."""
    heard = " ".join(line["text"] for line in lines if line["text"])
    truth = " ".join(clip.text or "" for clip in clips)
    wer = Levenshtein.distance(heard.split(), truth.split()) / len(truth.split())
    return f"{100 * wer:.1f} / {100 * Levenshtein.distance(heard, truth) / len(truth):.1f}"


def words_inside(lines: Sequence[Line], placed: Sequence[Placed]) -> float:
    """The share of the words heard that lie wholly within one clip."""
    starts, words = [own.start for own in placed], [word for line in lines for word in line["words"]]
    clips = (placed[max(bisect_right(starts, word["start"]) - 1, 0)] for word in words)
    inside = (
        clip.start <= word["start"] and word["end"] <= clip.end
        for word, clip in zip(words, clips, strict=True)
    )
    return sum(inside) / len(words)


def purity(lines: Sequence[Line], placed: Sequence[Placed]) -> float:
    """The share of the time that belongs to its cluster's main speaker."""
    seconds: dict[str, dict[str | None, float]] = defaultdict(lambda: defaultdict(float))
    for line in lines:
        for own in placed:
            seconds[line["speaker"]][own.speaker] += max(
                min(line["end"], own.end) - max(line["start"], own.start), 0
            )
    return sum(max(own.values()) for own in seconds.values()) / sum(
        sum(own.values()) for own in seconds.values()
    )


def transcribing(corpus: Path, model: Path, work: Path, turn: int | None) -> None:
    clips = list(read_clips(corpus, "dev", work / "scratch"))
    place = {clip.name: number for number, clip in enumerate(clips)}
    apart = sorted(transcribe(model, corpus / "dev", work / "cache"), key=lambda line: place[line["audio"]])
    order = in_turns(clips, turn) if turn else clips
    path = work / f"{corpus.name}-dev-{turn or 'whole'}.flac"
    placed = write_joined(order, path)
    lines = transcribe(model, path, work / "cache")
    row = [
        error_rates(apart, clips),
        error_rates(lines, order),
        f"{words_inside(lines, placed):.1%}",
        f"{len({line['speaker'] for line in lines})} of {len({clip.speaker for clip in clips})}",
        f"{purity(lines, placed):.2f}",
        f"{len(lines)} of {len(clips)}",
    ]
    print_table(["Clips, WER / CER", "Joined", "Words inside a clip", "Speakers", "Purity", "Lines"], [row])


def in_turns(clips: Sequence[Clip], turn: int) -> list[Clip]:
    """The speakers take turns of this many clips."""
    said, ranks = Counter[str | None](), []
    for clip in clips:
        ranks.append((said[clip.speaker] // turn, clip.speaker or ""))
        said[clip.speaker] += 1
    return [clips[number] for number in sorted(range(len(clips)), key=ranks.__getitem__)]


def untimed_seed(corpus: Path, work: Path, share: float) -> Path:
    """The corpus, with this share of its seed joined and that part's transcript untimed."""
    made, clips = work / f"{corpus.name}-untimed-{share}", list(read_clips(corpus, "seed", work / "scratch"))
    is_joined = [int((number + 1) * share) > int(number * share) for number in range(len(clips))]
    joined = [clip for clip, own in zip(clips, is_joined, strict=True) if own]
    write_clips((clip for clip, own in zip(clips, is_joined, strict=True) if not own), made / "seed")
    write_joined(joined, made / "seed" / "joined.flac")
    with (made / "seed" / "metadata.csv").open("a", encoding="utf-8", newline="") as table:
        csv.writer(table).writerow(["joined.flac", "", " ".join(clip.text or "" for clip in joined)])
    shutil.copytree(corpus / "dev", made / "dev", dirs_exist_ok=True, copy_function=shutil.copyfile)
    for path in (*resources(corpus, "text"), *resources(corpus, "lexicon")):
        shutil.copyfile(path, made / path.name)
    return made


def main() -> None:
    arguments = with_options(parser(__doc__, corpora=1))
    arguments.add_argument("--model", type=Path, help="by default, a seed model trained with --options")
    arguments.add_argument("--turn", type=int, help="let speakers take turns of so many clips")
    arguments.add_argument(
        "--untimed", type=float, nargs="+", metavar="SHARE", help="join this much of the seed"
    )
    given = arguments.parse_args()
    [corpus], work, options = given.corpora, given.work, [*given.options, "--rounds", "0"]

    def seed_errors(folder: Path) -> str:
        one_clip = min((corpus / "pool").glob("*.opus"))
        out = out_folder(work, folder, options)
        return errors(run_gleaner(folder, out, *options, pool=one_clip, cache=work / "cache").seed)

    rows = [] if given.model else [["0%", seed_errors(corpus)]]
    if given.untimed:
        rows += ([f"{own:.0%}", seed_errors(untimed_seed(corpus, work, own))] for own in given.untimed)
        print_table(["Seed joined and untimed", "Dev WER / CER"], rows)
    else:
        transcribing(
            corpus, given.model or out_folder(work, corpus, options) / "seed.model", work, given.turn
        )


if __name__ == "__main__":
    main()
