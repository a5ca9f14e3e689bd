"""Reading a batch's transcript files, and finding the recording that each row and document is about."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from gleaner_engine.corpus.annotation import Annotation, Document, Row
from gleaner_engine.corpus.batch import ReadOptions, Rejection, TierSample
from gleaner_engine.corpus.elan import read_elan
from gleaner_engine.corpus.files import File
from gleaner_engine.corpus.finder import Finder, stem_of
from gleaner_engine.corpus.kaldi import is_kaldi_part, part_name, read_kaldi
from gleaner_engine.corpus.manifests import Manifests, is_manifest
from gleaner_engine.corpus.metadata import is_named_metadata, is_table, read_table
from gleaner_engine.corpus.subtitles import read_plain, read_subtitles
from gleaner_engine.corpus.textgrid import read_praat
from gleaner_engine.corpus.tiers import UnclearTiers, names_a_translation
from gleaner_engine.errors import InputError

T = TypeVar("T")
Earlier = Callable[[Collection[str]], list[File]]
"""From the `stem_of` some paths, the recordings of earlier batches that they may mean."""

DOCUMENTS = (".eaf", ".textgrid", ".vtt", ".srt", ".lab", ".txt")
"""In the order in which they are preferred, where a recording has several."""
_UNREAD = dict.fromkeys((".trs", ".cha", ".stm", ".ctm", ".rttm", ".flextext", ".exb"), "ELAN or TextGrid")
_UNREAD |= dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers", ".parquet"), "CSV in UTF-8")
_UNREAD |= dict.fromkeys((".doc", ".docx", ".odt", ".rtf", ".pdf"), "plain text, named as its recording is")
_BESIDE_THE_DATA = re.compile(
    r"(readme|licen[cs]e)(\.(md|txt))?|.*\.(pfsx|eaf\.\d{3})|(reported|clip_durations|\w+_sentences)\.tsv"
)


@dataclass(slots=True)
class Said:
    """All that the batch says about one recording."""

    rows: list[Annotation] = field(default_factory=list)
    documents: list[tuple[File, Document, int]] = field(default_factory=list)
    """Each with its offset in the recording."""
    has_fault: bool = False


@dataclass
class Pairing:
    said: dict[File, Said] = field(default_factory=dict)
    """In the order of the tables, and then of the names."""
    transcripts: list[File] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)
    notes: list[Rejection] = field(default_factory=list)
    lacks: list[Rejection] = field(default_factory=list)
    """Why tables gave no transcripts."""
    unclear_tiers: dict[str, TierSample] = field(default_factory=dict)
    """By name, with the texts of the first file that has each."""

    def of(self, file: File) -> Said:
        return self.said.setdefault(file, Said())

    def read(self, file: File, reader: Callable[[], T]) -> T | None:
        try:
            return reader()
        except InputError as error:
            self.rejected.append(Rejection(file.name, str(error)))
            for tier in error.samples if isinstance(error, UnclearTiers) else ():
                if known := self.unclear_tiers.get(tier.name):
                    tier = replace(
                        known, annotations=known.annotations + tier.annotations, files=known.files + 1
                    )
                self.unclear_tiers[tier.name] = tier
            return None


def is_transcript(file: File) -> bool:
    return is_table(file) or is_manifest(file) or is_kaldi_part(file) or file.suffix in DOCUMENTS


def pair(
    files: Sequence[File], options: ReadOptions, beside: Sequence[File] | None, earlier: Earlier | None
) -> Pairing:
    """A transcript that is given alone takes only what it names, from `beside` it or from `earlier`."""
    result = Pairing()
    files = [file for file in files if beside is not None or not _BESIDE_THE_DATA.fullmatch(part_name(file))]
    for file in (file for file in files if file.suffix in _UNREAD):
        reason = f"Transcripts are not read from this kind of file. Save it as {_UNREAD[file.suffix]}."
        result.rejected.append(Rejection(file.name, reason))
    result.transcripts = [file for file in files if is_transcript(file)]
    tables = list(_tables(result.transcripts, beside or (), result))
    documents = {
        file: result.read(file, partial(_read_document, file, options))
        for file in result.transcripts
        if file.suffix in DOCUMENTS and not is_table(file) and (options.annotations or beside is not None)
    }
    documents |= {
        file: result.read(file, partial(_ask_about, file, tier, options))
        for file, tier in _doubted(documents, result.unclear_tiers.values()).items()
    }

    recordings = [
        file
        for file in (files if beside is None else beside)
        if not (is_transcript(file) or file.suffix in _UNREAD)
    ]
    is_named_only = beside is not None or not recordings
    if earlier and not recordings:
        paths = [row.path for _, rows in tables for row in rows] + [file.name for file in documents]
        paths += [path for document in documents.values() if document for path, _ in document.media]
        recordings = earlier(set(map(stem_of, paths)))
    finder = Finder(recordings)
    _pair_rows(tables, finder, result)
    other_media = {own for item in documents.items() for own in _pair_document(*item, finder, result)}
    for file in () if is_named_only else recordings:
        if file in other_media and file not in result.said:
            result.notes.append(Rejection(file.name, "Its session is taken from another of its media files."))
        else:
            result.of(file)
    if not options.annotations:
        result.said = {file: Said(said.rows) for file, said in result.said.items()}
    return result


def _read_document(file: File, options: ReadOptions) -> Document:
    if file.suffix in (".eaf", ".textgrid"):
        read = read_elan if file.suffix == ".eaf" else read_praat
        try:
            return read(file, options.tiers)
        except UnclearTiers:
            if not options.tiers_if_unclear:
                raise
            return read(file, options.tiers_if_unclear)
    return read_subtitles(file) if file.suffix in (".srt", ".vtt") else read_plain(file)


def _doubted(
    documents: Mapping[File, Document | None], unclear: Iterable[TierSample]
) -> dict[File, TierSample]:
    """Files that may hold only their translation so far: a tier that they gave has a rival in most."""
    read = {file: document for file, document in documents.items() if document}
    rivalled = Counter(name for own in read.values() for name in own.unused_tiers)
    rivalled.update({tier.name: tier.files for tier in unclear})
    taken = Counter(name for own in read.values() for name in own.tiers)
    return {
        file: tier
        for file, own in read.items()
        for tier in own.presumed
        if rivalled[tier.name] >= taken[tier.name]
    }


def _ask_about(file: File, tier: TierSample, options: ReadOptions) -> Document:
    if options.tiers_if_unclear:
        return _read_document(file, replace(options, tiers=options.tiers_if_unclear))
    raise UnclearTiers(
        f"Its tier {tier.name!r} may be a translation: in other files it runs beside another tier. "
        f"If it is the transcription, say so with the tier option, as in --tier {tier.name!r}.",
        [tier],
    )


def _tables(
    files: Sequence[File], beside: Sequence[File], result: Pairing
) -> Iterator[tuple[File, list[Row]]]:
    """Tables, manifests and Kaldi folders. One that is given alone may need parts from beside it."""
    is_kaldi, has_manifest = any(map(is_kaldi_part, files)), any(map(is_manifest, files))
    parts = [
        file
        for file in beside
        if "/" not in file.name
        and file not in files
        and ((is_kaldi and is_kaldi_part(file)) or (has_manifest and _is_lhotse_recordings(file)))
    ]
    result.transcripts = [*files, *parts]
    manifests = Manifests([file for file in result.transcripts if is_manifest(file)])
    with_metadata = {
        posixpath.dirname(file.name) for file in files if is_table(file) and is_named_metadata(file)
    }
    for file in files:
        if is_table(file) and posixpath.dirname(file.name) in with_metadata and not is_named_metadata(file):
            reason = "The metadata table beside it was read instead. Move its rows there."
            result.rejected.append(Rejection(file.name, reason))
        elif is_table(file) and (table := result.read(file, partial(read_table, file))):
            result.lacks += [Rejection(file.name, table[1])] if table[1] else []
            yield file, table[0]
        elif is_manifest(file):
            yield file, result.read(file, partial(manifests.read, file)) or []

    folders: dict[str, dict[str, File]] = defaultdict(dict)
    for file in filter(is_kaldi_part, result.transcripts):
        folders[posixpath.dirname(file.name)][part_name(file)] = file
    for own in folders.values():
        if "wav.scp" in own:
            yield own["wav.scp"], result.read(own["wav.scp"], partial(read_kaldi, own)) or []
        else:
            reason = "It looks like part of a Kaldi folder, but there is no wav.scp beside it."
            result.rejected += [Rejection(file.name, reason) for file in own.values()]


def _is_lhotse_recordings(file: File) -> bool:
    return is_manifest(file) and "recordings" in file.name.lower()


def _pair_rows(tables: Iterable[tuple[File, list[Row]]], finder: Finder, result: Pairing) -> None:
    rows = [
        (table, row, files)
        for table, own in tables
        for row, files in zip(
            own, finder.each(posixpath.dirname(table.name), [row.path for row in own]), strict=True
        )
    ]
    missing = set()
    for table, row, files in rows:
        if len(files) == 1 and row.fault:
            result.of(files[0]).has_fault = True
            result.rejected.append(Rejection(files[0].name, row.fault))
        elif len(files) == 1:
            result.of(files[0]).rows.append(row.annotation)
        elif not row.path or (table, row.path) not in missing:
            missing.add((table, row.path))
            result.rejected.append(Rejection(row.path or table.name, row.fault or _unmatched(row, files)))


def _unmatched(row: Row, files: list[File]) -> str:
    place = row.annotation.place
    if files:
        return f"The row at {place} could mean {files[0].name} or {files[1].name}. Give its whole path."
    if not row.path:
        return f"The row at {place} names no file. Fill in its file name."
    return f"The row at {place} names it, but the batch has no such file. Add the file, or fix the name."


def _pair_document(file: File, document: Document | None, finder: Finder, result: Pairing) -> list[File]:
    """By its links, or else by its name. Returns the other recordings that it links to."""
    folder, stem = posixpath.split(posixpath.splitext(file.name)[0])
    media = document.media if document else ()
    named = finder.guess(folder, stem) or finder.guess(folder, posixpath.splitext(stem)[0])
    linked = [(own, offset) for path, offset in media if (own := _linked(folder, path, finder))]
    if any(posixpath.dirname(own.name) == folder for own in named):
        # Recorders use the same names every day, so a namesake elsewhere is no better than what lies here.
        exact = {own for path, _ in media for own in finder.exactly(folder, path)}
        linked = [own for own in linked if own[0] in exact or posixpath.dirname(own[0].name) == folder]
    if linked:
        recording, offset_ms = linked[0]
    elif len(named) == 1:
        alike = [own for path, own in media if posixpath.splitext(path)[1].lower() == named[0].suffix]
        recording, offset_ms = named[0], next(iter(alike or [own for _, own in media]), 0)
    elif named and all(posixpath.dirname(own.name) == folder for own in named):
        # One recording that was saved in several formats: a lossless one is taken.
        linked = [(own, 0) for own in sorted(named, key=lambda own: own.suffix not in (".wav", ".flac"))]
        recording, offset_ms = linked[0][0], next((own for _, own in media), 0)
    else:
        if document:
            reason = (
                f"It could belong to {named[0].name} or {named[1].name}. Send it beside its recording."
                if named
                else "No recording in the batch has its name. Put it beside its audio, with the same name."
            )
            result.rejected.append(Rejection(file.name, reason))
        return []
    if document is None:
        result.of(recording).has_fault = True
        return []
    if not document.tiers and names_a_translation(file.name) and not names_a_translation(recording.name):
        reason = "Its path says that it is a translation, so it is not learned from. If it isn't, rename it."
        result.rejected.append(Rejection(file.name, reason))
        return []
    shifted = [
        replace(own, start_ms=own.start_ms + offset_ms, end_ms=own.end_ms + offset_ms)
        if offset_ms and own.start_ms is not None and own.end_ms is not None
        else own
        for own in document.annotations
    ]
    result.of(recording).documents.append((file, replace(document, annotations=shifted), offset_ms))
    return [own for own, _ in linked if own != recording]


def _linked(folder: str, path: str, finder: Finder) -> File | None:
    """A link may be from another computer, or to the recording before it was converted."""
    base = re.split(r"[\\/]", path)[-1]
    for own in (path, base, posixpath.splitext(base)[0]):
        if len(files := finder.exactly(folder, own) or finder.guess(folder, own)) == 1:
            return files[0]
    return None
