"""Chromium, watched for errors and for other hosts, and a server in the test's own process."""

import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from gleaner_service.dashboard.entrance import sign_in_link
from gleaner_service.keys import first_admin
from tests.contract.transports import serving_rest
from tests.service.client import start_round
from tests.service.conftest import _no_settings_from_outside, api, clips, store, work  # noqa: F401
from tests.service.pretend import fill, pretend_rounds

PATIENCE_MS = 120_000
"""For what takes a second. It only keeps a broken test from hanging."""


@pytest.fixture(scope="module")  # Playwright runs an event loop, which must not outlast these tests.
def chromium(pytestconfig):
    if pytestconfig.getoption("--stack") == "cluster":
        pytest.skip("A browser can't tell the stacks apart.")
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        assert not os.environ.get("GLEANER_REQUIRE_BROWSER"), "There is no chromium on PATH."
        pytest.skip("There is no chromium on PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def browse(chromium):
    """Opens a URL in a new browser. A test that expects console errors takes them out of `page.faults`."""
    pages = []

    def open_page(url, **options):
        page = chromium.new_context(**options).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.faults, host = [], urlsplit(url).netloc
        page.on("pageerror", lambda error: page.faults.append(str(error)))
        page.on("console", lambda said: said.type == "error" and page.faults.append(said.text))
        page.on(
            "request",
            lambda sent: (
                urlsplit(sent.url.removeprefix("blob:")).netloc in (host, "") or page.faults.append(sent.url)
            ),
        )
        pages.append(page)
        page.goto(url)
        return page

    yield open_page
    faults = [fault for page in pages for fault in page.faults]
    for page in pages:
        page.context.close()
    assert faults == []


@pytest.fixture
def site(api, store):  # noqa: F811
    with serving_rest(store) as url:
        yield url


@pytest.fixture
def visit(browse, site, store):  # noqa: F811
    """Opens a page of project p in a new browser, signed in as the admin."""
    return lambda path="", **options: browse(
        f"{site}{sign_in_link(store, first_admin(store))}&next=/dashboard/p/p{path}", **options
    )


@pytest.fixture
def heard(api, store, work, clips, monkeypatch):  # noqa: F811
    """Project p after a pretended round."""
    pretend_rounds(monkeypatch, store.blobs)
    fill(api, clips)
    start_round(api)
    work()
