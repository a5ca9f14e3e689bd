"""A rehearsal for broadcast speech: a corpus's clips, joined speaker by speaker into clips of up to 30 s."""

import shutil
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from benchmarks.clips import Clip, read_clips, write_clips
from benchmarks.harness import errors, out_folder, parser, print_table, resources, run_gleaner, with_options

_SECONDS = (8, 30)


def joined(clips: Iterable[Clip]) -> Iterator[Clip]:
    random = np.random.default_rng(0)
    for speaker, own in groupby(
        sorted(clips, key=lambda clip: clip.speaker or ""), lambda clip: clip.speaker
    ):
        groups: list[list[Clip]] = []
        room = 0.0
        for clip in own:
            if clip.seconds > room:
                groups.append([])
                room = random.uniform(*_SECONDS)
            groups[-1].append(clip)
            room -= clip.seconds
        for parts in groups:
            text = " ".join(filter(None, (part.text for part in parts)))
            yield Clip(parts[0].name, speaker, text or None, np.concatenate([part.samples for part in parts]))


def main() -> None:
    given = with_options(parser(__doc__, corpora=1)).parse_args()
    [corpus], work = given.corpora, given.work
    long = work / f"{corpus.name}-long"
    for role in ("seed", "dev", "pool"):
        write_clips(joined(read_clips(corpus, role, work / "scratch")), long / role)
    for text in resources(corpus, "text"):  # A new language comes with no lexicon.
        shutil.copyfile(text, long / text.name)
    run = run_gleaner(long, out_folder(work, long, given.options), *given.options, cache=work / "cache")
    print_table(
        ["Seed, WER / CER", "Final", "Peak memory, GB"],
        [[errors(run.seed), errors(run.final), f"{run.peak_bytes / 1e9:.1f}"]],
    )


if __name__ == "__main__":
    main()
