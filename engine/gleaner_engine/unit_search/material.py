"""What every trial reads: the features of transcribed speech, a first cut into phones, and folds."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gleaner_engine.acoustic.acoustic_model import AcousticModel
from gleaner_engine.acoustic.hmm_set import ENDS_WORD, POSITION, STATE, UNIT
from gleaner_engine.arrays import Floats, Ints, offsets
from gleaner_engine.blobs import Blobs, Digest
from gleaner_engine.card import UnitSettings
from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.language.lexicon import recoding
from gleaner_engine.packing import load_packed, save_packed
from gleaner_engine.training.training_set import TrainingSet

DEV = -1
"""The fold that no trial trains on."""
PAUSE = ""


@dataclass(frozen=True, eq=False)
class Spoken:
    features: Floats
    words: tuple[tuple[str, ...], ...]
    """The phones of each word as it was said. A pause is a word too."""
    frames: Ints
    """Of each phone."""
    fold: int = DEV

    @property
    def phones(self) -> list[str]:
        return [phone for word in self.words for phone in word]

    def recoded(self, design: UnitSettings) -> "Spoken":
        spoken = replace(self, words=tuple(map(recoding(design.groups, design.joins), self.words)))
        firsts = offsets([1 + unit.count(" ") for unit in spoken.phones])[:-1]
        return replace(spoken, frames=np.add.reduceat(self.frames, firsts))


def save_spoken(blobs: Blobs, spoken: Iterable[Spoken]) -> Digest:
    """Words are kept as JSON, which every trial reads far faster than nested tuples."""
    return save_packed(
        blobs, tuple((own.features, json.dumps(own.words), own.frames, own.fold) for own in spoken)
    )


def load_spoken(blobs: Blobs, digest: Digest) -> list[Spoken]:
    rows = load_packed(blobs, tuple[tuple[Floats, str, Ints, int], ...], digest)
    return [Spoken(features, tuple(map(tuple, json.loads(words))), *rest) for features, words, *rest in rows]


def cut_into_phones(data: TrainingSet, model: AcousticModel) -> Iterator[tuple[Utterance, Spoken]]:
    """Those that the model, whose units have several states, can align from end to end."""
    data.load(model.front_end)
    data.project(model.front_end)
    data.align(model.hmm_set, model.gmm)
    for block in data.blocks:
        labels, features = block.labels.get(), block.features.get().astype(np.float16)
        for example, (start, end) in zip(block.examples, pairwise(block.first_frame), strict=True):
            if labels.weights[start:end].all():
                contexts = labels.contexts[start:end]
                firsts = np.flatnonzero(np.diff(contexts[:, STATE], prepend=1) < 0)
                phones = tuple(model.hmm_set.units[unit] for unit in contexts[firsts, UNIT])
                ends = 1 + np.flatnonzero(contexts[firsts, POSITION] & ENDS_WORD)
                words = tuple(phones[first:last] for first, last in pairwise([0, *ends]))
                yield (
                    example.utterance,
                    Spoken(features[start:end], words, np.diff(firsts, append=end - start)),
                )


def folds_of(
    utterances: Sequence[Utterance], count: int, others: Iterable[Utterance]
) -> dict[Utterance, int]:
    """Folds of even length. They keep speakers whole if the `others` have new ones, and there are enough."""
    speakers = {own.speaker for own in utterances} - {None}
    is_new = [own.speaker not in speakers for own in others]
    by_speaker = len(speakers) >= count and 2 * sum(is_new) > len(is_new)
    groups = defaultdict(list)
    for own in utterances:
        groups[(by_speaker and own.speaker) or own.span.key].append(own)
    seconds = [0.0] * count
    folds: dict[Utterance, int] = {}
    for group in sorted(groups.values(), key=lambda group: -sum(own.span.seconds for own in group)):
        fold = seconds.index(min(seconds))
        seconds[fold] += sum(own.span.seconds for own in group)
        folds |= dict.fromkeys(group, fold)
    return folds
