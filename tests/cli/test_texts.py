"""`gleaner queries` and `gleaner sift`, and the files that only some recipes write."""

import json

import pytest
from typer.testing import CliRunner

from gleaner.main import app
from gleaner.out_folder import OutFolder
from gleaner_engine.errors import InputError


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_sift_prints_new_sentences_of_the_seeds_language(speech_corpus, tmp_path):
    own = (speech_corpus / "text.txt").read_text(encoding="utf-8").splitlines()[:4]
    typed = [own[0], f"{own[1].upper()}!", "Accept all cookies", own[1], own[2], own[3]]
    (tmp_path / "found.txt").write_text("\r\n".join(typed), encoding="utf-8-sig")
    (tmp_path / "had.txt").write_text(own[3], encoding="utf-8")
    result = invoke(
        "sift", tmp_path / "found.txt", "--seed", speech_corpus / "seed", "--text", tmp_path / "had.txt"
    )
    assert result.stdout.splitlines() == own[:3]
    assert "Kept 3 of 6 sentences. Duplicates: 2; in another language: 1" in result.stderr
    with pytest.raises(InputError, match="no file or folder named"):
        invoke("sift", tmp_path / "absent.txt", "--seed", speech_corpus / "seed")


def test_queries_quote_the_projects_own_phrases(speech_corpus):
    text = speech_corpus / "text.txt"
    given = ["queries", "--seed", speech_corpus / "seed", "--text", text, "--count", 5]
    printed = json.loads(invoke(*given, "--json").stdout)
    assert invoke(*given).stdout.splitlines() == printed["queries"]
    assert len(set(printed["queries"])) == 5
    assert all(query.split('"')[-2] in printed["topic"] for query in printed["queries"])
    assert printed["topic"][0] in text.read_text(encoding="utf-8")


def test_an_earlier_runs_extras_go_but_never_a_users_file(tmp_path):
    out = OutFolder(tmp_path)
    with out.claimed():
        out.write_extras({"snr.svg": "old", "confusions.svg": "old"})
        for name in ("confusions.svg", "queries.txt"):
            (tmp_path / name).write_text("mine", encoding="utf-8")
        out.write_extras({})
        with pytest.raises(InputError, match="not written by Gleaner"):
            out.write_extras({"queries.txt": "new"})
    kept = {path.name: path.read_text(encoding="utf-8") for path in tmp_path.iterdir() if path.is_file()}
    assert kept == {"confusions.svg": "mine", "queries.txt": "mine"}
