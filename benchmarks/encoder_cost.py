"""The CPU time of the whole default run, beside transformers' own bf16 pass over the same layers.

Both encoders are timed here, clip by clip in turn. The rest of the run is the time that `gleaner run`
records for its steps, on features that are already stored.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import transformers

from benchmarks.clips import read_clips
from benchmarks.harness import out_folder, parser, print_table, run_gleaner
from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import SAMPLE_RATE
from gleaner_engine.features.encoder.choice import resolve_encoder
from gleaner_engine.features.encoder.frozen import FrozenEncoder
from gleaner_engine.parallel import keep_blas_to_one_thread


def stock_pass(encoder: FrozenEncoder) -> Callable[[Floats], object]:
    prepare = transformers.AutoFeatureExtractor.from_pretrained(encoder.source, revision=encoder.revision)
    model = transformers.AutoModel.from_pretrained(
        encoder.source, revision=encoder.revision, num_hidden_layers=encoder.layer, dtype=torch.bfloat16
    )

    @torch.inference_mode()
    def forward(samples: Floats) -> object:
        return model(**prepare(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt").to(torch.bfloat16))

    return forward


def cpu_seconds(work: Callable[[Floats], object], samples: Floats) -> float:
    start = time.process_time()
    work(samples)
    return time.process_time() - start


def encoder_costs(corpus: Path, stride: int, scratch: Path) -> tuple[float, float]:
    """The stock pass, and ours with its one conversion to int8, scaled up from every `stride`th clip."""
    torch.set_num_threads(1)
    keep_blas_to_one_thread()
    encoder, silence = resolve_encoder("default"), np.zeros(SAMPLE_RATE, np.float32)
    stock = stock_pass(encoder)
    stock(silence)
    conversion = cpu_seconds(encoder.extract, silence)
    costs, timed, audio = np.zeros(2), 0.0, 0.0
    for role in ("seed", "dev", "pool"):
        for number, clip in enumerate(read_clips(corpus, role, scratch)):
            audio += clip.seconds
            if number % stride == 0:
                costs += [cpu_seconds(work, clip.samples) for work in (stock, encoder.extract)]
                timed += clip.seconds
    return costs[0] * audio / timed, conversion + costs[1] * audio / timed


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument("--stride", type=int, default=1, help="time one clip in this many, and scale up")
    given = arguments.parse_args()
    [corpus], work = given.corpora, given.work
    # A run that has to compute features counts them twice, so it is only a warm-up.
    run_gleaner(
        corpus,
        work / f"{corpus.name}-features",
        "--rounds",
        "0",
        "--set",
        "effort=0.01",
        cache=work / "cache",
    )
    report = run_gleaner(corpus, out_folder(work, corpus, []), cache=work / "cache").report
    # Audio is decoded once to be checked, and once more for its features.
    rest = 2 * report["reading"]["cpu_seconds"] + sum(step["cpu_seconds"] for step in report["steps"])
    with tempfile.TemporaryDirectory(dir=work) as empty:
        os.environ["GLEANER_CACHE_DIR"] = empty
        stock, ours = encoder_costs(corpus, given.stride, Path(empty))
    row = [*(f"{seconds:.0f}" for seconds in (stock, ours, rest)), f"{(ours + rest) / stock:.2f}"]
    print_table(["Stock bf16 pass, CPU seconds", "Our int8 pass", "The rest of the run", "Ratio"], [row])


if __name__ == "__main__":
    main()
