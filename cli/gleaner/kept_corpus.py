"""What a run keeps for later exports: every line, the user's own annotation files, and where the audio is."""

import json
import os
import sqlite3
import threading
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, TypeVar

from gleaner.inputs import Inputs, ReadInputs
from gleaner.out_folder import OutFolder
from gleaner.terminal import say
from gleaner_engine import artifacts
from gleaner_engine.artifacts import from_json, to_json
from gleaner_engine.blobs import Blobs, Digest, digest_of_file
from gleaner_engine.corpus.archives import unpack_archives
from gleaner_engine.corpus.batch import Entry
from gleaner_engine.corpus.files import list_files
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.export.transcribed import (
    Line,
    Original,
    Transcribed,
    human_line,
    machine_line,
    selected_at,
    whole_or_pieces,
)
from gleaner_engine.folder_blobs import FolderBlobs, stamp_of
from gleaner_engine.recipes.outcome import Outcome
from gleaner_engine.segmentation.as_typed import pieces_as_typed
from gleaner_engine.selection.promise import Promise
from gleaner_engine.transcript import Hypothesis

T = TypeVar("T")

_NAME = "corpus.sqlite"
_TABLES = """
PRAGMA user_version = 1;
CREATE TABLE run (run);
CREATE TABLE recordings (digest PRIMARY KEY, audio, duration_ms, originals, file, size, changed_ns);
CREATE TABLE lines (digest, line);
CREATE INDEX by_recording ON lines (digest);
"""


@dataclass(frozen=True)
class Run:
    model: Digest
    promise: Promise
    max_error: float
    inputs: tuple[str, ...]
    """Where the audio was given. Each is also there relative to the out folder, in case both are moved."""
    hypotheses: tuple[Digest, ...] | None = None
    """The pool's, as artifacts of `list[Hypothesis]`."""


def note_recordings(read: ReadInputs, blobs: Blobs) -> sqlite3.Connection:
    """The start of what `keep` writes. Call it before training, during which people edit their files."""
    originals: dict[Digest, list[Original]] = defaultdict(list)
    for own in (source for _, batch in read.batches for source in batch.sources):
        blobs.put(own.file.read_bytes())
        originals[own.recording].append(Original(own.name, own.digest, own.kind, own.offset_ms, own.tiers))
    rows = (
        (
            *(own.digest, own.audio, own.duration_ms, _dumps(list[Original], originals.get(own.digest, []))),
            *(os.fsencode(own.file.resolve()), *stamp_of(own.file)),
        )
        for _, batch in read.batches
        for own in batch.recordings
    )
    database = sqlite3.connect("")  # With no name, it spills to a temporary file.
    database.executescript(_TABLES)
    database.executemany("INSERT OR IGNORE INTO recordings VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    return database


def keep(
    out: OutFolder,
    inputs: Inputs,
    database: sqlite3.Connection,
    entries: Sequence[Entry],
    outcome: Outcome,
    blobs: Blobs,
) -> None:
    hypotheses = tuple(shard.hypotheses for shard in outcome.shards)
    run = Run(outcome.final, outcome.promise, outcome.max_error, _places(inputs, out), hypotheses)
    staged = out.scratch / _NAME
    with closing(database), closing(sqlite3.connect(staged)) as copy:
        database.execute("INSERT INTO run VALUES (?)", (_dumps(Run, run),))
        lines = _lines(entries, Normaliser(inputs.options.normalising), outcome, blobs)
        rows = ((line.span.recording, _dumps(Line, line)) for line in lines)
        database.executemany("INSERT INTO lines VALUES (?, ?)", rows)
        database.commit()
        database.backup(copy)
    staged.replace(out.state / _NAME)


def _lines(entries: Sequence[Entry], normalise: Normaliser, outcome: Outcome, blobs: Blobs) -> Iterator[Line]:
    pool: dict[tuple[Digest, int], list[Entry]] = defaultdict(list)
    cuts = {cut.whole: cut.pieces for cut in outcome.cuts if cut.matched_share and cut.is_lasting}
    for entry in sorted(entries, key=_start_ms):
        span = entry.utterance.span
        if entry.role == "pool":
            pool[span.recording, span.channel].append(entry)
        elif span in cuts:
            pool[span.recording, span.channel].append(entry)
            pieces = artifacts.load(blobs, list[Utterance], cuts[span])
            yield from _cut(entry, [own for own in pieces if own.words], normalise)
        else:
            yield human_line(entry, normalise)
    for shard in outcome.shards:
        for hypothesis in artifacts.load(blobs, list[Hypothesis], shard.hypotheses):
            span = hypothesis.utterance.span
            # It is one of these, or was cut from one.
            given = pool[span.recording, span.channel]
            place = bisect_right(given, span.start_ms, key=_start_ms)
            yield machine_line(hypothesis, given[place - 1].metadata if place else {})


def _cut(entry: Entry, pieces: Sequence[Utterance], normalise: Normaliser) -> Sequence[Line]:
    whole = human_line(entry, normalise)
    texts = pieces_as_typed(whole.text, normalise, [own.text or "" for own in pieces])
    entries = (
        replace(entry, utterance=own, text_as_typed=text) for own, text in zip(pieces, texts, strict=True)
    )
    return whole_or_pieces(whole, [human_line(own, normalise) for own in entries])


def _start_ms(entry: Entry) -> int:
    return entry.utterance.span.start_ms


def _places(inputs: Inputs, out: OutFolder) -> tuple[str, ...]:
    given = [path.resolve() for role, path in inputs.parts() if role in ("seed", "dev", "pool")]
    found = []
    for path in given:
        found.append(str(path))
        with suppress(ValueError):  # On Windows, another drive.
            found.append(os.path.relpath(path, out.path))
    return tuple(found)


def _dumps(kind: type[T], value: T) -> str:
    return json.dumps(to_json(kind, value), separators=(",", ":"))


@contextmanager
def kept_corpus(out: OutFolder, also_in: Sequence[Path], scratch: Path) -> Iterator["KeptCorpus"]:
    """Audio that has moved is looked for in the run's inputs and `also_in`. Archives unpack to `scratch`."""
    path = out.state / _NAME
    if not path.is_file():
        raise InputError(
            f"{out.path} is from a run that didn't finish, or from an earlier Gleaner, which kept too little "
            "for an export. Give the same `gleaner run` command again, and then export."
            if out.state.is_dir()
            else f"{out.path} is not the out folder of a run. Give the one that `gleaner run --out` wrote, "
            f"with its hidden folder {out.state.name}."
        )
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, check_same_thread=False)) as database:
        try:
            is_known = database.execute("PRAGMA user_version").fetchone() == (1,)
        except sqlite3.DatabaseError:
            is_known = False
        if not is_known:
            raise InputError(f"{path} is damaged, or from a later Gleaner. Give the run's command again.")
        yield KeptCorpus(database, out, also_in, scratch)


class KeptCorpus:
    """A run's recordings with their lines. It is also the blobs of an export, the audio among them."""

    def __init__(
        self, database: sqlite3.Connection, out: OutFolder, also_in: Sequence[Path], scratch: Path
    ) -> None:
        self._database, self._scratch = database, scratch
        self._blobs = FolderBlobs(out.state / "blobs")
        self.run = from_json(Run, json.loads(database.execute("SELECT run FROM run").fetchone()[0]))
        self.count: int = database.execute("SELECT count(*) FROM recordings").fetchone()[0]
        paths = (*also_in, *(out.path / own for own in self.run.inputs))
        self._unsearched = list(dict.fromkeys(path.resolve() for path in paths if path.exists()))
        self._lock = threading.Lock()
        database.execute("CREATE TEMP TABLE found (digest PRIMARY KEY, file)")

    def recordings(self, max_error: float) -> Iterator[Transcribed]:
        thresholds = self.run.promise.thresholds(max_error)
        query = "SELECT digest, audio, duration_ms, originals FROM recordings ORDER BY rowid"
        for digest, audio, duration_ms, originals in self._database.execute(query):
            rows = self._database.execute("SELECT line FROM lines WHERE digest = ? ORDER BY rowid", (digest,))
            lines = tuple(selected_at(thresholds, from_json(Line, json.loads(line))) for (line,) in rows)
            own = tuple(from_json(list[Original], json.loads(originals)))
            yield Transcribed(audio, digest, duration_ms, lines, own)

    def put(self, data: bytes) -> Digest:
        return self._blobs.put(data)

    def open(self, digest: Digest) -> BinaryIO:
        with self._lock:
            query = "SELECT audio, file, size, changed_ns FROM recordings WHERE digest = ?"
            if (row := self._database.execute(query, (digest,)).fetchone()) is None:
                return self._blobs.open(digest)
            audio, path, size, changed_ns = row
            with suppress(OSError):
                if stamp_of(file := Path(os.fsdecode(path))) == (size, changed_ns):
                    return file.open("rb")
            query = "SELECT file FROM found WHERE digest = ?"
            while not (found := self._database.execute(query, (digest,)).fetchone()):
                if not self._unsearched:
                    raise InputError(
                        f"{audio} has been moved or changed since the run. Say where it is with --audio-from."
                    )
                self._search(self._unsearched.pop(0))
            return Path(os.fsdecode(found[0])).open("rb")

    def _search(self, path: Path) -> None:
        """Recordings are known by their bytes, whatever they are called now."""
        say(f"Looking for the audio in {path}")
        for file in unpack_archives(list_files(path)[0], self._scratch)[0]:
            with suppress(OSError):
                row = digest_of_file(file.path), os.fsencode(file.path)
                self._database.execute("INSERT OR IGNORE INTO found VALUES (?, ?)", row)
