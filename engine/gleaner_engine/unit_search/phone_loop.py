"""The search of a trial: a loop in which any unit may follow any other."""

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import kernel


def recognize_phones(scores: Floats, first_state: Ints, penalties: Floats) -> list[list[int]]:
    """The best units under each penalty, which is added to a path's log likelihood for each unit.

    `scores` is frames × states. Unit `u` has the states from `first_state[u]` up to `first_state[u + 1]`.
    """
    units, starts = _best_endings(scores, first_state, penalties.astype(np.float32))
    paths = []
    for unit, start in zip(units.T, starts.T, strict=True):
        path, frame = [], len(scores) - 1
        while frame >= 0 and unit[frame] >= 0:
            path.append(int(unit[frame]))
            frame = start[frame] - 1
        paths.append(path[::-1])
    return paths


@kernel
def _best_endings(scores: Floats, first_state: Ints, penalties: Floats) -> tuple[Ints, Ints]:
    """Frames × penalties: the best unit that ends with each frame, or -1, and the frame where it began."""
    ways = len(penalties)
    units, starts = np.full((len(scores), ways), -1, np.int32), np.zeros((len(scores), ways), np.int32)
    score = np.full((first_state[-1], ways), -np.inf, np.float32)
    began = np.zeros((first_state[-1], ways), np.int32)
    ending = np.zeros(ways, np.float32)
    for frame in range(len(scores)):
        entering, peak = ending + penalties, scores[frame].max()
        ending[:] = -np.inf
        for unit in range(len(first_state) - 1):
            first, last = first_state[unit], first_state[unit + 1] - 1
            for state in range(last, first - 1, -1):  # Backwards, so the one before is still last frame's.
                for way in range(ways):
                    arriving = entering[way] if state == first else score[state - 1, way]
                    if arriving > score[state, way]:
                        score[state, way] = arriving
                        began[state, way] = frame if state == first else began[state - 1, way]
                    score[state, way] += scores[frame, state] - peak
            for way in range(ways):
                if score[last, way] > ending[way]:
                    ending[way], units[frame, way], starts[frame, way] = (
                        score[last, way],
                        unit,
                        began[last, way],
                    )
    return units, starts
