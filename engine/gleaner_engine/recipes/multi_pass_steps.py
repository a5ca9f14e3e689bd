"""The steps of `multi-pass`: train the models of each front end and phone set, and join them in one file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from gleaner_engine import artifacts
from gleaner_engine.blobs import Digest
from gleaner_engine.card import Card
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.errors import InputError
from gleaner_engine.features.cepstra import Cepstra
from gleaner_engine.fingerprints import fingerprints
from gleaner_engine.model import FOLDS, Member, Model, dump_model
from gleaner_engine.packing import load_packed, save_packed
from gleaner_engine.recipes.gmm_systems import Build, Builder
from gleaner_engine.recipes.parameters import AdaptiveParameters
from gleaner_engine.recipes.runner import Json, Workspace
from gleaner_engine.recipes.self_training import Lesson, Trained
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import feature_cache, stored_model
from gleaner_engine.search.adaptive_system import AdaptiveSystem
from gleaner_engine.search.beam_search import Beams
from gleaner_engine.search.combination import Voting
from gleaner_engine.search.combined_recognizer import CombinedRecognizer
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.search.multi_pass import MultiPassRecognizer, untuned_stages
from gleaner_engine.segmentation.voices import with_speakers
from gleaner_engine.training import adaptive_ladder

FrontEndKind = Literal["mfcc", "mvdr"]
FRONT_ENDS: tuple[FrontEndKind, ...] = get_args(FrontEndKind)
_QUINPHONE_SECONDS = 3 * 3600
_SHARING_SECONDS = 3 * 3600


@dataclass(frozen=True)
class TrainedSystem:
    system: Digest
    """A packed `AdaptiveSystem`."""
    human_seconds: float
    machine_seconds: float


@step(version=2)
def train_system(
    workspace: Workspace,
    build: Build,
    aligner: Digest,
    front_end: FrontEndKind,
    parameters: AdaptiveParameters,
    lesson: Lesson | None,
) -> TrainedSystem:
    """`aligner` is a plain model in the same phone set. MMI learns from people's transcripts alone."""
    blobs, unnamed = workspace.blobs, Builder(workspace, build)
    corpus, machine = unnamed.corpus, unnamed.selected(lesson) if lesson else []
    named = with_speakers([*corpus.seed, *(own.utterance for own in machine)], feature_cache(workspace))
    machine = [replace(own, utterance=named[own.utterance]) for own in machine]
    corpus = replace(corpus, seed=tuple(named[own] for own in corpus.seed))
    builder = Builder(workspace, replace(build, transcribed=artifacts.save(blobs, Corpus, corpus)))
    with builder.training_set(machine, adaptive_ladder.PASSES) as data:
        seconds = sum(example.seconds for block in data.blocks for example in block.examples)
        width = parameters.context or (5 if seconds >= _QUINPHONE_SECONDS else 3)
        size = replace(builder.size(data), is_quinphone=width == 5)
        distributions = round(
            size.pdfs * (parameters.distributions or (4 if seconds >= _SHARING_SECONDS else 1))
        )
        design = adaptive_ladder.Design(Cepstra(front_end), size, distributions, parameters.mmi_iterations)
        system = adaptive_ladder.train_system(
            data, builder.recognizer(aligner).acoustic, build.phone_set, design
        )
    return TrainedSystem(
        save_packed(blobs, system), data.seconds(is_human=True), data.seconds(is_human=False)
    )


@step(version=1)
def join_systems(
    workspace: Workspace,
    build: Build,
    plain: Digest,
    systems: Sequence[TrainedSystem],
    parameters: AdaptiveParameters,
    lesson: Lesson | None,
    start: Digest | None,
) -> Trained:
    """The plain model comes along, to align, and to be a witness once the others have learned the pool.

    If the round started from an `encoder` model, that joins the last vote.
    """
    builder = Builder(workspace, build)
    pair, members = builder.pair, [Member(builder.recognizer(plain))]
    early = pair.languages[0].model
    recognizer = MultiPassRecognizer(
        systems=tuple(load_packed(workspace.blobs, AdaptiveSystem, own.system) for own in systems),
        lexicons=tuple(language.lexicon for language in pair.languages),
        language_model=pair.last_model,
        early_language_model=None if early is pair.last_model else early,
        stages=untuned_stages(len(systems)),
        beams=Beams(build.parameters.beam, build.parameters.most_tokens),
        later_shift_ms=parameters.later_shift_ms,
    )
    last, parents = Member(recognizer, FOLDS if lesson else ()), [lesson.teacher] if lesson else []
    if start and (guests := _guests(builder, start)):
        guest = guests[-1].recognizer
        assert isinstance(guest, CtcRecognizer)
        combined = CombinedRecognizer((recognizer, guest), Voting((1.0, 1.0)))
        members, last = [*members, *guests], Member(combined, last.folds or guests[-1].folds)
        parents = list(dict.fromkeys([*parents, start]))
    card = Card(
        build.recipe, systems[0].human_seconds, systems[0].machine_seconds, tuple(parents), units=build.units
    )
    return Trained(workspace.blobs.put(dump_model(Model(card, (*members, last)))), ())


@step(version=1)
def describe_passes(workspace: Workspace, build: Build, model: Digest) -> Json:
    """For the report: the paper's table 2 on dev, if the model makes passes, and what its LMs are made of."""
    recognizer = stored_model(workspace, model).recognizer
    recognizer = recognizer.voters[0] if isinstance(recognizer, CombinedRecognizer) else recognizer
    scores = recognizer.scores if isinstance(recognizer, MultiPassRecognizer) else ()
    passes = [{"pass": name, "wer": round(own.wer, 2), "cer": round(own.cer, 2)} for name, own in scores]
    return {"passes": passes} | Builder(workspace, build).pair.report


def _guests(builder: Builder, start: Digest) -> list[Member]:
    """Its encoder recognisers, unless it can't run here, or dev would flatter it and so the calibration."""
    try:
        model = stored_model(builder.workspace, start)
    except InputError:
        return []  # The loop has warned of it.
    if np.isin(fingerprints(builder.corpus.dev), model.learned).any():
        return []
    return [member for member in model.members if isinstance(member.recognizer, CtcRecognizer)]
