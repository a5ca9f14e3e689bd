"""CPU time of the `hmm` recipe beside Kaldi's, in one run, from audio with no cached features."""

import shlex

from benchmarks import kaldi
from benchmarks.harness import fresh, parser, print_table, run_gleaner, warm_kernels


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument("--peer", type=shlex.split, required=True, help="the Kaldi baseline's command")
    given = arguments.parse_args()
    [corpus], work = given.corpora, fresh(given.work)

    peer = kaldi.cpu_seconds(given.peer, corpus, work / "kaldi", "pool", kaldi.SEED + kaldi.POOL)
    warm_kernels(corpus, work)
    run = run_gleaner(corpus, work / "gleaner", "--recipe", "hmm", "--rounds", "0", "--threads", "1")
    # Reading checks every file by decoding it. All of that is charged to the pool.
    pool = run.report["reading"]["cpu_seconds"] + run.step_seconds("Transcribing the pool")
    jobs = [
        ("The pool, from audio to confidences", sum(peer[name] for name in kaldi.POOL), pool),
        (
            "Training the seed",
            sum(peer[name] for name in kaldi.SEED),
            run.step_seconds("Training the seed model"),
        ),
    ]
    rows = [(job, f"{theirs:.0f}", f"{ours:.0f}", f"{theirs / ours:.1f}") for job, theirs, ours in jobs]
    print_table(["CPU seconds", "Kaldi", "Gleaner", "Times as fast"], rows)


if __name__ == "__main__":
    main()
