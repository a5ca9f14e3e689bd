"""The `unit-search` recipe: designs race in phone recognition, and `hmm` is trained with the winner.

Each heat varies the last one's leader: its topology, merged units, joined units, then single units' states.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add

from gleaner_engine.blobs import Digest
from gleaner_engine.card import USUAL_STATES, UnitSettings
from gleaner_engine.errors import InputError
from gleaner_engine.language.lexicon import recoding
from gleaner_engine.language.phone_map import PhoneMap
from gleaner_engine.recipes.gmm_systems import Build
from gleaner_engine.recipes.hmm import HmmTrainer
from gleaner_engine.recipes.noise import noise_report
from gleaner_engine.recipes.outcome import Outcome
from gleaner_engine.recipes.parameters import UnitSearchParameters
from gleaner_engine.recipes.preparation import Prepared
from gleaner_engine.recipes.runner import Json
from gleaner_engine.recipes.searching_parameters import SearchingParameters
from gleaner_engine.recipes.self_training import self_train
from gleaner_engine.recipes.step import Plan
from gleaner_engine.recipes.unit_trials import (
    Designs,
    Material,
    cut_material,
    first_designs,
    joined_designs,
    merged_designs,
    refined_designs,
    try_design,
    uniform_name,
)
from gleaner_engine.unit_search.designs import with_states
from gleaner_engine.unit_search.material import DEV, PAUSE
from gleaner_engine.unit_search.tally import Point, Tally

_HEAT_GAUSSIANS = 32
_LAPS = (0.2, 0.5)
"""The shares of the folds that a heat has tried when it drops its poor designs, and when it ends."""
_SURVIVORS = 2
_MOST_BEHIND = 2.0
"""Points of accuracy. A design that is further from the best is dropped, whatever its place."""
_BASELINE = uniform_name(USUAL_STATES)


def unit_search(
    plan: Plan, corpus: Prepared, start: Digest | None, parameters: UnitSearchParameters
) -> Outcome:
    if not corpus.seed_seconds:
        return self_train(plan, corpus, start, None, parameters)
    build = Build("unit-search", corpus.transcribed, parameters)
    winner, report = search_units(plan, build, parameters)
    report["snr"] = noise_report(plan, corpus)
    outcome = self_train(plan, corpus, start, HmmTrainer(plan, replace(build, units=winner)), parameters)
    return replace(outcome, report=report | outcome.report)


def search_units(plan: Plan, build: Build, parameters: UnitSearchParameters) -> tuple[UnitSettings, Json]:
    """The winner, and the report's `states_per_unit` and `unit_search`. Dev has no say in the choice."""
    ipa = PhoneMap(parameters.phone_map).ipa
    cutting = cut_material(build, parameters.groups, ipa, parameters.folds, parameters.search_hours)
    material, most = plan.one("Cutting the seed into phones", cutting), parameters.most_states
    if material is None:
        raise InputError(
            "The search for units needs two seed utterances at least, whose words can all be said and fit "
            "their audio. Add more, or choose the hmm recipe."
        )
    race = _Race(plan, material, parameters)
    race.heat("Trying topologies", first_designs(material, most))
    plain = race.leader
    if not material.groups:
        race.heat("Trying merged units", plan.one("Merging", merged_designs(race.best, race.tally(plain))))
    if parameters.join:
        race.heat("Trying joined units", plan.one("Joining", joined_designs(material, race.best, most)))
    refining = refined_designs(material.spoken, race.best, race.tally(race.leader), most)
    race.heat("Trying refined topologies", plan.one("Refining", refining))

    three = dict.fromkeys([PAUSE, *material.classes], USUAL_STATES)
    finalists = {_BASELINE: with_states(race.designs[plain], three, USUAL_STATES)}
    finalists |= {name: race.designs[name] for name in (plain, race.leader)}
    finals = race.final(finalists)
    eligible = [name for name in finals if name != _BASELINE or most >= USUAL_STATES]
    name = min(eligible, key=lambda name: finals[name].best.errors.total)
    winner, baseline = (_tuned(finalists[own], finals[own].best) for own in (name, _BASELINE))

    checked = {"winner": winner, "three_states": baseline} if material.has_dev else {}
    trials = [try_design(material.spoken, design, DEV) for design in checked.values()]
    on_dev = dict(zip(checked, plan.each("Checking the winner on dev", trials), strict=True))
    search = {
        "winner": name,
        "folds": material.folds,
        "designs": race.rows(),
        "finalists": [
            {"name": own, **_figures(tally.best), "sizes": list(map(_figures, tally.best_of_each_size))}
            for own, tally in finals.items()
        ],
        "held_out": {own: _figures(tally.at(checked[own])) for own, tally in on_dev.items()},
        "confusions": [list(own) for own in on_dev.get("winner", finals[name]).confusions],
    }
    return winner, {"states_per_unit": _states(winner, material), "unit_search": _settings(winner) | search}


@dataclass
class _Race:
    plan: Plan
    material: Material
    parameters: SearchingParameters
    designs: Designs = field(default_factory=dict)
    leader: str = ""
    _folds: dict[str, list[Tally]] = field(default_factory=dict)

    @property
    def best(self) -> UnitSettings:
        return self.designs[self.leader]

    def tally(self, name: str, folds: int | None = None) -> Tally:
        return reduce(add, self._folds[name][:folds])

    def heat(self, label: str, proposed: Designs) -> None:
        """All meet on the same folds. The leader keeps its place unless one does better."""
        running = []
        for name, design in proposed.items():
            design = replace(design, gaussians=min(_HEAT_GAUSSIANS, self.parameters.most_gaussians))
            if design not in self.designs.values():
                running.append(f"{self.leader}, {name}" if self.leader else name)
                self.designs[running[-1]] = design
        for folds in self._laps:
            wanted = [
                (name, fold) for name in running for fold in range(len(self._folds.get(name, ())), folds)
            ]
            tallies = self._tried(label, ((self.designs[name], fold) for name, fold in wanted))
            for (name, _), tally in zip(wanted, tallies, strict=True):
                self._folds.setdefault(name, []).append(tally)
            rivals = [self.leader, *running] if self.leader else running
            accuracy = {name: self.tally(name, folds).best.errors.accuracy for name in rivals}
            ranked = sorted(rivals, key=lambda name: -accuracy[name])
            near = (name for name in ranked if accuracy[name] >= accuracy[ranked[0]] - _MOST_BEHIND)
            running = [name for name in near if name != self.leader][:_SURVIVORS]
        self.leader = ranked[0]

    def final(self, finalists: Designs) -> dict[str, Tally]:
        """On every fold, with every number of Gaussians."""
        count, most = self.material.folds, self.parameters.most_gaussians
        trials = ((replace(own, gaussians=most), fold) for own in finalists.values() for fold in range(count))
        tallies = self._tried("Cross-validating the best designs", trials)
        return {name: reduce(add, tallies[at * count :][:count]) for at, name in enumerate(finalists)}

    def rows(self) -> list[Json]:
        """Each design on the folds that all were tried on, and how many folds it lasted."""
        return [
            {"name": name, "groups": [list(group) for group in self.designs[name].groups], "folds": len(own)}
            | _figures(self.tally(name, self._laps[0]).best)
            for name, own in self._folds.items()
        ]

    @property
    def _laps(self) -> list[int]:
        shares = _LAPS if self.parameters.drop_early else (1,)
        return [math.ceil(share * self.material.folds) for share in shares]

    def _tried(self, label: str, trials: Iterable[tuple[UnitSettings, int]]) -> list[Tally]:
        return self.plan.each(label, [try_design(self.material.spoken, *trial) for trial in trials])


def _figures(point: Point) -> Json:
    settings = {"gaussians": point.gaussians, "penalty": point.penalty, "phones": point.errors.phones}
    return settings | point.errors.figures | {"as_merged": point.as_merged.figures}


def _tuned(design: UnitSettings, point: Point) -> UnitSettings:
    return replace(design, gaussians=point.gaussians, insertion_penalty=point.penalty)


def _states(winner: UnitSettings, material: Material) -> dict[str, int]:
    """For each of the lexicon's own units. The members of a group have the same."""
    units = sorted({*material.classes}.union(*winner.groups))
    return dict(zip(units, winner.states_of(recoding(winner.groups)(units)), strict=True))


def _settings(winner: UnitSettings) -> Json:
    joined = [" ".join(pair) for pair in winner.joins]
    return {
        "groups": [list(group) for group in winner.groups],
        "states_per_joined_unit": dict(zip(joined, winner.states_of(joined), strict=True)),
        "gaussians": winner.gaussians,
        "insertion_penalty": winner.insertion_penalty,
    }
