"""The steps of the search for units: its material, the designs that depend on it, and the trials."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from gleaner_engine.acoustic.acoustic_model import AcousticModel
from gleaner_engine.blobs import Digest
from gleaner_engine.card import Groups, UnitSettings
from gleaner_engine.corpus.utterance import Pronunciation, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.features.cepstra import Cepstra
from gleaner_engine.language.ipa import sounds_of
from gleaner_engine.language.lexicon import Lexicon, lexicon_of
from gleaner_engine.recipes.gmm_systems import Build, Builder
from gleaner_engine.recipes.language_pair import is_spelled
from gleaner_engine.recipes.preparation import sample
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import Plan, step
from gleaner_engine.recipes.stored import feature_cache, scratch_folder
from gleaner_engine.training import ladder
from gleaner_engine.training.example import human_example
from gleaner_engine.training.training_set import TrainingSet
from gleaner_engine.unit_search import designs
from gleaner_engine.unit_search.material import (
    DEV,
    PAUSE,
    Spoken,
    cut_into_phones,
    folds_of,
    load_spoken,
    save_spoken,
)
from gleaner_engine.unit_search.tally import Tally
from gleaner_engine.unit_search.trial import first_gaussians, run_trial

Designs = dict[str, UnitSettings]

_CUTTING_PASSES = 44
_ALIGNING_HOURS = 1.0
_BY_CLASS = (0, 1, 2)
"""States added to each unit of the paper's first topology."""
_MERGED_SHARES = {"A": 0.1, "B": 0.2, "C": 0.3}
_JOINS = (6, 12, 24)
_SECOND_SET_SHARE, _SECOND_SET_HOURS = 0.25, 0.5


@dataclass(frozen=True)
class Material:
    spoken: Digest
    """As `save_spoken` stores it."""
    folds: int
    has_dev: bool
    groups: Groups
    """The user's. The phones that trials are judged by have them merged already."""
    classes: dict[str, str]
    """The phonetic class of each of the lexicon's units."""


@step(version=3)
def cut_material(
    workspace: Workspace, build: Build, groups: str, ipa: dict[str, str], folds: int, hours: float
) -> Material | None:
    """There is none without two utterances to cut. Dev is cut too, but teaches nothing."""
    builder = Builder(workspace, replace(build, units=None))
    corpus, merged = builder.corpus, _given_groups(groups, builder.language.lexicon.units)
    language, dev = builder.language.recoded(merged), _some(corpus.dev, hours)
    model, cut = _first_cut(builder, language.lexicon, hours, workspace.report)
    if len(cut) < 2:
        return None
    new_words = {word for own in dev for word in own.words} - language.lexicon.pronunciations.keys()
    guessed = lexicon_of(Pronunciation(word, language.units_of(word)) for word in new_words)
    with _training_set(workspace, dev, language.lexicon | guessed, lambda _: workspace.report(1)) as data:
        held_out = [own for _, own in cut_into_phones(data, model)]
    fold_of = folds_of(list(cut), folds, dev)
    spoken = (*(replace(own, fold=fold_of[utterance]) for utterance, own in cut.items()), *held_out)
    sounds = sounds_of(language.lexicon.units, ipa, is_spelled(corpus, workspace.blobs))
    classes = {unit: designs.sound_class(sound) for unit, sound in sounds.items()}
    return Material(
        save_spoken(workspace.blobs, spoken), min(folds, len(cut)), bool(held_out), merged, classes
    )


def searched_monophones(builder: Builder, report: Callable[[float], None]) -> AcousticModel | None:
    """In the build's searched units, from a three-state cut: long units learn badly from a flat start."""
    if not (design := builder.build.units) or builder.build.pairing:
        return None
    plain = Builder(builder.workspace, replace(builder.build, units=None))
    model, cut = _first_cut(plain, plain.language.recoded(design.groups).lexicon, _ALIGNING_HOURS, report)
    if not cut:
        return None
    gmm = first_gaussians(list(cut.values()), design, builder.topology)
    return AcousticModel(model.front_end, builder.topology, gmm)


def _first_cut(
    builder: Builder, lexicon: Lexicon, hours: float, report: Callable[[float], None]
) -> tuple[AcousticModel, dict[Utterance, Spoken]]:
    """Three-state monophones of the seed, and the phones that they find in it."""
    seed, cepstra = _some(builder.corpus.seed, hours), Cepstra(builder.build.parameters.features)
    with _training_set(builder.workspace, seed, lexicon, report) as data:
        model = ladder.train_monophones(data, cepstra, builder.size(data).gaussians // 3)
        return model, dict(cut_into_phones(data, model))


def _some(utterances: Sequence[Utterance], hours: float) -> Sequence[Utterance]:
    return sample(utterances, 3600 * hours) or utterances[:2]


def first_designs(material: Material, most_states: int) -> Designs:
    """Every uniform topology, and the paper's by phonetic class."""
    plain, units = UnitSettings(groups=material.groups), (PAUSE, *material.classes)
    states = {uniform_name(count): dict.fromkeys(units, count) for count in range(1, most_states + 1)}
    states |= {f"by class +{more}": designs.states_by_class(material.classes, more) for more in _BY_CLASS}
    return {name: designs.with_states(plain, own, most_states) for name, own in states.items()}


def uniform_name(states: int) -> str:
    return f"all {states}"


@step(version=1)
def merged_designs(workspace: Workspace, design: UnitSettings, tally: Tally) -> Designs:
    return {
        f"groups {name}": replace(design, groups=designs.confused_groups(tally.matrix, share))
        for name, share in _MERGED_SHARES.items()
    }


@step(version=1)
def joined_designs(
    workspace: Workspace, material: Material, design: UnitSettings, most_states: int
) -> Designs:
    """A joined unit has the states of its parts."""
    joins = designs.frequent_joins(_seed(workspace, material.spoken, design), material.classes, max(_JOINS))
    proposed = {}
    for count in sorted({min(own, len(joins)) for own in _JOINS} - {0}):
        states = {name: sum(design.states_of(name.split())) for name in map(" ".join, joins[:count])}
        proposed[f"{count} joined"] = designs.with_states(
            replace(design, joins=joins[:count]), states, most_states
        )
    return proposed


@step(version=1)
def refined_designs(
    workspace: Workspace, spoken: Digest, design: UnitSettings, tally: Tally, most_states: int
) -> Designs:
    """Errors are counted by phone, so joined units keep their states."""
    lengths = designs.durations(_seed(workspace, spoken, design))
    lengths = {unit: frames for unit, frames in lengths.items() if " " not in unit}
    if not lengths:
        return {}
    states = {
        "refined by durations": designs.states_by_duration(design, lengths),
        "refined by errors": designs.states_by_errors(design, lengths, tally.matrix),
    }
    return {name: designs.with_states(design, own, most_states) for name, own in states.items()}


@step(version=1)
def try_design(workspace: Workspace, spoken: Digest, design: UnitSettings, fold: int) -> Tally:
    return run_trial(load_spoken(workspace.blobs, spoken), design, fold, workspace.report)


def second_phone_set(plan: Plan, build: Build) -> Groups:
    """For `multi-pass` with no lexicon: a unit search's groups, or else those of one quick trial."""
    if build.units and build.units.groups:
        return build.units.groups
    if not plan.one("Looking for a lexicon", lacks_lexicon(build)):
        return ()
    cutting = cut_material(replace(build, units=None), "", {}, 3, _SECOND_SET_HOURS)
    if not (material := plan.one("Cutting the seed into phones", cutting)):
        return ()
    tally = plan.one("Finding confused units", try_design(material.spoken, UnitSettings(gaussians=8), 0))
    return designs.confused_groups(tally.matrix, _SECOND_SET_SHARE)


@step(version=1)
def lacks_lexicon(workspace: Workspace, build: Build) -> bool:
    return is_spelled(Builder(workspace, build).corpus, workspace.blobs)


def _seed(workspace: Workspace, spoken: Digest, design: UnitSettings) -> list[Spoken]:
    loaded = load_spoken(workspace.blobs, spoken)
    return [own.recoded(design) for own in loaded if own.fold != DEV]


def _given_groups(groups: str, units: Sequence[str]) -> Groups:
    """Case and slashes don't matter, unless they tell two units apart."""

    def unit_named(name: str) -> str:
        alike = [unit for unit in units if unit.casefold() == name.strip("/").casefold()]
        if exact := [own for own in (name, name.strip("/")) if own in units]:
            return exact[0]
        if len(alike) != 1:
            raise InputError(
                f"Parameter 'groups': there is no unit {name!r}. The units are: {' '.join(units)}"
            )
        return alike[0]

    found = tuple(tuple(map(unit_named, group.split("+"))) for group in groups.split())
    if len(set().union(*found)) < sum(map(len, found)):
        raise InputError("Parameter 'groups': a unit is named twice, but it can be in only one group.")
    return found


@contextmanager
def _training_set(
    workspace: Workspace, utterances: Sequence[Utterance], lexicon: Lexicon, report: Callable[[float], None]
) -> Iterator[TrainingSet]:
    def passed(passes: float) -> None:
        report(min(passes / _CUTTING_PASSES, 1))

    examples = list(map(human_example, utterances))
    with scratch_folder(workspace) as scratch:
        yield TrainingSet(examples, lexicon, feature_cache(workspace), scratch, workspace.threads, passed)
