"""A reader's work in the browser, through reloads, corrections, a kill and an expiry."""

import os
import re
import signal
import time

import pandas as pd
from playwright.sync_api import expect

from benchmarks.server import APP, running_app
from breastcad.cases.store.connection import Store
from breastcad.cli import main
from tests.release.record import FIXTURES, IMAGES
from tests.ui.driving import read_list, read_ultrasound, record, unfold, visiting

SCANS = (IMAGES / "oval.png", IMAGES / "irregular.png")
HASTY_KEYS = """() => ["n", "6", "Enter"].forEach((key) =>
  document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })))"""
TINY = {"BREASTCAD_WEIGHTS": str(FIXTURES / "tiny"), "BREASTCAD_DATA": ""}


def test_an_opinion_outlives_a_reload_and_kill_9(browser, tmp_path):
    own = TINY | {"BREASTCAD_STORE": str(tmp_path / "store"), "GRADIO_TEMP_DIR": str(tmp_path)}
    with (
        running_app(tmp_path / "log", **own) as (address, pid),
        visiting(browser, address) as page,
    ):
        page.get_by_label("Second-reader mode").check()
        rows, result = (
            read_list(page, "2 examinations read.", *SCANS),
            page.locator("#worklist-result"),
        )
        page.get_by_label("List's name").fill("Monday <b>")
        expect(result).to_contain_text("Record your BI-RADS")
        result.get_by_role("button", name="Next").focus()
        page.evaluate(HASTY_KEYS)  # they come before the next case, and must not land on this one
        expect(result.locator(".patient")).to_have_text("irregular.png")
        page.reload()
        expect(result.locator(".patient")).to_have_text("irregular.png")
        expect(result).to_contain_text("Record your BI-RADS")
        page.keyboard.press("c")
        page.keyboard.press("Enter")
        expect(result.locator(".opinion")).to_contain_text("BI-RADS 4c")
        with Store(tmp_path / "store").reading() as database:  # so the reload let no score through
            assert not database.execute("SELECT model_seen FROM opinions").fetchone()[0]
        os.kill(pid, signal.SIGKILL)
        page.goto("about:blank")  # or its retries would delay Gradio's check of its own start
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)

        with running_app(tmp_path / "log", port=int(address.rpartition(":")[2]), **own):
            page.goto(address)
            expect(result.locator(".opinion")).to_contain_text("BI-RADS 4c")
            expect(result).to_contain_text("1 left to answer")
            expect(page.get_by_label("Second-reader mode")).to_be_checked()
            expect(page.get_by_label("List's name")).to_have_value("Monday <b>")
            expect(rows.first).to_contain_text("hidden")
            expect(rows.last).to_have_attribute("aria-selected", "true")
            page.once("dialog", lambda question: question.accept())
            page.locator("#worklist-lists").get_by_role("button", name="Delete").click()
            expect(rows).to_have_count(0)
            assert not any(tmp_path.glob("store/images/*"))
    assert not any(tmp_path.glob("breastcad-uploads-*"))


def test_two_readers_at_once_and_a_correction(browser, app, page, phantoms):
    rows = read_list(page, "2 examinations read.", SCANS[0], phantoms["DM_CC"], phantoms["DM_MLO"])
    scan, breast = (rows.filter(has_text=modality) for modality in ("Ultrasound", "Mammogram"))
    scan.click()
    expect(page.locator("#worklist-viewer figcaption")).to_have_text([re.compile("oval.png")])
    with visiting(browser, app[0]) as other:
        expect(read_list(other, "1 examination read.", SCANS[0])).to_have_count(1)
        record(page, "worklist", "2")
        record(other, "worklist", "5")
        expect(other.get_by_label("Saved lists").locator("option")).to_have_count(1)
    breast.click()
    expect(page.locator("#worklist-viewer figure")).to_have_count(2)
    unfold(page.locator("#worklist-result"), "More", "Correct or remove an image")
    side = page.locator(".sorting [data-picture]", has_text="DM_MLO").get_by_label("side")
    side.select_option("R")
    expect(breast.locator("td").nth(1)).to_have_text("RL")
    expect(scan.locator("td").last).to_have_text("2")
    page.locator("#worklist-result").get_by_role("button", name="Undo").click()
    expect(breast.locator("td").nth(1)).to_have_text("L")


def test_a_single_case_keeps_its_opinion_at_another_reading_and_a_reload(page):
    result, _ = read_ultrasound(page, SCANS[0])
    record(page, "ultrasound", "3")
    read_ultrasound(page, SCANS[1])
    expect(result.locator(".opinion")).to_have_count(0)
    read_ultrasound(page, SCANS[0])
    result.get_by_role("button", name="Open that work").click()
    for _ in range(2):
        expect(result.locator(".opinion")).to_contain_text("You gave BI-RADS 3.")
        page.reload()


def test_on_a_space_a_list_expires_and_says_so(browser, tmp_path):
    own = {"SPACE_ID": "a/b", "BREASTCAD_KEEP_MINUTES": "2", "GRADIO_TEMP_DIR": str(tmp_path)}
    with (
        running_app(tmp_path / "log", **TINY, **own) as (address, _),
        visiting(browser, address) as page,
    ):
        expect(page.locator("#top")).to_contain_text("worklists are deleted 2 minutes after")
        read_list(page, "1 examination read", SCANS[0])
        expect(page.locator("#worklist-result .verdict")).to_be_visible()
        store, deadline = Store(next(tmp_path.glob("*/private"))), time.monotonic() + 90
        while any(store.folder.glob("images/*")):
            assert time.monotonic() < deadline
            with store.writing() as database:
                database.execute("UPDATE lists SET used = used - 120")
            time.sleep(0.5)
        # Not one of the case's buttons: a late redraw may have cleared the case already.
        page.get_by_role("button", name="Export CSV").click()
        expect(page.locator("#worklist-table")).to_contain_text("This list has expired")
        expect(page.locator("#worklist-viewer svg")).to_have_count(0)


def test_a_whole_small_study(browser, tmp_path, weights, monkeypatch, capsys):
    monkeypatch.setenv("BREASTCAD_WEIGHTS", TINY["BREASTCAD_WEIGHTS"])
    (tmp_path / "m.csv").write_text(f"file,label\n{SCANS[0]},benign\n{SCANS[1]},malignant\n")
    folder = str(tmp_path / "study")
    create = ["study", "create", str(tmp_path / "m.csv"), "--out", folder, "--readers", "a", "b"]
    assert main(create) == 0
    passwords = dict(line.strip().split(": ") for line in capsys.readouterr().out.splitlines()[1:])
    command = (*APP[:-1], "study", "serve", folder)
    with running_app(tmp_path / "log", command, **TINY) as (address, _):
        for name, password in passwords.items():
            with visiting(browser, address) as page:
                page.get_by_label("username").fill(name)
                page.get_by_label("password").fill(password)
                page.get_by_role("button", name="Login").click()
                result = page.locator("#study-result")
                expect(result).to_contain_text(f"Signed in as {name}")
                for stage in ("unaided", "aided") * 2:
                    expect(result.get_by_role("button", name=f"Record {stage}")).to_be_visible()
                    assert ("%" in result.inner_text()) == (stage == "aided")
                    assert not any(w in page.content() for w in ("oval.png", "irregular.png"))
                    # An undivided 4 waits for its letter, and takes no digit for a category.
                    for key in (
                        ("3", "4", "0", "Enter") if name == "a" else ("4", "a", "4", "0", "Enter")
                    ):
                        page.keyboard.press(key)
                expect(result).to_contain_text("finished all 2 cases")
                expect(page.get_by_label("Second-reader mode")).to_have_count(0)
    assert main(["study", "analyse", folder]) == 0
    assert "Mean of the readers</td><td>0.500" in (tmp_path / "study/report.html").read_text()
    ratings = pd.read_csv(tmp_path / "study/ratings.csv")
    assert len(ratings) == 8 and (ratings.suspicion == 40).all() and ratings.seconds.notna().all()
