"""Letter-to-sound, interpolation, found text and the two phone sets, on made-up languages."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gleaner_engine import artifacts
from gleaner_engine.acoustic.hmm_set import monophones
from gleaner_engine.blobs import digest_of
from gleaner_engine.corpus.utterance import Corpus, Pronunciation, Span, Utterance
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.language.arpa import write_arpa
from gleaner_engine.language.found_text import Sieve
from gleaner_engine.language.interpolation import interpolate, mixture_weights
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.letter_to_sound import learn_letter_to_sound
from gleaner_engine.language.lexicon import lexicon_of, spell
from gleaner_engine.language.ngram import START_STATE, advance
from gleaner_engine.language.queries import queries_for
from gleaner_engine.recipes.language import language_of
from gleaner_engine.recipes.language_pair import Pairing, language_pair
from gleaner_engine.search.look_ahead import build_look_ahead, cheapest_word, new_cache
from gleaner_engine.search.phone_graph import prefix_tree
from gleaner_engine.search.state_graph import Expander
from gleaner_engine.transcript import Hypothesis, Token

SYLLABLES = [start + vowel for start in ("c", "sh", "s", "x", "t", "m") for vowel in "aio"]


def made_words(count, syllables=SYLLABLES, seed=0):
    chance = random.Random(seed)
    return list(
        dict.fromkeys("".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(count))
    )


def said(word):
    """A digraph, a letter of two sounds, and one whose sound depends on the next."""
    sounds = word.replace("sh", "ʃ").replace("x", "ks").replace("ci", "si").replace("c", "k")
    return Pronunciation(word, tuple(sounds.upper()))


def talk(words, count, seed):
    chance, weights = random.Random(seed), [1 / rank for rank in range(1, len(words) + 1)]
    return [tuple(chance.choices(words, weights, k=chance.randint(4, 8))) for _ in range(count)]


WORDS = made_words(400)
HOME, ABROAD = WORDS[:60], WORDS[60:260]
FOREIGN = made_words(100, ["amt", "ist", "osc", "tms", "ih", "oa"])


def test_letter_to_sound_learns_planted_rules():
    rules = learn_letter_to_sound([*map(said, WORDS[:300]), Pronunciation("tx", tuple("TEKSAS"))])
    assert [rules.units_of(word) for word in WORDS[300:]] == [said(word).units for word in WORDS[300:]]
    assert rules.units_of("shí-xa") == said("shixa").units
    assert rules.units_of("shaz") == rules.units_of("ta4") == rules.units_of("-") == ()
    assert learn_letter_to_sound([Pronunciation("w", tuple("DAHBALYU"))]).units_of("ww") == ()


def test_letter_to_sound_reads_a_syllabary():
    signs = {"か": "k a", "ん": "n", "東": "d o ng", "双": "sh u a ng"}
    entries = {w: tuple(" ".join(map(signs.get, w)).split()) for w in made_words(60, list(signs))}
    rules = learn_letter_to_sound([Pronunciation(*entry) for entry in entries.items()])
    assert rules.units_of("双ん東か双") == (
        "sh",
        "u",
        "a",
        "ng",
        "n",
        "d",
        "o",
        "ng",
        "k",
        "a",
        "sh",
        "u",
        "a",
        "ng",
    )


texts = st.lists(st.lists(st.sampled_from("abcdz"), max_size=6), max_size=8)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(sources=st.lists(st.tuples(texts, st.integers(1, 4)), min_size=2, max_size=3))
def test_a_mixture_sums_to_one_and_is_exact_for_what_a_source_has_seen(sources):
    models = [estimate(text, "abcde", order) for text, order in sources]
    weights = np.arange(1, len(models) + 1) / sum(range(len(models) + 1))
    mixed = interpolate(models, weights)
    text, _ = max(sources, key=lambda source: source[1])
    for sentence in text:
        expected = weights @ np.exp(-np.array([model.costs(sentence) for model in models]))
        np.testing.assert_allclose(np.exp(-mixed.costs(sentence)), expected, rtol=1e-4)
    for history in [[], list("ea"), *(sentence[:3] for text, _ in sources for sentence in text)]:
        costs = [mixed.costs([*history, word])[len(history)] for word in "abcdez"] + [
            mixed.costs(history)[-1]
        ]
        assert np.exp(-np.array(costs)).sum() == pytest.approx(1, abs=1e-4)


def test_the_weights_of_a_planted_mixture_are_found():
    chance = np.random.default_rng(0)
    sources, planted = chance.dirichlet(np.full(30, 0.3), 3) + 1e-9, np.array([0.6, 0.3, 0.1])
    drawn = chance.choice(30, 20_000, p=planted @ sources / (planted @ sources).sum())
    np.testing.assert_allclose(mixture_weights(-np.log(sources[:, drawn])), planted, atol=0.02)


def test_the_sieve_drops_duplicates_other_languages_and_other_domains():
    own, near, far, foreign = (
        talk(HOME, 300, 1),
        talk(HOME, 200, 2),
        talk(ABROAD, 800, 3),
        talk(FOREIGN, 99, 4),
    )
    sifted, again = Sieve(own).sift_each([[*far, *near, *foreign, *near[:7], *own[:5]], near])
    assert sifted.duplicates == 12 + len(near) - len(set(near) - set(own))
    assert not set(sifted.kept) & set(foreign) and sifted.other_language >= len(foreign)
    assert len(set(sifted.kept) & set(near)) > 190
    assert len(set(sifted.kept) & set(far)) < 0.3 * len(far)
    assert (list(again.kept), again.duplicates) == ([], len(near))


def test_queries_pair_a_style_phrase_with_a_topic_phrase():
    filler = [tuple(f"it is what it is {name}".split()) for name in WORDS[:40]]
    topic = [("common", "fisheries", "policy", "reform")] * 3 + [("in", "2007", "budget", "debate")] * 3
    queries = queries_for(filler, topic)
    assert queries.topic[0] == "common fisheries policy reform"
    assert not any(
        "2007" in own or "is" in own.split() or own == "common fisheries policy" for own in queries.topic
    )
    assert "it is what it" in queries.style[:2]
    pairs = queries.shuffled(10**6)
    assert len(set(pairs)) == len(queries.topic) * len(queries.style)
    assert '"it is what it" "common fisheries policy reform"' in pairs
    assert queries_for([("too", "short")], []).shuffled(5) == []


@pytest.fixture
def project(tmp_path):
    blobs = FolderBlobs(tmp_path)

    def utterances(sentences):
        spans = (Span(digest_of(repr(own).encode()), 0, 0, 1000) for own in sentences)
        return tuple(
            Utterance(span, "a.wav", text=" ".join(own)) for span, own in zip(spans, sentences, strict=True)
        )

    def corpus(texts=(), lexicons=(), **more):
        return Corpus(
            seed=utterances(talk(HOME, 150, 5)),
            dev=utterances(talk(HOME[::-1], 60, 6)),
            texts=tuple(blobs.put("".join(f"{' '.join(own)}\n" for own in text).encode()) for text in texts),
            lexicons=tuple(artifacts.save(blobs, list[Pronunciation], list(own)) for own in lexicons),
            **more,
        )

    return corpus, blobs


def test_words_that_the_lexicon_lacks_are_said_by_its_rules_and_reported(project):
    corpus, blobs = project
    language = language_of(corpus([[(WORDS[-1], "zzz")]], [map(said, WORDS[1:-1])]), blobs, 2)
    assert set(language.lexicon.entries) == set(map(said, WORDS))
    assert WORDS[-1] in language.model.ids and "zzz" not in language.model.ids
    assert {warning.reason for warning in language.warnings} == {
        f"The lexicon lacks {WORDS[0]!r} (taken to be {' '.join(said(WORDS[0]).units)})."
    }


def test_a_corpus_s_language_is_built_once_for_all_its_steps(project):
    corpus, blobs = project
    language = language_of(corpus([talk(HOME, 9, 0)]), blobs, 2)
    assert language_of(corpus([talk(HOME, 9, 0)]), None, 2) is language
    assert language_of(corpus([talk(HOME, 9, 0)]), blobs, 3) is not language
    assert WORDS[-1] in language_of(corpus([[(WORDS[-1],)]]), blobs, 3).model.ids


def test_look_ahead_is_the_least_cost_even_after_a_word_with_many_successors():
    lexicon = lexicon_of([*map(said, WORDS), *map(spell, WORDS[::3])])
    model = estimate([(HOME[0], *own) for own in talk(WORDS, 900, 0)], WORDS, 3)
    hmm_set, symbols = monophones(lexicon.units), [model.ids[own.word] for own in lexicon.entries]
    graph = Expander(hmm_set).expand(prefix_tree(lexicon, hmm_set))
    table, cache = build_look_ahead(graph, model, np.array(symbols, np.int32)), new_cache()
    state = advance(model.table, START_STATE, model.ids[HOME[0]])[1]
    costs = np.array([model.costs([HOME[0], own.word])[1] for own in lexicon.entries])
    for word_range in range(1, len(table.low)):
        least = costs[table.low[word_range] : table.high[word_range]].min()
        assert cheapest_word(table, cache, int(state), word_range) == pytest.approx(least, abs=1e-5)


def test_only_the_commonest_unlisted_words_of_a_text_are_added(project, monkeypatch):
    corpus, blobs = project
    monkeypatch.setattr("gleaner_engine.recipes.language._MOST_GUESSED", 1)
    language = language_of(corpus([[(WORDS[-1], WORDS[-2], WORDS[-2])]], [map(said, WORDS[:-2])]), blobs, 2)
    assert language.lexicon.pronunciations.keys() == set(WORDS[:-1])


def test_only_the_last_model_reads_found_text_and_dev_weighs_the_sources(project):
    corpus, blobs = project
    like_dev = talk([*HOME[::-1], WORDS[-1]], 400, 7)
    pair = language_pair(corpus([talk(HOME, 300, 8), like_dev + talk(FOREIGN, 200, 9)]), blobs, 4, Pairing())
    first, last = pair.report["language_models"]
    assert [row["source"] for row in first["sources"]] == ["seed", "text", "pooled"]
    assert max(last["sources"], key=lambda row: row["weight"])["source"] == "found text"
    assert last["perplexity"] < 0.6 * first["perplexity"]
    assert WORDS[-1] in pair.last_model.ids and WORDS[-1] not in pair.languages[0].model.ids
    assert pair.languages[0].lexicon.pronunciations.keys() == {*HOME, WORDS[-1]}

    heard = [Hypothesis(corpus().seed[0], (Token(word, (), 0, 9, 1.0),), 1.0) for word in HOME]
    automatic = artifacts.save(blobs, list[Hypothesis], heard)
    plain = language_pair(corpus([like_dev]), blobs, 4, Pairing(automatic=(automatic,)))
    assert plain.last_model is plain.languages[1].model
    assert "automatic transcripts" in [row["source"] for row in plain.report["language_models"][0]["sources"]]


def test_an_arpa_model_is_both_the_first_and_the_last(project):
    corpus, blobs = project
    arpa = blobs.put("".join(write_arpa(estimate(talk(HOME, 20, 0), HOME, 2))).encode())
    pair = language_pair(corpus([talk(FOREIGN, 50, 9)], arpa=arpa), blobs, 4, Pairing())
    assert pair.last_model is pair.languages[0].model
    assert set(pair.last_model.symbols[3:]) == set(HOME)


def numbered(word):
    return Pronunciation(word, tuple(str(ord(unit)) for unit in said(word).units))


@pytest.mark.parametrize(
    ("lexicons", "second", "units"),
    [
        ([], "merged spelling", "csxtmhai"),
        ([map(said, WORDS[:300])], "spelling", "csxtmhaio"),
        ([map(said, WORDS[:300]), map(numbered, WORDS[-3:])], "spelling", "csxtmhaio"),
        ([map(said, WORDS[:300]), map(said, WORDS[290:])], "spelling", "csxtmhaio"),
        (
            [map(said, WORDS[:300]), map(numbered, WORDS[2:220])],
            "second lexicon",
            numbered("cashitomisa").units,
        ),
    ],
)
def test_the_two_phone_sets_say_the_same_words(project, lexicons, second, units):
    corpus, blobs = project
    pair = language_pair(corpus(lexicons=lexicons), blobs, 2, Pairing((("a", "o"),)))
    one, other = (language.lexicon for language in pair.languages)
    assert pair.report["phone_sets"][1] == second
    assert set(other.units) == set(units) != set(one.units)
    assert one.pronunciations.keys() == other.pronunciations.keys() >= set(HOME)
