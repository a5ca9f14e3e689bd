"""The language side of `multi-pass`: two phone sets, and interpolated models without and with found text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Literal

import numpy as np

from gleaner_engine import artifacts
from gleaner_engine.blobs import Blobs, Digest
from gleaner_engine.card import Groups
from gleaner_engine.corpus.utterance import Corpus, Pronunciation
from gleaner_engine.language.found_text import Sieve
from gleaner_engine.language.interpolation import interpolate, known_costs, mixture_weights, perplexity
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.lexicon import Lexicon, lexicon_of, spell
from gleaner_engine.language.ngram import NgramModel
from gleaner_engine.language.queries import queries_for
from gleaner_engine.language.text import Text, joined, text_of
from gleaner_engine.recipes.language import Language, Pronounced, language_of, pronounced, remembered, texts
from gleaner_engine.recipes.runner import Json
from gleaner_engine.transcript import Hypothesis

FoundText = Literal["auto", "all", "none"]
"""Which texts are found ones. With `auto`, those with many lines that are not in the seed's language."""
Sources = dict[str, Text]

_MOST_FOREIGN_SHARE = 0.1
_MOST_SOURCES = 6
"""Of one kind. More would only fit the noise of dev, so the smallest are joined."""
_REPORTED_QUERIES = 200


@dataclass(frozen=True)
class Pairing:
    groups: Groups = ()
    """They make the second phone set if there is no lexicon."""
    automatic: tuple[Digest, ...] = ()
    """Transcripts of the pool, as artifacts of `list[Hypothesis]`: one more source of text."""
    found_text: FoundText = "auto"


@dataclass(frozen=True)
class LanguagePair:
    languages: tuple[Language, Language]
    """Two phone sets over the same words. Both have the first model, which has read no found text."""
    last_model: NgramModel
    """With the found text. It is the first model itself if there is none."""
    report: Json
    """`phone_sets`, `language_models`, `found_text` and `search_queries`, for the round's report."""


@remembered
def language_pair(corpus: Corpus, blobs: Blobs, order: int, pairing: Pairing) -> LanguagePair:
    """Dev sets the weights of the sources, and nothing else."""
    seed, dev = (text_of(utterance.words for utterance in part) for part in (corpus.seed, corpus.dev))
    own, found, sifting = _sorted_texts(seed, texts(corpus, blobs), pairing.found_text)
    queries = queries_for(seed, joined(own)).shuffled(_REPORTED_QUERIES)
    report: Json = {"found_text": sifting, "search_queries": queries}
    heard = chain.from_iterable(artifacts.load(blobs, list[Hypothesis], own) for own in pairing.automatic)
    automatic = text_of([token.word for token in own.tokens] for own in heard if own.tokens)
    sources = {"seed": seed} | _named("text", own) | _named("automatic transcripts", [automatic])
    web = _named("found text", found)

    files, given = _lexicon_files(corpus, blobs), corpus.arpa and language_of(corpus, blobs, order)
    first_words = joined(sources.values()).counts.keys() | {entry.word for entry in chain(*files)}
    wanted = Counter(
        given.lexicon.pronunciations.keys() if given else joined((sources | web).values()).counts
    )
    wanted.update(entry.word for entry in chain(*files))
    names, one, other = _phone_sets(corpus, files, wanted)
    if given:
        models, figures = [given.model], []
    else:
        words = set(one.lexicon.pronunciations)
        mixtures = [_mixture(sources, words & first_words, order, dev)]
        mixtures += [_mixture(sources | web, words, order, dev)] if web else []
        models, figures = [model for model, _ in mixtures], [row for _, row in mixtures]
    first = one.with_model(models[0])
    second = other.with_model(models[0]) if other else first.recoded(pairing.groups)
    return LanguagePair(
        (first, second), models[-1], report | {"phone_sets": names, "language_models": figures}
    )


def is_spelled(corpus: Corpus, blobs: Blobs) -> bool:
    """The user gave no pronunciations, so the second phone set needs groups."""
    return not any(entry.units for entries in _lexicon_files(corpus, blobs) for entry in entries)


def _sorted_texts(
    seed: Text, given: Sequence[Text], found_text: FoundText
) -> tuple[list[Text], list[Text], list[Json]]:
    """The project's own texts, what is worth keeping of the found ones, and what was dropped from those."""
    by_seed = Sieve(seed)

    def is_found(text: Text) -> bool:
        if found_text != "auto":
            return found_text == "all"
        sample = list(text.only(np.s_[:: 1 + len(text) // 2000]))
        return bool((~by_seed.are_in_language(sample)).sum() > _MOST_FOREIGN_SHARE * len(sample))

    own: list[Text] = []
    found: list[Text] = []
    for text in given:
        (found if is_found(text) else own).append(text)
    sifted = by_seed.sift_each(_few(found), chain(*own)) if found else []
    return own, [text.kept for text in sifted], [text.counts for text in sifted]


def _few(given: Sequence[Text]) -> list[Text]:
    by_size = sorted(filter(None, given), key=len, reverse=True)
    rest = joined(by_size[_MOST_SOURCES - 1 :])
    return by_size[: _MOST_SOURCES - 1] + ([rest] if rest else [])


def _named(kind: str, given: Sequence[Text]) -> Sources:
    few = _few(given)
    return {f"{kind} {number}" if few[1:] else kind: text for number, text in enumerate(few, 1)}


def _mixture(sources: Sources, words: set[str], order: int, dev: Text) -> tuple[NgramModel, Json]:
    """Small sources of one domain do better pooled than interpolated, so their pool is a source too."""
    if len(sources) > 1:
        sources = sources | {"pooled": joined(sources.values())}
    models = [estimate(text, words, order) for text in sources.values()]
    weights = mixture_weights(np.array([known_costs(model, dev) for model in models]))
    mixed = interpolate(models, weights)

    def on_dev(model: NgramModel) -> float | None:
        return round(perplexity(model, dev), 1) if dev else None

    rows = [
        {
            "source": name,
            "words": len(text.tokens),
            "weight": round(weight, 3),
            "perplexity": on_dev(model),
        }
        for (name, text), model, weight in zip(sources.items(), models, weights.tolist(), strict=True)
    ]
    return mixed, {"vocabulary": len(words), "perplexity": on_dev(mixed), "sources": rows}


def _lexicon_files(corpus: Corpus, blobs: Blobs) -> list[list[Pronunciation]]:
    return [artifacts.load(blobs, list[Pronunciation], digest) for digest in corpus.lexicons]


def _phone_sets(
    corpus: Corpus, files: list[list[Pronunciation]], words: Counter[str]
) -> tuple[list[str], Pronounced, Pronounced | None]:
    """What the two are, and each with the words that both can say. A merged set is left to the caller."""
    spoken = [word for utterance in corpus.seed for word in utterance.words]
    main, rival = _rival_lexicons([lexicon for lexicon in map(lexicon_of, files) if lexicon.entries], spoken)
    first = pronounced(corpus, main, words)
    if not main:
        return ["spelling", "merged spelling"], first, None
    if rival:
        names, second = ["lexicon", "second lexicon"], pronounced(corpus, rival, words)
    else:
        # Even with letters that the seed lacks: losing those words would cost the other phone set too.
        spelled = partial(spell, digraphs=corpus.digraphs)
        lexicon = lexicon_of(map(spelled, first.lexicon.pronunciations))
        names, second = ["lexicon", "spelling"], Pronounced(lexicon, lambda word: spelled(word).units)
    shared = first.lexicon.pronunciations.keys() & second.lexicon.pronunciations.keys()
    first, second = (
        replace(own, lexicon=lexicon_of(entry for entry in own.lexicon.entries if entry.word in shared))
        for own in (first, second)
    )
    return names, first, second


def _rival_lexicons(
    lexicons: Sequence[Lexicon], spoken: Sequence[str]
) -> tuple[list[Pronunciation], list[Pronunciation]]:
    """The largest with its supplements, and those in other units or of mostly the same words.

    Unless the latter say half of the spoken words, they are supplements too.
    """
    main: list[Pronunciation] = []
    rival: list[Pronunciation] = []
    by_size = sorted(lexicons, key=lambda lexicon: -len(lexicon.entries))
    for lexicon in by_size:
        largest, known = by_size[0].pronunciations, set(by_size[0].units)
        is_alike = 2 * sum(known.issuperset(entry.units) for entry in lexicon.entries) > len(lexicon.entries)
        restates = 2 * len(largest.keys() & lexicon.pronunciations.keys()) > len(largest)
        differs = 20 * len(set(lexicon.entries) - set(by_size[0].entries)) > len(lexicon.entries)
        (rival if not is_alike or (restates and differs) else main).extend(lexicon.entries)
    said = {entry.word for entry in rival}
    return (main, rival) if 2 * sum(word in said for word in spoken) >= len(spoken) else (main + rival, [])
