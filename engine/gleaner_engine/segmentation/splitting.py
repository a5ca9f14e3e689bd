"""Segmentation from a fast first decode, as in section 4 of the multi-pass paper."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.model import Single
from gleaner_engine.parallel import keep_blas_to_one_thread, map_in_order
from gleaner_engine.recipes.segmenting_parameters import SegmentingParameters
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.recognizer import recognize_all
from gleaner_engine.segmentation.passages import find_passages, is_long, signal_key

_FAST_TOKENS = 400


class Word(NamedTuple):
    word: str
    start_ms: int
    end_ms: int


def segment(
    recognizer: Single,
    utterances: Iterable[Utterance],
    cache: FeatureCache,
    parameters: SegmentingParameters,
    threads: int,
    report: Callable[[float], None],
) -> list[Utterance]:
    """The utterances, with each long one replaced by its segments."""
    given = list(utterances)
    passages = passages_of(
        filter(is_long, given), cache, parameters, threads, lambda share: report(share / 2)
    )
    everyone = [passage for own in passages.values() for passage in own]
    pieces = split_passages(
        recognizer, everyone, cache, parameters, threads, lambda own: report((1 + own) / 2)
    )
    return [
        piece
        for whole in given
        for piece in ([p for own in passages[whole] for p in pieces[own]] if is_long(whole) else [whole])
    ]


def passages_of(
    wholes: Iterable[Utterance],
    cache: FeatureCache,
    parameters: SegmentingParameters,
    threads: int,
    report: Callable[[float], None],
) -> dict[Utterance, list[Utterance]]:
    """The passages of long spans of any recordings."""
    ordered = sorted(wholes, key=lambda whole: (signal_key(whole), whole.span.start_ms))
    signals = [list(own) for _, own in groupby(ordered, signal_key)]
    shares = [0.0] * len(signals)

    def find(number: int) -> list[list[Utterance]]:
        def report_own(share: float) -> None:
            shares[number] = share
            report(sum(shares) / len(shares))

        return find_passages(signals[number], cache, parameters, max(threads // len(signals), 1), report_own)

    keep_blas_to_one_thread()
    found = (own for signal in map_in_order(find, range(len(signals)), threads) for own in signal)
    return dict(zip(ordered, found, strict=True))


def can_split(passage: Utterance, parameters: SegmentingParameters) -> bool:
    """No other passage needs a first decode."""
    return passage.span.seconds >= 2 * parameters.segment_seconds


def split_passages(
    recognizer: Single,
    passages: Sequence[Utterance],
    cache: FeatureCache,
    parameters: SegmentingParameters,
    threads: int,
    report: Callable[[float], None],
) -> dict[Utterance, list[Utterance]]:
    """The segments of each passage. They cover it, since a fast decode may take speech for a pause."""
    pieces = {passage: [passage] for passage in passages}
    decoded = [passage for passage in passages if can_split(passage, parameters)]
    for done, (passage, words) in enumerate(words_heard(_hurried(recognizer), decoded, cache, threads), 1):
        spans = cut_before(passage.span, words, splits(passage.span, words, parameters))
        pieces[passage] = [replace(passage, span=span) for span in spans]
        report(done / len(decoded))
    return pieces


def words_heard(
    recognizer: Single, passages: Iterable[Utterance], cache: FeatureCache, threads: int
) -> Iterator[tuple[Utterance, list[Word]]]:
    for passage, lattice in recognize_all(recognizer, passages, cache, threads):
        arcs, span = lattice.best_path(recognizer.weights), passage.span
        times = (span.start_ms + lattice.node_ms[nodes[arcs]] for nodes in (lattice.source, lattice.target))
        starts, ends = (own.clip(max=span.end_ms).tolist() for own in times)
        yield passage, list(map(Word, lattice.best_words(recognizer.weights), starts, ends))


def splits(span: Span, words: Sequence[Word], parameters: SegmentingParameters) -> list[int]:
    """The words that start a new segment: at the longest pause that leaves enough, again and again."""
    least_ms = 1000 * parameters.segment_seconds
    allowed = [
        (pause, place)
        for place in range(parameters.segment_words, len(words) - parameters.segment_words + 1)
        if (pause := words[place].start_ms - words[place - 1].end_ms) >= 1000 * parameters.split_pause
        and span.start_ms + least_ms <= _middle(words, place) <= span.end_ms - least_ms
    ]
    if not allowed:
        return []
    _, place = max(allowed)
    left, right = cut_before(span, words, [place])
    later = splits(right, words[place:], parameters)
    return [*splits(left, words[:place], parameters), place, *(place + own for own in later)]


def cut_before(span: Span, words: Sequence[Word], places: Iterable[int]) -> list[Span]:
    """The span, cut in the middle of the pause before each of these words."""
    times = [span.start_ms, *(_middle(words, place) for place in places), span.end_ms]
    return [replace(span, start_ms=start, end_ms=end) for start, end in pairwise(times)]


def _middle(words: Sequence[Word], place: int) -> int:
    return (words[place - 1].end_ms + words[place].start_ms) // 2


def _hurried(recognizer: Single) -> Single:
    """A narrow search with no adaptation finds pauses as well as a full one."""
    if not isinstance(recognizer, HmmRecognizer):
        return recognizer
    acoustic = recognizer.acoustic
    return replace(
        recognizer,
        acoustic=replace(acoustic, gmm=acoustic.unadapted_gmm or acoustic.gmm, unadapted_gmm=None),
        beams=replace(recognizer.beams, most_tokens=_FAST_TOKENS, lattice_beam=0.01),
    )
