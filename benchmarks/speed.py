"""CPU time of the `hmm` recipe beside Kaldi's, in one run, from audio with no cached features."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import psutil

from benchmarks.harness import fresh, parser, print_table, run_gleaner, warm_kernels

_KALDI_SEED = ("mono/train", "delta/train", "lda/train", "sat/train")
_KALDI_POOL = ("pool/features", "sat/pool-decode", "sat/pool-confidence")


def kaldi_seconds(command: list[str], corpus: Path, work: Path) -> dict[str, float]:
    """The peer logs `NAME {"cpu_s": ...}` after each step. It is stopped once ours are all there."""
    seconds = {}
    arguments = [*command, str(corpus), "--work", str(work), "--stage", "seed", "pool"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, encoding="utf-8") as peer:
        for line in peer.stderr or ():
            print(line, end="", file=sys.stderr)
            name, _, figures = line.partition(" ")
            if name in _KALDI_SEED + _KALDI_POOL:
                seconds[name] = json.loads(figures)["cpu_s"]
            if len(seconds) == len(_KALDI_SEED + _KALDI_POOL):
                for process in [peer, *psutil.Process(peer.pid).children(recursive=True)]:
                    process.terminate()
                return seconds
    sys.exit("The peer stopped before it had decoded the pool.")


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument("--peer", type=shlex.split, required=True, help="the Kaldi baseline's command")
    given = arguments.parse_args()
    [corpus], work = given.corpora, fresh(given.work)

    kaldi = kaldi_seconds(given.peer, corpus, work / "kaldi")
    warm_kernels(corpus, work)
    run = run_gleaner(corpus, work / "gleaner", "--recipe", "hmm", "--rounds", "0", "--threads", "1")
    # Reading checks every file by decoding it. All of that is charged to the pool.
    pool = run.report["reading"]["cpu_seconds"] + run.step_seconds("Transcribing the pool")
    jobs = [
        ("The pool, from audio to confidences", sum(kaldi[name] for name in _KALDI_POOL), pool),
        (
            "Training the seed",
            sum(kaldi[name] for name in _KALDI_SEED),
            run.step_seconds("Training the seed model"),
        ),
    ]
    rows = [(job, f"{peer:.0f}", f"{ours:.0f}", f"{peer / ours:.1f}") for job, peer, ours in jobs]
    print_table(["CPU seconds", "Kaldi", "Gleaner", "Times as fast"], rows)


if __name__ == "__main__":
    main()
