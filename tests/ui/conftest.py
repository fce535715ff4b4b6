import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.server import running_app

expect.set_options(timeout=90_000)


@pytest.fixture(scope="package")
def app(tmp_path_factory):
    """The app's address, and its log."""
    log = tmp_path_factory.mktemp("app") / "log"
    with running_app(log, BREASTCAD_DATA="") as (address, _):
        yield address, log


@pytest.fixture(scope="package")
def browser(tool):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"))


@pytest.fixture
def page(browser, app):
    """At the smallest screen that we support. It must ask no other host for anything."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    elsewhere = []

    def block(route):
        elsewhere.append(route.request.url)
        route.abort()

    page.route(lambda url: not url.startswith(app[0]), block)
    page.goto(app[0])
    yield page
    page.close()
    assert not elsewhere
