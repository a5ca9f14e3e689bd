"""Dev error of a recipe's seed model and of its final model."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import errors, out_folder, parser, print_table, run_gleaner, with_options


def rows(corpora: list[Path], options: list[str], work: Path) -> Iterator[list[object]]:
    for corpus in corpora:
        run = run_gleaner(corpus, out_folder(work, corpus, options), *options, cache=work / "cache")
        number = run.report["versions"].index(run.final)
        yield [corpus.name, errors(run.seed), errors(run.final), number, f"{run.peak_bytes / 1e9:.1f}"]


def main() -> None:
    given = with_options(parser(__doc__)).parse_args()
    header = ["Corpus", "Seed, WER / CER", "Final", "From round", "Peak memory, GB"]
    print_table(header, rows(given.corpora, given.options, given.work))


if __name__ == "__main__":
    main()
