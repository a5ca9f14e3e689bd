"""The steps that train and run target systems on an encoder's features, by EM against the text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gleaner_engine import artifacts
from gleaner_engine.acoustic.ctc_head import FIRST_CHARACTER, CtcHead
from gleaner_engine.arrays import Floats
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.features.encoder.frozen import FrozenEncoder
from gleaner_engine.features.encoder.packing import unpack
from gleaner_engine.packing import load_packed, save_packed
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import feature_cache, report_between
from gleaner_engine.recipes.transfer_steps import (
    QUICK_BEAM,
    QUICK_TOKENS,
    Target,
    TargetLanguage,
    Verdict,
)
from gleaner_engine.recipes.vocabulary import open_vocabulary_of
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.search.lattice import Weights
from gleaner_engine.search.recognizer import speaker_groups
from gleaner_engine.selection.a_stabil import Readings, readings
from gleaner_engine.training import decipherment
from gleaner_engine.transcript import Hypothesis

_UNSELECTED_WEIGHT, _POOLED_SHARE = 0.3, 0.5
"""In a deciphering system's first estimate: its own words that were not selected, and all systems' words."""
_SPELLING_WEIGHTS = Weights(lm_weight=1.0, word_penalty=-1.0, unit_penalty=-1.5)


@dataclass(frozen=True)
class Whitened:
    """The sample, as deciphering systems hear it."""

    drawn: Digest
    encoder: FrozenEncoder
    projection: Digest


@step(version=1)
def whiten(workspace: Workspace, drawn: Digest, encoder: FrozenEncoder) -> Whitened:
    groups = (np.concatenate(clips) for _, clips in _speakers(workspace, drawn, encoder))
    return Whitened(drawn, encoder, save_packed(workspace.blobs, decipherment.whitening(groups)))


@step(version=1)
def decipher(
    workspace: Workspace,
    target: Target,
    whitened: Whitened,
    verdict: Verdict,
    pooled: Sequence[Verdict],
    iterations: int,
) -> Digest:
    """An artifact of `list[Readings]`, by a target system that starts from one selection and all systems."""
    blobs, language = workspace.blobs, TargetLanguage(target, workspace.blobs)
    script = decipherment.script_of(language.sentences, language.letters)
    projection = load_packed(blobs, Floats, whitened.projection)
    clips = {
        utterance: clip @ projection
        for group, own in _speakers(workspace, whitened.drawn, whitened.encoder)
        for utterance, clip in zip(group, own, strict=True)
    }
    own, *every = (
        {line.utterance: line for line in artifacts.load(blobs, list[Hypothesis], one.hypotheses)}
        for one in (verdict, *pooled)
    )

    def first(utterance: Utterance) -> Floats:
        def occupancy(line: Hypothesis) -> Floats:
            weights = [
                1 if word.confidence >= verdict.threshold else _UNSELECTED_WEIGHT for word in line.tokens
            ]
            return decipherment.rough_occupancy(script, line, weights, len(clips[utterance]))

        mean = np.mean([occupancy(lines[utterance]) for lines in every], axis=0)
        return (1 - _POOLED_SHARE) * occupancy(own[utterance]) + _POOLED_SHARE * mean

    report = report_between(workspace, (0, 0.8))
    starts = decipherment.decipher(script, list(clips.values()), map(first, clips), iterations, report)
    speller, heard = _speller(whitened.encoder, language, workspace), []
    for utterance, begun in zip(clips, starts, strict=True):
        log_probs, span = decipherment.as_ctc_outputs(script, begun, speller.alphabet), utterance.span
        heard.append(
            readings(utterance, speller.search(log_probs, span.end_ms - span.start_ms), speller.weights)
        )
        workspace.report(0.8 + 0.2 * len(heard) / len(clips))
    return artifacts.save(blobs, list[Readings], heard)


def _speakers(
    workspace: Workspace, drawn: Digest, encoder: FrozenEncoder
) -> Iterator[tuple[list[Utterance], list[Floats]]]:
    """Each speaker's utterances, and their centred features."""
    cache = feature_cache(workspace)
    for group in speaker_groups(artifacts.load(workspace.blobs, list[Utterance], drawn)):
        workspace.report(0)
        packed = cache.features(encoder, [utterance.span for utterance in group])
        yield group, decipherment.centred(list(map(unpack, packed)))


def _speller(encoder: FrozenEncoder, language: TargetLanguage, workspace: Workspace) -> CtcRecognizer:
    """A recogniser whose head is empty, for its search alone."""
    outputs, nothing = FIRST_CHARACTER + len(language.letters), np.zeros(encoder.dimensions, np.float32)
    kernel, bias = np.zeros((outputs, 1, len(nothing)), np.float32), np.zeros(outputs, np.float32)
    head = CtcHead(tuple(language.letters), nothing, nothing, (kernel,), (bias,))
    vocabulary = open_vocabulary_of(language.corpus, workspace.blobs)
    return CtcRecognizer(encoder, (head,), vocabulary, _SPELLING_WEIGHTS, QUICK_BEAM, QUICK_TOKENS)
