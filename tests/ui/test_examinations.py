"""An examination in the browser. Each thing is done twice, with a reload in between."""

import base64
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from breastcad.imaging.load import load_scan
from tests.forms import dicom, save
from tests.release.record import IMAGES
from tests.ui.driving import download, read_list, read_ultrasound, record, thumbnail

DROP_FOLDER = """(target, [folder, files]) => {
  const entries = files.map(([name, bytes]) => ({
    isFile: true,
    fullPath: `/${folder}/${name}`,
    file: (give) => give(new File([Uint8Array.from(atob(bytes), (c) => c.charCodeAt())], name)),
  }));
  const reader = { readEntries: (give) => give(entries.splice(0, 1)) };
  const entry = { isDirectory: true, createReader: () => reader };
  const items = [{ webkitGetAsEntry: () => entry, getAsFile: () => null }];
  const drop = new Event("drop", { bubbles: true, cancelable: true });
  target.dispatchEvent(Object.assign(drop, { dataTransfer: { types: ["Files"], items } }));
}"""


def twice(page):
    yield 0
    page.reload()
    yield 1


def drop_folder(target, folder, **files):
    given = [
        [f"{k}.png", base64.b64encode((IMAGES / v).read_bytes()).decode()] for k, v in files.items()
    ]
    target.evaluate(DROP_FOLDER, [folder, given])


@pytest.fixture
def visit(phantoms, tmp_path):
    def made(name, date, who="Test^One"):
        header = dicom(load_scan(phantoms[name]).pixels, "US")
        header.PatientID, header.PatientName, header.PatientBirthDate = "7", who, "19700315"
        header.StudyDate, header.StudyInstanceUID, header.ImageLaterality = date, f"1.{date}", "L"
        return save(header, tmp_path / f"{name}-{date}-{who[0]}")

    return made


def test_marks_are_grouped_and_images_removed_and_all_is_undone(page, phantoms):
    result, _ = read_ultrasound(page, phantoms["irregular"], phantoms["oval"])
    rows = result.locator("li")
    for _ in twice(page):
        expect(result).to_contain_text("are on different images, and disagree")
        result.get_by_role("button", name="Join them as one lesion").click()
        expect(rows).to_have_count(1)
        expect(rows).to_contain_text("on image 1, image 2")
        expect(rows).to_contain_text("Its images disagree")
        result.get_by_text("Correct, remove or join").click()
        result.get_by_role("button", name="Remove").click()
        expect(page.locator("#ultrasound-strip button")).to_have_count(0)
        result.get_by_role("button", name="Delete").click()
        expect(rows).to_have_count(0)
        for shown in (1, 1):
            page.keyboard.press("Control+z")
            expect(rows).to_have_count(shown)
        expect(rows).to_contain_text("on image 1, image 2")
        page.keyboard.press("Control+z")
        expect(rows).to_have_count(2)
        page.keyboard.press("Control+Shift+z")
        expect(rows).to_have_count(1)
        result.get_by_role("button", name="Undo").click()


def test_a_folder_dropped_on_add_a_view_joins_the_lesion_and_erases_nothing(page, phantoms):
    result, _ = read_ultrasound(page, phantoms["irregular"])
    result.get_by_text("Edit terms").click()
    result.get_by_label("clock position").select_option("3 o'clock")
    result.get_by_label("shape").focus()
    page.keyboard.press("c")  # which is 4c, and no shape
    page.keyboard.press("Enter")
    expect(result.locator(".opinion")).to_contain_text("BI-RADS 4c")
    for turn in twice(page):
        expect(result.locator("li.selected")).to_contain_text("3 o'clock")
        drop_folder(page.locator("#ultrasound-add-view"), f"more {turn}", view="irregular.png")
        expect(result.locator("li").first).to_contain_text(f", image {turn + 2} ·")
        expect(result.locator(".opinion")).to_contain_text("You gave BI-RADS 4c before")


def test_a_prior_hangs_beside_and_the_signed_report_takes_addenda(page, visit, tool):
    page.on("dialog", lambda question: question.accept())
    page.get_by_label("Reader", exact=True).fill("Dr A")
    days = [visit("oval", "20240301"), visit("irregular", "20250301")]
    rows = read_list(page, "3 read", *days, visit("oval", "20250301", "Other^Two"))
    rows.filter(has_text="Test One").filter(has_text="2025-03-01").click()
    result, viewer = page.locator("#worklist-result"), page.locator("#worklist-viewer")
    record(page, "worklist", "4c")
    for turn in twice(page):
        expect(result.locator(".identity")).to_have_text("ID 7 · 54 years · 2025-03-01")
        thumbnail(page, days[0].name).click()
        expect(viewer.locator(".prior figcaption")).to_contain_text("Prior of 2024-03-01")
        expect(viewer.locator("figure")).to_have_count(2)
        result.get_by_label("In the prior").select_option(index=1 - turn)
        result.get_by_text("Report and downloads").click()
        result.get_by_label("Indication").fill(f"A lump, note {turn}.")
        result.get_by_label("Indication").blur()
        expect(result.locator(".report")).to_contain_text(f"note {turn}")
        result.get_by_role("button", name="Sign the addendum" if turn else "Sign").click()
        expect(result.locator(".report")).not_to_contain_text("Not signed")
        result.get_by_label("Put the patient").set_checked(bool(turn))
        expect(result.locator(".report")).to_contain_text("Test One" if turn else "ASSESSMENT")
        result.get_by_role("button", name="Prepare PDF").click()
        pdf = download(page, f"{days[1].name}-reading.pdf")
        text = " ".join(subprocess.check_output([tool("pdftotext"), pdf, "-"], text=True).split())
        assert "An examination 12 months earlier" in text and "A lump, note 0." in text
        assert text.count("Signed by Dr A") == turn + 1 and ("Test One" in text) == bool(turn)


def test_a_dropped_folder_is_hidden_by_breast_and_quick_keys_reach_each(page, tmp_path):
    page.get_by_label("Second-reader mode").check()
    rows = read_list(page, "1 read", shutil.copy(IMAGES / "oval.png", tmp_path / "first.png"))
    result = page.locator("#worklist-result")
    for turn in twice(page):
        expect(result.locator(".patient")).to_be_visible()
        views = {"left_a": "oval.png", "left_b": "irregular.png", "right": "oval.png"}
        drop_folder(page.locator("body"), f"P{turn + 1}", **views)
        expect(page.locator("#worklist-table .progress")).to_have_text(
            f"{3 * turn + 4} read, 0 refused."
        )
        rows.nth(turn).click()
        expect(result.locator(".patient")).to_have_text("P1" if turn else "first.png")
        for key in "nn" + "n" * turn:
            page.keyboard.press(key)
        expect(result.locator(".patient")).to_have_text(f"P{turn + 1}")
        expect(result).to_contain_text("Left breast. Record your BI-RADS")
        assert "%" not in page.locator("#worklist-strip").inner_text()
        record(page, "worklist", "4b")
        expect(page.locator("#worklist-strip b")).to_contain_text(["your turn", "%", "%"])
        rows.first.click()
        expect(result.locator(".patient")).to_have_text("first.png")
        if not turn:
            rows.nth(1).click()
            expect(result).to_contain_text("Right breast. Record your BI-RADS")


def test_two_women_are_never_one_breast_until_the_reader_joins_them(page, tmp_path):
    asked = []
    page.on("dialog", lambda question: (asked.append(question.message), question.accept()))
    page.get_by_role("tab", name="CESM dual-view").click()
    result, viewer = page.locator("#cesm-result"), page.locator("#cesm-viewer")
    for turn in twice(page):
        expect(result.locator(".patient")).to_be_visible()
        files = {f"P12/L_CC{turn}": "P1_L_CM_CC.png", "P119/L_MLO": "P1_L_CM_MLO.png"}
        drop_folder(page.locator("body"), "day", **files)
        expect(result).to_contain_text("kept apart, as another examination: their names give")
        expect(viewer.locator("figure")).to_have_count(1)
        result.get_by_text("Correct, remove or join").click()
        result.get_by_label("The same visit as").select_option(index=1)
        expect(viewer.locator("figure")).to_have_count(2)
        expect(result).to_contain_text("joined by hand, although their names give different")
        assert "another patient" in asked[turn]


def test_report_text_outlives_a_reload_while_the_cursor_is_still_in_it(page):
    result, _ = read_ultrasound(page, IMAGES / "oval.png")
    for turn in twice(page):
        result.get_by_text("Report and downloads").click()
        box = result.get_by_label("Findings")
        expect(box).to_have_value("Skin intact." * turn)
        box.fill("Skin intact. " * (turn + 1))
        expect(result.locator(".report")).to_contain_text(" ".join(["Skin intact."] * (turn + 1)))
        expect(box).to_have_value("Skin intact. " * (turn + 1))
