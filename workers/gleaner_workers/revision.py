"""What a batch changes in one recording. No row is deleted: one that is replaced loses its role."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy.orm import Session

from gleaner_engine.corpus.batch import Entry, Role
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.spans import Coverage
from gleaner_engine.corpus.utterance import LONGEST_MS, Span
from gleaner_store.corpus import KnownUtterance
from gleaner_store.tables.corpus import HumanTranscriptRow, UtteranceRow
from gleaner_store.tables.jobs import JobRow


class Revision:
    """Audio only moves up: a transcript is worth more than none, and what is dev is never trained on."""

    def __init__(
        self,
        session: Session,
        job: JobRow,
        recording_id: int,
        known: list[KnownUtterance],
        history: list[HumanTranscriptRow],
        normalise: Normaliser,
    ) -> None:
        self._session, self._job, self._recording_id, self._normalise = session, job, recording_id, normalise
        self._rows = {own.span: own.row for own in known}
        self._history: dict[tuple[int, int, int], list[HumanTranscriptRow]] = defaultdict(list)
        for transcript in (own for own in history if not own.is_undone):
            self._history[transcript.channel, transcript.start_ms, transcript.end_ms].append(transcript)
        self._was = {role: Coverage(self._standing(role)) for role in ("seed", "dev", "pool")}
        self._freed: list[tuple[Span, UtteranceRow, bool]] = []
        """What was retired, and whether it was pool."""
        self.superseded = 0
        self.notes: dict[str, None] = {}

    def apply(self, entries: list[Entry], document: str | None) -> int:
        """How many entries changed anything. `document` annotates the whole recording, if one does."""
        seen = Coverage(self._rows)
        people = [entry for entry in entries if entry.role != "pool"]
        pool = [entry for entry in entries if entry.role == "pool"]
        revised = self._revised_files(people, document)
        fresh = [entry for entry in people if not self._is_known(entry)]
        stays = {entry.utterance.span for entry in people}
        kept_cuts = stays - {entry.utterance.span for entry in fresh}
        pieces = Coverage(span for span in kept_cuts if self._rows[span].is_cut)

        replaced = Coverage(entry.utterance.span for entry in fresh)
        for span, row in self._standing("seed", "dev", "pool").items():
            is_kept = self._is_corrected(span) or pieces.overlaps(span)
            is_dropped = (row.source, row.role) in revised and not is_kept
            if span not in stays and (is_dropped or replaced.overlaps(span)):
                self._retire(span)
        for span in filter(replaced.overlaps, self._marked()):
            self._rows[span].aside = None
        changed = {id(entry) for entry in fresh}
        for entry in fresh:
            self._transcribe(entry)
        for entry in people:
            row = self._rows[entry.utterance.span]
            if entry.origin == "human":
                row.source = document
            is_reviewed = id(entry) not in changed and self._is_corrected(entry.utterance.span)
            if row.role and _describe(row, entry, keeps_speaker=is_reviewed):
                changed.add(id(entry))
            self._note_move(entry)
        return len(changed) + self._fill_pool(pool, seen)

    def _revised_files(
        self, people: list[Entry], document: str | None
    ) -> set[tuple[str | None, Role | None]]:
        """The earlier files, each in its role, that `document` is a later form of: by name, or by overlap."""
        role = "dev" if self._job.request["role"] == "dev" else "seed"
        if document is None or (self._job.request["role"] == "pool" and not people):
            return set()
        if people and all(entry.origin != "human" for entry in people):
            return set()  # An export that holds none of the user's tiers doesn't say what they dropped.
        own = Coverage(entry.utterance.span for entry in people if entry.origin == "human")
        name = posixpath.basename(document)
        return {
            (row.source, row.role)
            for span, row in self._standing("seed", "dev").items()
            if row.source
            and (own.overlaps(span) or (posixpath.basename(row.source), row.role) == (name, role))
        }

    def _is_known(self, entry: Entry) -> bool:
        """Whether it says nothing new. Sending a file again doesn't undo what was corrected since."""
        span = entry.utterance.span
        row, transcripts = self._rows.get(span), self._transcripts(span)
        if row is None or not (row.role in ("seed", "dev") or row.is_cut or row.mark or row.aside == "moved"):
            return False
        if entry.role == "dev" and not (row.mark or self._was["dev"].overlaps(span)):
            return False
        if entry.origin == "exported":
            words = (entry.text_as_typed or "").split()
            return any(own.text_as_typed.split() == words for own in transcripts)
        from_files = [own for own in transcripts if own.batch_id is not None]
        newest = [own.text_as_typed for own in (*from_files[-1:], *transcripts[-1:])]
        return entry.text_as_typed in newest and (not row.is_cut or row.is_overlapped == entry.is_overlapped)

    def _transcribe(self, entry: Entry) -> None:
        span, as_typed = entry.utterance.span, entry.text_as_typed or ""
        row = self._stand(span, "dev" if self._was["dev"].overlaps(span) else entry.role)
        if [own.text_as_typed for own in self._transcripts(span)[-1:]] != [as_typed]:
            transcript = HumanTranscriptRow(
                batch_id=self._job.id,
                text=self._normalise(as_typed),
                text_as_typed=as_typed,
                **self._place(span),
            )
            self._session.add(transcript)
            row.revision = (row.revision or 0) + 1

    def _fill_pool(self, entries: list[Entry], seen: Coverage) -> int:
        """What no row ever covered joins the pool, and so does what retired rows leave uncovered."""
        changed = set()
        people = Coverage([*self._standing("seed", "dev"), *self._marked()])
        marked = [
            (part, entry)
            for entry in entries
            if entry.source and entry.origin != "machine"
            for part in people.free(entry.utterance.span)
        ]
        # A person's segments replace those that a round found.
        new = {span for span, entry in marked if not _is_settled(self._rows.get(span), entry)}
        replaced, stays = Coverage(new), {span for span, _ in marked}
        for span in self._standing("pool"):
            if span not in stays and replaced.overlaps(span):
                self._retire(span)
        for span, entry in marked:
            if span in new:
                self._stand(span, "pool")
            if _describe(self._rows[span], entry) or span in new:
                changed.add(id(entry))

        covered = Coverage([*self._standing("seed", "dev", "pool"), *self._marked()])
        for span, row, was_pool in self._freed:
            for part in covered.free(span):
                covered.add(part)
                own = self._stand(part, "pool")
                if was_pool:
                    own.batch_id, own.speaker, own.extras = row.batch_id, row.speaker, row.extras
        for entry in entries:
            span = entry.utterance.span
            for part in (own for unseen in seen.free(span) for own in covered.free(unseen)):
                covered.add(part)
                _describe(self._stand(part, "pool"), entry)
                changed.add(id(entry))
            changed |= {id(entry) for row in self._pool_rows(entry, len(entries)) if _describe(row, entry)}
            if self._job.request["role"] == "pool":
                self._note_move(entry)
        return len(changed)

    def _pool_rows(self, entry: Entry, entries: int) -> Iterable[UtteranceRow]:
        """Its own row or, for a whole recording that has been cut since, the pieces."""
        span = entry.utterance.span
        if (row := self._rows.get(span)) and row.role:
            return [row] if row.role == "pool" else []
        if entry.source or entries > 1:
            return []
        return self._standing("pool").values()

    def _note_move(self, entry: Entry) -> None:
        order = ("pool", "seed", "dev")
        was = next(
            (role for role in order[::-1] if self._was[role].overlaps(entry.utterance.span)), entry.role
        )
        if entry.origin == "correction" and was == "pool":
            return  # The report counts those, and a note would seem to speak of the whole recording.
        if order.index(was) < order.index(entry.role):
            self.notes[f"It moved from {was} to {entry.role}."] = None
        elif was != entry.role:
            self.notes[f"It is already in {was}, and stays there."] = None

    def _stand(self, span: Span, role: Role) -> UtteranceRow:
        row = self._rows.get(span)
        if row is None:
            row = self._rows[span] = UtteranceRow(
                project_id=self._job.project_id, extras={}, **self._place(span)
            )
            self._session.add(row)
        if row.role != role:
            row.role, row.batch_id, row.alone = role, self._job.id, span.alone
            row.is_cut, row.is_overlapped, row.source = False, False, None
            row.aside, row.reviewed = None, None
        return row

    def _retire(self, span: Span) -> None:
        row = self._rows[span]
        self._freed.append((span, row, row.role == "pool"))
        self.superseded += row.role != "pool"
        row.role, row.reviewed = None, None

    def _standing(self, *roles: str) -> dict[Span, UtteranceRow]:
        return {replace(span, alone=row.alone): row for span, row in self._rows.items() if row.role in roles}

    def _marked(self) -> list[Span]:
        return [span for span, row in self._rows.items() if row.mark]

    def _is_corrected(self, span: Span) -> bool:
        return any(own.batch_id is None for own in self._transcripts(span)[-1:])

    def _transcripts(self, span: Span) -> list[HumanTranscriptRow]:
        return self._history.get((span.channel, span.start_ms, span.end_ms), [])

    def _place(self, span: Span) -> dict[str, int]:
        times = {"channel": span.channel, "start_ms": span.start_ms, "end_ms": span.end_ms}
        return {"recording_id": self._recording_id} | times


def _describe(row: UtteranceRow, entry: Entry, keeps_speaker: bool = False) -> bool:
    """Returns whether the speaker, the columns or the overlap changed."""
    before = row.speaker, row.extras, row.is_overlapped
    row.speaker = row.speaker if keeps_speaker else entry.utterance.speaker or row.speaker
    row.extras = row.extras | dict(entry.metadata)
    if entry.origin != "exported" or entry.is_overlapped:  # An export may hold only one of two that overlap.
        row.is_overlapped = entry.is_overlapped
    return before != (row.speaker, row.extras, row.is_overlapped)


def _is_settled(row: UtteranceRow | None, entry: Entry) -> bool:
    """A short line that a round took for a pause comes back once a person says who speaks in it."""
    if row is None:
        return False
    is_claimed = row.end_ms - row.start_ms <= LONGEST_MS and entry.utterance.speaker and not row.speaker
    return bool(row.role or (row.is_cut and not is_claimed))
