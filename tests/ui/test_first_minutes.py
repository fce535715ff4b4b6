"""Arriving, dropping files, and the viewer's tools, in the browser."""

import base64
import io
import re

import cv2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import breastcad
from benchmarks.server import running_app
from breastcad.imaging.kinds import Kind
from breastcad.imaging.phantoms import save_phantom, ultrasound_phantom
from breastcad.settings import Settings
from tests.forms import rgb, sweep, video
from tests.servers import publishers_zip, serving
from tests.ui.driving import (
    on_screen,
    open_report,
    read_ultrasound,
    record,
    stroke,
    thumbnail,
    visiting,
)

DROP = """(body, [name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(bytes), (c) => c.charCodeAt())], name));
  body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.mark.parametrize(("width", "height"), [(390, 844), (2560, 1440)])
def test_the_page_opens_on_an_example_that_has_been_read(width, height, browser, app):
    with visiting(browser, app[0], width, height, has_touch=True) as page:
        viewer = page.locator("#ultrasound-viewer")
        for part in (".purpose", "#ultrasound-result .verdict", ".pane polygon", ".beside"):
            expect(page.locator(part).first).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        expect(viewer.get_by_label("Frame", exact=True)).to_have_count(0)

        x, y = on_screen(viewer.locator(".pane"), 290, 230)
        touch = page.context.new_cdp_session(page)
        for step, apart in (("Start", 20), ("Move", 40), ("Move", 70), ("End", 0)):
            fingers = [{"x": x + side * apart, "y": y, "id": side + 1} for side in (-1, 1) if apart]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{step}", "touchPoints": fingers})
        expect(viewer.locator("figure")).to_have_class(re.compile("zoomed"))
        expect(page.locator("#ultrasound-result")).not_to_contain_text("you clicked")


def test_a_drop_replaces_the_example_and_shows_its_colour_beside_the_map(page, tmp_path):
    doppler = rgb(ultrasound_phantom())
    cv2.ellipse(doppler, (350, 100), (9, 5), 30, 0, 360, (110, 10, 5), cv2.FILLED)
    path = save_phantom(doppler, tmp_path / "flow.png", Kind.ULTRASOUND)
    result, viewer = page.locator("#ultrasound-result"), page.locator("#ultrasound-viewer")
    page.get_by_label("Second-reader mode").check()
    expect(result).to_contain_text("Record your BI-RADS")
    page.locator("body").evaluate(DROP, [path.name, base64.b64encode(path.read_bytes()).decode()])
    expect(viewer.locator("figcaption")).to_have_text(re.compile("flow.png"))
    expect(result).to_contain_text("has a colour overlay")
    sent = viewer.locator(".pane image").first.get_attribute("href").partition(",")[2]
    assert np.array_equal(Image.open(io.BytesIO(base64.b64decode(sent))), doppler)

    record(page, "ultrasound", "3")
    expect(viewer.locator(".beside .heat image")).to_be_visible()
    expect(viewer.locator(".pane .heat image")).to_be_hidden()
    page.keyboard.press("h")
    expect(viewer.locator(".maps image:visible, .mark:visible")).to_have_count(0)
    page.keyboard.press("h")
    expect(viewer.locator(".mark").first).to_be_visible()


def test_calipers_take_a_scale_and_each_image_keeps_its_zoom(page, phantoms):
    result, viewer = read_ultrasound(page, phantoms["oval"], phantoms["irregular"])
    pane = viewer.locator(".pane")
    thumbnail(page, "oval.png").click()
    expect(viewer.locator("figcaption")).to_contain_text("oval.png")
    expect(pane).to_be_visible()
    page.keyboard.press("m")
    stroke(page, pane, (100, 400), (300, 400))
    expect(viewer.locator(".calipers text")).to_have_text("200 px")
    viewer.get_by_label("that line is").fill("20")
    page.keyboard.press("Enter")
    expect(viewer.locator(".calipers text")).to_have_text("20.0 mm")
    expect(result.locator("li").last).to_contain_text(re.compile(r"(1[89]|20) × 1[01] mm"))

    pane.hover()
    page.mouse.wheel(0, -300)
    expect(viewer.locator("figure")).to_have_class(re.compile("zoomed"))
    zoomed = pane.get_attribute("viewBox")
    for name, view in (("irregular.png", "0 0 580 460"), ("oval.png", zoomed)):
        thumbnail(page, name).click()
        expect(viewer.locator("figcaption")).to_contain_text(name)
        expect(pane).to_have_attribute("viewBox", view)
    page.reload()
    expect(open_report(result)).to_contain_text("The reader set the scale")


def test_a_clip_opens_on_its_clearest_frame_and_keeps_its_opinion_on_another(page, tmp_path):
    path = video(sweep(count=7, clearest=1), tmp_path / "sweep.avi")
    assert breastcad.read_ultrasound(path).images[0].frame in (1, 2)
    result, viewer = read_ultrasound(page, path)
    expect(result).to_contain_text(re.compile(r"frame [12] of 7 was read \(the clearest"))
    assert len(viewer.locator(".curve polyline").get_attribute("points").split()) == 7
    record(page, "ultrasound", "4a")
    first = viewer.get_by_label("Frame", exact=True).input_value()
    result.get_by_role("button", name="Reject").click()
    viewer.get_by_label("Frame", exact=True).fill("6")
    expect(result).to_contain_text("frame 6 of 7 was read (as chosen)")
    page.reload()
    expect(viewer.locator("output")).to_have_text("Frame 6 of 7")
    expect(result.locator(".opinion")).to_contain_text("BI-RADS 4a")
    expect(result).to_contain_text(f"Your work on frame {first} comes back")
    viewer.get_by_label("Frame", exact=True).fill(first)
    expect(result.locator("li.rejected")).to_have_count(1)


@pytest.mark.slow
def test_the_button_fetches_real_examples_whose_truth_follows_the_reading(browser, tmp_path):
    own = {"BREASTCAD_DATA": "", "BREASTCAD_CACHE": str(tmp_path)}
    (tmp_path / "encoders").symlink_to(Settings.from_environment().cache / "encoders")
    with (
        serving(lambda *_: (200, publishers_zip())) as publisher,
        running_app(tmp_path / "log", folder=tmp_path, BREASTCAD_EXAMPLES_URL=publisher, **own) as (
            address,
            _,
        ),
        visiting(browser, address) as page,
    ):
        expect(page.get_by_text("It fetches the BrEaST")).to_contain_text("from 127.0.0.1")
        page.get_by_label("Second-reader mode").check()
        page.get_by_role("button", name="Download real examples").click()
        page.get_by_role("button", name="BrEaST case 11").click()
        expect(page.locator("#ultrasound-examples")).to_contain_text("CC BY 4.0")
        expect(page.get_by_role("button", name="Download real examples")).to_be_hidden()
        expect(page.locator("#ultrasound-viewer")).to_contain_text("case011.png")
        assert "carcinoma" not in page.locator(".reading-row").first.inner_html()
        record(page, "ultrasound", "4c")
        expect(page.locator(".truth")).to_contain_text("invasive carcinoma")
        page.get_by_role("tab", name="Worklists").click()
        page.get_by_role("button", name="Open a sample list").click()
        expect(page.locator("#worklist-table .progress")).to_contain_text("examinations read.")
        expect(page.locator("#worklist-table")).to_contain_text("case021.png")
