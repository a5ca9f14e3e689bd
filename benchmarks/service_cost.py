"""The CPU time of a round through `gleaner serve`, from its start to its stop, against `gleaner run`."""

import json
import os

from benchmarks.deployment import Deployment, corpus_of, parser, stack
from benchmarks.harness import fresh, print_table, run_gleaner, warm_kernels


def main() -> None:
    options = parser(__doc__).parse_args()
    folder, corpus = fresh(options.work), corpus_of(options)
    warm_kernels(corpus, folder)
    run = run_gleaner(corpus, folder / "run", "--recipe", "hmm", "--rounds", "1")
    with stack(options.stack) as cluster, Deployment(folder, cluster) as site:
        before = sum(os.times()[2:4])
        server = site.serve(workers=site.store.settings.cores)
        site.add_project("p", corpus)
        site.succeeded(site.start_round("p", rounds=1))
        _, lines = site.outcome("p")
        api_seconds = sum(server.cpu_times()[:2])
        server.terminate()
        server.wait()
        served = sum(os.times()[2:4]) - before
    written = map(json.loads, (folder / "run" / "pool.jsonl").read_bytes().splitlines())
    is_same = {own["audio"]: own["words"] for own in written} == {line[0]: line[2] for line in lines}
    print_table(
        ["Corpus", "`run`, CPU s", "`serve`, CPU s", "Of which the API", "Ratio", "Same transcripts"],
        [
            [
                corpus.name,
                f"{run.cpu_seconds:.1f}",
                f"{served:.1f}",
                f"{api_seconds:.1f}",
                f"{served / run.cpu_seconds:.2f}",
                is_same,
            ]
        ],
    )


if __name__ == "__main__":
    main()
