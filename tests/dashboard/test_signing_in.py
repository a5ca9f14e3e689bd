"""Links, sessions, and the walls around them."""

import re
from dataclasses import replace
from datetime import timedelta
from queue import Queue
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import update

from gleaner import serving
from gleaner_service.dashboard.entrance import sign_in_link
from gleaner_service.keys import first_admin, install_first_key
from gleaner_store.settings import Settings
from gleaner_store.tables.columns import now
from gleaner_store.tables.sign_ins import SignInRow
from tests.dashboard.looking import PAGES
from tests.service.client import KEY, new_key, ok, refused

OWN = {"Origin": "http://localhost"}


def stranger(api):
    return TestClient(api.app, "http://localhost")


def signed_in(api, key=KEY):
    client = stranger(api)
    client.post("/dashboard/sign-in", data={"key": key.removeprefix("Bearer ")}, headers=OWN)
    return client


def is_in(client):
    return client.get("/v1/caller").status_code == 200


def test_a_link_signs_one_browser_in(api, store):
    link, first, second = sign_in_link(store, first_admin(store)), stranger(api), stranger(api)
    landing = first.get(link)
    assert landing.url.path == "/dashboard/p/p"
    assert re.search("HttpOnly.*SameSite=lax", landing.history[0].headers["set-cookie"])
    assert first.get(link).url.path == "/dashboard/p/p"
    assert "has been used" in second.get(link).text
    assert (is_in(first), is_in(second)) == (True, False)


def test_a_link_is_neither_a_key_nor_a_session(api, store):
    secret, client = sign_in_link(store, first_admin(store)).partition("=")[2], stranger(api)
    refused(client.get("/v1/caller", headers={"Authorization": f"Bearer {secret}"}), 401)
    refused(client.get("/v1/caller", headers={"Cookie": f"gleaner={secret}"}), 401)


def test_links_and_sessions_expire(api, store):
    link, client = sign_in_link(store, first_admin(store)), signed_in(api)
    with store.writing() as session:
        session.execute(update(SignInRow).values(expires_at=now() - timedelta(seconds=1)))
    assert "over an hour old" in client.get(link).text and not is_in(client)


def test_a_session_ends_with_signing_out_or_with_its_key(api, store):
    leaving, revoked = signed_in(api), signed_in(api, new_key(api, "editor", "p")["Authorization"])
    replaced, copied = signed_in(api), stranger(api)
    copied.cookies = leaving.cookies
    assert all(map(is_in, (leaving, copied, revoked, replaced)))
    leaving.post("/dashboard/sign-out", headers=OWN)
    ok(api.delete("/v1/keys/2"))
    assert list(map(is_in, (leaving, copied, revoked, replaced))) == [False, False, False, True]
    with store.writing() as session:
        install_first_key(session, Settings(home=store.settings.home, api_key="another"))
    assert not is_in(replaced)


def test_a_stranger_is_sent_to_sign_in_and_then_on_to_our_own_pages_alone(api):
    client = stranger(api)
    for path in (*PAGES, "/nothing"):
        assert client.get(f"/dashboard/p/p{path}").url.path == "/dashboard/sign-in"
    wanted = client.get("/dashboard/p/p/corpus?text=a%26b").url.params["next"]
    assert client.post("/dashboard/sign-in", data={"key": "wrong"}, headers=OWN).status_code == 403
    for asked, reached in ((wanted, "/dashboard/p/p/corpus?text=a%26b"), ("//elsewhere.test", "/dashboard/")):
        form = {"key": KEY, "next": asked}
        answer = client.post("/dashboard/sign-in", data=form, headers=OWN, follow_redirects=False)
        assert answer.headers["location"] == reached


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.test"},
        {"Origin": "http://localhost:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
        {},
    ],
)
def test_a_cookie_counts_only_for_our_own_pages(api, headers):
    client = signed_in(api)
    for path in ("/v1/projects/p/rounds", "/dashboard/sign-out", "/dashboard/sign-in", "/dashboard/links"):
        assert "another site" in refused(client.post(path, headers=headers), 403)
    ok(client.post("/v1/projects", json={"name": "q"}, headers=OWN), 201)
    ok(api.post("/v1/projects", json={"name": "r"}, headers=headers), 201)


def test_another_site_may_link_to_a_page_and_no_more(api):
    client, elsewhere = signed_in(api), {"Sec-Fetch-Site": "cross-site"}
    page = client.get("/dashboard/p/p", headers=elsewhere | {"Sec-Fetch-Dest": "document"})
    assert page.status_code == 200 and "default-src 'none'" in page.headers["content-security-policy"]
    refused(client.get("/dashboard/p/p", headers=elsewhere | {"Sec-Fetch-Dest": "iframe"}), 403)
    refused(client.get("/v1/projects/p/review", headers=elsewhere | {"Sec-Fetch-Dest": "document"}), 403)


def test_pages_keep_to_the_keys_projects_and_role(api, heard):
    ok(api.post("/v1/projects", json={"name": "q"}), 201)
    reader = signed_in(api, new_key(api, "reader", "p")["Authorization"])
    outsider = signed_in(api, new_key(api, "editor", "q")["Authorization"])
    for path in (*PAGES, "/files/1", "/rounds/4"):
        page = reader.get(f"/dashboard/p/p{path}")
        assert (path, page.status_code) == (path, 200)
        assert path == "/settings" or "data-api" not in page.text
        assert (path, outsider.get(f"/dashboard/p/p{path}").status_code) == (path, 403)
    assert api.get("/dashboard/p/q/rounds/4").status_code == 404
    refused(reader.post("/v1/projects/p/rounds", headers=OWN), 403)


def test_the_link_command_prints_one_that_works(api, store, capsys, monkeypatch):
    monkeypatch.setattr(serving, "read_settings", lambda home: store.settings)
    serving.link(None, "localhost", 80)
    client = stranger(api)
    assert client.get(capsys.readouterr().out.strip().replace(":80", "")).status_code == 200 and is_in(client)


@pytest.mark.parametrize(
    ("address", "hosts", "has_link"),
    [("127.0.0.1", "", True), ("::1", "", True), ("0.0.0.0", "", False), ("127.0.0.1", "lab.test", False)],
)
def test_the_log_of_a_server_that_others_can_reach_holds_no_link(store, capsys, address, hosts, has_link):
    listener = SimpleNamespace(getsockname=lambda: (address, 80))
    store = replace(store, settings=store.settings.model_copy(update={"allowed_hosts": hosts}))
    assert ("link=" in serving._invitation(store, "http://localhost", listener)) == has_link


def test_the_demo_opens_a_link_that_works(api, store, monkeypatch):
    opened = Queue()
    monkeypatch.setenv("BROWSER", "any")
    monkeypatch.setattr(serving.webbrowser, "open", opened.put)
    serving._open_dashboard(store, "http://localhost")
    assert stranger(api).get(opened.get(timeout=600)).url.path == "/dashboard/p/p"
