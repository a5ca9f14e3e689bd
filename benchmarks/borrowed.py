"""Self-training with no seed, from a borrowed model of the corpus's language."""

import json
import sys

from benchmarks.harness import errors, out_folder, parser, print_table, resources, with_options
from benchmarks.measuring import GLEANER, measured

TARGET = 0.15
"""The share of the word errors that are to go, once the borrowed model has the corpus's texts."""


def main() -> None:
    arguments = with_options(parser(__doc__, corpora=1))
    arguments.add_argument("--source", default="facebook/wav2vec2-base-960h")
    given = arguments.parse_args()
    [corpus] = given.corpora
    out = out_folder(given.work, corpus, ["borrowed"])
    parts = {
        "source": given.source,
        "recipe": "encoder",
        "pool": corpus / "pool",
        "dev": corpus / "dev",
        "out": out,
    }
    parts |= {name: path for name in ("text", "lexicon") for path in resources(corpus, name)}
    options = (f"--{name}={own}" for name, own in parts.items())
    measured([*GLEANER, "run", *options, *given.options], {"GLEANER_CACHE_DIR": given.work / "cache"})
    versions = json.loads((out / "report.json").read_bytes())["versions"]
    print_table(["Model", "Dev"], ([own["name"].capitalize(), errors(own)] for own in versions))
    final = next(own for own in versions if own["final"])
    gains = [1 - final["dev"]["wer"] / own["dev"]["wer"] for own in versions[:2]]
    print(
        f"\nWord errors fell by {gains[0]:.0%} from the given model, and {gains[1]:.0%} from the fitted one."
    )
    sys.exit(gains[1] < TARGET)


if __name__ == "__main__":
    main()
