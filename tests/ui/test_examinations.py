"""An examination in the browser. Each thing is done twice, with a reload in between."""

import base64
import re
import shutil

import pytest
from playwright.sync_api import expect

from breastcad.imaging.load import load_scan
from tests.forms import dicom, save
from tests.release.record import IMAGES
from tests.ui.driving import (
    close_report,
    open_report,
    printed_after,
    read_list,
    read_ultrasound,
    record,
    thumbnail,
    unfold,
)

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
    result.get_by_role("button", name="Left").click()
    rows = result.locator(".listed li")
    for _ in twice(page):
        result.get_by_role("button", name="Join them").click()
        expect(rows).to_have_count(1)
        expect(rows).to_contain_text("on image 1 and image 2")
        expect(rows).to_contain_text("its images disagree")
        unfold(result, "More", "Correct or remove an image")
        result.get_by_role("button", name="Remove").click()
        expect(page.locator("#ultrasound-strip button")).to_have_count(0)
        result.get_by_role("button", name="Reject").click()
        expect(rows).to_have_count(0)
        for shown in (1, 1):
            page.keyboard.press("Control+z")
            expect(rows).to_have_count(shown)
        expect(rows).to_contain_text("on image 1 and image 2")
        page.keyboard.press("Control+z")
        expect(rows).to_have_count(2)
        page.keyboard.press("Control+Shift+z")
        expect(rows).to_have_count(1)
        result.get_by_role("button", name="Undo").click()
        expect(rows).to_have_count(2)  # or the reload could come before the click is sent


def test_a_key_belongs_to_its_menu_and_quick_categories_all_count(page, phantoms):
    result, _ = read_ultrasound(page, phantoms["irregular"])
    unfold(result, "Describe or redraw")
    result.get_by_label("clock position").focus()
    for key in ("2", "Enter", "Escape"):
        page.keyboard.press(key)
    expect(result.locator("li.selected .pick")).to_contain_text("2 o'clock")
    expect(result.locator(".opinion, .categories :checked")).to_have_count(0)
    result.get_by_label("clock position").blur()
    for key in ("3", "Enter", "5", "Enter"):
        page.keyboard.press(key)
    expect(result.locator(".opinion")).to_have_text("You gave BI-RADS 5. Your first opinion was 3.")


def test_a_folder_dropped_on_add_a_view_joins_the_lesion_and_erases_nothing(page, phantoms):
    result, _ = read_ultrasound(page, phantoms["irregular"])
    unfold(result, "Describe or redraw")
    result.get_by_label("clock position").select_option("3 o'clock")
    record(page, "ultrasound", "4c")
    for turn in twice(page):
        expect(result.locator("li.selected .pick")).to_contain_text("3 o'clock")
        drop_folder(page.locator("#ultrasound-add-view"), "more", **{f"{turn}": "irregular.png"})
        expect(result.locator("li .pick").first).to_contain_text(f"and image {turn + 2}")
        expect(result.locator(".opinion")).to_contain_text("You gave BI-RADS 4c before")


def test_a_prior_hangs_beside_and_a_signed_report_is_amended(page, visit, tool):
    page.get_by_label("Reader", exact=True).fill("Dr A")
    days = [visit("oval", "20240301"), visit("irregular", "20250301")]
    rows = read_list(page, "3 examinations read", *days, visit("oval", "20250301", "Other^Two"))
    rows.filter(has_text="Test One").filter(has_text="2025-03-01").click()
    result, viewer = page.locator("#worklist-result"), page.locator("#worklist-viewer")
    record(page, "worklist", "4c")
    for turn in twice(page):
        expect(result.locator(".identity")).to_have_text("ID 7 · 54 years · 2025-03-01")
        if turn:
            open_report(result)
            result.get_by_role("button", name="Amend").click()
            result.get_by_label("Reason for version 2").fill("Not the same mass.")
            close_report(result)
        thumbnail(page, days[0].name).click()
        expect(viewer.locator(".prior figcaption")).to_contain_text("Prior of 2024-03-01")
        expect(viewer.locator("figure")).to_have_count(2)
        result.get_by_label("In the prior").select_option(index=1 - turn)
        report = open_report(result)
        result.get_by_label("Put the patient").set_checked(bool(turn))
        expect(report).to_contain_text("Test One" if turn else "ASSESSMENT")
        result.get_by_label("Indication").fill(f"A lump, note {turn}.")
        text = printed_after(page, "Sign", tool)
        assert ("12 months earlier" in text, "Test One" in text) == (not turn, bool(turn))
        assert f"A lump, note {turn}." in text and text.count("Signed by Dr A") == 1
    expect(page.locator("a[download='irregular-20250301-T-reading.pdf']")).to_have_count(1)
    assert "Not the same mass." in text and "note 0" not in text
    expect(result.locator("details .paper")).to_contain_text("A lump, note 0.")


def test_a_dropped_folder_is_hidden_by_breast_and_quick_keys_reach_each(page, tmp_path):
    page.get_by_label("Second-reader mode").check()
    rows = read_list(
        page, "1 examination read", shutil.copy(IMAGES / "oval.png", tmp_path / "first.png")
    )
    result = page.locator("#worklist-result")
    for turn in twice(page):
        expect(result.locator(".patient")).to_be_visible()
        views = {"left_a": "oval.png", "left_b": "irregular.png", "right": "oval.png"}
        drop_folder(page.locator("body"), f"P{turn + 1}", **views)
        expect(page.locator("#worklist-table .progress")).to_have_text(
            f"{turn + 2} examinations read."
        )
        rows.nth(turn).click()
        expect(result.locator(".patient")).to_have_text("P1" if turn else "first.png")
        for key in "nn" + "n" * turn:
            page.keyboard.press(key)
        expect(result.locator(".patient")).to_have_text(f"P{turn + 1}")
        expect(result).to_contain_text(re.compile(r"Left breast\s*Record your BI-RADS"))
        assert "%" not in page.locator("#worklist-strip").inner_text()
        record(page, "worklist", "4b")
        expect(page.locator("#worklist-strip b")).to_contain_text(["your turn", "%", "%"])
        rows.first.click()
        expect(result.locator(".patient")).to_have_text("first.png")
        if not turn:
            rows.nth(1).click()
            expect(result).to_contain_text(re.compile(r"Right breast\s*Record your BI-RADS"))


def test_two_women_are_never_one_breast_until_the_reader_joins_them(page, tmp_path):
    page.get_by_role("tab", name="CESM dual-view").click()
    result, viewer = page.locator("#cesm-result"), page.locator("#cesm-viewer")
    for turn in twice(page):
        expect(result.locator(".patient")).to_be_visible()
        files = {f"P12/L_CC{turn}": "P1_L_CM_CC.png", "P119/L_MLO": "P1_L_CM_MLO.png"}
        drop_folder(page.locator("body"), "day", **files)
        expect(result).to_contain_text("kept apart, as another examination: their names give")
        expect(viewer.locator("figure")).to_have_count(1)
        unfold(result, "More", "Move images")
        result.locator(".move input").last.check()
        result.get_by_label("Move to").select_option(label="This one")
        result.get_by_role("button", name="Move", exact=True).click()
        expect(result.locator(".question")).to_contain_text(
            re.compile("another patient.*Take care")
        )
        question, name = (result.locator(x).bounding_box() for x in (".question", ".whose"))
        assert question["y"] >= name["y"] + name["height"]  # which stays put, and must not cover it
        expect(viewer.locator("figure")).to_have_count(1)
        result.get_by_role("button", name="Move them").click()
        expect(viewer.locator("figure")).to_have_count(2)
        expect(result.locator(".move :checked[name=images]")).to_have_count(0)


def test_report_text_outlives_a_reload_while_the_cursor_is_still_in_it(page):
    result, _ = read_ultrasound(page, IMAGES / "oval.png")
    for turn in twice(page):
        report, box = open_report(result), result.get_by_label("Findings")
        expect(box).to_have_value(" ".join(["Skin intact."] * 200 * turn))
        box.fill("Skin intact. " * 200 * (turn + 1))
        expect(report).to_contain_text(" ".join(["Skin intact."] * 200 * (turn + 1)))
        expect(box).to_have_value("Skin intact. " * 200 * (turn + 1))
        expect(result.locator(".reply")).to_have_count(0)


def test_a_drop_on_an_open_report_opens_the_next_case(page, phantoms):
    result, _ = read_ultrasound(page, phantoms["irregular"])
    expect(page.locator("#ultrasound-model")).to_be_hidden()  # it would have one choice
    drop_folder(open_report(result), "next", second="oval.png")
    expect(result.locator(".panel")).to_be_visible()
    expect(result.locator(".patient")).to_contain_text("second")
