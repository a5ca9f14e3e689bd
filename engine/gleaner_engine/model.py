"""The thing that is versioned: recognisers with a card, in one file."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from gleaner_engine.arrays import Ints
from gleaner_engine.card import Card
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.fingerprints import fingerprints
from gleaner_engine.language.ngram import NgramModel
from gleaner_engine.model_file import Arrays, ModelFile, read_model_file, write_model_file
from gleaner_engine.packing import pack, unpack
from gleaner_engine.parallel import keep_blas_to_one_thread, map_in_order
from gleaner_engine.search.combined_recognizer import CombinedRecognizer, Voter
from gleaner_engine.search.ctc import CtcRecognizer, Scores
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.lattice import Lattice
from gleaner_engine.search.recognizer import groups_for
from gleaner_engine.selection.calibration import Calibration
from gleaner_engine.selection.confidence import best_hypothesis, with_rivals
from gleaner_engine.selection.evidence import Evidence, gather
from gleaner_engine.selection.promise import Audit
from gleaner_engine.transcript import Hypothesis

Single: TypeAlias = HmmRecognizer | CtcRecognizer
System: TypeAlias = Voter | CombinedRecognizer
FOLDS = (0, 1)


def fold_of(span: Span) -> int:
    """The half of all audio that a span falls in. It never changes, whatever else is in the pool."""
    return (int(span.recording[:8], 16) + span.start_ms // 60_000) % len(FOLDS)


@dataclass(frozen=True, eq=False)
class Member:
    recognizer: System
    folds: tuple[int, ...] = ()
    """The folds of the pool whose machine transcripts it has learned from."""


@dataclass(frozen=True, eq=False)
class Model:
    """A recogniser is overconfident about audio whose labels it learned, so a model holds witnesses too."""

    card: Card
    members: tuple[Member, ...]
    """The last gives the transcripts. The last that never learned from a span's fold is its witness."""
    calibration: Calibration | None = None
    audit: Audit | None = None
    """Both are there once the model has been tuned."""
    learned: Ints = field(default_factory=lambda: fingerprints(()))
    """The fingerprints of the transcribed spans that it or its ancestors trained on."""

    def __post_init__(self) -> None:
        if any(all(fold in member.folds for member in self.members) for fold in FOLDS):
            raise ValueError("a fold of the audio has no witness")

    @property
    def recognizer(self) -> System:
        return self.members[-1].recognizer

    @property
    def single(self) -> Single:
        """Its best recogniser that makes one pass with one acoustic model, as aligning and cutting need."""
        for member in reversed(self.members):
            if isinstance(member.recognizer, Single):
                return member.recognizer
        raise InputError("The model holds no acoustic model of its own. Run a round that trains one.")

    @property
    def language_model(self) -> NgramModel:
        return self.recognizer.language_model

    def witness(self, fold: int) -> System:
        return next(member.recognizer for member in reversed(self.members) if fold not in member.folds)

    def transcribe(
        self, utterances: Iterable[Utterance], cache: FeatureCache, threads: int
    ) -> Iterator[Hypothesis]:
        """The best hypothesis of each utterance, speaker by speaker, with calibrated confidences."""
        # Without a calibration, witnesses would be heard for nothing.
        asked = self if self.calibration else Model(self.card, (Member(self.recognizer),))
        for hypothesis, evidence in asked.hear(utterances, cache, threads):
            yield self.calibration.applied(hypothesis, evidence) if self.calibration else hypothesis

    def hear(
        self,
        utterances: Iterable[Utterance],
        cache: FeatureCache,
        threads: int,
        searched: Mapping[Span, Lattice] | None = None,
    ) -> Iterator[tuple[Hypothesis, Evidence]]:
        """Each best hypothesis, and its witness's evidence. `searched` spares the last member's search."""

        def hear_speaker(group: list[Utterance]) -> list[tuple[Hypothesis, Evidence]]:
            spans, scores = [utterance.span for utterance in group], Scores()
            lattices = {self.recognizer: searched or _lattices(self.recognizer, spans, cache, scores)}
            for witness in dict.fromkeys(map(self.witness, FOLDS)):
                own = [span for span in spans if self.witness(fold_of(span)) is witness]
                if own and witness not in lattices:
                    lattices[witness] = _lattices(witness, own, cache, scores)
            heard = []
            for utterance, span in zip(group, spans, strict=True):
                hypothesis = best_hypothesis(
                    utterance, lattices[self.recognizer][span], self.recognizer.weights
                )
                witness = self.witness(fold_of(span))
                voices = dict.fromkeys((self.recognizer, witness))
                hypothesis = with_rivals(hypothesis, [(lattices[own][span], own.weights) for own in voices])
                heard.append(
                    (
                        hypothesis,
                        gather(hypothesis, lattices[witness][span], witness.weights, self.language_model),
                    )
                )
            return heard

        keep_blas_to_one_thread()
        for heard in map_in_order(hear_speaker, groups_for(self.recognizer, utterances, cache), threads):
            yield from heard


def dump_model(model: Model) -> bytes:
    arrays: Arrays = {}
    structure = pack(model, arrays)
    del structure["card"]
    return write_model_file(ModelFile(model.card, structure, arrays))


def load_model(data: bytes, name: str) -> Model:
    file = read_model_file(data, name)
    try:
        model = unpack(Model, file.structure | {"card": pack(file.card, {})}, file.arrays)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{name} is not a model that this Gleaner can use: {error}.") from error
    recognizers = [member.recognizer for member in model.members]
    for encoder in {own.encoder for own in recognizers if isinstance(own, CtcRecognizer)}:
        encoder.locate()  # Stored features would hide that it is gone or different.
    return model


def _lattices(
    recognizer: System, spans: list[Span], cache: FeatureCache, scores: Scores
) -> Mapping[Span, Lattice]:
    if isinstance(recognizer, CtcRecognizer):
        return dict(zip(spans, recognizer.recognize(spans, cache, scores), strict=True))
    return dict(zip(spans, recognizer.recognize(spans, cache), strict=True))
