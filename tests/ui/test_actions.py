"""Late and repeated events, which a browser can't be made to send on cue."""

import csv
from dataclasses import replace

import pytest

import breastcad
from breastcad.batch.cases import Case, read_case
from breastcad.calibration.decisions import SENSITIVE, SPECIFIC
from breastcad.errors import MissingExtraError, ModelError, RefusedError
from breastcad.imaging.collect import Source
from breastcad.reading import edits, pointer
from breastcad.ui import actions, downloads
from breastcad.ui.failures import explain
from breastcad.ui.open_cases import OpenCase, OpenCases, finding_key
from breastcad.ui.panel import panel_html
from breastcad.ui.viewer import overlays
from breastcad.ui.worklist import Entry, Worklist
from tests.export.made_up import cesm, lesion, mark, ultrasound


def holding(*readings):
    tab = OpenCases()
    tab.hold([OpenCase(reading, similar="") for reading in readings])
    tab.current = tab.cases[0]
    return tab


def event(case, verb, number=None, **more):
    finding = number and finding_key(case.reading.call.findings[number - 1])
    return {"case": case.id, "verb": verb, "finding": finding, **more}


def test_a_late_event_lands_on_its_own_case_or_nowhere():
    tab = holding(ultrasound(lesion(0.6)), ultrasound(lesion(0.8)))
    first, second = tab.cases
    late = event(first, "reject", 1)
    for action in (event(second, "open"), late, late):
        actions.apply(tab, action, False)
    assert tab.current is second and second.reading.call.standing
    assert first.reading.probabilities is None
    assert "Restore" in panel_html(tab, first, False, True)

    tab.hold([other := OpenCase(ultrasound(lesion(0.6)))])
    with pytest.raises(RefusedError, match="no longer open"):
        actions.apply(tab, late, False)
    assert other.reading.call.standing


def test_an_event_follows_its_finding_when_a_join_renumbers_it():
    tab = holding(cesm((mark("CC"),), (mark("MLO"),), (mark("MLO", 120),), (mark("CC", 120),)))
    case = tab.current
    join = event(case, "join", 1, value=event(case, "", 2)["finding"])
    reject_third = event(case, "reject", 3)
    actions.apply(tab, join, False)
    with pytest.raises(RefusedError, match="split or joined"):
        actions.apply(tab, join, False)
    actions.apply(tab, reject_third, False)
    assert [each.finding.rejected for each in case.reading.call.findings] == [False, True, False]


def test_until_the_first_opinion_nothing_is_shown_or_edited_and_it_is_recorded_once():
    tab = holding(ultrasound(lesion(0.6, shape="irregular")))
    case, before = tab.current, tab.current.reading
    actions.apply(tab, event(case, "reject", 1), True)
    downloads.prepare(tab, case.id, True)
    html = panel_html(tab, case, True, True)
    assert case.reading is before and tab.downloads is None
    assert not any(word in html for word in ("%", "irregular", "data-finding", "lagged"))
    for category in ("3", "5"):
        actions.apply(tab, event(case, "opinion", name="first", value=category), True)
    assert (case.reading.first_opinion, case.reading.final_opinion) == ("3", None)


def test_what_the_reader_types_stays_text():
    tab = holding(ultrasound(lesion(0.6), case="<i>"), ultrasound(case="<u>"))
    actions.apply(tab, event(tab.current, "term", 1, name="size", value='"><img src=x>'), False)
    html = panel_html(tab, tab.current, False, True)
    assert "&lt;img" in html and not any(tag in html for tag in ("<img", "<i>", "<u>"))


def test_downloads_match_a_screen_that_changes_while_they_are_prepared(monkeypatch, tmp_path):
    tab, written = holding(ultrasound(lesion(0.6)), ultrasound()), []
    case = tab.current

    def write_slowly(reading, reader):
        if not written:
            actions.apply(tab, event(case, "reject", 1), False)
        written.append(reading)
        return (tmp_path,)

    monkeypatch.setattr(downloads, "write_files", write_slowly)
    downloads.prepare(tab, case.id, False)
    assert len(written) == 2 and written[-1] is case.reading and tab.matching_downloads()
    for change in ({"reader": "Dr Other"}, {"current": tab.cases[1]}):
        assert not replace(tab, **change).matching_downloads()
    tab.choose_point(SENSITIVE)
    assert not tab.matching_downloads()


def test_the_signed_map_is_worked_out_once_for_a_finding(monkeypatch):
    asked, case = [], OpenCase(ultrasound(lesion(0.6), lesion(0.5, x=120)))
    monkeypatch.setattr(pointer, "evidence_of", lambda _, number: asked.append(number) or {})
    for number in (1, 2, 1, 2):
        case.select(number)
        case.reading = edits.set_term(case.reading, number, "shape", "round")
        overlays(case)
    assert asked == [1, 2]


def test_the_worklist_shows_edits_and_the_operating_point():
    tab = holding(ultrasound(lesion(0.6), case="a"), ultrasound(lesion(0.8), case="b"))
    worklist = Worklist(entries=[Entry(case, ()) for case in tab.cases])
    assert worklist.table(False)[1] == ["1. a", "60%", "4c, flagged", ""]
    actions.apply(tab, event(tab.cases[1], "operating point", value=SPECIFIC), False)
    actions.apply(tab, event(tab.cases[1], "reject", 1), False)
    assert worklist.table(False) == [["1. a", "60%", "4c", ""], ["2. b", "none", "–", "edited"]]
    assert worklist.entry_of("1. of an earlier list") is None
    for row in csv.DictReader(worklist.csv(True).splitlines()):
        filled = {name for name, cell in row.items() if cell}
        assert filled == {"case", "modality", "status", "model", "notice", "schema"}


def test_a_worklist_entry_keeps_its_edits_without_its_pictures(phantoms, tmp_path):
    (path := tmp_path / "a.png").write_bytes(phantoms["irregular"].read_bytes())
    files = (Source(path, "a.png"),)
    entry = Entry.of(edits.set_field(read_case(Case(files))[0], "side", "left"), files)
    entry.load_pictures()
    assert entry.case.reading.heatmaps and entry.case.reading.reader_fields == {"side": "left"}
    entry.drop_pictures()
    path.unlink()
    entry.load_pictures()
    assert "expired" in entry.case.no_pictures and entry.case.reading.probabilities


def test_the_same_box_twice_is_one_finding(phantoms):
    box = (20.0, 380.0, 70.0, 430.0)
    once, number = pointer.point_at(breastcad.read_ultrasound(phantoms["oval"]), "oval.png", box)
    assert pointer.point_at(once, "oval.png", box) == (once, number)


def test_remedies_and_exceptions_go_to_the_log_alone(capsys):
    assert explain(ModelError("There is no model.", "Run: python -m x")) == "There is no model."
    assert "pip" not in explain(MissingExtraError("highdicom", "pacs"))
    assert "Error" not in explain(KeyError("private name"))
    log = capsys.readouterr().err
    assert "python -m x" in log and "pip" in log and "KeyError" in log and "private" not in log
