"""Check my transcripts: rank people's lines by how far their audio contradicts them.

A model repeats the mistakes that it was taught. So the lines are halved, and each half is checked by a
model that is trained for the purpose on the other.
"""

from dataclasses import dataclass, replace

from gleaner_engine import artifacts
from gleaner_engine.blobs import Blobs, Digest, digest_of
from gleaner_engine.corpus.utterance import Corpus, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.parallel import map_in_order
from gleaner_engine.recipes.encoder import train_seed_head
from gleaner_engine.recipes.encoder_needs import check_needs, extract, fetch
from gleaner_engine.recipes.gmm_systems import Build
from gleaner_engine.recipes.hmm import train_hmm
from gleaner_engine.recipes.parameters import EncoderParameters, HmmParameters
from gleaner_engine.recipes.preparation import in_order, save_shards
from gleaner_engine.recipes.runner import Runner, Workspace
from gleaner_engine.recipes.step import Plan, step
from gleaner_engine.recipes.stored import feature_cache, reporting, stored_model
from gleaner_engine.search.recognizer import speaker_groups
from gleaner_engine.segmentation.passages import is_long
from gleaner_engine.selection.contradictions import Doubt, doubts

_FEWEST_LINES = 10


@dataclass(frozen=True)
class Checked:
    doubts: list[Doubt]
    """Worst first."""
    too_long: int
    """The lines that were left out, since they have yet to be cut into utterances."""


def check_transcripts(runner: Runner, blobs: Blobs, corpus: Corpus, encoder: str | None) -> Checked:
    """The seed's and dev's. With no encoder, the models are GMM-HMMs, which need no download."""
    given = in_order(own for own in (*corpus.seed, *corpus.dev) if own.words)
    lines = sorted(
        (own for own in given if not is_long(own)), key=lambda own: digest_of(own.span.key.encode())
    )
    if len(lines) < _FEWEST_LINES:
        raise InputError(
            f"A check learns from the transcripts themselves, and needs at least {_FEWEST_LINES} lines of up "
            f"to 30 seconds. There are {len(lines)}. Add more, or run a round, which cuts long recordings."
        )

    def saved(seed: list[Utterance]) -> Digest:
        return artifacts.save(blobs, Corpus, replace(corpus, seed=in_order(seed), dev=(), pool=()))

    plan, halves = Plan(runner, expected_stages=3 if encoder is None else 6), (lines[::2], lines[1::2])
    if encoder is None:
        training = [train_hmm(Build("hmm", saved(half), HmmParameters())) for half in halves]
    else:
        usual = EncoderParameters()
        checking = check_needs(
            encoder, saved(lines), (), usual.training_hours, usual.effort, runner.round_name
        )
        needs = plan.one("Checking what the encoder needs", checking)
        if needs.has_new_audio:
            plan.one("Fetching the encoder", fetch(needs.encoder, runner.round_name))
        plan.each("Encoding the transcribed audio", [extract(needs.encoder, shard) for shard in needs.shards])
        training = [train_seed_head(saved(half), needs.encoder, usual.effort) for half in halves]
    models = plan.each("Training a model on each half", training)
    listening = [
        doubt_lines(trained.model, shard)
        for trained, other in zip(models, reversed(halves), strict=True)
        for shard in save_shards(blobs, other)
    ]
    found = (
        doubt
        for digest in plan.each("Listening to the other half", listening)
        for doubt in artifacts.load(blobs, list[Doubt], digest)
    )
    return Checked(sorted(found, key=lambda own: -own.score), len(given) - len(lines))


@step(version=1)
def doubt_lines(workspace: Workspace, model: Digest, shard: Digest) -> Digest:
    """An artifact of `list[Doubt]`."""
    recognizer, cache = stored_model(workspace, model).single, feature_cache(workspace)
    groups = speaker_groups(artifacts.load(workspace.blobs, list[Utterance], shard))
    found = map_in_order(lambda group: doubts(recognizer, group, cache), groups, workspace.threads)
    return artifacts.save(
        workspace.blobs, list[Doubt], [doubt for own in reporting(workspace, found, groups) for doubt in own]
    )
