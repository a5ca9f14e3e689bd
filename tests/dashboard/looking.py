"""What the browser tests ask of a page."""

from axe_playwright_python.sync_playwright import Axe

PAGES = (
    *("", "/files", "/rounds", "/models", "/settings"),
    *("/corpus", "/corpus/find?word=la", "/corpus/sounds", "/corpus/export"),
    *("/review", "/review/check", "/review/history"),
)
"""Under a project. Those of one upload, round or comparison are reached from these."""


def assert_accessible(page):
    """Colours are judged in light and in dark."""
    found = Axe().run(page).response["violations"]
    page.emulate_media(color_scheme="dark", reduced_motion="reduce")
    found += page.evaluate("axe.run({runOnly: ['color-contrast']})")["violations"]
    page.emulate_media(color_scheme="light")
    serious = [own for own in found if own["impact"] in ("serious", "critical")]
    assert [(page.url, own["id"], node["html"]) for own in serious for node in own["nodes"]] == []


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def follow(page, name):
    """Returns once the next page's scripts have run."""
    page.get_by_role("link", name=name, exact=True).first.click()
    page.wait_for_load_state()
