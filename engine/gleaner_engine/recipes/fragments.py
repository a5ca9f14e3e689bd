"""The `fragments` recipe: select utterances, words or fragments of words, and retrain from scratch.

A word that the lexicon lacks is never recognised, but many of its fragments are.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from gleaner_engine import artifacts
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.utterance import Corpus, Utterance
from gleaner_engine.language.fragments import draw_inventory
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.lexicon import Lexicon
from gleaner_engine.language.ngram import NgramModel
from gleaner_engine.model import Member, Model, dump_model
from gleaner_engine.packing import load_packed, save_packed
from gleaner_engine.recipes.evaluation import tune
from gleaner_engine.recipes.gmm_systems import Build, Builder, inherited_units
from gleaner_engine.recipes.hmm import HmmTrainer
from gleaner_engine.recipes.language import sentences
from gleaner_engine.recipes.outcome import Outcome
from gleaner_engine.recipes.parameters import FragmentParameters, InventoryParameters
from gleaner_engine.recipes.preparation import Prepared
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.self_training import Lesson, Loop, Trained, self_train
from gleaner_engine.recipes.step import Plan, step
from gleaner_engine.recipes.stored import stored_model
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.lattice import Weights
from gleaner_engine.training import ladder

_LM_ORDER = 4
_FIRST_WEIGHTS = Weights(lm_weight=12.0, word_penalty=0.0)
"""Where tuning a fragment decoder on dev starts."""


def fragments(plan: Plan, corpus: Prepared, start: Digest | None, parameters: FragmentParameters) -> Outcome:
    build = Build("fragments", corpus.transcribed, parameters, inherited_units(plan, start))
    if not corpus.seed_seconds:
        return self_train(plan, corpus, start, None, parameters.by_words)
    vocabulary = plan.one("Drawing the fragments", draw_fragments(build, parameters))
    outcome = self_train(
        plan, corpus, start, FragmentTrainer(plan, build, parameters, vocabulary), parameters.by_words
    )
    return replace(outcome, report={"fragments": vocabulary.size} | outcome.report)


@dataclass(frozen=True)
class Vocabulary:
    language: Digest
    """A packed `tuple[Lexicon, NgramModel]` of fragments."""
    transcribed: Digest
    """The seed and dev, with fragments for words."""
    size: int


@dataclass(frozen=True)
class FragmentTrainer:
    plan: Plan
    build: Build
    parameters: FragmentParameters
    vocabulary: Vocabulary
    patience: int = 1
    stages_per_round: int = 6
    _decoders: dict[Digest, Digest | None] = field(default_factory=dict)
    """The tuned fragment decoder of each teacher so far."""

    def from_seeds(self, label: str, corpora: Sequence[Digest]) -> list[Trained]:
        return HmmTrainer(self.plan, self.build).from_seeds(label, corpora)

    def teach(self, loop: Loop, name: str) -> None:
        by_fragments = self.parameters.level == "fragment"
        decoder = self._decoder(loop.teacher, loop.seed_model) if by_fragments else None
        lesson = (
            loop.lesson(self.parameters, decoder, self.vocabulary.transcribed) if decoder else loop.lesson()
        )
        loop.add(name, self.plan.one(f"Training {name}", rebuild_hmm(self.build, lesson, self.vocabulary)))

    def _decoder(self, teacher: Digest, seed_model: Digest) -> Digest | None:
        plan, vocabulary = self.plan, self.vocabulary
        if teacher not in self._decoders:
            seed_decoder = None if teacher == seed_model else self._decoder(seed_model, seed_model)
            making = make_fragment_decoder(self.build, teacher, seed_model, vocabulary, seed_decoder)
            if decoder := plan.one("Building the fragment decoder", making):
                decoder = plan.one("Tuning it on dev", tune(decoder, vocabulary.transcribed, ())).model
            self._decoders[teacher] = decoder
        return self._decoders[teacher]


@step(version=2)
def draw_fragments(workspace: Workspace, build: Build, parameters: InventoryParameters) -> Vocabulary:
    """The inventory comes from the seed alone. The language model of fragments reads the texts too."""
    builder = Builder(workspace, build)
    corpus, units_of = builder.corpus, builder.language.units_of
    words = [units for utterance in corpus.seed for word in utterance.words if (units := units_of(word))]
    units = builder.language.lexicon.units
    inventory = draw_inventory(words, units, parameters.longest_fragment, parameters.least_gain)

    @cache
    def cut(word: str) -> list[str]:
        return [fragment.name for fragment in inventory.cut(units_of(word))] or [word]

    def in_fragments(words: Iterable[str]) -> list[str]:
        return [name for word in words for name in cut(word)]

    def rewritten(utterances: Iterable[Utterance]) -> tuple[Utterance, ...]:
        return tuple(replace(own, text=" ".join(in_fragments(own.words))) for own in utterances)

    text = map(in_fragments, sentences(corpus, workspace.blobs))
    language = inventory.lexicon, estimate(text, inventory.lexicon.pronunciations, _LM_ORDER)
    transcribed = Corpus(seed=rewritten(corpus.seed), dev=rewritten(corpus.dev))
    return Vocabulary(
        save_packed(workspace.blobs, language),
        artifacts.save(workspace.blobs, Corpus, transcribed),
        len(inventory.fragments),
    )


@step(version=3)
def make_fragment_decoder(
    workspace: Workspace,
    build: Build,
    teacher: Digest,
    seed_model: Digest,
    vocabulary: Vocabulary,
    seed_decoder: Digest | None,
) -> Digest | None:
    """The teacher and its witness, with fragments for their vocabulary. Another kind teaches by words.

    The witness is the seed model, so it takes the weights that were tuned for `seed_decoder`.
    """
    builder = Builder(workspace, build)
    if builder.kin(teacher, seed_model) != teacher:
        return None
    weights = builder.recognizer(seed_decoder).weights if seed_decoder else _FIRST_WEIGHTS
    lexicon, language_model = _language(workspace, vocabulary)
    model = stored_model(workspace, teacher)

    def by_fragments(member: Member) -> Member:
        own = member.recognizer
        assert isinstance(own, HmmRecognizer)
        recognizer = replace(own, lexicon=lexicon, language_model=language_model, weights=weights)
        return replace(member, recognizer=recognizer)

    members = tuple(map(by_fragments, model.members))
    return workspace.blobs.put(dump_model(Model(replace(model.card, parents=()), members)))


@step(version=3)
def rebuild_hmm(workspace: Workspace, build: Build, lesson: Lesson, vocabulary: Vocabulary) -> Trained:
    """New transforms, trees and Gaussians. The teacher gives only the first alignments.

    As in the paper, selected words come without their pauses. An utterance keeps its pauses, and so do
    fragments, since their contexts cross words.
    """
    builder, has_pauses = Builder(workspace, build), lesson.selection.level != "word"
    machine = [replace(example, has_pauses=has_pauses) for example in builder.selected(lesson)]
    with builder.training_set(machine, ladder.REBUILDING_PASSES, _language(workspace, vocabulary)[0]) as data:
        return builder.taught(lesson, data, ladder.retrain_wholly)


def _language(workspace: Workspace, vocabulary: Vocabulary) -> tuple[Lexicon, NgramModel]:
    return load_packed(workspace.blobs, tuple[Lexicon, NgramModel], vocabulary.language)
