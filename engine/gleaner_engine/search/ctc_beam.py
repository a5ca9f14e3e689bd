"""Viterbi beam search over a CTC head's outputs, with an open vocabulary. It records every word's end.

A token is a word being spelled from a node, and a node is a frame and the language model's state there.
Tokens that will fare alike from now on are merged; words that reach the same node all keep their arcs.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gleaner_engine.acoustic.ctc_head import BLANK, FIRST_CHARACTER, SPACE
from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import inlined, kernel
from gleaner_engine.hashing import mixed
from gleaner_engine.language.ngram import END, START_STATE, advance
from gleaner_engine.language.open_vocabulary import OpenTable, longer_prefix, look_ahead, word_cost

Records: TypeAlias = np.ndarray[Any, Any]
Record: TypeAlias = Any

NOTHING_SPELLED = -1
_TOKEN = np.dtype(
    [
        ("cost", "f8"),  # Of the whole path, with the look-ahead of the unfinished word.
        ("acoustic", "f8"),  # This and the next two count from the node.
        ("spelling_cost", "f8"),
        ("text_cost", "f8"),
        ("letters_hash", "i8"),
        ("key", "i8"),
        ("node", "i4"),
        ("letter", "i4"),  # The last one that is recorded.
        ("new_letter", "i4"),  # An output still to be recorded, if the token survives this frame; or BLANK.
        ("length", "i4"),
        ("last_output", "i4"),
        ("prefix", "i4"),
        ("spelling_state", "i4"),
        ("text_state", "i4"),
        ("first_frame", "i4"),
        ("last_frame", "i4"),
    ]
)
_NODE = np.dtype([("cost", "f8"), ("frame", "i4"), ("word_state", "i4"), ("text_state", "i4")], align=True)
_LETTER = np.dtype([("previous", "i4"), ("output", "i4")])
_ARC = np.dtype(
    [(name, "f8") for name in ("acoustic", "lm")]
    + [(name, "i4") for name in ("source", "target", "letter", "length", "first_frame", "last_frame")]
)
_COUNTS = np.dtype([("best", "f8")] + [(name, "i4") for name in ("tokens", "nodes", "arcs", "letters")])
_BINS = 512
_FORGETTING_SHIFT = 4
"""A hash forgets a letter after 16 more, so that tokens merge even in text without spaces."""


class Options(NamedTuple):
    lm_weight: float
    word_penalty: float
    unit_penalty: float
    beam: float
    most_tokens: int
    most_letters: int
    letter_beam: float
    """How many of the likeliest characters are tried at a frame, and how far behind the best output."""


class Trace(NamedTuple):
    """What a search leaves. An arc's word is the chain of letters that ends at its `letter`."""

    nodes: Records
    arcs: Records
    letters: Records


class _Search(NamedTuple):
    trace: Trace
    tokens: Records
    """Those made in this frame, and then the one being made."""
    slots: Ints
    """A hash table of `tokens` by key."""
    counts: Records


@kernel
def beam_search(log_probs: Floats, symbols: Ints, lm: OpenTable, options: Options) -> Trace:
    """`symbols` gives the character models' symbol for each output. The last node is the only final one."""
    frames = len(log_probs)
    most_records = (frames + 2) * options.most_tokens + 2
    most_made = options.most_tokens * (options.most_letters + 3) + 1
    trace = Trace(
        np.empty(most_records, _NODE), np.empty(most_records, _ARC), np.empty(most_records, _LETTER)
    )
    slots = np.full(1 << (int(np.log2(most_made)) + 2), -1, np.int32)
    search = _Search(trace, np.zeros(most_made, _TOKEN), slots, np.zeros(1, _COUNTS))
    counts = search.counts[0]
    _begin_word(search.tokens[0], _add_node(search, 0.0, -1, START_STATE, START_STATE), 0.0, START_STATE)
    alive = search.tokens[:1].copy()
    for frame in range(frames):
        costs = -log_probs[frame]
        letters = _likeliest(costs, options)
        _clear(search)
        for token in alive:
            _stay(search, token, costs, frame, options)
        # Staying needs no language model, and its tokens show what a new letter must beat to survive.
        stayed = _best_first(search, options)
        ceiling = search.tokens[stayed[-1]].cost if len(stayed) == options.most_tokens else np.inf
        for token in alive:
            for output in letters:
                if output != token.last_output:
                    if not _has_hope(search, token, costs[output], ceiling, options):
                        break
                    _spell(search, token, output, symbols[output], costs[output], frame, lm, options)
            if token.length and _has_hope(search, token, costs[SPACE], ceiling, options):
                _end_word(search, token, costs[SPACE], frame, lm, options)
        alive = _survivors(search, options)
    _finish(search, alive, frames, lm, options)
    return Trace(trace.nodes[: counts.nodes], trace.arcs[: counts.arcs], trace.letters[: counts.letters])


@kernel
def _likeliest(costs: Floats, options: Options) -> Ints:
    """The characters worth trying at a frame, best first."""
    own = costs[FIRST_CHARACTER:]
    near = np.flatnonzero(own < costs.min() + options.letter_beam * options.lm_weight)
    return FIRST_CHARACTER + near[np.argsort(own[near])[: options.most_letters]]


@kernel
def _best_first(search: _Search, options: Options) -> Ints:
    """The best of the tokens made so far. Sorting them into bins takes a tenth of the time of comparing."""
    counts = search.counts[0]
    bins, ends = np.empty(counts.tokens, np.int32), np.zeros(_BINS + 2, np.int32)
    for index in range(counts.tokens):
        bins[index] = min((search.tokens[index].cost - counts.best) * (_BINS / options.beam), _BINS)
        ends[bins[index] + 1] += 1
    for own in range(_BINS):
        ends[own + 1] += ends[own]
    order = np.empty(counts.tokens, np.int32)
    for index in range(counts.tokens):
        order[ends[bins[index]]] = index
        ends[bins[index]] += 1
    return order[: min(ends[_BINS - 1], options.most_tokens)]


@kernel
def _survivors(search: _Search, options: Options) -> Records:
    """This frame's best tokens, best first, with their new letters recorded."""
    counts = search.counts[0]
    order = _best_first(search, options)
    alive = np.empty(len(order), _TOKEN)
    for place, index in enumerate(order):
        alive[place] = search.tokens[index]
        token = alive[place]
        if token.new_letter != BLANK:
            letter = search.trace.letters[counts.letters]
            letter.previous, letter.output = token.letter, token.new_letter
            token.letter, token.new_letter = counts.letters, BLANK
            counts.letters += 1
    return alive


@kernel
def _finish(search: _Search, alive: Records, frames: int, lm: OpenTable, options: Options) -> None:
    """End the unfinished words without a space, and lead every path to one last node."""
    _clear(search)
    for token in alive:
        if token.length and _has_hope(search, token, 0.0, np.inf, options):
            _end_word(search, token, 0.0, frames, lm, options)
    last = _add_node(search, 0.0, frames, END, END)
    for tokens in (alive, search.tokens[: search.counts[0].tokens]):
        for token in tokens:
            if not token.length:
                cost, _ = advance(lm.words, search.trace.nodes[token.node].word_state, END)
                _add_arc(search, token, last, token.acoustic, lm.word_share_cost + cost)


@inlined
def _stay(search: _Search, token: Record, costs: Floats, frame: int, options: Options) -> None:
    """Hear a blank, or more of the last letter. Between words another space is as good as a blank."""
    cost = costs[BLANK] if token.length else min(costs[BLANK], costs[SPACE])
    _offer(search, _follow(search, token, BLANK, cost, options), options)
    if token.last_output != BLANK:
        made = _follow(search, token, token.last_output, costs[token.last_output], options)
        made.last_frame = frame
        _offer(search, made, options)


@inlined
def _spell(
    search: _Search,
    token: Record,
    output: int,
    symbol: int,
    cost: float,
    frame: int,
    lm: OpenTable,
    options: Options,
) -> None:
    made = _follow(search, token, output, cost, options)
    spelling_cost, made.spelling_state = advance(lm.spelling, token.spelling_state, symbol)
    text_cost, made.text_state = advance(lm.text, token.text_state, symbol)
    made.spelling_cost += spelling_cost
    made.text_cost += text_cost
    made.prefix = longer_prefix(lm, token.prefix, symbol)
    made.letters_hash = (token.letters_hash << _FORGETTING_SHIFT) ^ mixed(0, output)
    made.new_letter = output
    made.length += 1
    made.first_frame, made.last_frame = token.first_frame if token.length else frame, frame
    lm_cost = look_ahead(lm, made.prefix, made.spelling_cost, made.text_cost)
    made.cost = _path_cost(search, made, made.acoustic, lm_cost, options)
    _offer(search, made, options)


@inlined
def _end_word(
    search: _Search, token: Record, cost: float, frame: int, lm: OpenTable, options: Options
) -> None:
    """Hear a space: an arc to this frame's node for the new state, and a token that sets out from it."""
    counts = search.counts[0]
    spelling_cost, _ = advance(lm.spelling, token.spelling_state, lm.space)
    text_cost, text_state = advance(lm.text, token.text_state, lm.space)
    lm_cost, word_state = word_cost(
        lm,
        search.trace.nodes[token.node].word_state,
        token.prefix,
        token.spelling_cost + spelling_cost,
        token.text_cost + text_cost,
    )
    total = _path_cost(search, token, token.acoustic + cost, lm_cost, options)
    if total > counts.best + options.beam:
        return
    key = mixed(mixed(SPACE, word_state), text_state)
    slot = _slot(search, key)
    if search.slots[slot] < 0:
        search.slots[slot] = counts.tokens
        node = _add_node(search, total, frame, word_state, text_state)
        _begin_word(search.tokens[counts.tokens], node, total, text_state)
        search.tokens[counts.tokens].key = key
        counts.tokens += 1
    made = search.tokens[search.slots[slot]]
    made.cost = search.trace.nodes[made.node].cost = min(made.cost, total)
    counts.best = min(counts.best, total)
    _add_arc(search, token, made.node, token.acoustic + cost, lm_cost)


@inlined
def _has_hope(search: _Search, token: Record, cost: float, ceiling: float, options: Options) -> bool:
    """Whether an output is worth asking the language model about. A letter's bonus may yet bring it back."""
    least = token.cost + cost / options.lm_weight + min(options.unit_penalty, 0.0)
    return least <= min(ceiling, search.counts[0].best + options.beam)


@inlined
def _path_cost(search: _Search, token: Record, acoustic: float, lm_cost: float, options: Options) -> float:
    penalty = options.word_penalty + options.unit_penalty * token.length
    return search.trace.nodes[token.node].cost + acoustic / options.lm_weight + lm_cost + penalty


@inlined
def _follow(search: _Search, token: Record, output: int, cost: float, options: Options) -> Record:
    """A copy of the token that has heard one more output. It counts once it is offered."""
    search.tokens[search.counts[0].tokens] = token
    made = search.tokens[search.counts[0].tokens]
    made.last_output = output
    made.acoustic += cost
    made.cost += cost / options.lm_weight
    return made


@inlined
def _offer(search: _Search, made: Record, options: Options) -> None:
    """Keep a token, unless it is outside the beam or one with the same future is better."""
    counts = search.counts[0]
    if made.cost > counts.best + options.beam:
        return
    counts.best = min(counts.best, made.cost)
    node = search.trace.nodes[made.node]
    made.key = mixed(mixed(mixed(made.letters_hash, made.last_output), node.word_state), node.text_state)
    slot = _slot(search, made.key)
    if search.slots[slot] < 0:
        search.slots[slot] = counts.tokens
        counts.tokens += 1
    elif made.cost < search.tokens[search.slots[slot]].cost:
        search.tokens[search.slots[slot]] = made


@inlined
def _slot(search: _Search, key: int) -> int:
    """Where the token with this key is, or would go."""
    last = len(search.slots) - 1
    slot = key & last
    while search.slots[slot] >= 0 and search.tokens[search.slots[slot]].key != key:
        slot = (slot + 1) & last
    return slot


@inlined
def _clear(search: _Search) -> None:
    for slot in range(len(search.slots)):
        search.slots[slot] = -1
    search.counts[0].tokens, search.counts[0].best = 0, np.inf


@inlined
def _begin_word(token: Record, node: int, cost: float, text_state: int) -> None:
    token.node, token.cost = node, cost
    token.acoustic = token.spelling_cost = token.text_cost = 0.0
    token.letters_hash = token.length = token.prefix = token.first_frame = token.last_frame = 0
    token.letter, token.new_letter, token.last_output = NOTHING_SPELLED, BLANK, BLANK
    token.spelling_state, token.text_state = START_STATE, text_state


@inlined
def _add_node(search: _Search, cost: float, frame: int, word_state: int, text_state: int) -> int:
    counts = search.counts[0]
    node = search.trace.nodes[counts.nodes]
    node.cost, node.frame, node.word_state, node.text_state = cost, frame, word_state, text_state
    counts.nodes += 1
    return counts.nodes - 1


@inlined
def _add_arc(search: _Search, token: Record, target: int, acoustic: float, lm_cost: float) -> None:
    counts = search.counts[0]
    arc = search.trace.arcs[counts.arcs]
    arc.source, arc.target, arc.acoustic, arc.lm = token.node, target, acoustic, lm_cost
    arc.letter, arc.length = token.letter, token.length
    arc.first_frame, arc.last_frame = token.first_frame, token.last_frame
    counts.arcs += 1
