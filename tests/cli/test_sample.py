"""The tutorial's files."""

import pympi
import pytest

from gleaner.sample import write_sample
from gleaner_engine.corpus.reader import read_batch
from gleaner_engine.errors import InputError


def test_the_sample_is_read_without_a_question_and_replaces_nothing(tmp_path):
    write_sample(tmp_path / "new", transcribed_seconds=20, raw_seconds=12)
    folder = tmp_path / "new" / "transcribed"
    batch = read_batch(folder, "seed", tmp_path / "scratch")
    story = pympi.Eaf(folder / "story-1.eaf")
    [(start_ms, _, english, said), *_] = story.get_annotation_data_for_tier("ft@Adam")
    first = batch.entries[0].utterance
    assert (first.span.start_ms, first.speaker, first.text) == (start_ms, "Adam", said.lower().rstrip("."))
    assert len(english.split()) == len(said.split()) and not batch.rejected
    assert len(list((tmp_path / "new" / "raw").glob("*.wav"))) == 3
    with pytest.raises(InputError, match="not empty"):
        write_sample(tmp_path / "new")
