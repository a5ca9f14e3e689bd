"""What each of a round's models has made of the pool. Nothing is decoded or selected twice."""

from dataclasses import replace

from gleaner_engine.blobs import Digest
from gleaner_engine.recipes.labelling import Selection, decode, select
from gleaner_engine.recipes.outcome import Shard
from gleaner_engine.recipes.parameters import SelectionParameters, SelfTrainingParameters
from gleaner_engine.recipes.preparation import Prepared
from gleaner_engine.recipes.step import Plan
from gleaner_engine.recipes.transfer_steps import Target, listen, rescore, transfer


class LabelledPool:
    def __init__(self, plan: Plan, corpus: Prepared, parameters: SelfTrainingParameters) -> None:
        self._plan, self._corpus, self._parameters = plan, corpus, parameters
        self._decoded: dict[Digest, list[Digest]] = {}
        self.selections: dict[tuple[Digest, SelectionParameters], Selection] = {}

    def selection(
        self,
        model: Digest,
        seed_model: Digest,
        choice: SelectionParameters,
        transcribed: Digest | None = None,
    ) -> Selection:
        """`transcribed` is the corpus in the model's vocabulary, if that differs."""
        if model not in self._decoded:
            decoding = [decode(model, shard) for shard in self._corpus.shards]
            self._decoded[model] = self._plan.each("Transcribing the pool", decoding)
        if (model, choice) not in self.selections:
            decoded, is_by_jury = self._decoded[model], self._parameters.confidence == "a-stabil"
            scored = self._by_a_stabil(model, seed_model) if is_by_jury else decoded
            selection = self._plan.one(
                "Selecting", select(model, transcribed or self._corpus.transcribed, scored, choice)
            )
            # Whatever chose the lessons, the user gets the confidences that a promise can rest on.
            shards = (
                Shard(own, shard.decisions) for own, shard in zip(decoded, selection.shards, strict=True)
            )
            self.selections[model, choice] = replace(selection, shards=tuple(shards))
        return self.selections[model, choice]

    def _by_a_stabil(self, model: Digest, seed_model: Digest) -> list[Digest]:
        """Its transcripts of the pool, scored among itself, the seed model and the sources."""
        plan, corpus = self._plan, self._corpus
        target = Target(corpus.transcribed, self._parameters.phone_map)
        sources = plan.each("Mapping phones", [transfer(own, target, False) for own in corpus.sources])
        jury = dict.fromkeys([model, seed_model, *(own.model for own in sources)])
        heard = plan.each("Asking the jury", [listen(own, shard) for own in jury for shard in corpus.shards])
        count = len(corpus.shards)
        return plan.each(
            "Scoring by A-stabil",
            [rescore(own, heard[at::count]) for at, own in enumerate(self._decoded[model])],
        )
