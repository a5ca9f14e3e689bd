"""The steps that label the pool: decode it, choose what to train on, and say what can be promised."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from gleaner_engine import artifacts
from gleaner_engine.blobs import Blobs, Digest
from gleaner_engine.corpus.utterance import Corpus, Span, Utterance
from gleaner_engine.features.copies import heard_again
from gleaner_engine.packing import load_packed
from gleaner_engine.recipes.outcome import Shard
from gleaner_engine.recipes.parameters import SelectionParameters
from gleaner_engine.recipes.preparation import overlaps
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import feature_cache, reporting, stored_model
from gleaner_engine.search.spotting import with_unseen
from gleaner_engine.selection.calibration import audit
from gleaner_engine.selection.coverage import UnitCoverage
from gleaner_engine.selection.decision import Decision, Reason
from gleaner_engine.selection.evidence import Observation
from gleaner_engine.selection.explanation import word_reasons_at
from gleaner_engine.selection.phone_frequency import (
    PhoneCounts,
    PhoneFrequencyRule,
    decide,
    rule_for_shares,
    scored_units,
)
from gleaner_engine.selection.promise import Promise, promise_for
from gleaner_engine.training.example import Example, machine_example
from gleaner_engine.transcript import Hypothesis


@dataclass(frozen=True)
class Selection:
    shards: tuple[Shard, ...]
    level: str
    line_rule: PhoneFrequencyRule
    word_rule: PhoneFrequencyRule
    lines: dict[Reason, int]
    words: dict[Reason, int]
    seconds: float
    """The audio of the lines, words or fragments that are kept, whichever `level` names."""
    units: dict[str, UnitCoverage] = field(default_factory=dict)
    copies: tuple[Span, ...] = ()
    """Lines that are dev audio in another format."""


@step(version=5)
def decode(workspace: Workspace, model: Digest, shard: Digest) -> Digest:
    """An artifact of `list[Hypothesis]`."""
    utterances = artifacts.load(workspace.blobs, list[Utterance], shard)
    loaded = stored_model(workspace, model)
    heard = loaded.transcribe(utterances, feature_cache(workspace), workspace.threads)
    hypotheses = (with_unseen(own, loaded.language_model.ids) for own in heard)
    return artifacts.save(
        workspace.blobs, list[Hypothesis], list(reporting(workspace, hypotheses, utterances))
    )


@step(version=3)
def select(
    workspace: Workspace,
    model: Digest,
    transcribed: Digest,
    decoded: Sequence[Digest],
    parameters: SelectionParameters,
) -> Selection:
    """One pass over the shards sets the thresholds, and a second applies them."""
    blobs, recognizer = workspace.blobs, stored_model(workspace, model).recognizer
    corpus, copies = artifacts.load(blobs, Corpus, transcribed), list[Span]()
    seed = [[unit for word in own.words for unit in recognizer.units_of(word)] for own in corpus.seed]
    counts = PhoneCounts(seed)

    line_scores, word_scores = array("d"), array("d")
    for digest in reporting(workspace, decoded, decoded, (0, 0.5)):
        for hypothesis in artifacts.load(blobs, list[Hypothesis], digest):
            if hypothesis.is_familiar:
                line, words = scored_units(hypothesis, counts)
                line_scores.extend(line)
                word_scores.extend(chain.from_iterable(words))
    line_rule, word_rule = _rule(line_scores, parameters), _rule(word_scores, parameters)

    shards, line_reasons, word_reasons, seconds = [], Counter[Reason](), Counter[Reason](), 0.0
    in_seed, in_pool, in_training = Counter(chain.from_iterable(seed)), Counter[str](), Counter[str]()
    for digest in reporting(workspace, decoded, decoded, (0.5, 1)):
        hypotheses = artifacts.load(blobs, list[Hypothesis], digest)
        decisions = [decide(hypothesis, counts, line_rule, word_rule) for hypothesis in hypotheses]
        copies += heard_again(hypotheses, corpus.dev, feature_cache(workspace))
        shards.append(Shard(digest, artifacts.save(blobs, list[Decision], decisions)))
        for hypothesis, decision in zip(hypotheses, decisions, strict=True):
            line_reasons[decision.line] += 1
            word_reasons.update(decision.words)
            seconds += _kept_seconds(hypothesis, decision, parameters.level)
            for token, reason in zip(
                hypothesis.tokens, word_reasons_at(parameters.level, decision), strict=True
            ):
                in_pool.update(token.units)
                in_training.update(token.units if reason.keeps else ())
    units = {
        own: UnitCoverage(in_seed[own], in_pool[own], in_training[own]) for own in sorted(in_seed | in_pool)
    }
    rules, reasons = (line_rule, word_rule), (line_reasons, word_reasons)
    return Selection(
        tuple(shards), parameters.level, *rules, *reasons, round(seconds, 3), units, tuple(copies)
    )


@step(version=5)
def promise(workspace: Workspace, model: Digest, shards: Sequence[Shard], examined: Digest | None) -> Promise:
    """What can be promised of these transcripts. `examined` takes the place of the model's own evidence."""
    lines, words, speakers = array("d"), array("d"), defaultdict[str | None, float](float)
    for shard in reporting(workspace, shards, shards):
        for hypothesis in artifacts.load(workspace.blobs, list[Hypothesis], shard.hypotheses):
            utterance = hypothesis.utterance
            speakers[utterance.speaker] += utterance.span.seconds
            lines.extend((hypothesis.confidence, len(hypothesis.tokens), utterance.span.seconds))
            for token in hypothesis.tokens:
                words.extend((token.confidence, 1, (token.end_ms - token.start_ms) / 1000))
    loaded = stored_model(workspace, model)
    checked = loaded.audit or audit([])
    if examined:
        checked = audit(load_packed(workspace.blobs, tuple[Observation, ...], examined), loaded.calibration)
    return promise_for(checked, np.reshape(lines, (-1, 3)), np.reshape(words, (-1, 3)), speakers.items())


def selected_examples(blobs: Blobs, selection: Selection, transcribed: Corpus) -> Iterator[Example]:
    """What was kept, but for audio that is also in the seed or the dev set."""
    is_transcribed = overlaps(
        [*transcribed.seed, *transcribed.dev, *(Utterance(own, "") for own in selection.copies)]
    )
    for shard in selection.shards:
        hypotheses = artifacts.load(blobs, list[Hypothesis], shard.hypotheses)
        decisions = artifacts.load(blobs, list[Decision], shard.decisions)
        for hypothesis, decision in zip(hypotheses, decisions, strict=True):
            weights = tuple(
                1.0 if reason.keeps else 0.0 for reason in word_reasons_at(selection.level, decision)
            )
            if any(weights) and not is_transcribed(hypothesis.utterance.span):
                yield machine_example(hypothesis, weights)


def _rule(scores: "array[float]", parameters: SelectionParameters) -> PhoneFrequencyRule:
    shares = (parameters.sure_share, parameters.fairly_sure_share, parameters.rare_share)
    given = parameters.model_dump(include={"sure", "fairly_sure", "rare_below"}, exclude_none=True)
    rule = replace(rule_for_shares(np.asarray(scores), *shares), **given)
    return rule if parameters.selection == "phone-frequency" else replace(rule, fairly_sure=rule.sure)


def _kept_seconds(hypothesis: Hypothesis, decision: Decision, level: str) -> float:
    if level != "utterance":
        pairs = zip(hypothesis.tokens, decision.words, strict=True)
        return sum(token.end_ms - token.start_ms for token, reason in pairs if reason.keeps) / 1000
    return hypothesis.utterance.span.seconds if decision.line.keeps else 0.0
