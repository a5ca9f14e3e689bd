"""One trial: train a design's monophones without a fold, and recognise that fold's phones as they grow."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np
from rapidfuzz.distance import Levenshtein

from gleaner_engine.acoustic.gmm import Gmm
from gleaner_engine.acoustic.gmm_update import maximum_likelihood, split
from gleaner_engine.acoustic.hmm_set import HmmSet
from gleaner_engine.acoustic.occupancy import Moments, moments, viterbi_occupancy
from gleaner_engine.arrays import Floats, Ints, offsets
from gleaner_engine.card import UnitSettings
from gleaner_engine.language.lexicon import recoding
from gleaner_engine.search.chain import align_chain
from gleaner_engine.unit_search.material import DEV, PAUSE, Spoken
from gleaner_engine.unit_search.phone_loop import recognize_phones
from gleaner_engine.unit_search.tally import GAUSSIANS, PENALTIES, Errors, Point, Tally

_FIRST_ALIGNMENTS, _PASSES = 2, 3
_ALIGNING_SIZES = (1, 2, 4)
_CHUNK_FRAMES = 8192
"""Few enough to stay in the processor's cache."""
_ALIGNED_UP_TO = 8
"""Gaussians. Aligning with more costs much, and moves few frames."""


def run_trial(
    material: Sequence[Spoken], design: UnitSettings, fold: int, report: Callable[[float], None]
) -> Tally:
    """With each number of Gaussians up to the design's (on dev, that alone), under each penalty.

    Errors are counted in the material's own phones, so every design has the same yardstick: a merged unit
    is read as its group's first member, and a joined one as its parts.
    """
    tested = [own for own in material if own.fold == fold]
    training = [own.recoded(design) for own in material if own.fold not in (fold, DEV)]
    units = sorted({unit for own in training for unit in own.phones})
    first_state = offsets(design.states_of(units))
    parts, merge = [unit.split() for unit in units], recoding(design.groups)
    truths = [[phone for phone in own.phones if phone != PAUSE] for own in tested]
    sizes = [*(size for size in GAUSSIANS if size < design.gaussians), design.gaussians]

    points, guesses = [], {}
    for size, gmm in zip(sizes, _Chains(training, units, first_state).grown(sizes), strict=True):
        if fold == DEV and size < design.gaussians:
            continue
        scores = (gmm.log_likelihoods(own.features) for own in tested)
        paths = [recognize_phones(own, first_state, np.array(PENALTIES)) for own in scores]
        for penalty, own in zip(PENALTIES, zip(*paths, strict=True), strict=True):
            heard = guesses[size, penalty] = [[part for unit in path for part in parts[unit]] for path in own]
            errors = count_errors(truths, heard)
            as_merged = count_errors(list(map(merge, truths)), heard) if design.groups else errors
            points.append(Point(size, penalty, errors, as_merged))
        report(size / sizes[-1])
    chosen = (design.gaussians, design.insertion_penalty)
    best = min(points, key=lambda point: point.errors.total)
    confusions = _confusions(truths, guesses[chosen if fold == DEV else (best.gaussians, best.penalty)])
    return Tally(tuple(points), tuple((*pair, count) for pair, count in sorted(confusions.items())))


def first_gaussians(spoken: Sequence[Spoken], design: UnitSettings, topology: HmmSet) -> Gmm:
    """A few for each state, trained as in a trial: enough to align with."""
    recoded = [own.recoded(design) for own in spoken]
    *_, gmm = _Chains(recoded, topology.units, topology.first_state).grown(_ALIGNING_SIZES)
    return gmm


def count_errors(truths: Sequence[Sequence[str]], guesses: Sequence[Sequence[str]]) -> Errors:
    edits = (Levenshtein.editops(*pair).as_list() for pair in zip(truths, guesses, strict=True))
    kinds = Counter(edit[0] for own in edits for edit in own)
    return Errors(sum(map(len, truths)), kinds["replace"], kinds["delete"], kinds["insert"])


def _confusions(
    truths: Sequence[Sequence[str]], guesses: Sequence[Sequence[str]]
) -> Counter[tuple[str, str]]:
    confusions: Counter[tuple[str, str]] = Counter()
    for truth, guess in zip(truths, guesses, strict=True):
        for edit in Levenshtein.opcodes(truth, guess):
            said, heard = truth[edit.src_start : edit.src_end], guess[edit.dest_start : edit.dest_end]
            confusions.update(zip(said or [PAUSE] * len(heard), heard or [PAUSE] * len(said), strict=True))
    return confusions


class _Chains:
    """Utterances as chains of states, and the state of each of their frames."""

    def __init__(self, spoken: Sequence[Spoken], units: Sequence[str], first_state: Ints) -> None:
        ids, self._states = {unit: number for number, unit in enumerate(units)}, int(first_state[-1])
        self._features: Floats = np.concatenate([own.features for own in spoken], dtype=np.float32)
        self._bounds = list(pairwise(offsets([len(own.features) for own in spoken])))
        self._chains = [
            np.concatenate(
                [np.arange(first_state[ids[unit]], first_state[ids[unit] + 1]) for unit in own.phones]
            )
            for own in spoken
        ]
        # At first each phone's frames are shared evenly among its states.
        phones = np.array([ids[unit] for own in spoken for unit in own.phones])
        frames = np.concatenate([own.frames for own in spoken])
        within = np.arange(frames.sum()) - offsets(frames)[:-1].repeat(frames) + 0.5
        pace = (np.diff(first_state)[phones] / frames).repeat(frames)
        self._labels = first_state[phones].repeat(frames) + (within * pace).astype(int)

    def grown(self, sizes: Sequence[int]) -> Iterator[Gmm]:
        """Viterbi training, to each number of Gaussians a state in turn, as far as the frames allow."""
        random, gmm = np.random.default_rng(0), self._fitted(None)
        for _ in range(_FIRST_ALIGNMENTS):
            self._align(gmm)
            gmm = self._fitted(None)
        yield gmm
        for size in sizes[1:]:
            frames = np.bincount(self._labels, minlength=self._states).astype(float)
            gmm = split(gmm, frames, size * self._states, random)
            for number in range(1, _PASSES + 1):
                if number == _PASSES and size <= _ALIGNED_UP_TO:
                    self._align(gmm)
                gmm = self._fitted(gmm)
            yield gmm

    def _fitted(self, gmm: Gmm | None) -> Gmm:
        """One step of EM from these Gaussians, or else a single Gaussian for each state."""

        def statistics(start: int) -> Moments:
            chunk = slice(start, start + _CHUNK_FRAMES)
            labels, features = self._labels[chunk], self._features[chunk]
            states = viterbi_occupancy(labels, np.ones(len(labels)), self._states)
            return moments(gmm.gaussian_occupancy(features, states) if gmm else states, features)

        total = reduce(add, map(statistics, range(0, len(self._labels), _CHUNK_FRAMES)))
        return maximum_likelihood(total, gmm.pdf_of_gaussian if gmm else np.arange(self._states))

    def _align(self, gmm: Gmm) -> None:
        """An utterance with fewer frames than states keeps its even shares."""
        for chain, (start, end) in zip(self._chains, self._bounds, strict=True):
            if len(chain) <= end - start:
                pdfs, columns = np.unique(chain, return_inverse=True)
                scores = gmm.log_likelihoods(self._features[start:end], pdfs)
                self._labels[start:end] = chain[align_chain(scores, columns, np.zeros(len(chain), bool))]
