"""Growing the decision trees that tie states in context, with questions found in the data."""

import heapq
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage

from gleaner_engine.acoustic.hmm_set import (
    FAR_LEFT,
    FAR_RIGHT,
    LEAF,
    LEFT,
    POSITION,
    POSITIONS,
    RIGHT,
    SILENCE,
    STATE,
    UNIT,
    HmmSet,
    monophones,
)
from gleaner_engine.acoustic.occupancy import Moments, Occupancy, moments, viterbi_occupancy
from gleaner_engine.arrays import Bools, Floats, Ints

_LEAST_FRAMES = 60
"""No leaf is made with fewer."""
_MOST_CLUSTERS = 160
"""Questions from one clustering. Only scripts with very many letters reach it."""
_BITS = np.array([16, 6, 2, 16, 16])
"""The width of each near column of a context, when they are packed into one integer for sorting."""
_SHIFTS = np.cumsum(_BITS) - _BITS


@dataclass(frozen=True, eq=False)
class ContextStatistics:
    """The moments of each distinct state in context."""

    contexts: Ints
    moments: Moments

    def __add__(self, other: "ContextStatistics") -> "ContextStatistics":
        contexts, labels = _distinct(np.concatenate([self.contexts, other.contexts]))
        both = Moments(np.concatenate([self.moments.table, other.moments.table]))
        return ContextStatistics(contexts, both.merged(labels, len(contexts)))


def context_statistics(contexts: Ints, weights: Floats, features: Floats) -> ContextStatistics:
    counted = weights > 0
    distinct, labels = _distinct(contexts[counted])
    occupancy: Occupancy = viterbi_occupancy(labels, weights[counted], len(distinct))
    return ContextStatistics(distinct, moments(occupancy, features[counted]))


def tie_states(
    topology: HmmSet, statistics: ContextStatistics, leaves: int, is_quinphone: bool = False
) -> HmmSet:
    """New trees for the same units, with at most `leaves` pdfs."""
    roots = monophones(topology.units[1:], topology.states.tolist())
    return grow_trees(roots, statistics, leaves, is_quinphone)[0]


def grow_trees(
    trees: HmmSet, statistics: ContextStatistics, leaves: int, is_quinphone: bool
) -> tuple[HmmSet, Ints]:
    """Make the best split anywhere, until there are `leaves` pdfs. Also gives the pdf that each came from."""
    contexts, splitter = statistics.contexts, _Splitter(trees, statistics, is_quinphone)
    column, yes_for, target = trees.column.tolist(), list(trees.yes_for), trees.target.tolist()
    waiting: list[tuple[float, int, _Split, Ints]] = []

    def consider(node: int, members: Ints) -> None:
        if best := splitter.best_split(members):
            heapq.heappush(waiting, (-best.gain, node, best, members))

    pdfs = trees.pdfs(contexts)
    for node in np.flatnonzero(trees.column == LEAF).tolist():
        if trees.unit_of_pdf[target[node]] != SILENCE:  # Silence sounds the same in every context.
            consider(node, np.flatnonzero(pdfs == target[node]))
    for _ in range(leaves - trees.pdf_count):
        if not waiting:
            break
        _, node, best, members = heapq.heappop(waiting)
        answers, child = best.yes_for[contexts[members, best.column]], len(column)
        column += [LEAF] * 2
        yes_for += [yes_for[node]] * 2
        target += [target[node]] * 2
        column[node], yes_for[node], target[node] = best.column, best.yes_for, child
        consider(child, members[~answers])
        consider(child + 1, members[answers])

    columns, targets = np.array([column, target], np.int32)
    origins = targets[columns == LEAF]
    targets[columns == LEAF] = np.arange(len(origins))
    return HmmSet(trees.units, trees.states, columns, np.array(yes_for), targets), origins


@dataclass(frozen=True)
class _Split:
    gain: float
    column: int
    yes_for: Bools


class _Splitter:
    """Finds the question that most raises the likelihood of some contexts under single Gaussians."""

    def __init__(self, topology: HmmSet, statistics: ContextStatistics, is_quinphone: bool) -> None:
        self._statistics = statistics
        self._floor = 0.01 * statistics.moments.pooled().variances + 1e-6
        self._values = topology.yes_for.shape[1]
        contexts = statistics.contexts
        state, last = contexts[:, STATE], topology.states[contexts[:, UNIT]] - 1
        middle = self._similar_units(state == last // 2)
        subsets = np.arange(1, 2 ** (POSITIONS - 1))[:, None] >> np.arange(POSITIONS) & 1
        self._questions = {
            POSITION: np.pad(subsets, ((0, 0), (0, self._values - POSITIONS))).astype(float),
            # What a neighbour does to a phone depends most on its nearer end.
            LEFT: np.unique(np.concatenate([middle, self._similar_units(state == last)]), axis=0),
            RIGHT: np.unique(np.concatenate([middle, self._similar_units(state == 0)]), axis=0),
        }
        if is_quinphone:
            self._questions |= {FAR_LEFT: middle, FAR_RIGHT: middle}

    def best_split(self, members: Ints) -> _Split | None:
        own = Moments(self._statistics.moments.table[members])
        whole, best = own.pooled(), None
        if whole.count[0] < 2 * _LEAST_FRAMES:
            return None
        for column, questions in self._questions.items():
            by_value = own.merged(self._statistics.contexts[members, column], self._values)
            yes = Moments(questions @ by_value.table)
            no = Moments(whole.table - yes.table)
            gains = self._log_likelihood(yes) + self._log_likelihood(no) - self._log_likelihood(whole)
            gains[np.minimum(yes.count, no.count) < _LEAST_FRAMES] = 0
            if gains.max(initial=0) > (best.gain if best else 0):
                best = _Split(float(gains.max()), column, questions[gains.argmax()] > 0)
        return best

    def _log_likelihood(self, classes: Moments) -> Floats:
        return -0.5 * classes.count * np.log(classes.variances + self._floor).sum(axis=1)

    def _similar_units(self, rows: Bools) -> Floats:
        """Sets × units: every cluster that forms when units are merged by the sound of these states."""
        statistics = self._statistics
        by_unit = Moments(statistics.moments.table[rows]).merged(
            statistics.contexts[rows, UNIT], self._values
        )
        seen = np.flatnonzero(by_unit.count)
        clusters = list((seen[:, None] == np.arange(self._values)).astype(float))
        if len(seen) > 1:
            spread = np.sqrt(np.average(by_unit.variances, axis=0, weights=by_unit.count) + self._floor)
            for first, second in linkage(by_unit.means[seen] / spread, "ward")[:, :2].astype(int):
                clusters.append(clusters[first] + clusters[second])
        return np.array(clusters[-_MOST_CLUSTERS:]).reshape(-1, self._values)


def _distinct(contexts: Ints) -> tuple[Ints, Ints]:
    wide = contexts.astype(np.int64)
    _, near = np.unique((wide[:, :FAR_LEFT] << _SHIFTS).sum(axis=1), return_inverse=True)
    packed = near << 32 | wide[:, FAR_LEFT] << 16 | wide[:, FAR_RIGHT]
    _, first, labels = np.unique(packed, return_index=True, return_inverse=True)
    return contexts[first], labels
