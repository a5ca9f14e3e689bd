"""The steps of the cross-language paper's section 4.2 that train: adapting sources, and target HMMs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from gleaner_engine import artifacts
from gleaner_engine.acoustic.acoustic_model import AcousticModel
from gleaner_engine.acoustic.hmm_set import monophones
from gleaner_engine.acoustic.occupancy import Moments, moments
from gleaner_engine.acoustic.transfer import Inventory, less_blank, map_adapted, seeded_model
from gleaner_engine.blobs import Digest
from gleaner_engine.card import Card
from gleaner_engine.corpus.utterance import Corpus, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.features.cepstra import Cepstra
from gleaner_engine.features.front_end import with_deltas
from gleaner_engine.language.lexicon import Lexicon
from gleaner_engine.model import FOLDS, Member, Model, dump_model
from gleaner_engine.recipes.labelling import selected_examples
from gleaner_engine.recipes.preparation import overlaps, sample, save_shards
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.self_training import Lesson, Trained
from gleaner_engine.recipes.source_parameters import CROSS_LANGUAGE
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import feature_cache, scratch_folder, stored_model
from gleaner_engine.recipes.transfer_steps import (
    HMM_BEAMS,
    HMM_WEIGHTS,
    Target,
    TargetLanguage,
    Transferred,
    Verdict,
    seeds,
)
from gleaner_engine.recipes.vocabulary import open_vocabulary_of
from gleaner_engine.search.alignment import align
from gleaner_engine.search.beam_search import Beams
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.phone_graph import transcript_graph
from gleaner_engine.search.state_graph import Expander
from gleaner_engine.training import ladder
from gleaner_engine.training.ctc_schedule import ADAPTATION
from gleaner_engine.training.example import Example, machine_example
from gleaner_engine.training.training_set import Block, TrainingSet
from gleaner_engine.transcript import Hypothesis

_MAP_PASSES = 8
_NATIVE_SECONDS, _NATIVE_SHARE = 120, 0.4
_LONG_WORD, _LEAST_LONG_WORDS = 4, 20
"""Any source hits on short words by chance."""


@dataclass(frozen=True)
class Drawn:
    """A sample of the pool, as artifacts of `list[Utterance]`."""

    whole: Digest
    shards: tuple[Digest, ...]


@step(version=1)
def draw_sample(workspace: Workspace, shards: Sequence[Digest], transcribed: Digest, seconds: float) -> Drawn:
    """Of the audio that is in neither the seed nor dev."""
    corpus = artifacts.load(workspace.blobs, Corpus, transcribed)
    is_transcribed = overlaps([*corpus.seed, *corpus.dev])
    pool = (own for shard in shards for own in artifacts.load(workspace.blobs, list[Utterance], shard))
    if not (drawn := sample([own for own in pool if not is_transcribed(own.span)], seconds)):
        raise InputError(
            "There is no untranscribed audio to learn from. Add some to the pool, or raise `bootstrap_hours`."
        )
    return Drawn(
        artifacts.save(workspace.blobs, list[Utterance], list(drawn)), save_shards(workspace.blobs, drawn)
    )


@step(version=2)
def as_native(workspace: Workspace, source: Digest, drawn: Digest, target: Target) -> Digest | None:
    """The source with the target's vocabulary, if it speaks the language: with no LM, it spells its words."""
    recognizer, language = stored_model(workspace, source).single, TargetLanguage(target, workspace.blobs)
    assert isinstance(recognizer, CtcRecognizer)
    utterances = sample(artifacts.load(workspace.blobs, list[Utterance], drawn), _NATIVE_SECONDS)
    characters, words = ("", " ", *recognizer.alphabet), []
    for packed in feature_cache(workspace).features(recognizer.encoder, [own.span for own in utterances]):
        outputs = recognizer.log_probs(packed).argmax(axis=1).tolist()
        words += "".join(characters[output] for output, _ in groupby(outputs)).split()
    are_known = [word in language.counts for word in words if len(word) >= _LONG_WORD]
    if sum(are_known) <= _NATIVE_SHARE * max(len(are_known), _LEAST_LONG_WORDS):
        return None
    vocabulary = open_vocabulary_of(language.corpus, workspace.blobs)
    member = Member(CtcRecognizer(recognizer.encoder, recognizer.heads, vocabulary))
    return workspace.blobs.put(dump_model(Model(Card(CROSS_LANGUAGE, 0.0, 0.0), (member,))))


@step(version=1)
def adapt(workspace: Workspace, model: Digest, verdict: Verdict, effort: float) -> Digest:
    """MAP for an HMM, and a little training for a head. A borrowed model's output layer stays as it is."""
    loaded, examples = stored_model(workspace, model), _selected(workspace, verdict)
    recognizer = loaded.recognizer
    if not examples or (isinstance(recognizer, CtcRecognizer) and len(recognizer.heads[0].kernels) == 1):
        return model
    if isinstance(recognizer, CtcRecognizer):
        from gleaner_engine.training.ctc import train_head  # Here, so that HMM sources don't load torch.

        cache, schedule, start = feature_cache(workspace), ADAPTATION.scaled(effort), recognizer.heads[0]
        # Whole lines: so few words are selected that wildcards for the rest would teach it to say nothing.
        lines = [replace(own, weights=(1.0,) * len(own.words)) for own in examples]
        head = train_head(lines, recognizer.encoder, cache, schedule, 0, start, workspace.report)
        recognizer = replace(recognizer, heads=(less_blank(head),))
    else:
        assert isinstance(recognizer, HmmRecognizer)
        with _training_set(workspace, examples, recognizer.lexicon, _MAP_PASSES) as data:
            recognizer = replace(recognizer, acoustic=_map_adapted(data, recognizer.acoustic))
    card = replace(loaded.card, machine_seconds=verdict.selected_seconds)
    return workspace.blobs.put(dump_model(Model(card, (Member(recognizer),))))


@step(version=2)
def bootstrap_hmm(
    workspace: Workspace,
    target: Target,
    verdict: Verdict,
    sources: Sequence[Transferred],
    last: Digest | None,
) -> Digest:
    """A target system, on alignments by the `last` one, or else by the pooled inventory."""
    language, examples = TargetLanguage(target, workspace.blobs), _selected(workspace, verdict)
    size = ladder.size_for(verdict.selected_seconds)
    with _training_set(workspace, examples, language.lexicon, ladder.REBUILDING_PASSES) as data:
        if last:
            acoustic = ladder.retrain(data, _hmm(workspace, last).acoustic, size)
        elif hmms := [own for own in sources if own.kind == "hmm"]:
            inventory, front_end = _inventory(workspace, language.lexicon, hmms), with_deltas(Cepstra("mfcc"))
            data.load(front_end)
            _align_by(workspace, inventory, data)
            acoustic = ladder.rebuild(data, front_end, inventory.hmm_set, size)
        else:  # Heads have no states to pool.
            acoustic = ladder.train_from_scratch(data, Cepstra("mfcc"), size)
    word_model = language.word_model(language.lexicon)
    recognizer = HmmRecognizer(acoustic, language.lexicon, word_model, HMM_WEIGHTS, HMM_BEAMS)
    card = Card(CROSS_LANGUAGE, 0.0, data.seconds(is_human=False))
    return workspace.blobs.put(dump_model(Model(card, (Member(recognizer),))))


@step(version=2)
def teach_hmm(workspace: Workspace, transcribed: Digest, lesson: Lesson, aligner: Digest) -> Trained:
    """A target system like `aligner` that has learned the lesson. The seed model is its witness."""
    corpus, last = artifacts.load(workspace.blobs, Corpus, transcribed), _hmm(workspace, aligner)
    examples = list(selected_examples(workspace.blobs, lesson.selection, corpus))
    with _training_set(workspace, examples, last.lexicon, ladder.RETRAINING_PASSES) as data:
        acoustic = ladder.retrain(data, last.acoustic, ladder.size_for(lesson.selection.seconds))
    witness = Member(stored_model(workspace, lesson.seed_model).recognizer)
    members = (witness, Member(replace(last, acoustic=acoustic, beams=Beams()), FOLDS))
    card = Card(CROSS_LANGUAGE, 0.0, data.seconds(is_human=False), (lesson.teacher,))
    return Trained(workspace.blobs.put(dump_model(Model(card, members))), ())


@step(version=1)
def consensus(workspace: Workspace, verdicts: Sequence[Verdict]) -> Digest:
    """An artifact of `list[Hypothesis]`: for each utterance, the one that the systems agree with most."""
    systems = [artifacts.load(workspace.blobs, list[Hypothesis], own.hypotheses) for own in verdicts]
    best = [max(rivals, key=lambda own: own.confidence) for rivals in zip(*systems, strict=True)]
    return artifacts.save(workspace.blobs, list[Hypothesis], best)


def _selected(workspace: Workspace, verdict: Verdict) -> list[Example]:
    lines = artifacts.load(workspace.blobs, list[Hypothesis], verdict.hypotheses)
    examples = (
        machine_example(own, tuple(float(word.confidence >= verdict.threshold) for word in own.tokens))
        for own in lines
    )
    return [example for example in examples if any(example.weights)]


def _hmm(workspace: Workspace, model: Digest) -> HmmRecognizer:
    recognizer = stored_model(workspace, model).single
    assert isinstance(recognizer, HmmRecognizer)
    return recognizer


@contextmanager
def _training_set(
    workspace: Workspace, examples: Sequence[Example], lexicon: Lexicon, passes: int
) -> Iterator[TrainingSet]:
    def report(done: float) -> None:
        workspace.report(min(done / passes, 1))

    with scratch_folder(workspace) as scratch:
        cache = feature_cache(workspace)
        yield TrainingSet(examples, lexicon, cache, scratch, workspace.threads, report, workspace.checkpoint)


def _map_adapted(data: TrainingSet, model: AcousticModel) -> AcousticModel:
    """Both the Gaussians that hear speaker-adapted features, and their twins that hear plain ones."""

    def statistics(block: Block) -> Moments:
        labels, adapted = block.labels.get(), block.features.get()
        gaussians = model.gmm.gaussian_occupancy(adapted, model.occupancy(labels.contexts, labels.weights))
        return moments(gaussians, np.hstack([adapted, block.plain_features(model.front_end)]))

    ladder.align_adapted(data, model)
    both, size = data.total(statistics), model.gmm.means.shape[1]
    adapted, plain, twin = both.of(slice(size)), both.of(slice(size, None)), model.unadapted_gmm
    if twin is None:
        return replace(model, gmm=map_adapted(model.gmm, plain))
    return replace(model, gmm=map_adapted(model.gmm, adapted), unadapted_gmm=map_adapted(twin, plain))


def _inventory(workspace: Workspace, lexicon: Lexicon, sources: Sequence[Transferred]) -> Inventory:
    seeded = (
        seeded_model(_hmm(workspace, own.source.model).acoustic, seeds(lexicon, own.mapping))
        for own in sources
    )
    distances = [[own.mapping[unit].distance for unit in lexicon.units] for own in sources]
    return Inventory(monophones(lexicon.units), tuple(seeded), np.array(distances))


def _align_by(workspace: Workspace, inventory: Inventory, data: TrainingSet) -> None:
    expander, cache = Expander(inventory.hmm_set), feature_cache(workspace)
    front_ends = [model.front_end for model in inventory.seeded]

    def align_block(block: Block) -> int:
        alignments = []
        for group in block.groups:
            spans = [example.utterance.span for example in group]
            features = (map(own.project, own.inputs(spans, cache)) for own in front_ends)
            for example, *heard in zip(group, *features, strict=True):
                graph = transcript_graph(example.words, data.lexicon, inventory.hmm_set.unit_ids)
                alignments.append(align(expander.expand(graph), inventory, inventory.scores(heard)))
        block.store(alignments)
        return len(alignments)

    data.total(align_block)
