"""CPU time of the main job beside its peers, in one run, from audio with no cached features.

Kaldi runs on one core while Gleaner runs on another, so both meet the machine in the same state.
"""

import shlex
from dataclasses import dataclass
from pathlib import Path

from benchmarks import kaldi
from benchmarks.clips import read_clips
from benchmarks.harness import Run, errors, fresh, parser, print_table, run_gleaner, warm_kernels
from benchmarks.stock import real_time_share, stock_pass
from gleaner_engine.features.encoder.choice import resolve_encoder

_CHOICES = {"hmm": ["--recipe", "hmm"], "fast": ["--encoder", "fast"], "default": []}
_NOT_THE_POOLS = (
    "Fetching the encoder",
    "Encoding the seed and dev",
    "Training the seed model",
    "Scoring the seed model on dev",
)


@dataclass(frozen=True)
class Job:
    """`gleaner run --rounds 0`, and then `--rounds 1` in the same folder."""

    first: Run
    later: Run

    @property
    def pool_seconds(self) -> float:
        """Start-up, reading every file and writing the results are all charged to the pool."""
        steps = self.first.report["steps"]
        return self.first.cpu_seconds - sum(s["cpu_seconds"] for s in steps if s["label"] in _NOT_THE_POOLS)


def job(corpus: Path, out: Path, options: list[str], cache: Path | None) -> Job:
    options = [*options, "--threads", "1", "--rounds"]
    return Job(*(run_gleaner(corpus, out, *options, rounds, cache=cache) for rounds in "01"))


def stock_seconds(corpus: Path, stride: int, scratch: Path) -> float:
    clips = list(read_clips(corpus, "pool", scratch))
    sampled = [clip.samples for clip in clips[::stride]]
    share = real_time_share(stock_pass(resolve_encoder("default"), "cpu"), sampled, "cpu")
    return share * sum(clip.seconds for clip in clips)


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument("--peer", type=shlex.split, required=True, help="the Kaldi baseline's command")
    arguments.add_argument("--stride", type=int, default=1, help="transformers hears one clip in this many")
    arguments.add_argument(
        "--stored", type=Path, help="a cache with the default encoder's features, which skips its pool's row"
    )
    given = arguments.parse_args()
    [corpus], work = given.corpora, fresh(given.work)

    with kaldi.beside(given.peer, corpus, work / "kaldi") as running:
        warm_kernels(corpus, work)
        caches = {"default": given.stored}
        jobs = {name: job(corpus, work / name, own, caches.get(name)) for name, own in _CHOICES.items()}
        stock = None if given.stored else stock_seconds(corpus, given.stride, work / "scratch")
        peer = running.result()
    hmm, fast, default = jobs.values()
    pool, later = (sum(peer[name] for name in own) for own in (kaldi.POOL, kaldi.LATER_ROUND))
    both = hmm.first.cpu_seconds + hmm.later.cpu_seconds
    rows = [
        ("`hmm`: the pool", hmm.pool_seconds, "Kaldi", pool),
        ("`hmm`: the seed and one round", both, "Kaldi", sum(peer.values())),
        ("`encoder`, `fast`: the pool", fast.pool_seconds, "Kaldi", pool),
        *([("`encoder`, `default`: the pool", default.pool_seconds, "transformers", stock)] if stock else []),
        *((f"A later round, `{name}`", own.later.cpu_seconds, "Kaldi", later) for name, own in jobs.items()),
    ]
    print_table(
        ["Job", "CPU seconds", "Peer", "Its CPU seconds", "Times as fast"],
        ((what, f"{ours:.0f}", who, f"{its:.0f}", f"{its / ours:.1f}") for what, ours, who, its in rows),
    )
    print_table(
        ["Errors on dev", "Seed", "After one round"],
        ((name, *map(errors, own.later.report["versions"])) for name, own in jobs.items()),
    )


if __name__ == "__main__":
    main()
