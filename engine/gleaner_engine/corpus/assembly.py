"""From batches to a round's corpus: which utterances stand, and which of them are learned from."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from gleaner_engine import artifacts
from gleaner_engine.blobs import Blobs, Digest, read_blob
from gleaner_engine.corpus.batch import Batch, Entry
from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.spans import Coverage
from gleaner_engine.corpus.unspaced import has_unspaced, split_words
from gleaner_engine.corpus.utterance import LONGEST_WHOLE_SECONDS, Corpus, Pronunciation, Span, Utterance


def why_set_aside(entry: Entry, normalise: Normaliser) -> str | None:
    """Why a person's transcript stays out of training and calibration, if it does."""
    if entry.role == "pool":
        return None
    if entry.is_overlapped:
        return "It overlaps another annotation on its channel."
    # A long transcript is kept for all its marks: alignment leaves out the stretches that don't match.
    is_short = entry.utterance.span.seconds <= LONGEST_WHOLE_SECONDS
    if is_short and normalise.is_unintelligible(entry.text_as_typed or ""):
        return "It has a mark for unintelligible speech."
    return None if entry.utterance.text else "It holds only notes or punctuation."


@dataclass(frozen=True, slots=True)
class Original:
    audio: str
    duration_ms: int
    is_call: bool


def anchored(batch: Batch, originals: Mapping[Digest, Original]) -> Batch:
    """An export's clips and copies give way to the recordings that they were made from, if those are known.

    So a correction replaces the model's line, and dev audio doesn't come back as new seed.
    """
    moved, copies = [], set()
    for entry in batch.entries:
        anchor, own = entry.anchor, entry.utterance
        if anchor is None or anchor.recording == own.span.recording:
            continue
        original = originals.get(anchor.recording)
        if original and 0 <= anchor.start_ms < (end_ms := min(anchor.end_ms, original.duration_ms)):
            copies.add(own.span.recording)
            span = replace(anchor, end_ms=end_ms, alone=original.is_call)
            moved.append(replace(entry, utterance=replace(own, span=span, audio=original.audio)))
    return replace(
        batch,
        recordings=tuple(own for own in batch.recordings if own.digest not in copies),
        entries=(*(own for own in batch.entries if own.utterance.span.recording not in copies), *moved),
    )


def standing(batches: Sequence[Batch]) -> list[Entry]:
    """The entries of batches that may share recordings, so that no audio is in the pool twice.

    A later batch's seed replaces an earlier one's where they overlap. The pool gives way to transcripts,
    except that a whole recording which was given as both stays in both.
    """
    people: list[Entry] = []
    for batch in batches:
        newer = Coverage(entry.utterance.span for entry in batch.entries if entry.role == "seed")
        people = [own for own in people if own.role != "seed" or not newer.overlaps(own.utterance.span)]
        people += [entry for entry in batch.entries if entry.role != "pool"]
    transcribed = {entry.utterance.span for entry in people}
    durations = {own.digest: own.duration_ms for batch in batches for own in batch.recordings}
    covered = Coverage(transcribed)
    pool = [entry for batch in batches[::-1] for entry in batch.entries if entry.role == "pool"]
    sharing = Counter(entry.utterance.span.recording for entry in pool)
    parts: list[tuple[Entry, ...]] = [()] * len(pool)
    # What a person or a manifest marked out comes before the bare stretches around it.
    for at in sorted(
        range(len(pool)), key=lambda at: (pool[at].source is None, pool[at].utterance.span.seconds)
    ):
        span = pool[at].utterance.span
        is_both = span in transcribed and (span.start_ms, span.end_ms) == (0, durations[span.recording])
        transcribed.discard(span)
        for part in [span] if is_both else covered.free(span):
            if sharing[span.recording] > 1:
                covered.add(part)
            parts[at] += (pool[at] if part is span else _moved(pool[at], part),)
    return people + [entry for own in parts for entry in own]


def _moved(entry: Entry, span: Span) -> Entry:
    return replace(entry, utterance=replace(entry.utterance, span=span))


def corpus_of(entries: Iterable[Entry], resources: Corpus, normalise: Normaliser) -> Corpus:
    """`resources` with the entries that may be learned from."""
    parts: dict[str, list[Utterance]] = {"seed": [], "dev": [], "pool": []}
    for entry in entries:
        if not why_set_aside(entry, normalise):
            parts[entry.role].append(entry.utterance)
    seed, dev, pool = map(tuple, parts.values())
    return replace(resources, seed=seed, dev=dev, pool=pool, digraphs=normalise.digraphs)


def with_words_apart(corpus: Corpus, blobs: Blobs) -> Corpus:
    """Text in unspaced scripts is cut into the words of the lexicons and the ARPA model, or characters."""
    if not any(has_unspaced(own.text or "") for own in (*corpus.seed, *corpus.dev)):
        return corpus
    words = {
        own.word for digest in corpus.lexicons for own in artifacts.load(blobs, list[Pronunciation], digest)
    }
    if corpus.arpa:
        words |= set(read_blob(blobs, corpus.arpa).partition(b"\\2-grams:")[0].decode().split())

    def split(utterances: Iterable[Utterance]) -> tuple[Utterance, ...]:
        return tuple(replace(own, text=split_words(own.text or "", words)) for own in utterances)

    def split_text(digest: Digest) -> Digest:
        lines = read_blob(blobs, digest).decode().splitlines()
        return blobs.put("".join(f"{split_words(line, words)}\n" for line in lines).encode())

    texts = tuple(map(split_text, corpus.texts))
    return replace(corpus, seed=split(corpus.seed), dev=split(corpus.dev), texts=texts)
