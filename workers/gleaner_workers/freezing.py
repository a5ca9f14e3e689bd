"""The corpus that a round starts from, with all its text in the project's present normalising."""

import tempfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from sqlalchemy.orm import Session

from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.assembly import with_words_apart
from gleaner_engine.corpus.batch import Role, Spelling
from gleaner_engine.corpus.files import File
from gleaner_engine.corpus.normalising import Normaliser, Normalising
from gleaner_engine.corpus.resources import read_resource
from gleaner_engine.corpus.utterance import Corpus
from gleaner_engine.errors import InputError
from gleaner_store.corpus import current_corpus, normalising_of
from gleaner_store.store import Store
from gleaner_store.tables.corpus import ResourceRow
from gleaner_workers.hypotheses import given_systems
from gleaner_workers.layout import copy_out


def frozen_corpus(
    store: Store, session: Session, project_id: int, pool_batches: Collection[int] | None
) -> Corpus:
    setting = normalising_of(session, project_id)

    def normalised(row: ResourceRow) -> Digest:
        if Normalising.model_validate(row.normalising or {}) == setting:
            return row.digest
        if row.original is None:
            raise InputError(
                f"{row.file} was uploaded before originals were kept, so it can't follow the project's "
                "normalising. Withdraw it, and upload it again."
            )
        with tempfile.TemporaryDirectory(dir=store.settings.scratch) as folder:
            file = File(row.file, copy_out(store.blobs, row.original, Path(folder)))
            role: Role = "lexicon" if row.kind == "lexicon" else "text"
            try:
                return store.blobs.put(read_resource(file, role, Normaliser(setting), Spelling())[0].data)
            except InputError as error:
                raise InputError(f"{row.file} doesn't fit the project's normalising. {error}") from error

    corpus = with_words_apart(current_corpus(session, project_id, pool_batches, normalised), store.blobs)
    return replace(corpus, hypotheses=given_systems(session, project_id, store.blobs))
