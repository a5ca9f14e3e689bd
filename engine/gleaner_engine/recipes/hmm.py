"""The `hmm` recipe: GMM-HMM self-training, as in section 2 of the two-stage paper."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gleaner_engine import artifacts
from gleaner_engine.blobs import Digest
from gleaner_engine.card import Card
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.features.cepstra import Cepstra
from gleaner_engine.model import FOLDS, Member, Model, dump_model
from gleaner_engine.recipes.labelling import selected_examples
from gleaner_engine.recipes.language import language_of
from gleaner_engine.recipes.outcome import Outcome
from gleaner_engine.recipes.parameters import HmmParameters, HmmTrainingParameters
from gleaner_engine.recipes.preparation import Prepared
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.self_training import TOO_LONG, Lesson, Trained, self_train
from gleaner_engine.recipes.step import Plan, step
from gleaner_engine.recipes.stored import feature_cache, scratch_folder, stored_model
from gleaner_engine.search.beam_search import Beams
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.lattice import Weights
from gleaner_engine.training import ladder
from gleaner_engine.training.example import human_example
from gleaner_engine.training.training_set import TrainingSet

_FIRST_WEIGHTS = Weights(lm_weight=16.0, word_penalty=1.0)
"""Where tuning on dev starts."""
_WITNESS_TOKENS = 0.3
"""The share of its tokens that the seed model searches with, when it only gives evidence."""


def hmm(plan: Plan, corpus: Prepared, start: Digest | None, parameters: HmmParameters) -> Outcome:
    return self_train(plan, corpus, start, _Trainer(plan, corpus.transcribed, parameters), parameters)


@dataclass(frozen=True)
class _Trainer:
    plan: Plan
    transcribed: Digest
    parameters: HmmTrainingParameters
    patience: int = 1

    def from_seeds(self, label: str, corpora: Sequence[Digest]) -> list[Trained]:
        return self.plan.each(label, [train_hmm(corpus, None, self.parameters) for corpus in corpora])

    def from_lesson(self, label: str, lesson: Lesson) -> Trained:
        return self.plan.one(label, train_hmm(self.transcribed, lesson, self.parameters))


@step(version=1)
def train_hmm(
    workspace: Workspace, transcribed: Digest, lesson: Lesson | None, parameters: HmmTrainingParameters
) -> Trained:
    corpus = artifacts.load(workspace.blobs, Corpus, transcribed)
    language, cepstra = (
        language_of(corpus, workspace.blobs, parameters.lm_order),
        Cepstra(parameters.features),
    )
    examples = [human_example(utterance) for utterance in corpus.seed]
    teacher = None
    if lesson:
        examples += selected_examples(workspace.blobs, lesson.selection, corpus)
        teacher = stored_model(workspace, lesson.teacher).recognizer
    if not (
        isinstance(teacher, HmmRecognizer)
        and teacher.acoustic.front_end.cepstra == cepstra
        and teacher.lexicon.units == language.lexicon.units
    ):
        teacher = None  # Its Gaussians can't align these features or these units.

    seconds = sum(example.seconds for example in examples)
    size = ladder.size_for(seconds, parameters.size)
    with scratch_folder(workspace) as scratch:
        passes = ladder.RETRAINING_PASSES if teacher else ladder.PASSES_FROM_SCRATCH
        data = TrainingSet(
            examples,
            language.lexicon,
            scratch,
            workspace.threads,
            lambda done: workspace.report(min(done / passes, 1)),
        )
        data.load(cepstra, feature_cache(workspace))
        acoustic = (
            ladder.retrain(data, teacher.acoustic, size)
            if teacher
            else ladder.train_from_scratch(data, cepstra, size)
        )

    weights = teacher.weights if teacher else _FIRST_WEIGHTS
    recognizer = HmmRecognizer(
        acoustic, language.lexicon, language.model, weights, Beams(parameters.beam, parameters.most_tokens)
    )
    members = (_witness(workspace, lesson), Member(recognizer, FOLDS)) if lesson else (Member(recognizer),)
    parents = (lesson.teacher,) if lesson else ()
    card = Card("hmm", data.seconds(is_human=True), data.seconds(is_human=False), parents)
    unaligned = [
        Rejection(e.utterance.audio, TOO_LONG) for block in data.blocks for e in block.unaligned if e.is_human
    ]
    return Trained(workspace.blobs.put(dump_model(Model(card, members))), (*language.warnings, *unaligned))


def _witness(workspace: Workspace, lesson: Lesson) -> Member:
    seed = stored_model(workspace, lesson.seed_model).recognizer
    assert isinstance(seed, HmmRecognizer)
    return Member(
        replace(seed, beams=replace(seed.beams, most_tokens=int(_WITNESS_TOKENS * seed.beams.most_tokens)))
    )
