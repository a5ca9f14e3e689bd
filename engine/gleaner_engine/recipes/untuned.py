"""The steps that finish a model in which dev has no say, or that came from elsewhere."""

from dataclasses import replace

from gleaner_engine import artifacts
from gleaner_engine.blobs import Digest
from gleaner_engine.card import Score
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.model import Member, dump_model
from gleaner_engine.packing import load_packed
from gleaner_engine.recipes import borrowing
from gleaner_engine.recipes.evaluation import Scored, learned_spans
from gleaner_engine.recipes.language import sentences
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import stored_model
from gleaner_engine.recipes.vocabulary import open_vocabulary_of
from gleaner_engine.search.ctc import USUAL_WEIGHTS, CtcRecognizer
from gleaner_engine.selection.calibration import audit, calibrate
from gleaner_engine.selection.evidence import Observation


@step(version=1)
def annotate(workspace: Workspace, model: Digest, transcribed: Digest, ipa: dict[str, str]) -> Digest:
    """With the IPA of its units, for when it is a source, and a note of the transcripts that it learned."""
    loaded, corpus = stored_model(workspace, model), artifacts.load(workspace.blobs, Corpus, transcribed)
    learned = learned_spans(workspace, loaded.card, corpus)
    card = replace(loaded.card, phone_map=tuple(sorted(ipa.items())) or loaded.card.phone_map)
    return workspace.blobs.put(dump_model(replace(loaded, card=card, learned=learned)))


@step(version=2)
def fit(workspace: Workspace, model: Digest, transcribed: Digest) -> Digest | None:
    """A child of an uncalibrated model, to be tuned. A borrowed model's child has the corpus's vocabulary.

    There is none if the corpus has nothing to give it.
    """
    loaded, corpus = stored_model(workspace, model), artifacts.load(workspace.blobs, Corpus, transcribed)
    recognizer, members = loaded.recognizer, loaded.members
    if loaded.card.recipe == borrowing.RECIPE and any(sentences(corpus, workspace.blobs)):
        assert isinstance(recognizer, CtcRecognizer)
        vocabulary = open_vocabulary_of(corpus, workspace.blobs)
        members = (Member(replace(recognizer, vocabulary=vocabulary, weights=USUAL_WEIGHTS)),)
    if not corpus.dev and (members is loaded.members or loaded.card.parents):
        return None
    card = replace(loaded.card, parents=(model,))
    return workspace.blobs.put(dump_model(replace(loaded, card=card, members=members)))


@step(version=2)
def calibrate_as_it_is(workspace: Workspace, model: Digest, score: Score, evidence: Digest) -> Scored:
    """Its transcripts stay the same. `evidence` is a packed `tuple[Observation, ...]`."""
    loaded, observations = (
        stored_model(workspace, model),
        load_packed(workspace.blobs, tuple[Observation, ...], evidence),
    )
    card = replace(loaded.card, dev=score)
    done = replace(loaded, card=card, calibration=calibrate(observations), audit=audit(observations))
    return Scored(workspace.blobs.put(dump_model(done)), card, score)
