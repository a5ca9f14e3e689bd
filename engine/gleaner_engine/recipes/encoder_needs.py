"""The steps that come before an encoder round's training: what it will need, and the seed's features."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gleaner_engine import artifacts
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.utterance import Corpus, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.frozen import FrozenEncoder
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import feature_cache, reporting
from gleaner_engine.search.recognizer import GROUP_SECONDS, packed_groups

_CACHE_SHARE = 0.85
"""Of the cache's budget, what training may count on finding there again."""
_SEED_CPU_SECONDS, _ROUND_CPU_SECONDS, _SEARCH_CPU_SHARE = 100, 200, 0.01
"""What training takes on a recent processor, and what search takes for each second of audio."""
_CHEAPER = "Choose the encoder `fast` or the recipe `hmm`, which need less"


@dataclass(frozen=True)
class Needs:
    encoder: FrozenEncoder
    training_seconds: float
    """The most pool audio that a round trains on, so that its features stay in the cache."""
    shards: tuple[Digest, ...]
    """The seed and dev, as artifacts of `list[Utterance]`."""
    statement: str


@step(version=1)
def check_needs(
    workspace: Workspace,
    choice: str,
    transcribed: Digest,
    pool: Sequence[Digest],
    training_hours: float,
    round_name: str,
) -> Needs:
    """Refuses what won't fit, before anything large is fetched. A folder or the hub may have changed."""
    # Imported here so that other recipes load neither torch nor the hub's client.
    from huggingface_hub.constants import HF_HUB_CACHE

    from gleaner_engine.features.encoder.choice import encoder_cost, resolve_encoder

    encoder, cache = resolve_encoder(choice), feature_cache(workspace)
    corpus = artifacts.load(workspace.blobs, Corpus, transcribed)
    known = [*corpus.seed, *corpus.dev]
    shards = tuple(
        artifacts.save(
            workspace.blobs, list[Utterance], [utterance for group in groups for utterance in group]
        )
        for groups in packed_groups(known, GROUP_SECONDS / 2)
    )
    seconds = new_seconds = 0.0
    for shard in (*shards, *pool):
        for utterance in artifacts.load(workspace.blobs, list[Utterance], shard):
            seconds += utterance.span.seconds
            new_seconds += 0 if cache.holds(encoder, utterance.span) else utterance.span.seconds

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

    # What doesn't stay in the cache is computed again in each round.
    again_seconds = seconds if seconds - known_seconds > spare_seconds else 0
    first = hour.cpu_seconds * new_seconds / 3600 + _SEED_CPU_SECONDS + _SEARCH_CPU_SHARE * seconds
    each = hour.cpu_seconds * again_seconds / 3600 + _ROUND_CPU_SECONDS + _SEARCH_CPU_SHARE * seconds
    statement = (
        f"With {encoder.source} at layer {encoder.layer}, {_duration(seconds)} of audio need a download of "
        f"{_size(hour.download_bytes)} and {_size(cache_bytes)} more in the cache. "
        f"On one recent core, the first transcripts take about {_duration(first)} and each round "
        f"{_duration(each)}; more cores share the work."
    )
    return Needs(encoder, min(3600 * training_hours, spare_seconds), shards, statement)


@step(version=1)
def extract(workspace: Workspace, encoder: FrozenEncoder, shard: Digest) -> None:
    """Fill the cache on every core, which one training run could not."""
    cache, by_recording = feature_cache(workspace), defaultdict(list)
    for utterance in artifacts.load(workspace.blobs, list[Utterance], shard):
        if not cache.holds(encoder, utterance.span):
            by_recording[utterance.span.recording].append(utterance.span)
    for spans in reporting(workspace, by_recording.values(), by_recording):
        cache.features(encoder, spans)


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
