"""Dev error of a recipe's seed model and of its final model, with default settings."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import errors, parser, print_table, run_gleaner


def rows(corpora: list[Path], recipe: str, work: Path) -> Iterator[list[object]]:
    for corpus in corpora:
        run = run_gleaner(corpus, work / f"{corpus.name}-{recipe}", "--recipe", recipe, cache=work / "cache")
        yield [corpus.name, errors(run.seed), errors(run.final), run.report["versions"].index(run.final)]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--recipe", required=True)
    given = arguments.parse_args()
    header = ["Corpus", "Seed, WER / CER", "Final", "From round"]
    print_table(header, rows(given.corpora, given.recipe, given.work))


if __name__ == "__main__":
    main()
