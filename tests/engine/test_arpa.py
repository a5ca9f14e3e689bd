import math
import random

import numpy as np
import pytest

from gleaner_engine.errors import InputError
from gleaner_engine.language.arpa import read_arpa, write_arpa
from gleaner_engine.language.kneser_ney import estimate

WORDS = ["a", "bé", "c'", "d", "e-f"]
SMALL = """Written by another toolkit
\\data\\
ngram 1 = 5
ngram 2 = 2

\\1-grams:
-inf <s> -0.5
-0.6 </s>
-0.4 YES -0.2
-0.9 NO
-2 <SIL> -0.1

\\2-grams:
-0.1 <s> YES
-0.3 <SIL> NO

\\end\\
"""


def sentences(chance, count):
    return [chance.choices(WORDS, k=chance.randint(0, 6)) for _ in range(count)]


def slow_costs(ngrams, order, sentence):
    """Katz back-off as the format defines it, on a dictionary of (log probability, log back-off)."""

    def log_prob(ngram):
        return (
            ngrams[ngram][0] if ngram in ngrams else ngrams.get(ngram[:-1], (0, 0))[1] + log_prob(ngram[1:])
        )

    padded = ("<s>", *sentence, "</s>")
    return [-math.log(10) * log_prob(padded[: end + 1][-order:]) for end in range(1, len(padded))]


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_a_round_trip_gives_the_same_model(order):
    model = estimate(sentences(random.Random(order), 60), WORDS, order)
    again = read_arpa(write_arpa(model), "lm.arpa")
    assert again.symbols == model.symbols
    for part in ("history", "symbol", "cost", "backoff_cost"):
        np.testing.assert_allclose(getattr(again, part)[1:], getattr(model, part)[1:], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_a_pruned_and_shuffled_file_scores_as_its_slow_twin(seed):
    chance, order = random.Random(seed), 4
    ngrams = {(word,): None for word in ["<s>", "</s>", *WORDS]}
    for sentence in sentences(chance, 80):
        padded = ("<s>", *sentence, "</s>")
        for length in range(2, order + 1):
            starts = range(len(padded) - length + 1)
            ngrams |= {padded[start : start + length]: None for start in starts if chance.random() < 0.15}
    ngrams = {own: (-chance.random(), chance.uniform(-1, 0.3) * (len(own) < order)) for own in ngrams}
    sections = [[own for own in ngrams if len(own) == length] for length in range(1, order + 1)]
    lines = ["\\data\\", *(f"ngram {length}={len(own)}" for length, own in enumerate(sections, 1))]
    for length, section in enumerate(sections, 1):
        chance.shuffle(section)
        lines += [f"\\{length}-grams:", *(f"{ngrams[n][0]}\t{' '.join(n)}\t{ngrams[n][1]}" for n in section)]
    model = read_arpa([*lines, "\\end\\"], "lm.arpa")
    for sentence in sentences(chance, 200):
        np.testing.assert_allclose(model.costs(sentence), slow_costs(ngrams, order, sentence), atol=1e-4)


def test_words_are_normalised_and_an_unknown_one_is_as_likely_as_the_rarest():
    model = read_arpa(SMALL.splitlines(), "lm.arpa")
    assert model.symbols == ("<s>", "</s>", "<unk>", "no", "yes")
    np.testing.assert_allclose(model.costs(["yes", "maybe"]) / math.log(10), [0.1, 1.1, 0.6], rtol=1e-5)
    assert np.isfinite(model.cost).all()


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("\\data\\", "", "no .data. line"),
        ("\\end\\", "", "cut short"),
        ("ngram 2 = 2", "ngram 2 = 3", "declares 3 2-grams and holds 2"),
        ("-0.9 NO", "-0.9 yes", "both 'YES' and 'yes'"),
        ("-0.9 NO", "NO", "Line 10"),
        ("-0.9 NO", "nan NO", "Line 10"),
        ("-0.9 NO", "0.9 NO", "not logarithms"),
        ("-0.6 </s>", "-0.6 maybe", "lacks </s>"),
        ("\\2-grams:", "\\3-grams:", "orders"),
    ],
)
def test_a_faulty_file_is_refused_with_its_name_and_the_cause(right, wrong, cause):
    with pytest.raises(InputError, match=cause) as error:
        read_arpa(SMALL.replace(right, wrong).splitlines(), "lm.arpa")
    assert "lm.arpa" in str(error.value)
