import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.server import running_app
from tests.ui.driving import visiting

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
    with visiting(browser, app[0]) as page:
        yield page
