"""What a reader does in the browser."""

import contextlib

from playwright.sync_api import expect


@contextlib.contextmanager
def visiting(browser, address):
    """At the smallest screen that we support. The page must ask no other host for anything."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 768}), []

    def block(route):
        faults.append(route.request.url)
        route.abort()

    page.route(lambda url: not url.startswith(address), block)
    page.goto(address)
    yield page
    page.close()
    assert not faults


def upload(page, box, *paths):
    page.locator(f"#{box} input[type=file]").first.set_input_files(paths)
    expect(page.locator(f"#{box} .file-preview tr")).to_have_count(len(paths))


def read_ultrasound(page, *paths):
    upload(page, "ultrasound-files", *paths)
    page.locator("#ultrasound-read").click()
    return page.locator("#ultrasound-result"), page.locator("#ultrasound-viewer")


def read_list(page, told, *paths):
    """The table's rows."""
    page.get_by_role("tab", name="Worklists").click()
    upload(page, "worklist-files", *paths)
    page.locator("#worklist-read").click()
    expect(page.locator("#worklist-table .progress")).to_contain_text(told)
    return page.locator("#worklist-table tr[data-case]")


def record(page, tab, category, stage="first"):
    page.locator(f"#{tab}-result").get_by_label(category, exact=True).check()
    page.get_by_role("button", name=f"Record {stage} opinion").click()
    expect(page.locator(f"#{tab}-result .opinion")).to_contain_text(f"opinion: BI-RADS {category}")


def download(page, name):
    with page.expect_download() as started:
        page.locator(f"a[download='{name}']").click()
    return started.value.path()
