"""What each method of `multi-pass` is worth: one system on dev, with that method alone taken out or put in.

Every row adapts on the same words, the tuned `hmm` seed's, and has its own best weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.harness import parser, print_table
from benchmarks.steps import prepared_plan
from gleaner_engine import artifacts
from gleaner_engine.acoustic import vtln
from gleaner_engine.artifacts import from_json
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.features.voice import Voice
from gleaner_engine.language.ngram import NgramModel
from gleaner_engine.packing import load_packed
from gleaner_engine.recipes.catalog import execute
from gleaner_engine.recipes.evaluation import tune
from gleaner_engine.recipes.gmm_systems import Build
from gleaner_engine.recipes.hmm import train_hmm
from gleaner_engine.recipes.language_pair import Pairing
from gleaner_engine.recipes.multi_pass_steps import FrontEndKind, TrainedSystem, train_system
from gleaner_engine.recipes.parameters import HmmParameters, MultiPassParameters
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.stored import feature_cache, stored_model
from gleaner_engine.recipes.tuning import Dev, dev_for
from gleaner_engine.search import adaptive_system
from gleaner_engine.search.adaptive_system import AdaptiveSystem, Listener, Search, Speaker
from gleaner_engine.search.beam_search import Beams, Decoder
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.supervision import Aligner, Supposed, supposed
from gleaner_engine.search.tuning import tune_weights

_BEAMS = Beams()


@dataclass(frozen=True)
class Trial:
    build: Build
    plain: Digest
    seed: HmmRecognizer
    dev: Dev
    said: Sequence[Sequence[Supposed]]

    def trained(self, front_end: FrontEndKind = "mfcc", **changes: Any) -> AdaptiveSystem:
        """Never from the runner's store, which knows nothing of patches."""
        planned = train_system(self.build, self.plain, front_end, MultiPassParameters(**changes), None)
        done = from_json(TrainedSystem, execute(planned.call, self.dev.workspace).value)
        return load_packed(self.dev.workspace.blobs, AdaptiveSystem, done.system)

    def row(
        self, name: str, system: AdaptiveSystem, shift_ms: int = 8, lm: NgramModel | None = None
    ) -> list[str]:
        dev, plain, hmm_set = self.dev, _recognizer(self.dev.workspace, self.plain), system.normalized.hmm_set
        decoder = Decoder(plain.lexicon, hmm_set, lm or plain.language_model)
        search, aligner = Search(decoder, self.seed.weights, _BEAMS), Aligner(plain.lexicon, hmm_set)
        lattices = []
        for group, said in zip(dev.groups, self.said, strict=True):
            voice = Voice([utterance.span for utterance in group], feature_cache(dev.workspace))
            listener = Listener(system, aligner, Speaker(), voice)
            # As stage 1 does.
            listener.learn(system.normalized, said, adaptive_system.INCREMENTAL_PRIOR_FRAMES)
            lattices += listener.decode_adapted(search, said, shift_ms)
        score = dev.score(lattices, tune_weights(lattices, dev.truths, search.weights, 0.5))
        print(name, f"{score.wer:.1f} / {score.cer:.1f}", flush=True)
        return [name, f"{score.wer:.1f} / {score.cer:.1f}"]


def _recognizer(workspace: Workspace, model: Digest) -> HmmRecognizer:
    recognizer = stored_model(workspace, model).recognizer
    assert isinstance(recognizer, HmmRecognizer)
    return recognizer


def trial_on(folder: Path, work: Path) -> Trial:
    plan, workspace, corpus = prepared_plan(folder, work)
    trained = plan.one("Training hmm", train_hmm(Build("hmm", corpus.transcribed, HmmParameters())))
    seed = _recognizer(workspace, plan.one("Tuning it", tune(trained.model, corpus.transcribed, ())).model)
    dev = dev_for(workspace, seed, artifacts.load(workspace.blobs, Corpus, corpus.transcribed).dev)
    lattices = dev.search(seed)
    score, heard = dev.score(lattices, seed.weights), dev.by_span(lattices)
    print(f"hmm {score.wer:.1f} / {score.cer:.1f}", flush=True)
    said = [[supposed(heard[utterance.span], seed.weights) for utterance in group] for group in dev.groups]
    build = Build("multi-pass", corpus.transcribed, MultiPassParameters(), pairing=Pairing())
    return Trial(build, plan.one("Training the aligner", train_hmm(build)).model, seed, dev, said)


def main() -> None:
    options = parser(__doc__, corpora=1).parse_args()
    trial = trial_on(options.corpora[0], options.work)
    system = trial.trained()
    rows = [
        trial.row("MFCC, VTLN, SAT, MMI, MLLR, 8 ms", system),
        trial.row("10 ms", system, shift_ms=10),
        trial.row("No MMI", replace(system, adaptive=system.before_mmi)),
        trial.row(
            "No SAT", replace(system, adaptive=system.normalized.gmm, before_mmi=system.normalized.gmm)
        ),
        trial.row("One trigram of all text", system, lm=trial.seed.language_model),
        trial.row("MVDR", trial.trained("mvdr")),
        trial.row("Quinphones", trial.trained(context=5)),
        trial.row("Four distributions a codebook", trial.trained(distributions=4)),
    ]
    with patch.object(adaptive_system, "mllr", lambda gmm, *_: gmm):
        rows.append(trial.row("No MLLR", system))
    with patch.object(vtln, "_MOST_STEPS", 0):
        rows.append(trial.row("No VTLN", trial.trained()))
    print_table(["System", "Dev WER / CER"], rows)


if __name__ == "__main__":
    main()
