"""What a run keeps for exports, without training anything."""

import csv
import shutil

from gleaner.exporting import export_run
from gleaner.inputs import Inputs, read_inputs
from gleaner.kept_corpus import keep, note_recordings
from gleaner.out_folder import OutFolder
from gleaner_engine import artifacts
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.export.options import ExportOptions
from gleaner_engine.folder_blobs import FolderBlobs
from gleaner_engine.recipes.outcome import Cut, Outcome, Shard
from gleaner_engine.selection.promise import Promise
from gleaner_engine.transcript import Hypothesis, Token
from tests.corpus.sounds import clip, write_files


def test_pieces_go_out_as_typed_after_the_whole_project_has_moved(tmp_path):
    here = write_files(tmp_path / "here", {"seed/a.wav": clip(0, 40), "seed/a.txt": "Unu, du.\n«Tri»!"})
    table = "file_name,village\nb.wav,Ŭo\n"
    pool = write_files(tmp_path / "pool", {"b.wav": clip(1, 40), "metadata.csv": table})
    inputs = Inputs(here / "seed", here / shutil.make_archive(here / "pool", "zip", pool), None, [], [])
    out = OutFolder(here / "out")
    blobs = FolderBlobs(out.state / "blobs")
    with out.claimed():
        read = read_inputs(inputs, blobs, out.scratch, 1, [])
        [seed], [unheard] = read.corpus.seed, read.corpus.pool
        pieces = [
            Utterance(Span(seed.span.recording, 0, start_ms, start_ms + 2000), "a.wav", None, text)
            for start_ms, text in ((1000, "unu du"), (30_000, "tri"))
        ]
        segment = Utterance(Span(unheard.span.recording, 0, 5000, 6000), "b.wav")
        heard = [Hypothesis(segment, (Token("kvar", (), 5000, 6000, 0.5),), 0.5)]
        shards = (Shard(artifacts.save(blobs, list[Hypothesis], heard), ""),)
        cuts = (Cut(seed.span, artifacts.save(blobs, list[Utterance], pieces), 1.0),)
        outcome = Outcome((), "", shards, Promise((), (), 0, 0), 0.1, {}, cuts)
        keep(out, inputs, note_recordings(read, blobs), read.entries, outcome, blobs)

    there = here.rename(tmp_path / "there")
    export_run(there / "out", ExportOptions("csv", "all"), tmp_path / "new", [], 1)
    with (tmp_path / "new/transcripts.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["start"], row["transcription"], row["village"]) for row in csv.DictReader(file)]
    assert rows == [("1.0", "Unu, du.", ""), ("30.0", "«Tri»!", ""), ("5.0", "kvar", "Ŭo")]
    assert (tmp_path / "new/b.wav").read_bytes() == clip(1, 40)
