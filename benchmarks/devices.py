"""An `encoder` model's speed and errors on this machine's device, beside transformers in float32.

CUDA_VISIBLE_DEVICES=-1 hides a GPU, and ONEDNN_MAX_CPU_ISA=AVX2 a processor's bf16.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import torch

from benchmarks.clips import read_clips
from benchmarks.harness import parser, print_table
from benchmarks.stock import real_time_share, stock_pass
from gleaner_engine.acoustic.network import placement
from gleaner_engine.arrays import Floats
from gleaner_engine.features.encoder.batched import torch_network
from gleaner_engine.features.encoder.packing import pack, whole_frames
from gleaner_engine.model import load_model
from gleaner_engine.parallel import keep_blas_to_one_thread
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.selection.error_rates import score

_BATCH = 32


def main() -> None:
    arguments = parser(__doc__, corpora=1)
    arguments.add_argument("--model", type=Path, required=True)
    arguments.add_argument("--stride", type=int, default=1, help="time one dev clip in this many")
    given = arguments.parse_args()
    recognizer = load_model(given.model.read_bytes(), str(given.model)).single
    assert isinstance(recognizer, CtcRecognizer)
    dev = list(read_clips(given.corpora[0], "dev", given.work))
    clips, encoder, (device, precision) = [clip.samples for clip in dev], recognizer.encoder, placement()
    keep_blas_to_one_thread()

    def ours(clips: Sequence[Floats]) -> list[Floats]:
        return recognizer.log_probs_of(list(encoder.extract_each(clips)))

    passes = {"Gleaner's features and heads": ours, "transformers": stock_pass(encoder, device)}
    if device != "cpu":
        passes[f"transformers, in batches of {_BATCH}"] = stock_pass(encoder, device, _BATCH)
    shares = [real_time_share(work, clips[:: given.stride], device) for work in passes.values()]
    print_table(
        [f"On {device}, with heads in {precision}", "Share of real time", "Against Gleaner"],
        ((name, f"{own:.5f}", f"{own / shares[0]:.1f}") for name, own in zip(passes, shares, strict=True)),
    )

    def errors(heard: Sequence[Floats]) -> str:
        guesses = (recognizer.search(own).best_words(recognizer.weights) for own in heard)
        found = score(zip(((clip.text or "").split() for clip in dev), guesses, strict=True))
        return f"{found.wer:.2f} / {found.cer:.2f}"

    in_float32 = torch_network(encoder.locate(), encoder.layer, device, torch.float32)
    exact = [cast(Floats, pack(in_float32([whole_frames(clip)])[0])) for clip in clips]
    rows = [("Gleaner's", errors(ours(clips))), ("float32", errors(recognizer.log_probs_of(exact)))]
    print_table(["Features", "Errors on dev"], rows)


if __name__ == "__main__":
    main()
