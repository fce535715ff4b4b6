"""Late and repeated events, which a browser can't be made to send on cue."""

import csv
import re
import time
from dataclasses import replace

import gradio as gr
import pytest
from gradio.state_holder import StateHolder

import breastcad
from breastcad import disk
from breastcad.calibration.decisions import SPECIFIC
from breastcad.cases import backlog, lists, readings
from breastcad.cases.store import Store
from breastcad.errors import MissingExtraError, ModelError, RefusedError
from breastcad.reading import pipeline, pointer
from breastcad.reading.failure import explain
from breastcad.reading.record import Chances, Finding
from breastcad.reading.renaming import with_file_names
from breastcad.settings import Settings
from breastcad.ui import actions, downloads, scratch, viewer
from breastcad.ui.launch import forget_sent_images
from breastcad.ui.panel import panel_html
from breastcad.ui.worklist import cells, readings_csv, table_html
from tests.export.made_up import cesm, lesion, mark, ultrasound
from tests.lists import (  # noqa: F401
    answer,
    case_of,
    drawn,
    event,
    groups_read,
    service,
    settle,
    source,
    visit,
    worklist,
)

BOTH = ("P1_L_CC.png", "P1_L_MLO.png", "P1_R_CC.png", "P1_R_MLO.png")


def act(tab, action):
    actions.apply(tab.afresh(), action)
    return drawn(tab)


def test_a_late_event_lands_on_its_own_case_or_nowhere(service):
    tab = drawn(worklist(service, "irregular.png", "oval.png"))
    first, second = tab.cases
    late = event(first, "reject", 1)
    for action in (event(second, "open"), late, late):
        tab = act(tab, action)
    assert tab.current.id == second.id and tab.current.reading.call.standing
    assert tab.find(first.id).reading.probabilities is None
    with pytest.raises(RefusedError, match="no longer open"):
        act(worklist(service, "irregular.png"), late)


def test_the_page_asks_again_until_it_has_the_pictures_of_a_case_that_was_just_read(service):
    tab = worklist(service, "irregular.png")
    assert not tab.waiting.count and tab.current.needs_pictures and tab.awaits_more
    assert not drawn(tab).awaits_more


def test_an_event_follows_its_finding_when_a_join_renumbers_it(service):
    tab = worklist(service, "CC")
    four = cesm((mark("CC"),), (mark("MLO"),), (mark("MLO", 120),), (mark("CC", 120),))
    readings.save_edits(service.store, tab.current.id, replace(four, images=four.images[:1]))
    case = tab.afresh().current
    join = event(case, "join", 1, value=event(case, "", 2)["finding"])
    reject_third = event(case, "reject", 3)
    act(tab, join)
    with pytest.raises(RefusedError, match="split or joined"):
        act(tab, join)
    listed = act(tab, reject_third).current.reading.call.findings
    assert [each.finding.rejected for each in listed] == [False, True, False]


def test_until_the_first_opinion_nothing_is_shown_or_edited(service):
    tab = drawn(worklist(service, "oval.png", "irregular.png", blind=True))
    tab = act(tab, reject := event(tab.current, "reject", 1))
    downloads.prepare(tab, reject)
    assert tab.current.reading.call.standing and tab.screen.downloads is None
    assert [patient.name for patient in tab.patients] == ["oval.png", "irregular.png"]
    sent = panel_html(tab) + table_html(tab) + str(viewer.overlays(tab.cases, tab.current))
    assert not any(word in sent for word in ("%", "data-finding", "lagged", "polygon"))
    for row in csv.DictReader(readings_csv(tab).splitlines()):
        filled = {name for name, cell in row.items() if cell}
        assert filled == {"case", "modality", "status", "model", "notice", "schema"}


def test_what_the_reader_types_stays_text(service):
    tab = drawn(worklist(service, "<i> irregular", "<u> oval"))
    tab = act(tab, event(tab.current, "term", 1, name="size", value='"><img src=x>'))
    html = panel_html(tab) + table_html(tab)
    assert "&lt;img" in html and not any(tag in html for tag in ("<img", "<i>", "<u>"))


def test_downloads_match_a_screen_that_changes_while_they_are_prepared(service, monkeypatch):
    tab, written = drawn(worklist(service, "irregular.png", "oval.png")), []
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(service.store.folder))

    def write_slowly(name, readings, reader, folder):
        if not written:
            act(tab, event(tab.current, "reject", 1))
        written.append(readings[0].probabilities)
        return (folder,)

    monkeypatch.setattr(downloads, "write_files", write_slowly)
    downloads.prepare(tab, event(tab.current, ""))
    assert [bool(each) for each in written] == [True, False] and downloads.prepared(tab.afresh())
    other_reader = tab.afresh()
    other_reader.reader = replace(tab.reader, name="Dr Other")
    assert not downloads.prepared(other_reader)
    assert not downloads.prepared(act(tab, event(tab.current, "operating point", value=SPECIFIC)))


def test_the_table_shows_edits_and_the_operating_point(service):
    tab = drawn(worklist(service, "1 irregular", "2 irregular"))
    assert cells(tab.cases[:1]) == ("60%", "4c ⚑", "")
    act(tab, event(tab.cases[1], "operating point", value=SPECIFIC))
    tab = act(tab, event(tab.cases[1], "reject", 1))
    assert [cells([case]) for case in tab.cases] == [("60%", "4c", ""), ("none", "–", "edited")]


def test_a_patient_has_one_row_one_hanging_and_one_report(service):
    tab = drawn(worklist(service, *BOTH, "P1 left oval.png", "irregular.png", blind=True))
    assert [len(patient.cases) for patient in tab.patients] == [3, 1]
    assert "<td>R<br>L<br>L</td><td>CESM<br>CESM<br>Ultrasound</td>" in table_html(tab)
    hanging = viewer.images_html(tab.hung_with(tab.current))
    assert sorted(BOTH, key=hanging.index) == [BOTH[2], BOTH[0], BOTH[3], BOTH[1]]
    assert hanging.count('class="flipped"') == 2  # the phantom faces as a left breast does

    answer(tab, BOTH[2], "2")
    tab = drawn(tab)
    assert list(viewer.overlays(tab.hung_with(tab.current), None)["layers"]) == [tab.current.id]
    assert "<pre" not in panel_html(tab) and tab.neighbour(1).id == case_of(tab, BOTH[0]).id
    answer(tab, BOTH[0], "5")
    answer(tab, "P1 left oval.png", "3")
    report = panel_html(tab := drawn(tab)).split("<pre")[1]
    assert report.count("RECOMMENDATION") == 1 and report.count("CESM, right breast:") == 2
    assert "Tissue diagnosis. (BI-RADS 5: CESM, left breast.)" in report
    assert "1 of 2 patients" in panel_html(tab) and tab.neighbour(1).reading.case == "irregular.png"


def test_the_next_case_is_ready_before_it_is_asked_for(service):
    (tab := worklist(service, "irregular.png", "oval.png")).load_open_and_next()
    deadline = time.monotonic() + 30
    while tab.afresh().neighbour(1).needs_pictures:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_an_instance_removes_only_the_folders_of_dead_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    monkeypatch.setenv("BREASTCAD_KEEP_MINUTES", "0.001")
    living, dead = (tmp_path / f"breastcad-uploads-{name}" for name in ("living", "dead"))
    for folder in (living, dead):
        (folder / "served").mkdir(parents=True)
        (folder / "served/a.png").touch()
    with disk.exclusive(living / "lock", ""), scratch.expiring_folder(Settings.from_environment()):
        own, deadline = scratch.new_folder(), time.monotonic() + 30
        while own.exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)
    assert list(tmp_path.iterdir()) == [living] and (living / "served/a.png").exists()


def test_a_late_thread_does_not_bring_the_private_folder_back(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    with scratch.expiring_folder(Settings.from_environment()) as private:
        (store := Store(private)).tidy()
    for late in (store.tidy, scratch.new_folder):
        with pytest.raises(disk.DiskError):
            late()
    assert not any(tmp_path.iterdir())


def test_gradio_keeps_no_copy_of_the_images_that_it_sent():
    with gr.Blocks() as blocks:
        html = gr.HTML()
    (holder := StateHolder()).set_blocks(blocks)
    holder["page"]._update_value_in_config(html._id, "the image")
    assert "the image" in str(holder["page"].config_values)
    forget_sent_images(blocks)
    assert "the image" not in str(holder["page"].config_values)


def test_the_same_box_twice_is_one_finding(phantoms):
    box = (20.0, 380.0, 70.0, 430.0)
    once, number = pointer.point_at(breastcad.read_ultrasound(phantoms["oval"]), "oval.png", box)
    assert pointer.point_at(once, "oval.png", box) == (once, number)


def test_remedies_and_exceptions_go_to_the_log_alone(caplog):
    assert explain(ModelError("There is no model.", "Run: python -m x")) == "There is no model."
    assert "pip" not in explain(MissingExtraError("highdicom", "pacs"))
    assert "Error" not in explain(KeyError("private name"))
    log = caplog.text
    assert "python -m x" in log and "pip" in log and "KeyError" in log and "private" not in log


def test_a_worklist_is_read_again_by_a_chosen_model_and_back_without_loss(service, monkeypatch):
    made_up = pipeline.read_group

    def read_group(images, settings, heatmaps=True):
        return replace(made_up(images, settings), model_name=(*settings.model, "default")[0])

    def choose(name):
        backlog.read_all_again(service.store, lists.choose_model(service.store, tab.stored, name))
        settle(service)
        return tab.afresh().current.reading

    monkeypatch.setattr(pipeline, "read_group", read_group)
    tab = worklist(service, "irregular.png")
    answer(tab, "irregular.png", "4b")
    actions.apply(tab, event(tab.current, "reject", 1))
    other = choose("other")
    assert (other.model, other.first_opinion, len(other.marks)) == ("other", "4b", 1)
    back = choose("")
    assert (back.model, back.first_opinion, len(back.marks)) == ("default", "4b", 0)
    assert len(choose("other").marks) == 1 and len(tab.afresh().cases) == 1


def test_a_saved_case_still_opens_if_todays_guard_would_refuse_its_image(service, monkeypatch):
    def refuse(*_):
        raise RefusedError("It is too small to judge.")

    tab = worklist(service, "irregular.png")
    monkeypatch.setattr("breastcad.cases.pictures.identify", refuse)
    case = drawn(tab).current
    assert len(case.reading.pictures) == 1 and case.reading.marks and not case.is_damaged


def shown_with(service, *findings):
    tab = worklist(service, "irregular.png")
    made = with_file_names(ultrasound(*findings), {"a.png": "irregular.png"})
    made = replace(made, images=tab.current.reading.images)
    readings.save_edits(service.store, tab.current.id, made)
    return drawn(tab)


def top_of(tab):
    """The panel's words, above its findings."""
    return " ".join(re.sub("<[^>]*>", " ", panel_html(tab).split("<ol")[0]).split())


def test_the_panel_gives_one_verdict_and_keeps_the_operating_point_in_its_settings(service):
    tab = shown_with(service, lesion(0.13))
    assert "BI-RADS 4b 13% malignant" in top_of(tab)
    assert top_of(tab).endswith("normal 1% benign 86% malignant 13%")
    above, settings = panel_html(tab).split("<summary>Settings")
    assert "lagged" not in above and "Operating point" in settings
    assert ">high sensitivity<" in settings and ">98%" not in settings


def test_the_panel_offers_to_confirm_a_possible_finding(service):
    tab = shown_with(service, Finding((mark(),), 0.25, Chances(0.2, 0.16)))
    assert "Look here if this is a lesion: 80% malignant" in top_of(tab)
    assert "BI-RADS" not in top_of(tab) and 'data-verb="confirm"' in panel_html(tab)
    assert cells(tab.cases) == ("possible", "look here deferred", "")
    tab = act(tab, event(tab.current, "confirm", 1))
    assert "BI-RADS 4c 80% malignant" in top_of(tab)
    assert cells(tab.cases) == ("80%", "4c ⚑", "edited")
    assert cells(act(tab, event(tab.current, "unconfirm", 1)).cases)[0] == "possible"


def test_with_nothing_marked_the_panel_shows_no_number_and_invites_pointing(service):
    tab = shown_with(service)
    assert "Nothing is marked. That excludes nothing. To have any place" in top_of(tab)
    assert not {"%", "±"} & set(top_of(tab)) and cells(tab.cases)[0] == "no mark"
