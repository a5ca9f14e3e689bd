"""Wall time of `gleaner run` on two cores against one, with no cached features. The machine must be idle."""

import psutil

from benchmarks.harness import fresh, parser, print_table, run_gleaner, warm_kernels, with_options


def main() -> None:
    given = with_options(parser(__doc__, corpora=1)).parse_args()
    [corpus], work = given.corpora, fresh(given.work)
    warm_kernels(corpus, work)
    process = psutil.Process()
    cores, seconds = process.cpu_affinity(), {}
    for count in (2, 1):
        process.cpu_affinity(cores[:count])
        seconds[count] = run_gleaner(corpus, work / f"{count}-cores", *given.options).wall_seconds
    is_same = len({(work / f"{count}-cores" / "pool.jsonl").read_bytes() for count in seconds}) == 1
    row = [f"{seconds[1]:.0f}", f"{seconds[2]:.0f}", f"{seconds[1] / seconds[2]:.2f}", is_same]
    print_table(["One core, seconds", "Two cores", "Times as fast", "The same transcripts"], [row])


if __name__ == "__main__":
    main()
