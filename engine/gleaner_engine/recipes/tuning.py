"""Setting each kind of recogniser's weights on dev. The lattices that come back are what users will get."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from string import ascii_lowercase
from typing import TypeVar

import numpy as np

from gleaner_engine.card import Score
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.features.voice import Voice
from gleaner_engine.model import System
from gleaner_engine.parallel import map_in_order
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.stored import feature_cache, reporting
from gleaner_engine.search.combination import ballots_of
from gleaner_engine.search.combined_recognizer import CombinedRecognizer, Voter
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.multi_pass import FIRST_WEIGHTS, STAGES, Heard, MultiPassRecognizer, Stage
from gleaner_engine.search.recognizer import Recognizer, groups_for
from gleaner_engine.search.tuning import Landscape, score_lattices, tune_voting, tune_weights

Result = TypeVar("Result")
_MOST_SEARCHES = 3


@dataclass(frozen=True)
class Dev:
    """A dev set as one recogniser groups it. Lists of lattices follow its order."""

    workspace: Workspace
    groups: Sequence[Sequence[Utterance]]
    progress: tuple[float, float] = (0, 1)

    @property
    def utterances(self) -> list[Utterance]:
        return [utterance for group in self.groups for utterance in group]

    @property
    def truths(self) -> list[tuple[str, ...]]:
        return [utterance.words for utterance in self.utterances]

    def parts(self, count: int) -> list["Dev"]:
        """For work that reads it several times, each with its share of the progress."""
        marks = np.linspace(*self.progress, count + 1).tolist()
        return [replace(self, progress=(marks[number], marks[number + 1])) for number in range(count)]

    def each(self, work: Callable[[list[Span]], Result]) -> Iterator[Result]:
        spans = [[utterance.span for utterance in group] for group in self.groups]
        return reporting(
            self.workspace, map_in_order(work, spans, self.workspace.threads), spans, self.progress
        )

    def search(self, recognizer: Recognizer) -> list[Lattice]:
        cache = feature_cache(self.workspace)
        return [one for own in self.each(lambda spans: recognizer.recognize(spans, cache)) for one in own]

    def score(self, lattices: Sequence[Lattice], weights: Weights) -> Score:
        return score_lattices(lattices, self.truths, weights)

    def by_span(self, lattices: Sequence[Lattice]) -> Mapping[Span, Lattice]:
        return dict(zip((utterance.span for utterance in self.utterances), lattices, strict=True))


def dev_for(workspace: Workspace, recognizer: Recognizer, utterances: Sequence[Utterance]) -> Dev:
    groups = groups_for(recognizer, utterances, feature_cache(workspace))
    # The longest go first, so that threads end together.
    return Dev(workspace, sorted(groups, key=lambda group: -sum(own.span.seconds for own in group)))


def tuned(recognizer: System, dev: Dev) -> tuple[System, list[Lattice]]:
    if isinstance(recognizer, CombinedRecognizer):
        return _tuned_combination(recognizer, dev)
    return _tuned_voter(recognizer, dev)


def _tuned_voter(recognizer: Voter, dev: Dev) -> tuple[Voter, list[Lattice]]:
    """Lattices suggest weights, and since weights steer a search, it is made again with them."""
    if isinstance(recognizer, MultiPassRecognizer):
        return _tuned_stages(recognizer, dev)
    tried = []
    for part in dev.parts(_MOST_SEARCHES):
        lattices = part.search(recognizer)
        landscape = Landscape(lattices, dev.truths, recognizer.weights, recognizer.character_weight)
        tried.append((landscape.error_at_start, recognizer, lattices))
        weights = landscape.downhill()
        if weights == recognizer.weights:
            break
        recognizer = replace(recognizer, weights=weights)
    return min(tried, key=lambda trial: trial[0])[1:]


def _tuned_stages(recognizer: MultiPassRecognizer, dev: Dev) -> tuple[MultiPassRecognizer, list[Lattice]]:
    """Each stage is tuned before the next is searched, so one search is enough."""
    stages, scores, everyone = list[Stage](), list[tuple[str, Score]](), range(len(recognizer.systems))
    cache, heard = feature_cache(dev.workspace), dict[Span, Heard]()

    def hear(spans: list[Span]) -> tuple[Span, Heard]:
        voice, key = Voice(spans, cache), spans[0]
        if not stages:
            return key, recognizer.first_stage(voice)
        return key, recognizer.later_stage(len(stages) + 1, voice, heard[key], stages[-1])

    for number, part in zip(STAGES, dev.parts(len(STAGES)), strict=True):
        each = list(part.each(hear))
        heard = dict(each)
        lattices = [[one for _, own in each for one in own.lattices[system]] for system in everyone]
        stages.append(stage := _tuned_stage(recognizer, lattices, dev, stages[-1] if stages else None))
        for letter, own, reading in zip(ascii_lowercase, lattices, stage.readings, strict=False):
            scores.append((f"{number}{letter}", dev.score(own, reading)))
        families = {f"1-{place}": own for place, own in enumerate(recognizer.families, 1)}
        for name, voters in (families if number == 1 else {str(number): everyone}).items():
            voted = recognizer.vote(stage, lattices, voters)
            scores.append((name, dev.score(voted, stage.voting.weights)))
    return replace(recognizer, stages=tuple(stages), scores=tuple(scores)), voted


def _tuned_stage(
    recognizer: MultiPassRecognizer, lattices: Sequence[list[Lattice]], dev: Dev, before: Stage | None
) -> Stage:
    """The systems of one phone set share their weights, which leaves fewer to fit the noise of dev."""
    phone_sets, by_phone_set = [system.phone_set for system in recognizer.systems], {}
    for phone_set in set(phone_sets):
        own = [one for theirs, one in zip(phone_sets, lattices, strict=True) if theirs == phone_set]
        pooled = list(chain.from_iterable(own)), dev.truths * len(own)
        searched = before.readings[phone_sets.index(phone_set)] if before else FIRST_WEIGHTS
        by_phone_set[phone_set] = tune_weights(*pooled, searched, recognizer.character_weight)
    readings = tuple(by_phone_set[phone_set] for phone_set in phone_sets)
    ballots = list(map(ballots_of, lattices, readings))
    return Stage(readings, tune_voting(ballots, dev.truths, recognizer.character_weight))


def _tuned_combination(recognizer: CombinedRecognizer, dev: Dev) -> tuple[CombinedRecognizer, list[Lattice]]:
    each = list(map(_tuned_voter, recognizer.voters, dev.parts(len(recognizer.voters))))
    ballots = [ballots_of(lattices, voter.weights) for voter, lattices in each]
    voting = tune_voting(ballots, dev.truths, recognizer.character_weight)
    return CombinedRecognizer(tuple(voter for voter, _ in each), voting), voting.each(
        ballots, recognizer.units_of
    )
