"""ARPA files, the text form of n-gram models that SRILM, KenLM and Kaldi share."""

import math
import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.corpus.normalising import normalise_word
from gleaner_engine.errors import InputError
from gleaner_engine.language.ngram import END, ROOT, SPECIAL_SYMBOLS, START, UNKNOWN, NgramModel

MAX_ORDER = 10
_TO_COST = -math.log(10)
_NEVER = -99.0
"""What ARPA files write for the logarithm of zero."""
_COUNT = re.compile(r"ngram\s+(\d{1,2})\s*=\s*(\d{1,12})")
_SECTION = re.compile(r"\\(\d{1,2})-grams:")


@dataclass
class _Section:
    """The n-grams of one order as the file has them, with words numbered as they are met."""

    words: "array[int]" = field(default_factory=lambda: array("i"))
    log_probs: "array[float]" = field(default_factory=lambda: array("f"))
    log_backoffs: "array[float]" = field(default_factory=lambda: array("f"))


def write_arpa(model: NgramModel) -> Iterator[str]:
    """The file's lines, each with its line end."""
    ends = [ROOT + 1]
    while ends[-1] < len(model.history):
        ends.append(int(np.searchsorted(model.history, ends[-1])))
    yield "\\data\\\n"
    for order in range(1, len(ends)):
        yield f"ngram {order}={ends[order] - ends[order - 1]}\n"
    names = {ROOT: ""}
    for order in range(1, len(ends)):
        yield from ("\n", f"\\{order}-grams:\n")
        histories, names = names, {}
        for entry in range(ends[order - 1], ends[order]):
            name = histories[int(model.history[entry])] + model.symbols[model.symbol[entry]]
            backoff = float(model.backoff_cost[entry]) / _TO_COST
            line = f"{float(model.cost[entry]) / _TO_COST:.7g}\t{name}"
            yield f"{line}\t{backoff:.7g}\n" if backoff else f"{line}\n"
            if order < len(ends) - 1:
                names[entry] = f"{name} "
    yield from ("\n", "\\end\\\n")


def read_arpa(
    lines: Iterable[str], name: str, spelling: Callable[[str], str | None] = normalise_word
) -> NgramModel:
    """Words are normalised like any text. N-grams with punctuation or noise marks are left out."""
    sections, words = _parse(lines, name)
    symbols, symbol_of_word = _symbols(words, name, spelling)
    given = []
    for order, section in enumerate(sections, 1):
        ngrams = symbol_of_word[np.array(section.words, np.int32).reshape(-1, order)]
        kept = (ngrams >= 0).all(axis=1)
        logs = np.maximum(np.array([section.log_probs, section.log_backoffs])[:, kept], _NEVER)
        given.append((ngrams[kept], logs * _TO_COST))
    if END not in given[0][0] or not (given[0][0] > UNKNOWN).any():
        raise InputError(f"{name} lacks </s> or words among its 1-grams. Estimate it again from sentences.")
    given[-1][1][1] = 0  # Nothing backs off from the longest n-grams, whatever the file says.
    return _trie(symbols, given)


def _parse(lines: Iterable[str], name: str) -> tuple[list[_Section], list[str]]:
    declared: dict[int, int] = {}
    sections: list[_Section] = []
    words: dict[str, int] = {}
    numbered = enumerate(map(str.strip, lines), 1)
    if not any(line.lower() == "\\data\\" for _, line in numbered):
        raise InputError(f"{name} is not an ARPA file: it has no \\data\\ line.")
    for number, line in numbered:
        if not line:
            continue
        if line.lower() == "\\end\\":
            break
        try:
            if heading := line[0] == "\\" and _SECTION.fullmatch(line.lower()):
                if not int(heading[1]) == len(sections) + 1 <= MAX_ORDER:
                    raise ValueError(f"orders must run from 1 to at most {MAX_ORDER}")
                sections.append(_Section())
            elif sections:
                _add(sections[-1], len(sections), line, words)
            elif count := _COUNT.fullmatch(line.lower()):
                declared[int(count[1])] = int(count[2])
            else:
                raise ValueError("a count such as 'ngram 1=100' belongs here")
        except ValueError as error:
            raise InputError(
                f"Line {number} of {name} is not ARPA: {error}. Write the model again."
            ) from error
    else:
        raise InputError(f"{name} is cut short: it has no \\end\\ line. Copy it again.")
    found = {order: len(section.log_probs) for order, section in enumerate(sections, 1)}
    for order in sorted(declared.keys() | found.keys() | {1}):
        if declared.get(order, 0) != found.get(order, 0) or not sections:
            raise InputError(
                f"{name} declares {declared.get(order, 0)} {order}-grams and holds {found.get(order, 0)}. "
                "Copy or write the model again."
            )
    return sections, list(words)


def _add(section: _Section, order: int, line: str, words: dict[str, int]) -> None:
    fields = line.split()
    if len(fields) - order not in (1, 2):
        raise ValueError(f"it needs a log probability and {order} words")
    log_prob, log_backoff = float(fields[0]), float(fields[-1]) if len(fields) == order + 2 else 0.0
    if not (log_prob < 1e-3 and log_backoff < -_NEVER + 1):
        raise ValueError("its numbers are not logarithms of probabilities")
    section.log_probs.append(log_prob)
    section.log_backoffs.append(log_backoff)
    section.words.extend([words.setdefault(word, len(words)) for word in fields[1 : order + 1]])


def _symbols(
    words: list[str], name: str, spelling: Callable[[str], str | None]
) -> tuple[tuple[str, ...], Ints]:
    """The model's symbols, and which of them each of the file's words is: -1 for none."""
    normal = [word.lower() if word.lower() in SPECIAL_SYMBOLS else spelling(word) for word in words]
    first_spelling: dict[str, str] = {}
    for word, symbol in zip(words, normal, strict=True):
        if symbol and first_spelling.setdefault(symbol, word) != word:
            raise InputError(
                f"{name} has both {first_spelling[symbol]!r} and {word!r}, which are one word without case "
                "and punctuation. Give the text itself, or estimate the model from normalised text."
            )
    symbols = (*SPECIAL_SYMBOLS, *sorted(first_spelling.keys() - set(SPECIAL_SYMBOLS)))
    ids = {symbol: index for index, symbol in enumerate(symbols)}
    return symbols, np.array([ids[symbol] if symbol else -1 for symbol in normal], np.int32)


def _distinct(ngrams: Ints, symbols: int) -> tuple[Ints, Ints]:
    """In order, and the place of each among them. Numbers sort many times faster than rows."""
    keys = np.zeros(len(ngrams), np.int64)
    for column in ngrams.T:
        if keys.max(initial=0) >= np.iinfo(np.int64).max // symbols:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * symbols + column
    keys, place = np.unique(keys, return_inverse=True)
    distinct = np.empty((len(keys), ngrams.shape[1]), np.int32)
    distinct[place] = ngrams
    return distinct, place


def _trie(symbols: tuple[str, ...], given: list[tuple[Ints, Floats]]) -> NgramModel:
    """From each order's n-grams, with their costs and back-off costs as two rows.

    Pruning may have removed the start or the end of an n-gram that stayed. Those are put back, at
    the cost that backing off gives them, so that no probability changes.
    """
    levels: list[tuple[Ints, Floats, Ints]] = []
    longer: Ints = np.zeros((0, len(given) + 1), np.int32)
    for order, (ngrams, costs) in reversed(list(enumerate(given, 1))):
        every_symbol = np.arange(len(symbols) if order == 1 else 0, dtype=np.int32).reshape(-1, order)
        wanted = np.concatenate([longer[:, :-1], longer[:, 1:], ngrams, every_symbol])
        distinct, place = _distinct(wanted, len(symbols))
        own: Floats = np.array([np.full(len(distinct), np.nan), np.zeros(len(distinct))])
        own[:, place[2 * len(longer) :][: len(ngrams)]] = costs
        levels.insert(0, (distinct, own, place[: 2 * len(longer)].reshape(2, -1)))
        longer = distinct

    # A word that has no probability, as <unk> often hasn't, is as likely as the rarest.
    unigram_cost = levels[0][1][0]
    if np.isnan(unigram_cost[START]):
        unigram_cost[START] = _NEVER * _TO_COST
    unigram_cost[np.isnan(unigram_cost)] = np.nanmax(unigram_cost[UNKNOWN + 1 :])

    history: list[Ints] = [np.array([-1]), np.full(len(symbols), ROOT)]
    first_entry = ROOT + 1
    for (ngrams, (cost, backoff), (start, end)), (_, above, _) in pairwise(levels):
        above[0] = np.where(np.isnan(above[0]), backoff[start] + cost[end], above[0])
        history.append(first_entry + start)
        first_entry += len(ngrams)
    cost, backoff = np.concatenate(
        [np.zeros((2, 1)), *(own for _, own, _ in levels)], axis=1, dtype=np.float32
    )
    symbol = np.concatenate([[0], *(ngrams[:, -1] for ngrams, _, _ in levels)], dtype=np.int32)
    return NgramModel(symbols, np.concatenate(history, dtype=np.int32), symbol, cost, backoff)
