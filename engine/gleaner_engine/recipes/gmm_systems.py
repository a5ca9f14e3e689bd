"""What the steps that train GMM-HMM systems share: their data, their aligner, and the model that results."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from gleaner_engine import artifacts
from gleaner_engine.acoustic.acoustic_model import AcousticModel
from gleaner_engine.acoustic.hmm_set import HmmSet, monophones
from gleaner_engine.blobs import Digest, read_blob
from gleaner_engine.card import USUAL_STATES, Card, UnitSettings
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.language.lexicon import Lexicon
from gleaner_engine.model import FOLDS, Member, Model, dump_model
from gleaner_engine.model_file import read_model_file
from gleaner_engine.recipes.labelling import selected_examples
from gleaner_engine.recipes.language import Language, language_of
from gleaner_engine.recipes.language_pair import LanguagePair, Pairing, language_pair
from gleaner_engine.recipes.parameters import HmmTrainingParameters
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.self_training import TOO_LONG, Lesson, Trained
from gleaner_engine.recipes.step import Plan, step
from gleaner_engine.recipes.stored import feature_cache, report_between, scratch_folder, stored_model
from gleaner_engine.search.beam_search import Beams
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.lattice import Weights
from gleaner_engine.training import ladder
from gleaner_engine.training.example import Example, human_example
from gleaner_engine.training.training_set import TrainingSet

_WITNESS_TOKENS = 0.5
"""The share of its tokens that the seed model searches with, when it only gives evidence."""


@dataclass(frozen=True)
class Build:
    """What a recipe asks of every system that it trains."""

    recipe: str
    transcribed: Digest
    parameters: HmmTrainingParameters
    units: UnitSettings | None = None
    pairing: Pairing | None = None
    phone_set: int = 0
    """With a pairing, which of its two languages to use."""


def inherited_units(plan: Plan, start: Digest | None) -> UnitSettings | None:
    """What a unit search chose for the model that a round starts from, or for its ancestors."""
    return plan.one("Reading the current model's units", read_units(start)) if start else None


@step(version=1)
def read_units(workspace: Workspace, model: Digest) -> UnitSettings | None:
    return read_model_file(read_blob(workspace.blobs, model), "The current model").card.units


@dataclass(frozen=True)
class Builder:
    """A `Build` at work in a step."""

    workspace: Workspace
    build: Build

    @cached_property
    def corpus(self) -> Corpus:
        return artifacts.load(self.workspace.blobs, Corpus, self.build.transcribed)

    @cached_property
    def language(self) -> Language:
        if self.build.pairing:
            return self.pair.languages[self.build.phone_set]
        language = language_of(self.corpus, self.workspace.blobs, self.build.parameters.lm_order)
        units = self.build.units
        return language.recoded(units.groups, units.joins) if units else language

    @cached_property
    def pair(self) -> LanguagePair:
        assert self.build.pairing
        return language_pair(
            self.corpus, self.workspace.blobs, self.build.parameters.lm_order, self.build.pairing
        )

    @cached_property
    def topology(self) -> HmmSet:
        units = self.language.lexicon.units
        return monophones(units, (self.build.units or UnitSettings()).states_of(("", *units)))

    @contextmanager
    def training_set(
        self,
        machine: Sequence[Example],
        passes: int,
        fragments: Lexicon | None = None,
        progress: tuple[float, float] = (0, 1),
    ) -> Iterator[TrainingSet]:
        """The seed and these examples, which will be read about `passes` times."""
        examples = [*map(human_example, self.corpus.seed), *machine]
        lexicon = self.language.lexicon | fragments if fragments else self.language.lexicon
        report = report_between(self.workspace, progress)
        with scratch_folder(self.workspace) as scratch:
            yield TrainingSet(
                examples,
                lexicon,
                feature_cache(self.workspace),
                scratch,
                self.workspace.threads,
                lambda done: report(min(done / passes, 1)),
                self.workspace.checkpoint,
            )

    def size(self, data: TrainingSet) -> ladder.Size:
        seconds = sum(example.seconds for block in data.blocks for example in block.examples)
        usual, units = ladder.size_for(seconds, self.build.parameters.size), self.build.units
        if units is None or self.build.pairing:
            return usual
        # Longer topologies must not use up the trees' leaves.
        states = self.topology.pdf_count
        pdfs = usual.pdfs + max(states - USUAL_STATES * len(self.topology.units), 0)
        gaussians = min(max(units.gaussians * states, usual.gaussians), 2 * usual.gaussians)
        return replace(usual, pdfs=pdfs, gaussians=gaussians)

    def recognizer(self, model: Digest) -> HmmRecognizer:
        recognizer = stored_model(self.workspace, model).recognizer
        assert isinstance(recognizer, HmmRecognizer)
        return recognizer

    def kin(self, teacher: Digest, seed_model: Digest) -> Digest:
        """The teacher, unless its features or units are not this build's."""
        recognizer = stored_model(self.workspace, teacher).recognizer
        is_kin = (
            isinstance(recognizer, HmmRecognizer)
            and recognizer.acoustic.front_end.cepstra.kind == self.build.parameters.features
            and (recognizer.acoustic.front_end.tandem is None or self.build.recipe == "two-stage")
            and recognizer.lexicon.units == self.language.lexicon.units
            and recognizer.acoustic.hmm_set.states.tolist() == self.topology.states.tolist()
        )
        return teacher if is_kin else seed_model

    def selected(self, lesson: Lesson) -> list[Example]:
        return list(selected_examples(self.workspace.blobs, lesson.selection, self.corpus))

    def taught(
        self,
        lesson: Lesson,
        data: TrainingSet,
        train: Callable[[TrainingSet, AcousticModel, ladder.Size], AcousticModel],
    ) -> Trained:
        """The student that `train` makes of the lesson's teacher, or of its nearest kin."""
        teacher = self.recognizer(self.kin(lesson.teacher, lesson.seed_model))
        return self.store(train(data, teacher.acoustic, self.size(data)), teacher.weights, data, lesson)

    def store(
        self,
        acoustic: AcousticModel,
        weights: Weights,
        data: TrainingSet,
        lesson: Lesson | None,
        machine_seconds: float = 0.0,
    ) -> Trained:
        """`lesson` is what any part learned from the pool, and `machine_seconds` what the MLP alone did."""
        language, parameters = self.language, self.build.parameters
        beams = Beams(parameters.beam, parameters.most_tokens)
        recognizer = HmmRecognizer(acoustic, language.lexicon, language.model, weights, beams)
        members = (self._witness(lesson), Member(recognizer, FOLDS)) if lesson else (Member(recognizer),)
        seconds = data.seconds(is_human=True), data.seconds(is_human=False) or machine_seconds
        card = Card(self.build.recipe, *seconds, (lesson.teacher,) if lesson else (), units=self.build.units)
        model = Model(card, members)
        unaligned = (example for block in data.blocks for example in block.unaligned if example.is_human)
        warnings = (*language.warnings, *(Rejection(own.utterance.audio, TOO_LONG) for own in unaligned))
        return Trained(self.workspace.blobs.put(dump_model(model)), warnings)

    def _witness(self, lesson: Lesson) -> Member:
        seed = self.recognizer(lesson.seed_model)
        beams = replace(seed.beams, most_tokens=int(_WITNESS_TOKENS * seed.beams.most_tokens))
        return Member(replace(seed, beams=beams))
