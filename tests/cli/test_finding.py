"""`gleaner run --hypotheses`, and `gleaner find` in what it wrote."""

import csv
import json

import pytest
from typer.testing import CliRunner

from gleaner.main import app
from gleaner_engine.errors import InputError


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_two_recognisers_vote_and_the_word_that_lost_is_still_found(speech_corpus, tmp_path):
    rows = list(csv.reader((speech_corpus / "pool-truth.csv").read_text(encoding="utf-8").splitlines()))[1:3]
    given = []
    for folder, word, confidence in (("a", "Mwana", 0.9), ("b", "moto", 0.3)):
        (tmp_path / folder).mkdir()
        ctm = "".join(f"{row[0]} 1 0.2 0.4 {word} {confidence}\n{row[0]} 1 0.7 0.2 la\n" for row in rows)
        (tmp_path / folder / "hyp.ctm").write_text(ctm, encoding="utf-8")
        given += ["--hypotheses", tmp_path / folder]
    out = tmp_path / "out"
    command("run", *given, "--pool", speech_corpus / "pool", "--rounds", 0, "--out", out)
    lines = list(map(json.loads, (out / "pool.jsonl").read_bytes().splitlines()))
    assert [own["text"] for own in lines[:3]] == ["mwana la", "mwana la", ""]
    assert not any(own["selected"] for own in lines)

    hits = list(map(json.loads, command("find", out, "MOTO").splitlines()))
    assert sorted(hit["audio"] for hit in hits) == sorted(row[0] for row in rows)
    assert [(own["heard"], own["start"], own["is_written"]) for own in hits[0]["places"]] == [
        ("moto", 0.2, False)
    ]
    command("export", out, "--format", "textgrid", "--include", "all", "--out", tmp_path / "export")
    assert any('"mwana"' in own.read_text(encoding="utf-8") for own in tmp_path.glob("export/**/*.TextGrid"))
    with pytest.raises(InputError, match="can't hear new ones"):
        command("transcribe", out / "final.model", speech_corpus / "dev")
