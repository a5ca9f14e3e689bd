"""The whole default run, from an empty cache, beside transformers' own bf16 pass over the same layers."""

import time
from itertools import islice
from pathlib import Path

import torch
import transformers

from benchmarks.clips import read_clips
from benchmarks.harness import errors, fresh, parser, print_table, run_gleaner
from gleaner_engine.corpus.utterance import SAMPLE_RATE
from gleaner_engine.features.encoder.choice import resolve_encoder


def stock_cost(corpus: Path, stride: int, scratch: Path) -> float:
    """CPU seconds for a second of audio, over every `stride`th clip. Loading and decoding are not counted."""
    torch.set_num_threads(1)
    encoder = resolve_encoder("default")
    prepare = transformers.AutoFeatureExtractor.from_pretrained(encoder.source, revision=encoder.revision)
    model = transformers.AutoModel.from_pretrained(
        encoder.source, revision=encoder.revision, num_hidden_layers=encoder.layer, dtype=torch.bfloat16
    )
    cpu = audio = 0.0
    for role in ("seed", "dev", "pool"):
        for clip in islice(read_clips(corpus, role, scratch), 0, None, stride):
            start = time.process_time()
            with torch.inference_mode():
                model(
                    **prepare(clip.samples, sampling_rate=SAMPLE_RATE, return_tensors="pt").to(torch.bfloat16)
                )
            cpu, audio = cpu + time.process_time() - start, audio + clip.seconds
    return cpu / audio


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument(
        "--stride", type=int, default=1, help="time the peer on one clip in this many, and scale"
    )
    given = arguments.parse_args()
    [corpus], work = given.corpora, given.work
    run = run_gleaner(corpus, fresh(work / f"{corpus.name}-encoder"), cache=fresh(work / "cache"))
    audio = sum(run.report[f"{role}_seconds"] for role in ("seed", "dev", "pool"))
    stock = audio * stock_cost(corpus, given.stride, work / "scratch")
    row = [
        f"{stock:.0f}",
        f"{run.cpu_seconds:.0f}",
        f"{run.cpu_seconds / stock:.2f}",
        f"{run.peak_bytes / 1e9:.1f}",
    ]
    print_table(
        ["bf16 pass, CPU seconds", "Whole run", "Ratio", "Peak, GB", "Final WER / CER"],
        [[*row, errors(run.final)]],
    )


if __name__ == "__main__":
    main()
