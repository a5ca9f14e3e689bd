"""The times of a known transcript's words and phones, by forced alignment with any kind of model."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from gleaner_engine.acoustic.ctc_head import BLANK, FIRST_CHARACTER, SPACE
from gleaner_engine.acoustic.hmm_set import STATE, UNIT, WILDCARD
from gleaner_engine.acoustic.transforms import apply_affine
from gleaner_engine.arrays import Floats, Ints, offsets
from gleaner_engine.corpus.unspaced import join_words
from gleaner_engine.corpus.utterance import Pronunciation, Utterance
from gleaner_engine.features import cepstra
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.encoder import packing
from gleaner_engine.language.lexicon import Lexicon, lexicon_of, spell
from gleaner_engine.lines import excerpt
from gleaner_engine.model import Model
from gleaner_engine.parallel import keep_blas_to_one_thread, map_in_order
from gleaner_engine.search.alignment import Alignment, align, viterbi
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.phone_graph import transcript_graph
from gleaner_engine.search.recognizer import speaker_groups
from gleaner_engine.search.state_graph import Expander, StateGraph

_REACH_MS = 70
"""CTC marks a letter with a frame or two. It is taken to reach this far into a pause."""


@dataclass(frozen=True, slots=True)
class TimedPhone:
    phone: str
    start_ms: int
    end_ms: int


@dataclass(frozen=True, slots=True)
class TimedWord:
    """Its times count from the start of the recording."""

    word: str
    start_ms: int
    end_ms: int
    phones: tuple[TimedPhone, ...]
    """They fill the word. An encoder model's are letters, and a word with no pronunciation has none."""


def align_words(
    model: Model, utterances: Iterable[Utterance], cache: FeatureCache, threads: int
) -> Iterator[tuple[Utterance, tuple[TimedWord, ...]]]:
    """Speaker by speaker, each utterance with its words: none, if its text can't fit its audio."""
    recognizer, groups = model.single, speaker_groups(utterances)
    keep_blas_to_one_thread()
    if isinstance(recognizer, HmmRecognizer):
        lexicon = lexicon_for(recognizer, {word for group in groups for own in group for word in own.words})
        timed = map_in_order(lambda group: _by_hmm(recognizer, lexicon, group, cache), groups, threads)
    else:
        timed = map_in_order(lambda group: _by_ctc(recognizer, group, cache), groups, threads)
    for group, words in zip(groups, timed, strict=True):
        yield from zip(group, words, strict=True)


def aligned_line(utterance: Utterance, words: Iterable[TimedWord]) -> dict[str, Any]:
    """The public JSON form. Times are seconds in the recording."""

    def times(timed: TimedWord | TimedPhone) -> dict[str, Any]:
        return {"start": timed.start_ms / 1000, "end": timed.end_ms / 1000}

    return excerpt(utterance, join_words(utterance.words)) | {
        "words": [
            {"word": own.word, **times(own), "phones": [{"phone": p.phone, **times(p)} for p in own.phones]}
            for own in words
        ],
    }


def lexicon_for(recognizer: HmmRecognizer, words: Iterable[str]) -> Lexicon:
    """These words as the recogniser says them. New ones are spelled, or said by letter-to-sound."""
    known, units = recognizer.lexicon.pronunciations, set(recognizer.lexicon.units)
    spelled = (_letters(own.word) == _letters("".join(own.units)) for own in recognizer.lexicon.entries)
    is_spelled = sum(spelled) > 0.9 * len(recognizer.lexicon.entries)
    return lexicon_of(
        Pronunciation(word, way)
        for word in words
        for way in known.get(word)
        or [tuple(_spelled_with(units, word)) if is_spelled else recognizer.lexicon.guess(word)]
    )


def _letters(word: str) -> str:
    return "".join(spell(word).units)


def _spelled_with(units: set[str], word: str) -> Iterator[str]:
    """The longest unit first, for digraphs. A new letter is said without its accents, or not at all."""
    letters, start = spell(word).units, 0
    while start < len(letters):
        end = next((end for end in range(len(letters), start, -1) if "".join(letters[start:end]) in units), 0)
        unit = "".join(letters[start:end]) or unicodedata.normalize("NFD", letters[start])[0]
        if unit in units:
            yield unit
        start = end or start + 1


def _by_hmm(
    recognizer: HmmRecognizer, lexicon: Lexicon, group: Sequence[Utterance], cache: FeatureCache
) -> list[tuple[TimedWord, ...]]:
    return [
        tuple(_hmm_words(utterance, found, recognizer.acoustic.hmm_set.units)) if found else ()
        for utterance, (_, found) in zip(
            group, hmm_alignments(recognizer, lexicon, group, cache), strict=True
        )
    ]


def hmm_alignments(
    recognizer: HmmRecognizer, lexicon: Lexicon, group: Sequence[Utterance], cache: FeatureCache
) -> list[tuple[Floats, Alignment | None]]:
    """For each of one speaker's utterances, its adapted features and their alignment."""
    acoustic, front_end, hmm_set = (
        recognizer.acoustic,
        recognizer.acoustic.front_end,
        recognizer.acoustic.hmm_set,
    )
    expander = Expander(hmm_set)
    graphs = [expander.expand(transcript_graph(own.words, lexicon, hmm_set.unit_ids)) for own in group]
    plain = [front_end.project(own) for own in front_end.inputs([own.span for own in group], cache)]
    pairs = list(zip(graphs, plain, strict=True))
    alignments = [align(graph, acoustic.unadapted_gmm or acoustic.gmm, own) for graph, own in pairs]
    if acoustic.unadapted_gmm and any(alignments):
        frames = np.concatenate([own for own, found in zip(plain, alignments, strict=True) if found])
        contexts = np.concatenate([found.contexts for found in alignments if found])
        weights = (contexts[:, UNIT] != WILDCARD).astype(np.float32)
        transform = acoustic.speaker_transform(frames, None, contexts, weights)
        pairs = [(graph, apply_affine(transform, own)) for graph, own in pairs]
        alignments = [align(graph, acoustic.gmm, own) for graph, own in pairs]
    return [(own, found) for (_, own), found in zip(pairs, alignments, strict=True)]


def _hmm_words(utterance: Utterance, alignment: Alignment, units: Sequence[str]) -> Iterator[TimedWord]:
    span, (unit, state) = utterance.span, alignment.contexts[:, [UNIT, STATE]].T
    is_new = (np.diff(state) < 0) | (np.diff(unit) != 0) | (np.diff(alignment.word) != 0)
    edges = np.array([0, *(1 + np.flatnonzero(is_new)), len(unit)])
    times = np.minimum(span.start_ms + cepstra.FRAME_MS * edges, span.end_ms).tolist()
    places, names = alignment.word[edges[:-1]], unit[edges[:-1]]
    for place, word in enumerate(utterance.words):
        own = np.flatnonzero(places == place)
        phones = (TimedPhone(units[names[n]], times[n], times[n + 1]) for n in own if names[n] != WILDCARD)
        yield TimedWord(word, times[own[0]], times[own[-1] + 1], tuple(phones))


def _by_ctc(
    recognizer: CtcRecognizer, group: Sequence[Utterance], cache: FeatureCache
) -> list[tuple[TimedWord, ...]]:
    features = cache.features(recognizer.encoder, [own.span for own in group])
    return [
        ctc_words(utterance, recognizer.log_probs(own), recognizer.alphabet)
        for utterance, own in zip(group, features, strict=True)
    ]


def ctc_path(text: str, log_probs: Floats, alphabet: Sequence[str]) -> tuple[Ints, Floats]:
    """Each frame's node and its log probability, or nothing. Node `2n + 1` is letter `n`, between blanks.

    A letter that the model lacks takes the best of any letter's scores.
    """
    outputs = {" ": SPACE} | {letter: FIRST_CHARACTER + number for number, letter in enumerate(alphabet)}
    labels = np.full(2 * len(text) + 1, BLANK)
    labels[1::2] = [outputs.get(letter, -1) % (log_probs.shape[1] + 1) for letter in text]
    scores = np.column_stack([log_probs, log_probs[:, FIRST_CHARACTER:].max(axis=1)]).astype(np.float32)
    path = viterbi(_ctc_graph(labels.tolist()), labels, np.ascontiguousarray(scores), np.inf)
    return path, scores[np.arange(len(path)), labels[path]]


def ctc_words(utterance: Utterance, log_probs: Floats, alphabet: Sequence[str]) -> tuple[TimedWord, ...]:
    """From frames × outputs."""
    text, span = " ".join(utterance.words), utterance.span
    if not text or not len(path := ctc_path(text, log_probs, alphabet)[0]):
        return ()
    letters = np.array([2 * place + 1 for place, letter in enumerate(text) if letter != " "])
    first, last = (
        span.start_ms + packing.FRAME_MS * np.searchsorted(path, letters, side) for side in ("left", "right")
    )
    between = np.array([span.start_ms, *((last[:-1] + first[1:]) // 2), span.end_ms]).clip(
        max=span.end_ms - 1
    )
    between[-1] = span.end_ms
    words = []
    for word, (start, end) in zip(
        utterance.words, pairwise(offsets([len(own) for own in utterance.words])), strict=True
    ):
        times = between[start : end + 1].tolist()
        times[0] = max(times[0], int(first[start]) - _REACH_MS)
        times[-1] = min(times[-1], int(last[end - 1]) + _REACH_MS)
        bases = [place for place, own in enumerate(word) if not (place and unicodedata.combining(own))]
        phones = (TimedPhone(word[a:b], times[a], times[b]) for a, b in pairwise([*bases, len(word)]))
        words.append(TimedWord(word, times[0], times[-1], tuple(phones)))
    return tuple(words)


def _ctc_graph(labels: Sequence[int]) -> StateGraph:
    """Blanks and letters in turn. A blank may be passed over, except between two of one letter."""
    count = len(labels)
    onward = [[0, 1]] + [
        [later for later in (node + 1, node + 2) if later < count and labels[later] != labels[node]]
        for node in range(count)
    ]
    unused = np.zeros(count, np.int32)
    return StateGraph(
        pdf=np.array(labels, np.int32),
        unit=unused,
        state=unused,
        position=unused,
        word=unused,
        ends_word=unused > 0,
        junction=np.arange(1, count + 1, dtype=np.int32),
        first_successor=offsets(list(map(len, onward))),
        successors=np.array([node for nodes in onward for node in nodes], np.int32),
        is_final=np.arange(count + 1) >= count - 1,
    )
