"""The two ways into the engine's work: play a recipe by name, and execute one of its calls."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from gleaner_engine.blobs import Digest
from gleaner_engine.errors import InputError
from gleaner_engine.parallel import keep_blas_to_one_thread
from gleaner_engine.recipes.cross_language import cross_language
from gleaner_engine.recipes.encoder import encoder
from gleaner_engine.recipes.fragments import fragments
from gleaner_engine.recipes.given_systems import GivenSystems
from gleaner_engine.recipes.hmm import hmm
from gleaner_engine.recipes.long_recordings import cut_long_recordings
from gleaner_engine.recipes.multi_pass import multi_pass
from gleaner_engine.recipes.outcome import Outcome
from gleaner_engine.recipes.parameters import Parameters
from gleaner_engine.recipes.preparation import Prepared, prepare
from gleaner_engine.recipes.runner import Call, Done, Runner, Workspace
from gleaner_engine.recipes.source_parameters import CROSS_LANGUAGE, NO_SOURCE, Source
from gleaner_engine.recipes.step import STEPS, Plan
from gleaner_engine.recipes.two_stage import two_stage
from gleaner_engine.recipes.unit_search import unit_search

_RECIPES: dict[str, Callable[[Plan, Prepared, Digest | None, Any], Outcome]] = {
    CROSS_LANGUAGE: cross_language,
    "encoder": encoder,
    "fragments": fragments,
    "hmm": hmm,
    "multi-pass": multi_pass,
    "two-stage": two_stage,
    "unit-search": unit_search,
}


def run_recipe(
    runner: Runner,
    recipe: str,
    parameters: Parameters,
    corpus: Digest,
    start: Digest | None,
    sources: Sequence[Source] = (),
) -> Outcome:
    """Play a recipe on a `Corpus` artifact, from the model `start` if there is one.

    `sources` are models of other languages. It does no work itself, and asks for the same calls whenever
    it gets the same results.
    """
    if recipe == CROSS_LANGUAGE and not sources:
        raise InputError(NO_SOURCE)
    plan = Plan(runner, expected_stages=50)
    # Another language's model can't read the words, but it can find the pauses.
    cutter = start or (sources[0].model if sources and recipe == CROSS_LANGUAGE else None)
    cut = cut_long_recordings(plan, corpus, cutter, parameters, is_blind=recipe == CROSS_LANGUAGE)
    prepared = plan.one("Preparing the corpus", prepare(cut.corpus, cutter is not None, parameters.hours))
    prepared = replace(prepared, warnings=(*cut.warnings, *prepared.warnings), sources=tuple(sources))
    if prepared.hypotheses and not (cutter or prepared.seed_seconds):
        start = GivenSystems(plan, prepared, is_checked=True).alone()
    return replace(_RECIPES[recipe](plan, prepared, start, parameters), cuts=cut.cuts)


def execute(call: Call, workspace: Workspace) -> Done:
    keep_blas_to_one_thread()
    return STEPS[call.step].execute(call.arguments, workspace)
