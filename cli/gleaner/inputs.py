"""From the paths and settings on a command line to a corpus and its parameters."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gleaner.progress import progress
from gleaner.terminal import listed
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.batch import Batch, Rejection, Role
from gleaner_engine.corpus.reader import read_batch
from gleaner_engine.corpus.utterance import Corpus, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.folder_blobs import FolderBlobs

MOST_LISTED = 20


@dataclass(frozen=True)
class Inputs:
    seed: Path
    pool: Path
    dev: Path | None
    texts: Sequence[Path]
    lexicons: Sequence[Path]

    def __post_init__(self) -> None:
        for role, path in self.parts():
            if not path.exists():
                raise InputError(f"There is no file or folder named {path}. Check --{role}.")

    def parts(self) -> list[tuple[Role, Path]]:
        """The pool comes last, so that a fault in the rest is found without waiting for it."""
        paths: dict[Role, Sequence[Path]] = {
            "lexicon": self.lexicons,
            "text": self.texts,
            "seed": [self.seed],
            "dev": [self.dev] if self.dev else [],
            "pool": [self.pool],
        }
        return [(role, path) for role, own in paths.items() for path in own]


def parse_settings(settings: Sequence[str], options: Mapping[str, object]) -> dict[str, str]:
    """`options` are the parameters that have an option of their own."""
    given = {name: str(value) for name, value in options.items() if value is not None}
    for setting in settings:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not name or not equals:
            raise InputError(f"--set takes NAME=VALUE, not {setting!r}.")
        if given.setdefault(name, value) != value:
            raise InputError(f"Parameter {name!r} is given as both {given[name]} and {value}. Give it once.")
    return given


def read_part(
    path: Path, role: Role, blobs: FolderBlobs, scratch: Path, threads: int, leave_out: Collection[Path] = ()
) -> Batch:
    """A batch that holds something of use, with its recordings within reach of `blobs`."""
    with progress(f"Reading {path}") as report:
        batch = read_batch(path, role, scratch, report, threads, leave_out)
    if not batch.entries and not batch.resources:
        cause = listed(batch.rejected, MOST_LISTED) or ["  It is empty."]
        raise InputError("\n".join([f"Nothing in {path} can be used as the {role}.", *cause]))
    for recording in batch.recordings:
        blobs.register(recording.digest, recording.file)
    return batch


def read_corpus(
    inputs: Inputs, blobs: FolderBlobs, scratch: Path, threads: int, leave_out: Collection[Path]
) -> tuple[Corpus, list[tuple[Role, Rejection]]]:
    utterances: dict[Role, tuple[Utterance, ...]] = {}
    resources: dict[str, dict[Digest, str]] = {"text": {}, "lexicon": {}, "arpa": {}}
    rejected: list[tuple[Role, Rejection]] = []
    for role, path in inputs.parts():
        batch = read_part(path, role, blobs, scratch, threads, leave_out)
        utterances[role] = tuple(entry.utterance for entry in batch.entries)
        rejected += [(role, rejection) for rejection in batch.rejected]
        for resource in batch.resources:
            resources[resource.kind][blobs.put(resource.data)] = resource.file
        if len(resources["arpa"]) > 1:
            raise InputError(f"{' and '.join(resources['arpa'].values())} are ARPA models. Give only one.")
    corpus = Corpus(
        seed=utterances["seed"],
        dev=utterances.get("dev", ()),
        pool=utterances["pool"],
        texts=tuple(resources["text"]),
        lexicons=tuple(resources["lexicon"]),
        arpa=next(iter(resources["arpa"]), None),
    )
    return corpus, rejected
