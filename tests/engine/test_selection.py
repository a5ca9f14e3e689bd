"""Error rates against jiwer, and the selection rules of the two-stage paper."""

import jiwer
import numpy as np
import pytest

from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.selection.confidence import utterance_confidence
from gleaner_engine.selection.decision import Decision, Reason
from gleaner_engine.selection.error_rates import right_words, score
from gleaner_engine.selection.phone_frequency import PhoneCounts, PhoneFrequencyRule, decide, rule_for_shares
from gleaner_engine.transcript import Hypothesis, Token


def hypothesis(*words):
    tokens = tuple(Token(word, tuple(word), 100 * i, 100 * i + 100, c) for i, (word, c) in enumerate(words))
    return Hypothesis(Utterance(Span("digest", 0, 0, 1000), "a.wav"), tokens, utterance_confidence(tokens))


def test_error_rates_match_jiwer():
    random = np.random.default_rng(0)
    truths, guesses = (
        [random.choice(["a", "ab", "ώb", "cab"], random.integers(1, 8)).tolist() for _ in range(50)]
        for _ in "12"
    )
    found = score(zip(truths, guesses, strict=True))
    texts = [list(map(" ".join, side)) for side in (truths, guesses)]
    assert (found.wer, found.cer) == pytest.approx((100 * jiwer.wer(*texts), 100 * jiwer.cer(*texts)))


def test_substituted_and_inserted_words_are_wrong():
    assert right_words(list("abcdefg"), list("axcdyef")) == [True, False, True, True, False, True, True]


def test_a_long_word_counts_for_more_of_the_utterance():
    assert utterance_confidence(
        [Token("a", (), 0, 300, 1.0), Token("b", (), 500, 600, 0.2)]
    ) == pytest.approx(0.8)


def test_monophones_and_triphones_weigh_the_same():
    seed = ["abab", "abc", "aab"]
    counts = PhoneCounts(seed)
    assert np.mean([own for phones in seed for own in counts.frequencies(phones)]) == pytest.approx(1)
    # With every triphone unseen, the seed's own phones keep half of their frequency.
    assert np.mean([counts.frequencies(["?", phone, "?"])[1] for phone in "".join(seed)]) == pytest.approx(
        0.5
    )


def test_rare_phones_earn_the_lower_threshold_and_each_decision_has_its_reason():
    rule = PhoneFrequencyRule(sure=0.9, fairly_sure=0.5, rare_below=0.3)
    counts = PhoneCounts(["abab"] * 20 + ["xy"])
    words = hypothesis(("ab", 0.95), ("ab", 0.6), ("xy", 0.6), ("xy", 0.4))
    assert decide(words, counts, rule, rule) == Decision(
        Reason.COMMON_PHONES, (Reason.CONFIDENT, Reason.COMMON_PHONES, Reason.RARE_PHONES, Reason.DOUBTFUL)
    )


def test_an_empty_line_is_never_kept():
    anything = PhoneFrequencyRule(0, 0, 0)
    assert not decide(hypothesis(), PhoneCounts([]), anything, anything).line.keeps


def test_shares_are_shares_of_duration():
    units = np.array([(0.9, 3.0, 500), (0.7, 2.0, 300), (0.5, 1.0, 100), (0.1, 0.5, 100)])
    assert rule_for_shares(units, sure=0.45, fairly_sure=0.85, rare=0.3) == PhoneFrequencyRule(0.9, 0.5, 2.0)
    assert rule_for_shares(units, sure=0, fairly_sure=1, rare=0.3).sure > 1
    assert rule_for_shares(units[:0], sure=0.5, fairly_sure=1, rare=0.3).fairly_sure > 1
