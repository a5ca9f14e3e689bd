"""Kneser-Ney against a dictionary twin, and lexicons from spelling."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gleaner_engine.language import kneser_ney
from gleaner_engine.language.lexicon import spell
from gleaner_engine.language.text import characters_of, joined, read_text, text_of

texts = st.lists(st.lists(st.sampled_from("abcdz"), max_size=6), max_size=8)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(text=texts, order=st.integers(1, 5), history=st.lists(st.sampled_from("abcdez"), max_size=4))
def test_every_history_sums_to_one_even_on_tiny_texts(text, order, history):
    model = kneser_ney.estimate(text, "abcde", order)
    costs = [model.costs([*history, word])[len(history)] for word in "abcdez"] + [model.costs(history)[-1]]
    assert np.isfinite(costs).all()
    assert np.exp(-np.array(costs)).sum() == pytest.approx(1, abs=1e-5)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.lists(st.text("abώ東", min_size=1, max_size=3), max_size=5), max_size=8))
def test_a_text_gives_back_its_sentences_however_it_was_made(sentences):
    lines, wanted = list(map(" ".join, sentences)), list(map(tuple, sentences))
    text = read_text("\n".join(lines).encode())
    assert list(text) == list(filter(None, wanted))
    assert text.counts == Counter(word for own in wanted for word in own)
    assert list(characters_of(lines)) == list(map(tuple, lines))
    assert list(joined([text_of(wanted).only(np.s_[1::2]), text])) == [*wanted[1::2], *text]


def slow_probability(text, vocabulary, order, ngram):
    padded = [("<s>", *sentence, "</s>") for sentence in text]

    def counts(n):
        return Counter(
            s[i : i + n] for s in padded for i in range(len(s) - n + 1) if s[i : i + n] != ("<s>",)
        )

    if not ngram:
        return 1 / (len(vocabulary) + 2)
    seen = counts(len(ngram))
    if len(ngram) < order:
        contexts = Counter(longer[1:] for longer in counts(len(ngram) + 1))
        seen = {gram: count if gram[0] == "<s>" else contexts[gram] for gram, count in seen.items()}
    discount = [0, *kneser_ney._discounts(np.array(list(seen.values())))]
    siblings = [count for gram, count in seen.items() if gram[:-1] == ngram[:-1]]
    lower = slow_probability(text, vocabulary, order, ngram[1:])
    if not siblings:
        return lower
    count = seen.get(ngram, 0)
    return (count - discount[min(count, 3)] + lower * sum(discount[min(c, 3)] for c in siblings)) / sum(
        siblings
    )


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_probabilities_match_the_slow_twin(order):
    random = np.random.default_rng(order)
    text = [
        list(random.choice(list("abcde"), random.integers(1, 7), p=[0.4, 0.3, 0.15, 0.1, 0.05]))
        for _ in range(60)
    ]
    model = kneser_ney.estimate(text[:50], "abcdef", order)
    for sentence in [*text[45:], list("fafb")]:
        padded = ("<s>", *sentence, "</s>")
        ngrams = [padded[max(end - order, 0) : end] for end in range(2, len(padded) + 1)]
        expected = [slow_probability(text[:50], "abcdef", order, ngram) for ngram in ngrams]
        np.testing.assert_allclose(np.exp(-model.costs(sentence)), expected, rtol=1e-4)


def test_discounts_on_a_large_text_are_chen_and_goodmans():
    n1, n2, n3, n4 = 100_000, 30_000, 15_000, 9_000
    y = n1 / (n1 + 2 * n2)
    expected = [1 - 2 * y * n2 / n1, 2 - 3 * y * n3 / n2, 3 - 4 * y * n4 / n3]
    np.testing.assert_allclose(
        kneser_ney._discounts(np.repeat([1, 2, 3, 4], [n1, n2, n3, n4])), expected, atol=1e-3
    )


@pytest.mark.parametrize(
    ("word", "units"),
    [
        ("ngá", "n g á"),
        ("bɔ̃k'a", "b ɔ̃ k ' a"),
        ("ma˧-ki˥=se", "m a k i s e"),
        ("한", "\u1112 \u1161 \u11ab"),
        ("कि", "क ि"),
    ],
)
def test_spelling_gives_a_unit_for_each_sounding_letter(word, units):
    assert spell(word).units == tuple(units.split())
