"""The round form, and what the recipes' own reports add to a round's page."""

from playwright.sync_api import expect

from gleaner_store.tables.jobs import JobRow
from tests.dashboard.looking import assert_accessible, follow, press
from tests.service.client import items, job, ok, upload

ROUND = 4


def asked(page, api, button):
    with page.expect_response("**/v1/projects/p/rounds") as answer:
        press(page, button)
    assert answer.value.status == 202
    page.wait_for_url(lambda url: url.split("/")[-1] not in ("p", "rounds", str(ROUND)))
    return job(api, page.url.split("/")[-1])["request"]


def test_each_recipes_untouched_form_asks_for_its_defaults(api, heard, visit):
    page = visit("/rounds")
    page.route("**/v1/projects/p/rounds", lambda route: None)  # Unanswered, so the page stays.
    page.get_by_text("Recipe and parameters").click()
    recipes = [recipe["name"] for recipe in ok(api.get("/v1/recipes"))["items"]]
    for recipe in recipes:
        page.locator(f"[name=recipe][value={recipe}]").check()
        page.locator("form[data-api]").evaluate("form => { form.ariaBusy = null; }")
        with page.expect_request("**/v1/projects/p/rounds") as request:
            press(page, "Start a round")
        assert request.value.post_data_json == {"recipe": recipe, "parameters": {"max_error": "0.1"}}


def test_the_slider_sets_the_error_that_the_next_round_allows(api, heard, visit):
    page = visit("/corpus")
    expect(page.locator("#results .tag.succeeded")).to_have_count(3)
    page.get_by_label("Error allowed").fill("5")
    expect(page.locator("#results .tag.succeeded")).to_have_count(0)
    assert len(items(api, "/v1/projects/p/transcripts", selected=True)) == 3
    press(page, "Use for exports and rounds")
    expect(page.get_by_role("status").last).to_contain_text("allow 5% error")
    assert items(api, "/v1/projects/p/transcripts", selected=True) == []
    follow(page, "Rounds")
    request = asked(page, api, "Start a round")
    assert (request["recipe"], request["parameters"]["max_error"]) == ("hmm", 0.05)


def test_a_mapping_is_edited_for_the_next_round(api, store, heard, visit):
    def source(name, *units):
        rows = zip("ωxh", ("ω", "x", "h"), units, strict=True)
        mapping = [
            {"unit": unit, "ipa": ipa, "source_units": [own], "distance": 2} for unit, ipa, own in rows
        ]
        return {"name": name, "polyphone_coverage": 0.4, "mapping": mapping}

    with store.writing() as session:
        row = session.get(JobRow, ROUND)
        found = {"sources": [source("v1", "w", "k", "h"), source("v2", "u", "j", "j")]}
        row.result = row.result | {"report": row.result["report"] | found}
    page = visit(f"/rounds/{ROUND}")
    page.get_by_label("The IPA of ω").fill("ɔ")
    page.get_by_label("x in model 2").fill("k + s")
    page.get_by_label("The IPA of h").fill("")
    assert_accessible(page)
    request = asked(page, api, "Start a round with this mapping")
    assert request["parameters"]["phone_map"] == {"ω": "ɔ", "x": "x v2=k+s", "h": ""}


def test_the_overviews_advice_repeats_the_last_round(api, work, clips, heard, visit):
    upload(api, "pool", clips[8:9])
    work()
    page = visit()
    assert asked(page, api, "Start a round") == job(api, ROUND)["request"]
