"""From the paths and settings on a command line to a corpus and its parameters."""

import json
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import ValidationError

from gleaner.progress import progress
from gleaner.terminal import listed
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.assembly import Original, anchored, corpus_of, standing, with_words_apart
from gleaner_engine.corpus.batch import Batch, Entry, ReadOptions, Rejection, Role
from gleaner_engine.corpus.keeping import Keeping
from gleaner_engine.corpus.normalising import Normaliser, Normalising
from gleaner_engine.corpus.reader import read_batch
from gleaner_engine.corpus.report import Report, report_on
from gleaner_engine.corpus.spans import Coverage
from gleaner_engine.corpus.text_file import MAX_ANNOTATIONS_MB, decode, read_bytes
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.errors import InputError
from gleaner_engine.folder_blobs import FolderBlobs

MOST_LISTED = 20


@dataclass(frozen=True)
class Inputs:
    seed: Path | None
    pool: Path | None
    dev: Path | None
    texts: Sequence[Path]
    lexicons: Sequence[Path]
    options: ReadOptions = field(default_factory=ReadOptions)
    sources: Sequence[str] = ()
    hypotheses: Sequence[Path] = ()

    def __post_init__(self) -> None:
        for role, path in (*self.parts(), *(("hypotheses", own) for own in self.hypotheses)):
            if not path.exists():
                raise InputError(f"There is no file or folder named {path}. Check --{role}.")

    def parts(self) -> list[tuple[Role, Path]]:
        """The pool comes last, so that a fault in the rest is found without waiting for it."""
        paths: dict[Role, Sequence[Path]] = {
            "lexicon": self.lexicons,
            "text": self.texts,
            "seed": [self.seed] if self.seed else [],
            "dev": [self.dev] if self.dev else [],
            "pool": [self.pool] if self.pool else [],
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


def read_options(tiers: Sequence[str] | None, normalising: Path | None) -> ReadOptions:
    """`normalising` is a TOML or JSON file with the fields of `Normalising`."""
    if normalising is None:
        return ReadOptions(tiers=tuple(tiers or ()))
    try:
        text = decode(read_bytes(normalising, MAX_ANNOTATIONS_MB))
        fields = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
        return ReadOptions(Normalising.model_validate(fields), tuple(tiers or ()))
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, own['loc']))}: {own['msg']}" for own in error.errors())
        known = ", ".join(Normalising.model_fields)
        raise InputError(f"{normalising} can't be used. {faults}. It may set {known}.") from error
    except (InputError, ValueError, RecursionError) as error:
        raise InputError(f"{normalising} can't be read as TOML or JSON. {error}") from error


def read_part(
    path: Path,
    role: Role,
    blobs: FolderBlobs,
    scratch: Path,
    threads: int,
    leave_out: Collection[Path] = (),
    options: ReadOptions | None = None,
    keeping: Keeping | None = None,
) -> Batch:
    """A batch that holds something of its role, with its recordings and sources within reach of `blobs`."""
    with progress(f"Reading {path}") as report:
        batch = read_batch(path, role, scratch, report, threads, leave_out, options, keeping=keeping)
    if not batch.resources and not any(entry.role != "pool" or role == "pool" for entry in batch.entries):
        cause = listed([*batch.rejected, *batch.why_of_no_use(role)], MOST_LISTED) or ["  It is empty."]
        raise InputError("\n".join([f"Nothing in {path} can be used as the {role}.", *cause]))
    for recording in batch.recordings:
        blobs.register(recording.digest, recording.file, recording.decoded)
    for source in batch.sources:
        blobs.register(source.digest, source.file)
    return batch


@dataclass(frozen=True)
class ReadInputs:
    corpus: Corpus
    batches: list[tuple[Role, Batch]]
    entries: list[Entry]
    """All that stand, with those that the corpus leaves out. One is a person's unless its role is pool."""
    reports: list[Report]
    """One for each batch."""

    @property
    def rejected(self) -> list[tuple[Role, Rejection]]:
        return [(role, rejection) for role, batch in self.batches for rejection in batch.rejected]

    @property
    def remarks(self) -> list[Rejection]:
        """What a user should hear before training, besides what was refused."""
        return [
            Rejection(f"{own.file} ({report.role})", own.reason)
            for report in self.reports
            for own in report.remarks()
        ]


def read_inputs(
    inputs: Inputs,
    blobs: FolderBlobs,
    scratch: Path,
    threads: int,
    leave_out: Collection[Path],
    keeping: Keeping | None = None,
) -> ReadInputs:
    batches = []
    resources: dict[str, dict[Digest, str]] = {"text": {}, "lexicon": {}, "arpa": {}}
    for role, path in inputs.parts():
        batch = read_part(path, role, blobs, scratch, threads, leave_out, inputs.options, keeping)
        for resource in batch.resources:
            resources[resource.kind][blobs.put(resource.data)] = resource.file
        if len(resources["arpa"]) > 1:
            raise InputError(f"{' and '.join(resources['arpa'].values())} are ARPA models. Give only one.")
        batches.append((role, replace(batch, resources=())))
    calls = {
        own.utterance.span.recording
        for _, batch in batches
        for own in batch.entries
        if own.utterance.span.alone
    }
    originals = {
        own.digest: Original(own.audio, own.duration_ms, own.digest in calls)
        for _, batch in batches
        for own in batch.recordings
    }
    batches = [(role, anchored(batch, originals)) for role, batch in batches]
    normalise = Normaliser(inputs.options.normalising)
    entries = standing([batch for _, batch in batches])
    given = Corpus(
        texts=tuple(resources["text"]),
        lexicons=tuple(resources["lexicon"]),
        arpa=next(iter(resources["arpa"]), None),
    )
    dev = Coverage(entry.utterance.span for entry in entries if entry.role == "dev")
    reports = [report_on(batch, role, normalise, dev.overlaps) for role, batch in batches]
    return ReadInputs(
        with_words_apart(corpus_of(entries, given, normalise), blobs), batches, entries, reports
    )
