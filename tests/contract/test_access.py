"""Every RPC and its route: refused to the wrong keys, and then done with the right one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from pydantic.alias_generators import to_snake

from gleaner_engine.card import Card
from gleaner_engine.model_file import read_model_file, write_model_file
from gleaner_service.rpc.handlers import SERVICE
from tests.contract.transports import refused
from tests.service.client import table

NAMES = {to_snake(method.name) for method in SERVICE.methods}
ABOUT_NO_PROJECT = {"list_projects", "list_recipes", "read_caller"}
ADMINS = {"create_project", "delete_project", "allow_source", "delete_source", "borrow_model"} | {
    name for name in NAMES if name.endswith(("_key", "_keys"))
}
READERS = {
    name
    for name in NAMES - ADMINS
    if name.startswith(("list_", "read_", "download_", "watch_", "stream_", "search_", "find_", "explain_"))
} - {"list_uploads", "read_upload", "list_sources", "read_source"}


def whole(answer):
    return list(answer) if isinstance(answer, Iterator) else answer


def tour(call, finish, p, trained, pool, model_file, folder):
    """A sound request to each, in an order in which all succeed."""
    call("delete_project", project=call("create_project", name=f"{p} b")["name"])
    key = call("create_key", name=f"{p} spare", role="admin")
    for name in ("read_key", "revoke_key"):
        call(name, id=key["id"])
    for name in ("list_keys", *ABOUT_NO_PROJECT):
        call(name)
    call("set_normalising", project=p, keep="!")

    upload = call("create_upload", project=p, name="a.txt", size=4)
    call("append_upload", project=p, id=upload["id"], offset=0, data=b"word")
    source = call("allow_source", project=p, path=str(folder))
    (folder / "a.txt").write_text("some words\n", encoding="utf-8")
    finish(call("register_batch", project=p, role="text", path=str(folder)))
    batch = call("upload_batch", project=p, role="pool", files=pool)["job"]
    for name in ("cancel_job", "retry_job", "read_job"):
        call(name, id=batch["id"])
    finish(batch)
    call("watch_job", id=batch["id"])

    model = call("upload_model", project=p, files=[model_file])
    transcription = finish(call("transcribe", project=p, files=pool[:1]))
    call("list_transcribed_lines", id=transcription["id"])
    call("delete_job", id=transcription["id"])
    call("cancel_job", id=call("start_round", project=p, recipe="hmm")["job"]["id"])
    for name in ("read_promise", "list_transcripts", "stream_transcripts"):
        call(name, project=trained)
    export = finish(call("create_export", project=trained, format="csv", include="all", audio=False))
    call("list_exports", project=trained)
    for name in ("read_export", "download_export", "delete_export"):
        call(name, project=trained, id=export["id"])

    [job] = call("list_jobs", project=trained, kind="round")["items"]
    call("list_noise", id=job["id"])
    assert "no plots" in refused("not_found", partial(call, "download_plot"), id=job["id"], name="snr.svg")
    assert "tiers" in refused(
        "conflict", partial(call, "choose_tiers"), project=p, id=batch["id"], tier=["a"]
    )
    heard = call("search_transcripts", project=trained, text="a", origin="machine")["items"][0]
    call("find_word", project=trained, word=heard["words"][0]["word"])
    for name in ("list_alternatives", "explain_selection"):
        call(name, id=heard["id"])
    for name in ("read_curve", "read_coverage", "list_doubts"):
        call(name, project=trained)
    call("set_max_error", project=p, max_error=0.2)
    for name, fields in (("start_check", {"recipe": "hmm"}), ("borrow_model", {"name": str(folder)})):
        finish(call(name, project=p, **fields))
    twin = write_model_file(replace(read_model_file(model_file[1], ""), card=Card("hmm", 1, 0)))
    pair = {"first_model_id": model["id"]}
    pair["second_model_id"] = call("upload_model", project=p, files=[("twin.model", twin)])["id"]
    finish(
        call(
            "upload_batch", project=p, role="dev", files=[pool[2], table(["file", "text"], [pool[2][0], "a"])]
        )
    )
    call("list_scores", project=p, id=model["id"])
    comparison = call("start_comparison", project=p, **pair)
    call("read_comparison", id=finish(comparison)["id"])

    line = call("list_review", project=p)["items"][0]
    call("download_clip", project=p, id=line["recording_id"], end=0.5)
    for name in ("skip_utterance", "unskip_utterance", "read_transcript"):
        call(name, id=line["id"])
    call("correct_transcript", id=line["id"], text="words", if_match=line["etag"])
    for name in ("list_history", "undo_correction"):
        call(name, id=line["id"])
    for name in ("list_corrections", "read_audit", "read_overview", "read_characters"):
        call(name, project=p)

    for name in ("read_project", "read_normalising", "list_jobs", "list_speakers"):
        call(name, project=p)
    for noun, item, verbs in [
        ("upload", upload, ["delete"]),
        ("source", source, ["delete"]),
        ("resource", None, ["withdraw"]),
        ("model", model, ["download", "promote", "delete"]),
        ("utterance", None, ["download"]),
        ("recording", None, ["download", "delete"]),
    ]:
        first = call(f"list_{noun}s", project=p)["items"][0]
        assert item is None or item["id"] == first["id"]
        for verb in ("read", *verbs):
            call(f"{verb}_{noun}", project=p, id=first["id"])
    for name in ("read_speaker", "delete_speaker"):
        call(name, project=p, speaker="bé/2")


def test_each_call_is_refused_to_the_wrong_keys_and_done_with_the_right_one(
    api, finish, project, trained, pool, model_file, tmp_path
):
    def holder(name, role, *projects):
        return api.using(api.create_key(name=f"{project} {name}", role=role, projects=projects)["key"])

    stranger = holder("stranger", "editor", api.create_project(name=f"{project} a")["name"])
    reader, editor = (holder(role, role, project, trained) for role in ("reader", "editor"))
    called = set()

    def call(name, /, **fields):
        assert "key" in refused("unauthenticated", getattr(api.using(None), name), **fields)
        refused("unauthenticated", getattr(api.using("wrong"), name), **fields)
        ladder = [stranger, reader, editor, api]
        least = 0 if name in ABOUT_NO_PROJECT else 1 if name in READERS else 3 if name in ADMINS else 2
        for too_low in ladder[:least]:
            refused("forbidden", getattr(too_low, name), **fields)
        called.add(name)
        return whole(ladder[least].call(name, **fields))

    tour(call, finish, project, trained, pool, model_file, tmp_path)
    assert called == NAMES


def test_grpcurl_lists_and_calls_every_rpc(grpcurl, finish, project, trained, pool, model_file, tmp_path):
    listed, called = grpcurl.run("list", SERVICE.full_name).stdout.split(), set()

    def call(name, /, **fields):
        called.add(name)
        return whole(grpcurl.call(name, **fields))

    tour(call, finish, project, trained, pool, model_file, tmp_path)
    assert called == {to_snake(name.rpartition(".")[2]) for name in listed} == NAMES
    refused("unauthenticated", grpcurl.using(None).read_caller)


def test_a_key_sees_only_its_projects_and_stops_when_revoked(api, project, trained):
    made = api.create_key(name=project, role="reader", projects=[project])
    own = api.using(made.pop("key"))
    assert own.read_caller() == made == api.read_key(id=made["id"])
    assert [item["name"] for item in own.list_projects()["items"]] == [project]
    refused("forbidden", own.read_project, project="no such project")
    model_id = api.read_project(project=trained)["current_model_id"]
    refused("not_found", own.download_model, project=project, id=model_id)
    assert api.revoke_key(id=made["id"])["revoked_at"]
    refused("unauthenticated", own.read_project, project=project)
