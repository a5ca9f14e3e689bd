"""Aligning a long recording with its untimed transcript, and leaving out what doesn't match.

The recording is decoded with a language model of the transcript alone. Runs of words that the two share
are anchors, and a phrase is kept if what was heard in it is close to the text around its anchors.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rapidfuzz.distance import Indel, Levenshtein

from gleaner_engine.corpus.spans import Coverage
from gleaner_engine.corpus.utterance import LONGEST_WHOLE_SECONDS, Span, Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.open_vocabulary import estimate_open_vocabulary
from gleaner_engine.model import Single
from gleaner_engine.recipes.segmenting_parameters import SegmentingParameters
from gleaner_engine.search.beam_search import Beams
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.lattice import Weights
from gleaner_engine.segmentation.splitting import Word, cut_before, splits, words_heard
from gleaner_engine.segmentation.word_times import lexicon_for

_ORDER = 3
_SENTENCE_WORDS = 5
"""A sentence starts at every word, since an utterance may."""
_WEIGHTS, _BEAMS = Weights(lm_weight=18.0, word_penalty=-1.0), Beams(16.0, 2000, lattice_beam=0.01)
"""The text is trusted, and soft words are not passed over as pauses."""
_PAUSE_MS = 200
_ANCHOR_LETTERS = 6
"""A shorter match may be chance."""
_MOST_ERROR, _WORST_LETTERS = 0.25, 10
"""The share of a phrase's letters that may be misheard, and the most between two anchors."""
_DROP_LETTERS = 11
"""What it costs to say that the text in a pause was never spoken, rather than misheard."""
_EDGE_WORDS = 8
_SURE_RUN = 12


@dataclass
class _Phrase:
    """Words heard between two pauses."""

    passage: Utterance
    span: Span
    heard: range
    anchors: list[tuple[int, int]]
    """The place of a word in what was heard, and in the text."""
    start: int = 0
    end: int = 0
    """Its words in the text."""


def match_transcript(
    recognizer: Single,
    whole: Utterance,
    passages: Sequence[Utterance],
    cache: FeatureCache,
    parameters: SegmentingParameters,
    threads: int,
    report: Callable[[float], None],
) -> list[Utterance]:
    """The utterances of a long recording, each with its part of the text."""
    heard = {}
    if biased := _biased(recognizer, whole.words):
        for passage, words in words_heard(biased, passages, cache, threads):
            heard[passage] = words
            report(len(heard) / len(passages))
    return matched([(own, heard.get(own, [])) for own in passages], whole.words, parameters)


def matched(
    passages: Sequence[tuple[Utterance, Sequence[Word]]],
    text: Sequence[str],
    parameters: SegmentingParameters,
) -> list[Utterance]:
    """From the words heard in each passage, in order of time."""
    words = [word for _, own in passages for word in own]
    heard = [word.word for word in words]
    phrases = list(_phrases(passages, _anchors(heard, text)))
    _find_edges([phrase for phrase in phrases if phrase.anchors], heard, text)
    pieces = []
    for run in _runs(phrases, heard, text):
        first, last = run[0].heard.start, run[-1].heard.stop
        span, own = replace(run[0].span, end_ms=run[-1].span.end_ms), words[first:last]
        starts = {phrase.heard.start - first: phrase.start for phrase in run}
        places = [place for place in splits(span, own, parameters) if place in starts]
        edges = pairwise([run[0].start, *(starts[place] for place in places), run[-1].end])
        for part, (start, end) in zip(cut_before(span, own, places), edges, strict=True):
            pieces.append(replace(run[0].passage, span=part, text=" ".join(text[start:end])))
    return pieces


def with_the_rest(
    whole: Utterance, pieces: Sequence[Utterance], passages: Sequence[Utterance]
) -> list[Utterance]:
    """The pieces and, without text, the speech between them: unless an export would give the whole line."""
    is_complete = sum(len(piece.words) for piece in pieces) == len(whole.words)
    if not is_complete and whole.span.seconds <= LONGEST_WHOLE_SECONDS:
        return list(pieces)
    taken = Coverage(piece.span for piece in pieces)
    rest = [replace(passage, span=span) for passage in passages for span in taken.free(passage.span)]
    return sorted([*pieces, *rest], key=lambda own: own.span.start_ms)


def left_out(whole: Utterance, pieces: Sequence[Utterance]) -> str | None:
    """What a user should know about a long span that was cut into these."""
    if not whole.words:
        times = f"from {whole.span.start_ms / 1000:.0f} to {whole.span.end_ms / 1000:.0f} s"
        return None if pieces else f"No speech was found in it {times}, so that has no transcript."
    text, kept = whole.words, [word for piece in pieces for word in piece.words]
    runs = pairwise([(0, 0, 0), *_shared(text, kept), (len(text), 0, 0)])
    missing = [text[start + size : end] for (start, _, size), (end, _, _) in runs if start + size < end]
    if not missing:
        return None
    examples = ", ".join(
        repr(" ".join(own[:_EDGE_WORDS])) for own in sorted(missing, key=len, reverse=True)[:3]
    )
    return (
        f"{len(text) - len(kept)} of its transcript's {len(text)} words were not found in its audio, and are "
        f"left out. The longest stretches start {examples}."
    )


def _biased(recognizer: Single, text: Sequence[str]) -> Single | None:
    """There is none if the recogniser can say none of the words."""
    sentences = [text[max(end - _SENTENCE_WORDS, 0) : end] for end in range(1, len(text) + _SENTENCE_WORDS)]
    if not isinstance(recognizer, HmmRecognizer):
        return replace(recognizer, vocabulary=estimate_open_vocabulary(sentences))
    lexicon = lexicon_for(recognizer, set(text))
    if not lexicon.entries:
        return None
    language_model = estimate(sentences, lexicon.pronunciations, _ORDER)
    return HmmRecognizer(recognizer.acoustic, lexicon, language_model, _WEIGHTS, _BEAMS)


def _anchors(heard: Sequence[str], text: Sequence[str]) -> dict[int, int]:
    """Pairs of words are matched, not words: a common word would find a partner anywhere."""
    ids: dict[tuple[str, str], int] = {}
    heard_pairs, text_pairs = (
        [ids.setdefault(pair, len(ids)) for pair in pairwise(own)] for own in (heard, text)
    )
    anchors, taken = {}, -1
    for first, place, size in _shared(heard_pairs, text_pairs):
        if sum(map(len, text[place : place + size + 1])) >= _ANCHOR_LETTERS:
            for step in range(size + 1):
                if first + step not in anchors and place + step > taken:
                    anchors[first + step] = taken = place + step
    return anchors


def _shared(one: Sequence[Hashable], other: Sequence[Hashable]) -> Iterator[tuple[int, int, int]]:
    """Where each common run starts in the two, and its length.

    The longest common subsequence takes memory by the square of the length, so it is only sought
    between the long runs of an edit path, which doesn't.
    """
    blocks = Levenshtein.opcodes(one, other).as_matching_blocks()
    sure = [(own.a, own.b, own.size) for own in blocks if own.size >= _SURE_RUN]
    a = b = 0
    for next_a, next_b, size in [*sure, (len(one), len(other), 0)]:
        between = Indel.opcodes(one[a:next_a], other[b:next_b]).as_matching_blocks()
        runs = [*((a + own.a, b + own.b, own.size) for own in between), (next_a, next_b, size)]
        yield from (run for run in runs if run[2])
        a, b = next_a + size, next_b + size


def _phrases(
    passages: Sequence[tuple[Utterance, Sequence[Word]]], anchors: dict[int, int]
) -> Iterator[_Phrase]:
    first = 0
    for passage, words in passages:
        places = [n for n in range(1, len(words)) if words[n].start_ms - words[n - 1].end_ms >= _PAUSE_MS]
        spans = cut_before(passage.span, words, places)
        for span, (start, end) in zip(spans, pairwise([0, *places, len(words)]), strict=True):
            heard = range(first + start, first + end)
            yield _Phrase(passage, span, heard, [(own, anchors[own]) for own in heard if own in anchors])
        first += len(words)


def _find_edges(phrases: Sequence[_Phrase], heard: Sequence[str], text: Sequence[str]) -> None:
    """Share out the text between each phrase's last anchor and the next one's first."""
    for before, after in pairwise([None, *phrases, None]):
        low, high = before.anchors[-1][1] + 1 if before else 0, after.anchors[0][1] if after else len(text)
        tail = heard[before.anchors[-1][0] + 1 : before.heard.stop] if before else ()
        head = heard[after.heard.start : after.anchors[0][0]] if after else ()
        between = heard[before.heard.stop if before else 0 : after.heard.start if after else len(heard)]
        ends = range(low, min(low + _EDGE_WORDS * bool(before), high) + 1)
        starts = range(max(high - _EDGE_WORDS * bool(after), low), high + 1)
        *_, end, start = min(
            (
                _distance(tail, text[low:end])
                + _distance(head, text[start:high])
                + _drop_cost(between, text[end : min(start, end + 4 * _EDGE_WORDS)]),
                start - end,
                -end,  # A word that went unheard is more often a soft ending than a beginning.
                end,
                start,
            )
            for end in ends
            for start in starts
            if end <= start
        )
        if before:
            before.end = end
        if after:
            after.start = start


def _drop_cost(heard: Sequence[str], text: Sequence[str]) -> int:
    """Of text that goes to neither side of a pause, in which these words without an anchor were heard."""
    if heard:
        return min(_distance(heard[: 4 * _EDGE_WORDS], text), _DROP_LETTERS)
    return _DROP_LETTERS if text else 0


def _runs(phrases: Sequence[_Phrase], heard: Sequence[str], text: Sequence[str]) -> list[list[_Phrase]]:
    """The phrases that match, joined where they follow each other in one passage and in the text."""
    runs: list[list[_Phrase]] = []
    for phrase in phrases:
        if not phrase.anchors or not _is_close(phrase, heard, text):
            continue
        last = runs[-1][-1] if runs else None
        if last and (last.passage, last.heard.stop, last.end) == (
            phrase.passage,
            phrase.heard.start,
            phrase.start,
        ):
            runs[-1].append(phrase)
        else:
            runs.append([phrase])
    return runs


def _is_close(phrase: _Phrase, heard: Sequence[str], text: Sequence[str]) -> bool:
    fixed = [(phrase.heard.start - 1, phrase.start - 1), *phrase.anchors, (phrase.heard.stop, phrase.end)]
    errors = [_distance(heard[a + 1 : b], text[c + 1 : d]) for (a, c), (b, d) in pairwise(fixed)]
    letters = sum(map(len, text[phrase.start : phrase.end]))
    return max(errors) <= _WORST_LETTERS and sum(errors) <= _MOST_ERROR * letters


def _distance(heard: Sequence[str], text: Sequence[str]) -> int:
    return Levenshtein.distance("".join(heard), "".join(text))
