"""Check my transcripts: spoil 5% of the seed's, and count how many `gleaner check` puts in its top tenth.

Half are swapped in pairs. In the others, one word gives way to another, drawn from the running text.
"""

import csv
import json
import random
import shutil
import sys
from pathlib import Path

from benchmarks.harness import parser, print_table, resources, with_options
from benchmarks.measuring import GLEANER, measured
from gleaner_engine.corpus.normalising import normalise

TARGET = 0.8
_SPOILED = 0.05


def spoil(seed: Path, copy: Path, draw: random.Random) -> dict[str, str]:
    """Returns what was done to each file's transcript."""
    shutil.copytree(seed, copy, dirs_exist_ok=True, copy_function=shutil.copyfile)
    with (seed / "metadata.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    text = [word for row in rows for word in normalise(row["transcription"]).split()]
    distinct = list({normalise(row["transcription"]): row for row in rows}.values())
    chosen = draw.sample(distinct, round(_SPOILED * len(rows)))
    swapped, changed = chosen[: len(chosen) // 4 * 2], chosen[len(chosen) // 4 * 2 :]
    for one, other in zip(swapped[::2], swapped[1::2], strict=True):
        one["transcription"], other["transcription"] = other["transcription"], one["transcription"]
    for row in changed:
        words = normalise(row["transcription"]).split()
        place = draw.randrange(len(words))
        words[place] = draw.choice([word for word in text if word != words[place]])
        row["transcription"] = " ".join(words)
    with (copy / "metadata.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)
    return {row["file_name"]: "swapped" if row in swapped else "changed" for row in chosen}


def main() -> None:
    arguments = with_options(parser(__doc__))
    arguments.add_argument("--draws", type=int, default=3)
    given, rows, is_met = arguments.parse_args(), [], True
    environment = {"GLEANER_CACHE_DIR": given.work / "cache"}
    for corpus in given.corpora:
        found, cpu = dict[str, list[bool]](swapped=[], changed=[]), 0.0
        for draw in range(given.draws):
            copy = given.work / f"{corpus.name}-spoiled"
            spoiled = spoil(corpus / "seed", copy, random.Random(draw))
            lexicons = [f"--lexicon={path}" for path in resources(corpus, "lexicon")]
            run = measured([*GLEANER, "check", copy, *lexicons, *given.options], environment)
            ranked, cpu = (
                [json.loads(line)["audio"] for line in run.output.splitlines()],
                cpu + run.cpu_seconds,
            )
            for audio, kind in spoiled.items():
                found[kind].append(ranked.index(audio) < len(ranked) // 10)
        both = [*found["swapped"], *found["changed"]]
        counts = (f"{sum(own)} of {len(own)}" for own in found.values())
        seconds = cpu / given.draws
        rows.append([corpus.name, *counts, f"{sum(both) / len(both):.0%}", f"{seconds:.0f}"])
        is_met &= sum(both) >= TARGET * len(both)
    print_table(["Seed", "Swapped, in the top tenth", "A word changed", "Both", "CPU seconds a check"], rows)
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
