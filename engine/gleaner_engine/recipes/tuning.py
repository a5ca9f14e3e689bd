"""Setting each kind of recogniser's weights on dev. The lattices that come back are what users will get."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeVar

import numpy as np

from gleaner_engine.card import Score
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.model import System
from gleaner_engine.parallel import map_in_order
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.stored import feature_cache, reporting
from gleaner_engine.search.combination import EVEN_VOTE
from gleaner_engine.search.combined_recognizer import CombinedRecognizer, Voter
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.multi_pass import MultiPassRecognizer, Passes
from gleaner_engine.search.recognizer import Recognizer, groups_for
from gleaner_engine.search.tuning import score_lattices, tune_weights

Result = TypeVar("Result")
_MOST_SEARCHES = 3
_SHARES = (1.0, 1.5, 1 / 1.5, 2.5, 1 / 2.5, 5.0, 1 / 5, 20.0, 1 / 20)
"""Those that a voter may have, beside the first voter's 1."""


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
    return Dev(workspace, groups_for(recognizer, utterances, feature_cache(workspace)))


def tuned(recognizer: System, dev: Dev) -> tuple[System, list[Lattice]]:
    if isinstance(recognizer, CombinedRecognizer):
        return _tuned_combination(recognizer, dev)
    return _tuned_voter(recognizer, dev)


def _tuned_voter(recognizer: Voter, dev: Dev) -> tuple[Voter, list[Lattice]]:
    """Lattices suggest weights, and since weights steer a search, it is made again with them."""
    if isinstance(recognizer, MultiPassRecognizer):
        return _tuned_passes(recognizer, dev)
    tried = []
    for part in dev.parts(_MOST_SEARCHES):
        lattices = part.search(recognizer)
        tried.append(
            (dev.score(lattices, recognizer.weights).error(recognizer.character_weight), recognizer, lattices)
        )
        weights = tune_weights(lattices, dev.truths, recognizer.weights, recognizer.character_weight)
        if weights == recognizer.weights:
            break
        recognizer = replace(recognizer, weights=weights)
    return min(tried, key=lambda trial: trial[0])[1:]


def _tuned_passes(recognizer: MultiPassRecognizer, dev: Dev) -> tuple[MultiPassRecognizer, list[Lattice]]:
    """Only the last vote is tuned, so one search is enough."""
    cache, passes, character_weight = feature_cache(dev.workspace), Passes(), recognizer.character_weight
    for of_group in dev.each(lambda spans: recognizer.passes(spans, cache)):
        for name, lattices in of_group.items():
            passes.setdefault(name, []).extend(lattices)
    last = [lattice for name in recognizer.names(3) for lattice in passes[name]]
    reading = tune_weights(
        last, dev.truths * len(recognizer.systems), recognizer.search_weights, character_weight
    )
    read = replace(recognizer, reading=reading)
    read = replace(
        read, weights=tune_weights(read.last_vote(passes), dev.truths, EVEN_VOTE, character_weight)
    )
    passes["3"] = read.last_vote(passes)
    scores = tuple((name, dev.score(lattices, read.weights_of(name))) for name, lattices in passes.items())
    return replace(read, scores=scores), passes["3"]


def _tuned_combination(recognizer: CombinedRecognizer, dev: Dev) -> tuple[CombinedRecognizer, list[Lattice]]:
    voters, by_voter = zip(
        *map(_tuned_voter, recognizer.voters, dev.parts(len(recognizer.voters))), strict=True
    )

    @cache
    def trial(shares: tuple[float, ...]) -> tuple[float, CombinedRecognizer]:
        voting = CombinedRecognizer(voters, shares)
        lattices = voting.vote(by_voter)
        weights = tune_weights(lattices, dev.truths, EVEN_VOTE, voting.character_weight)
        return dev.score(lattices, weights).error(voting.character_weight), replace(voting, weights=weights)

    shares = (1.0,) * len(voters)
    for place in range(1, len(voters)):
        shares = min(
            ((*shares[:place], own, *shares[place + 1 :]) for own in _SHARES), key=lambda s: trial(s)[0]
        )
    _, best = trial(shares)
    return best, best.vote(by_voter)
