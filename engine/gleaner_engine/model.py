"""The thing that is versioned: recognisers with a card, in one file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from gleaner_engine.card import Card
from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.language.ngram import NgramModel
from gleaner_engine.model_file import Arrays, ModelFile, read_model_file, write_model_file
from gleaner_engine.packing import pack, unpack
from gleaner_engine.parallel import keep_blas_to_one_thread
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.recognizer import recognize_all
from gleaner_engine.selection.confidence import best_hypothesis
from gleaner_engine.transcript import Hypothesis

System: TypeAlias = HmmRecognizer


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    systems: tuple[System, ...]
    """The last is the one whose transcripts the model gives."""

    @property
    def recognizer(self) -> System:
        return self.systems[-1]

    @property
    def language_model(self) -> NgramModel:
        return self.recognizer.language_model

    def transcribe(
        self, utterances: Iterable[Utterance], cache: FeatureCache, threads: int
    ) -> Iterator[Hypothesis]:
        """The best hypothesis of each utterance, speaker by speaker."""
        keep_blas_to_one_thread()
        for utterance, lattice in recognize_all(self.recognizer, utterances, cache, threads):
            yield best_hypothesis(utterance, lattice, self.recognizer.weights)


def dump_model(model: Model) -> bytes:
    arrays: Arrays = {}
    structure = {"systems": pack(model.systems, arrays)}
    return write_model_file(ModelFile(model.card, structure, arrays))


def load_model(data: bytes, name: str) -> Model:
    file = read_model_file(data, name)
    try:
        systems = unpack(tuple[System, ...], file.structure["systems"], file.arrays)
        if not systems:
            raise ValueError("it holds no recogniser")
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{name} is not a model that this Gleaner can use: {error}.") from error
    return Model(file.card, systems)
