"""`gleaner queries` and `gleaner sift`."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from gleaner.inputs import MOST_LISTED, read_part
from gleaner.terminal import listed, say
from gleaner_engine.corpus.batch import ReadOptions, Role
from gleaner_engine.corpus.unspaced import join_words, split_words
from gleaner_engine.errors import InputError
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.language.found_text import Sieve
from gleaner_engine.language.queries import queries_for
from gleaner_engine.language.text import Text, read_text
from gleaner_engine.parallel import usable_cores


def print_queries(seed: Path, texts: Sequence[Path], options: ReadOptions, count: int, as_json: bool) -> None:
    queries = queries_for(_sentences([seed], "seed", options), _sentences(texts, "text", options))
    if not (shuffled := queries.shuffled(count)):
        raise InputError("No sentence has three words in a row to search for. Add transcripts or --text.")
    if as_json:
        print(json.dumps(asdict(queries) | {"queries": shuffled}, ensure_ascii=False, indent=2))
    else:
        print("\n".join(shuffled))


def print_sifted(found: Sequence[Path], seed: Path, texts: Sequence[Path], options: ReadOptions) -> None:
    given, had = _sentences(found, "text", options), _sentences(texts, "text", options)
    [sifted] = Sieve(_sentences([seed], "seed", options)).sift_each([given], had)
    for sentence in sifted.kept:
        print(join_words(sentence))
    say(
        f"Kept {len(sifted.kept):,} of {len(given):,} sentences. Duplicates: {sifted.duplicates:,}; "
        f"in another language: {sifted.other_language:,}; far from the domain: {sifted.other_domain:,}."
    )


def _sentences(paths: Sequence[Path], role: Role, options: ReadOptions) -> Text:
    text = read_text("\n".join(map(split_words, _lines(paths, role, options))).encode())
    if paths and not text:
        raise InputError(f"{paths[0]} holds no words.")
    return text


def _lines(paths: Sequence[Path], role: Role, options: ReadOptions) -> Iterator[str]:
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file or folder named {path}.")
        with tempfile.TemporaryDirectory(prefix="gleaner-") as folder:
            blobs, scratch = FolderBlobs(Path(folder, "blobs")), Path(folder)
            batch = read_part(path, role, blobs, scratch, usable_cores(), options=options)
        if batch.rejected:
            say("Refused:", *listed(batch.rejected, MOST_LISTED))
        yield from (entry.utterance.text or "" for entry in batch.entries if entry.role != "pool")
        for resource in batch.resources:
            if resource.kind == "arpa":
                raise InputError(f"{resource.file} is an ARPA model. Give the text itself.")
            yield from resource.data.decode().splitlines()
