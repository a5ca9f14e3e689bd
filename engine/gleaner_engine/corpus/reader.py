"""The one reader of what people bring: a folder, a file, a transcript or an archive becomes a batch."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from gleaner_engine.corpus.archives import unpack_archives
from gleaner_engine.corpus.batch import JOINS_THE_POOL, Batch, ReadOptions, Rejection, Role, Spelling
from gleaner_engine.corpus.entries import Taken
from gleaner_engine.corpus.files import File, list_files
from gleaner_engine.corpus.keeping import Keeping
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.pairing import Earlier, Pairing, is_transcript, pair
from gleaner_engine.corpus.resources import read_resource
from gleaner_engine.corpus.taking import take_each
from gleaner_engine.errors import InputError

MOST_REJECTIONS = 10_000
"""That are named one by one."""


def read_batch(
    path: Path,
    role: Role,
    scratch: Path,
    report: Callable[[float], None] | None = None,
    threads: int = 1,
    leave_out: Collection[Path] = (),
    options: ReadOptions | None = None,
    earlier: Earlier | None = None,
    keeping: Keeping | None = None,
) -> Batch:
    """Take all that can be used, in the user's order, and say why the rest can't.

    Archives are unpacked into `scratch`, which the caller deletes once it is done with the recordings.
    `report` is told the progress, from 0 to 1. `leave_out` holds resolved paths of files to pass over.
    A batch that holds only transcripts finds their recordings through `earlier`.
    With `keeping`, a recording that was checked before is not decoded, and others need not be again.
    """
    options, report = options or ReadOptions(), report or (lambda _: None)
    files, unlisted = list_files(path, leave_out)
    files, not_unpacked = unpack_archives(files, scratch)
    if role == "text" or role == "lexicon":
        batch = _read_resources(files, role, Normaliser(options.normalising), report)
    else:
        pairing = pair(files, options, _beside(path, scratch), earlier)
        batch = _read_recordings(pairing, role, options, report, threads, keeping)
    rejected = [*unlisted, *not_unpacked, *batch.rejected]
    if more := rejected[MOST_REJECTIONS:]:
        rejected[MOST_REJECTIONS:] = [
            Rejection(more[0].file, f"It and {len(more) - 1:,} more are refused too.")
        ]
    return replace(batch, rejected=tuple(rejected))


def files_to_send(path: Path, role: Role) -> tuple[list[File], list[Rejection]]:
    """What an upload needs for `path` to be read as it is here. A lone transcript needs what it names."""
    files, unlisted = list_files(path)
    if role in ("text", "lexicon") or not _is_lone_transcript(path):
        return files, unlisted
    with tempfile.TemporaryDirectory(prefix="gleaner-") as scratch:
        unpacked = unpack_archives(files, Path(scratch))[0]
        pairing = pair(unpacked, ReadOptions(tiers=("*",)), _beside(path, Path(scratch)), None)
    names = {file.name for file in (*pairing.transcripts, *pairing.said)}
    beside = list_files(path.parent)[0]
    return [file for file in beside if file.name.removesuffix(".gz") in names] or files, unlisted


def _is_lone_transcript(path: Path) -> bool:
    return path.is_file() and is_transcript(File(path.name.removesuffix(".gz"), path))


def _beside(path: Path, scratch: Path) -> list[File] | None:
    if not _is_lone_transcript(path):
        return None
    files = list_files(path.parent)[0]
    packed = [
        file for file in files if "/" not in file.name and file.name.endswith((".jsonl.gz", ".json.gz"))
    ]
    others = [file for file in packed if "recordings" in file.name and file.name != path.name]
    return [file for file in files if file not in packed] + unpack_archives(others, scratch)[0]


def _read_resources(
    files: list[File], role: Role, normalise: Normaliser, report: Callable[[float], None]
) -> Batch:
    resources, rejected, spelling = [], [], Spelling()
    for done, file in enumerate(files, 1):
        try:
            resource, skipped = read_resource(file, role, normalise, spelling)
            resources.append(resource)
            rejected += skipped
        except InputError as error:
            rejected.append(Rejection(file.name, str(error)))
        report(done / len(files))
    return Batch(resources=tuple(resources), rejected=tuple(rejected), spelling=spelling)


def _read_recordings(
    pairing: Pairing,
    role: Role,
    options: ReadOptions,
    report: Callable[[float], None],
    threads: int,
    keeping: Keeping | None,
) -> Batch:
    copies: dict[str, list[Taken]] = defaultdict(list)
    rejected, total = list(pairing.rejected), len(pairing.said)
    with closing(take_each(pairing.said, role, options, threads, keeping)) as results:
        for done, result in enumerate(results, 1):
            rejected += [result] if isinstance(result, Rejection) else result.rejected
            if isinstance(result, Taken) and result.entries:
                copies[result.recording.digest].append(result)
            report(done / total)
    taken = list(_distinct(copies.values(), rejected))

    normalise, spelling = Normaliser(options.normalising), Spelling()
    for entry in (entry for own in taken for entry in own.entries if entry.text_as_typed):
        spelling.count(
            entry.text_as_typed or "", entry.utterance.text or "", entry.utterance.audio, normalise
        )
    notes = [*pairing.notes, *(note for own in taken for note in own.notes)]
    return Batch(
        recordings=tuple(own.recording for own in taken),
        entries=tuple(entry for own in taken for entry in own.entries),
        rejected=tuple(rejected),
        sources=tuple(source for own in taken for source in own.sources),
        notes=(*_role_notes(pairing, taken, role), *notes) if options.annotations else (),
        spelling=spelling,
        unclear_tiers=tuple(pairing.unclear_tiers.values()),
    )


def _distinct(copies: Iterable[list[Taken]], rejected: list[Rejection]) -> Iterator[Taken]:
    """One of each recording that came several times: the one that has a transcript."""
    for group in copies:
        first, *others = sorted(group, key=lambda own: not _transcripts(own))
        if any(_transcripts(other) not in ([], _transcripts(first)) for other in others):
            names = [copy.recording.audio for copy in group]
            reason = f"{names[0]} and {len(others)} more are the same audio with other transcripts. Keep one."
            rejected += [Rejection(name, reason) for name in names]
        else:
            reason = f"It is the same audio as {first.recording.audio}, which was taken in its place."
            rejected += [Rejection(other.recording.audio, reason) for other in others]
            yield first


def _transcripts(taken: Taken) -> list[object]:
    return [(own.utterance.span, own.utterance.text) for own in taken.entries if own.role != "pool"]


def _role_notes(pairing: Pairing, taken: list[Taken], role: Role) -> list[Rejection]:
    """Say where transcripts came that the role has no use for, or none where it needs them."""
    if role == "pool":
        unused = [own for own in taken if own.unused_transcripts]
        count = sum(own.unused_transcripts for own in unused)
        reason = (
            f"Transcripts that come as pool are not learned from ({count} in this batch). "
            "If people made them, give the same files as seed."
        )
        return [Rejection(own.recording.audio, reason) for own in unused[:1]]
    bare = [own.recording.audio for own in taken if all(entry.source is None for entry in own.entries)]
    more = f" So do {len(bare) - 1} more." if bare[1:] else ""
    reason = JOINS_THE_POOL + more
    return pairing.lacks + [Rejection(name, reason) for name in bare[:1]]
