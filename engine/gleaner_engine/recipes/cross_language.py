"""The `cross-language` recipe: a recogniser from no transcripts, by section 4.2 of the paper.

Nothing in it is chosen on dev, which only scores its models and calibrates the last.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from math import ceil

from gleaner_engine.artifacts import to_json
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.errors import InputError
from gleaner_engine.language.ipa import forms_of
from gleaner_engine.language.phone_map import PhoneMap
from gleaner_engine.recipes import bootstrap_steps as steps
from gleaner_engine.recipes.decipherment_steps import decipher, whiten
from gleaner_engine.recipes.encoder import Students, ready_encoder
from gleaner_engine.recipes.encoder_needs import Needs, extract
from gleaner_engine.recipes.outcome import Outcome
from gleaner_engine.recipes.parameters import CrossLanguageParameters
from gleaner_engine.recipes.preparation import Prepared
from gleaner_engine.recipes.runner import Json
from gleaner_engine.recipes.self_training import Loop, Trained, run_rounds
from gleaner_engine.recipes.source_parameters import CROSS_LANGUAGE
from gleaner_engine.recipes.step import Plan
from gleaner_engine.recipes.transfer_steps import Target, Transferred, Verdict, judge, listen, transfer
from gleaner_engine.selection.a_stabil import least_agreement

_LEAST_GROWTH = 1.05
_CPU_SHARE = 0.045
"""What each source takes for a second of the sample, in all its passes."""
_FIRST_ITERATIONS, _LATER_ITERATIONS = 7, 5
"""Of EM, in a deciphering system."""


def cross_language(
    plan: Plan, corpus: Prepared, start: Digest | None, parameters: CrossLanguageParameters
) -> Outcome:
    target, is_modified = Target(corpus.transcribed, parameters.phone_map), parameters.transfer == "modified"
    sources = plan.each("Mapping phones", [transfer(own, target, is_modified) for own in corpus.sources])
    warnings = mapping_warnings(sources, PhoneMap(parameters.phone_map))
    corpus, needs = replace(corpus, warnings=(*corpus.warnings, *warnings)), None
    if parameters.target == "encoder" and parameters.rounds != 0:
        seconds = len(sources) * _CPU_SHARE * min(corpus.pool_seconds, 3600 * parameters.bootstrap_hours)
        more = f" Bootstrapping from the sources adds about {ceil(seconds / 60)} minutes."
        needs = ready_encoder(plan, corpus, parameters, more)

    loop = Loop(plan, corpus, parameters, is_blind=True)
    bootstrap = _Bootstrap(plan, corpus, parameters, target, sources, needs)
    # The paper's table 2: the more polyphones a source covers, the better it transfers. Heads beat HMMs.
    first = max(sources, key=lambda own: (own.kind == "encoder", own.polyphone_coverage))
    loop.add_seed(Trained(first.model, ()))
    plan.expected_stages = len(plan.timings) + 30
    run_rounds(loop, bootstrap, parameters)
    if parameters.rounds != 0 and len(loop.history.versions) == 1:
        raise InputError(
            "No word was heard in the pool. Check that it is speech, and check the phone mapping."
        )
    if start is not None and start not in [own.model for own in corpus.sources]:
        loop.keep_if_better(start)
    outcome = loop.outcome()
    report = {
        "first_source": first.source.name,
        "sources": list(map(describe, sources)),
        "iterations": bootstrap.log,
    }
    return replace(outcome, report=({"needs": needs.statement} if needs else {}) | report | outcome.report)


def describe(own: Transferred) -> Json:
    mapping = [
        {"unit": unit, "ipa": own.ipa[unit], "source_units": list(match.units), "distance": match.distance}
        for unit, match in own.mapping.items()
    ]
    figures = {"polyphone_coverage": own.polyphone_coverage, "mapping": mapping}
    return {"name": own.source.name, "kind": own.kind, "model": own.model} | figures


def mapping_warnings(sources: Sequence[Transferred], given: PhoneMap) -> list[Rejection]:
    ipa = {unit: sound for own in sources for unit, sound in own.ipa.items()}
    silent = [own for own in ipa if own.isalpha() and not ipa[own] and given.keys().isdisjoint(forms_of(own))]
    unused = given.keys() - {form for unit in ipa for form in forms_of(unit)}
    unknown = given.choices().keys() - {own.source.name for own in sources}
    found = {
        "{}: no sound is known, so each is taken to be silent. If it isn't, give its IPA.": silent,
        "{}: no such unit is in use, so the entry has no effect.": unused,
        "{}: no source has that name, so its choices have no effect.": unknown,
    }
    return [
        Rejection("The phone map", reason.format(", ".join(map(repr, sorted(own)))))
        for reason, own in found.items()
        if own
    ]


@dataclass
class _Bootstrap:
    """A `Teacher` whose first round is the paper's framework. Later ones are plain self-training."""

    plan: Plan
    corpus: Prepared
    parameters: CrossLanguageParameters
    target: Target
    sources: Sequence[Transferred]
    needs: Needs | None
    patience: int = 1
    log: list[Json] = field(default_factory=list)

    def __post_init__(self) -> None:
        effort = self.parameters.effort
        self._students = self.needs and Students(self.plan, self.corpus, self.needs, effort, CROSS_LANGUAGE)

    def teach(self, loop: Loop, name: str) -> None:
        is_first = not self.log
        if self._students:
            lesson = loop.lesson_from(self._deciphered(self._students.needs)) if is_first else loop.lesson()
            self._students.learn(loop, name, lesson)
            return
        aligner, transcripts = self._hmms() if is_first else (loop.teacher, None)
        lesson = loop.lesson_from(transcripts) if transcripts else loop.lesson()
        teaching = steps.teach_hmm(self.corpus.transcribed, lesson, aligner)
        loop.add(name, self.plan.one(f"Training {name}", teaching))

    def _deciphered(self, needs: Needs) -> Digest:
        """The sample's transcripts, by target systems on the encoder's features. EM iterates within each."""
        plan, drawn, effort = self.plan, self._sample(), self.parameters.effort
        plan.each("Encoding the sample", [extract(needs.encoder, own) for own in drawn.shards])
        if native := self._from_native(drawn.whole):
            return native.hypotheses
        verdicts = self._initial_step(drawn.whole)
        whitened = plan.one("Whitening the features", whiten(drawn.whole, needs.encoder))
        for number in range(self.parameters.bootstraps or 1):
            iterations = ceil(effort * (_LATER_ITERATIONS if number else _FIRST_ITERATIONS))
            training = [decipher(self.target, whitened, own, verdicts, iterations) for own in verdicts]
            verdicts = self._judged("final", self.sources, plan.each("Training target systems", training))
        return plan.one("Choosing transcripts", steps.consensus(verdicts))

    def _hmms(self) -> tuple[Digest, Digest]:
        """The target system that agrees most with the others, and the sample's transcripts."""
        drawn, sources, last = self._sample().whole, self.sources, dict[str, Digest]()
        verdicts = self._initial_step(drawn)
        for _ in range(self.parameters.bootstraps or 2):
            pairs = [pair for pair in zip(sources, verdicts, strict=True) if pair[1].selected_words]
            if not pairs:
                raise InputError(
                    "The sources agree on no word, so there is nothing to train on. "
                    "Check the phone mapping, add sources, or lower `agreement`."
                )
            training = [
                steps.bootstrap_hmm(self.target, verdict, self.sources, last.get(own.source.name))
                for own, verdict in pairs
            ]
            sources, models = [own for own, _ in pairs], self.plan.each("Training target systems", training)
            last = {own.source.name: model for own, model in zip(sources, models, strict=True)}
            verdicts = self._judged("final", sources, self._listen(models, drawn), models)
        best, _ = max(zip(models, verdicts, strict=True), key=lambda pair: pair[1].agreement)
        return best, self.plan.one("Choosing transcripts", steps.consensus(verdicts))

    def _sample(self) -> steps.Drawn:
        corpus, seconds = self.corpus, 3600 * self.parameters.bootstrap_hours
        return self.plan.one(
            "Drawing a sample", steps.draw_sample(corpus.shards, corpus.transcribed, seconds)
        )

    def _from_native(self, drawn: Digest) -> Verdict | None:
        """A source that speaks the language already is a better teacher than any bootstrapped system."""
        heads = [own for own in self.sources if own.kind == "encoder"]
        trying = [steps.as_native(own.source.model, drawn, self.target) for own in heads]
        for source, model in zip(heads, self.plan.each("Trying the sources", trying), strict=True):
            if model:
                return self._judged("native", [source], self._listen([model], drawn))[0]
        return None

    def _initial_step(self, drawn: Digest) -> list[Verdict]:
        """Decode, select and adapt, until the selected audio stops growing."""
        models, effort = [own.model for own in self.sources], self.parameters.effort
        verdicts = self._judged("initial", self.sources, self._listen(models, drawn))
        for _ in range(self.parameters.adaptations):
            before = sum(own.selected_seconds for own in verdicts)
            adapting = [steps.adapt(model, own, effort) for model, own in zip(models, verdicts, strict=True)]
            models = self.plan.each("Adapting the sources", adapting)
            verdicts = self._judged("initial", self.sources, self._listen(models, drawn))
            if sum(own.selected_seconds for own in verdicts) <= _LEAST_GROWTH * before:
                break
        return verdicts

    def _listen(self, models: Sequence[Digest], drawn: Digest) -> list[Digest]:
        return self.plan.each("Transcribing the sample", [listen(model, drawn) for model in models])

    def _judged(
        self,
        stage: str,
        sources: Sequence[Transferred],
        heard: Sequence[Digest],
        models: Sequence[Digest] = (),
    ) -> list[Verdict]:
        given = self.parameters.agreement
        threshold = least_agreement(len(heard)) if given is None else given
        verdicts = self.plan.one("Scoring by A-stabil", judge(heard, threshold))
        systems = [
            {"source": source.source.name, "model": model, "readings": readings} | to_json(Verdict, verdict)
            for source, readings, verdict, model in zip_longest(sources, heard, verdicts, models)
        ]
        self.log.append({"step": stage, "systems": systems})
        return verdicts
