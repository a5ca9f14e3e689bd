"""Who speaks when: agglomerative clustering by the generalised likelihood ratio, stopped by BIC.

A phrase or a cluster is one full-covariance Gaussian, kept as the sum of the outer products of its frames,
each with a leading 1. That matrix holds the count and the sum too, and merging is adding.
"""

from collections.abc import Iterator

import numpy as np
import scipy.fft

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.features.cepstra import band_energies

_DIMENSIONS = 19
STATISTICS_SHAPE = (1 + _DIMENSIONS, 1 + _DIMENSIONS)
_PARAMETERS = _DIMENSIONS * (_DIMENSIONS + 3) / 2
_MOST_FRAMES = 2000
"""A cluster counts for no more. BIC would tell any two long ones apart, even if one voice spoke both."""
_MOST_PENALISED_FRAMES = 60_000
"""The penalty counts more frames than the likelihood does: whoever speaks for long has many manners."""
_TURN_PENALTY = 0.55
"""The share of BIC's penalty within which neighbours are one turn. A change that is missed stays missed."""
_PRIOR_FRAMES, _PRIOR_VARIANCE = 10.0, 1.0
"""They keep a short phrase's covariance from collapsing."""
_MOST_AT_ONCE = 200
"""Phrases are clustered this many at a time, and then their clusters are, so that time grows linearly."""
_CHANGE_COST = 60.0
"""What a change of speaker costs in log likelihood, when phrases are given to speakers again."""
_REFINEMENTS = 2


def voice_statistics(samples: Floats) -> Floats:
    """Of a phrase's cepstra. Loudness is left out."""
    frames = scipy.fft.dct(np.log(band_energies(samples)), norm="ortho")[:, : 1 + _DIMENSIONS]
    frames[:, 0] = 1
    return frames.T @ frames


def cluster_speakers(phrases: Floats, penalty: float) -> Ints:
    """The speaker of each phrase, numbered as they first speak, from phrases × `voice_statistics`."""
    labels = np.fromiter(_turns(phrases, _TURN_PENALTY * penalty), int)
    labels = _clusters(_summed(phrases, labels), penalty)[labels]
    for _ in range(_REFINEMENTS):
        labels = _in_order(_likeliest(phrases, _summed(phrases, labels)))
        labels = _clusters(_summed(phrases, labels), penalty)[labels]
    return _in_order(labels)


def _excess(both: Floats, spread_apart: Floats, frames: Floats, penalty: float) -> Floats:
    """By how much the GLR distance between two clusters exceeds what BIC allows one speaker."""
    return _spread(both) - spread_apart - penalty * _PARAMETERS / 2 * np.log(frames)


def _turns(phrases: Floats, penalty: float) -> Iterator[int]:
    number, turn = 0, phrases[0]
    yield number
    for phrase in phrases[1:]:
        pair = _capped(np.array([turn, phrase]))
        is_new = _excess(pair.sum(axis=0), _spread(pair).sum(), pair[:, 0, 0].sum(), penalty) > 0
        number, turn = (number + 1, phrase) if is_new else (number, turn + phrase)
        yield number


def _clusters(items: Floats, penalty: float) -> Ints:
    if len(items) <= _MOST_AT_ONCE:
        return _agglomerate(items, penalty)
    labels = np.zeros(len(items), int)
    for part in np.array_split(np.arange(len(items)), len(items) // _MOST_AT_ONCE + 1):
        labels[part] = part[0] + _agglomerate(items[part], penalty)
    labels = _in_order(labels)
    clusters = _summed(items, labels)
    is_shrinking = len(clusters) <= len(items) / 2
    return (_clusters if is_shrinking else _agglomerate)(clusters, penalty)[labels]


def _agglomerate(items: Floats, penalty: float) -> Ints:
    """Merge the nearest pair that BIC allows, until it allows none."""
    clusters, labels = items.astype(np.float64), np.arange(len(items))
    capped = _capped(clusters)
    spreads, distances = _spread(capped), np.full((len(items), len(items)), np.inf)

    def measure(one: int, others: Ints) -> None:
        frames = np.minimum(clusters[one, 0, 0] + clusters[others, 0, 0], _MOST_PENALISED_FRAMES)
        excess = _excess(capped[one] + capped[others], spreads[one] + spreads[others], frames, penalty)
        distances[one, others] = distances[others, one] = excess

    for one in range(1, len(items)):
        measure(one, np.arange(one))
    while distances.min() < 0:
        kept, gone = divmod(int(distances.argmin()), len(items))
        clusters[kept] += clusters[gone]
        capped[kept] = _capped(clusters[kept])
        spreads[kept] = _spread(capped[kept])
        labels[labels == gone] = kept
        distances[gone] = distances[:, gone] = np.inf
        measure(kept, np.setdiff1d(labels, kept))
    return _in_order(labels)


def _likeliest(phrases: Floats, speakers: Floats) -> Ints:
    """Viterbi's path through the speakers' Gaussians."""
    precisions = np.linalg.inv(_moments(speakers))
    constants = _spread(speakers) / speakers[:, 0, 0]
    best, came_from = np.zeros(len(speakers)), []
    for phrase in phrases:
        changes = best < best.max() - _CHANGE_COST
        came_from.append(np.where(changes, best.argmax(), np.arange(len(best))).astype(np.int16))
        best = np.maximum(best, best.max() - _CHANGE_COST)
        best -= phrase[0, 0] * constants + np.einsum("sij,ij->s", precisions, phrase) / 2
    path = [int(best.argmax())]
    for previous in came_from[:0:-1]:
        path.append(int(previous[path[-1]]))
    return np.array(path[::-1])


def _moments(statistics: Floats) -> Floats:
    """Their determinant is the covariance's, and their inverse gives a frame's squared distance plus one."""
    frames = statistics[..., :1, :1].astype(np.float64)
    prior = np.diag([0.0, *[_PRIOR_FRAMES * _PRIOR_VARIANCE] * _DIMENSIONS])
    return (statistics + prior) / frames


def _spread(statistics: Floats) -> Floats:
    """The negative log likelihood of a cluster's frames under its own Gaussian, but for a constant."""
    return statistics[..., 0, 0] * np.linalg.slogdet(_moments(statistics)).logabsdet / 2


def _capped(statistics: Floats) -> Floats:
    return statistics * np.minimum(_MOST_FRAMES / statistics[..., :1, :1].astype(np.float64), 1)


def _summed(items: Floats, labels: Ints) -> Floats:
    sums = np.zeros((labels.max() + 1, *items.shape[1:]))
    for item, label in zip(items, labels, strict=True):
        sums[label] += item
    return sums


def _in_order(labels: Ints) -> Ints:
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]
