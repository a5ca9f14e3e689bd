"""The steps that come before an encoder round's training: what it will need, and the seed's features."""

import shutil
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from math import inf
from pathlib import Path

import numpy as np

from gleaner_engine import artifacts
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.utterance import SAMPLE_RATE, Corpus, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.frozen import FrozenEncoder
from gleaner_engine.model import FOLDS
from gleaner_engine.parallel import map_in_order
from gleaner_engine.recipes.preparation import save_shards
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import feature_cache, reporting
from gleaner_engine.training.ctc_schedule import FINISH, SEED, STUDENT

_CACHE_SHARE = 0.85
"""Of the cache's budget, what training may count on finding there again."""
_STEP_CPU_SECONDS, _SEARCH_CPU_SHARE = 0.055, 0.005
"""What a training step takes on a recent processor, and what search takes for each second of audio."""
_LOT = 16
"""Recordings that are encoded together, so that a GPU gets batches."""
_CHEAPER = "Choose the encoder `fast` or the recipe `hmm`, which need less"


@dataclass(frozen=True)
class Needs:
    encoder: FrozenEncoder
    training_seconds: float
    """The most pool audio that a round trains on, so that its features stay in the cache."""
    shards: tuple[Digest, ...]
    """The seed and dev, as artifacts of `list[Utterance]`."""
    has_new_audio: bool
    statement: str
    early_shards: tuple[Digest, ...] = ()
    """The pool's shards that lack features, as far as the cache will hold them until they are decoded."""


@step(version=1, gpu=True)
def check_needs(
    workspace: Workspace,
    choice: str,
    transcribed: Digest,
    pool: Sequence[Digest],
    training_hours: float,
    effort: float,
    round_name: str,
) -> Needs:
    """Refuses what won't fit, before anything large is fetched. A folder or the hub may have changed."""
    # Imported here so that other recipes load neither torch nor the hub's client.
    from huggingface_hub.constants import HF_HUB_CACHE

    from gleaner_engine.features.encoder.choice import encoder_cost, resolve_encoder

    encoder, cache = resolve_encoder(choice), feature_cache(workspace)
    corpus = artifacts.load(workspace.blobs, Corpus, transcribed)
    known = [*corpus.seed, *corpus.dev]
    shards = save_shards(workspace.blobs, known)
    seconds, new_seconds, unencoded = 0.0, 0.0, {}
    for shard in (*shards, *pool):
        spans = [utterance.span for utterance in artifacts.load(workspace.blobs, list[Utterance], shard)]
        seconds += sum(span.seconds for span in spans)
        if missing := sum(span.seconds for span in spans if not cache.holds(encoder, span)):
            new_seconds, unencoded[shard] = new_seconds + missing, seconds

    hour, budget = encoder_cost(encoder, hours=1), workspace.cache_budget_bytes
    bytes_a_second, known_seconds = hour.feature_bytes / 3600, sum(own.span.seconds for own in known)
    spare_seconds = _CACHE_SHARE * budget / bytes_a_second - known_seconds
    if spare_seconds <= 0:
        raise InputError(
            f"The features of the seed and dev take {_size(known_seconds * bytes_a_second)}, "
            f"too much for a cache of {_size(budget)}. {_CHEAPER}, or raise GLEANER_CACHE_GB."
        )
    cache_bytes = hour.converted_bytes + min(new_seconds * bytes_a_second, budget)
    _require_room([(Path(HF_HUB_CACHE), hour.download_bytes), (workspace.cache_dir, cache_bytes)])

    pool_seconds, seed_seconds = seconds - known_seconds, sum(own.span.seconds for own in corpus.seed)
    training_seconds = min(3600 * training_hours, spare_seconds)
    taught = min(training_seconds, pool_seconds)
    student = STUDENT.scaled(effort).steps(seed_seconds + taught / len(FOLDS)) + FINISH.scaled(effort).steps(
        seed_seconds
    )
    # A pool that the cache can't hold is encoded again in each round, and so is what it pushed out.
    again_seconds = seconds + taught if pool_seconds > spare_seconds else 0
    first, each = (
        hour.cpu_seconds * audio / 3600 + _STEP_CPU_SECONDS * steps + _SEARCH_CPU_SHARE * seconds
        for audio, steps in (
            (new_seconds, SEED.scaled(effort).steps(seed_seconds)),
            (again_seconds, len(FOLDS) * student),
        )
    )
    statement = (
        f"With {encoder.source} at layer {encoder.layer}, {_duration(seconds)} of audio need a download of "
        f"{_size(hour.download_bytes)} and {_size(cache_bytes)} more in the cache. "
        f"On one recent core, the first transcripts take about {_duration(first)} and each round "
        f"{_duration(each)}; more cores share the work, and a GPU does most of it."
    )
    early = tuple(own for own in pool if unencoded.get(own, inf) <= known_seconds + spare_seconds)
    return Needs(encoder, training_seconds, shards, new_seconds > 0, statement, early)


@step(version=1, gpu=True)
def fetch(workspace: Workspace, encoder: FrozenEncoder, round_name: str) -> None:
    """Download and convert the encoder alone, where the user can see it and stop it."""
    encoder.extract(np.zeros(SAMPLE_RATE, np.float32))


@step(version=1, gpu=True)
def extract(workspace: Workspace, encoder: FrozenEncoder, shard: Digest) -> None:
    """Fill the cache on every core, which one training run could not."""
    cache, by_recording = feature_cache(workspace), defaultdict(list)
    for utterance in artifacts.load(workspace.blobs, list[Utterance], shard):
        if not cache.holds(encoder, utterance.span):
            by_recording[utterance.span.recording].append(utterance.span)
    missing = list(by_recording.values())
    lots = [list(chain(*missing[first : first + _LOT])) for first in range(0, len(missing), _LOT)]
    encoded = map_in_order(lambda spans: cache.features(encoder, spans), lots, workspace.threads)
    deque(reporting(workspace, encoded, lots), maxlen=0)


def _require_room(wanted: Sequence[tuple[Path, float]]) -> None:
    """Folders on one disk share its free space."""
    by_disk: dict[int, float] = {}
    for folder, size in wanted:
        existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
        disk, free = existing.stat().st_dev, shutil.disk_usage(existing).free
        by_disk[disk] = by_disk.get(disk, 0) + size
        if by_disk[disk] > free:
            raise InputError(
                f"The encoder and its features need {_size(by_disk[disk])} on the disk that holds {folder}, "
                f"which has {_size(free)} free. {_CHEAPER}, or lower GLEANER_CACHE_GB, or make room."
            )


def _size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds >= 5400 else f"{max(seconds / 60, 2):.0f} minutes"
