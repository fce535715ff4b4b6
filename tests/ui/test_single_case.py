"""Opening files and adding views in the Ultrasound and CESM tabs, without a browser."""

from dataclasses import replace

import pytest

from breastcad.cases import pictures
from breastcad.cases.examples import Examples
from breastcad.cases.lists import Purpose
from breastcad.errors import RefusedError
from breastcad.imaging.scan import View
from breastcad.reading import pipeline
from breastcad.ui import actions, single_case
from breastcad.ui.panel import panel_html
from tests.export.made_up import bare_spot, lesion, mark
from tests.lists import answer, drawn, event, groups_read, service, uploaded, visit  # noqa: F401


@pytest.fixture
def tab(service):
    return visit(service, purpose=Purpose.ULTRASOUND)


@pytest.fixture
def given(tmp_path):
    (tmp_path / "empty.png").touch()
    return lambda *names: [
        path
        for name in names
        for path in ([str(tmp_path / name)] if "empty" in name else uploaded(tmp_path, name))
    ]


def settled(tab):
    single_case.read_what_was_asked(tab)
    return drawn(tab)


def files_of(tab):
    return [[image.file for image in case.reading.images] for case in tab.cases]


def test_a_case_keeps_its_opinion_through_other_uploads(tab, given, service):
    def read(*names):
        single_case.ask_to_open(tab, given(*names))
        return {case.reading.case: case.reading.first_opinion for case in settled(tab).cases}

    read("oval.png", "irregular.png")
    answer(tab, "oval.png", "3")
    assert read("oval.png", "irregular.png") == {"oval.png": "3", "irregular.png": None}
    assert read("irregular.png") == {"irregular.png": None}
    assert read("oval.png") == {"oval.png": "3"}
    assert visit(service, purpose=Purpose.ULTRASOUND).current.reading.first_opinion == "3"


def test_the_last_drop_wins_and_a_view_waits_for_its_case(tab, given):
    single_case.ask_to_open(tab, given("irregular.png"))
    single_case.ask_to_open(tab, given("oval.png", "2 irregular.png"))
    single_case.ask_to_add(tab, given("oval, across.png"))
    assert tab.afresh().current is None and "Reading…" in panel_html(tab.afresh())
    assert files_of(settled(tab)) == [["oval.png"], ["2 irregular.png", "oval, across.png"]]


@pytest.mark.parametrize(("blind", "first"), [(False, "irregular.png"), (True, "oval.png")])
def test_several_results_open_on_the_worst_unless_that_is_a_hint(blind, first, service, given):
    tab = visit(service, blind=blind, purpose=Purpose.ULTRASOUND)
    single_case.ask_to_open(tab, given("oval.png", "irregular.png"))
    assert (tab := settled(tab)).current.reading.case == first
    assert ("60% ⚑" in panel_html(tab)) != blind


def test_a_file_that_was_not_read_is_told_beside_every_result(tab, given):
    single_case.ask_to_open(tab, given("empty.png", "oval.png"))
    told = panel_html(tab := settled(tab))
    assert tab.current.reading.case == "oval.png"
    assert "1 of 2 files was not read. empty.png: the file is empty" in told


@pytest.mark.parametrize(
    ("name", "cause"), [("empty.png", "file is empty"), ("right oval.png", "another side")]
)
def test_a_view_that_cannot_be_added_changes_nothing(name, cause, tab, given):
    single_case.ask_to_open(tab, given("left oval.png"))
    before = settled(tab).current.id
    single_case.ask_to_add(tab, given(name))
    assert (tab := settled(tab)).current.id == before and list(tab.files) == ["left oval.png"]
    assert cause in panel_html(tab)


def test_a_readers_own_image_never_joins_an_example(tab, given, service, tmp_path):
    tab.examples = Examples(service.settings.model_copy(update={"data": None}), tmp_path)
    single_case.greet(tab)
    assert files_of(tab := settled(tab)) == [["phantom-irregular.png"]]
    single_case.ask_to_add(tab, given("oval.png"))
    assert files_of(tab := settled(tab)) == [["oval.png"]]
    single_case.close(tab)
    single_case.greet(tab.afresh())
    assert settled(tab).current is None


def test_both_breasts_must_be_one_patients(service, given):
    tab = visit(service, purpose=Purpose.CESM)
    single_case.ask_to_open(tab, given("P1_L_CC.png", "P1_R_CC.png"))
    single_case.ask_to_add(tab, given("P1_L_MLO.png"), View.MLO)
    single_case.ask_to_add(tab, given("P2_R_MLO.png"), View.MLO)
    assert sorted(files_of(tab := settled(tab))) == [
        ["P1_L_CC.png", "P1_L_MLO.png"],
        ["P1_R_CC.png"],
    ]
    assert "different patients" in panel_html(tab)


@pytest.mark.parametrize("typed", ["", "ten", "0", "-5", "nan", "inf", "9000"])
def test_a_scale_that_cannot_be_right_is_refused(typed, tab, given):
    single_case.ask_to_open(tab, given("oval.png"))
    tab = settled(tab)
    with pytest.raises(RefusedError, match=r"not a number|can't be"):
        actions.apply(tab, event(tab.current, "scale", picture=0, pixels=100, value=typed))
    actions.apply(tab, event(tab.current, "scale", picture=0, pixels=100, value="12,5 mm"))
    assert tab.afresh().current.reading.reader_scales == {"oval.png": 0.125}


def panel_of(tab, given, monkeypatch, *found):
    read = pipeline.read_group
    for module in (pipeline, pictures):
        monkeypatch.setattr(
            module, "read_group", lambda *a, **k: replace(read(*a, **k), candidates=found)
        )
    single_case.ask_to_open(tab, given("oval.png"))
    return panel_html(settled(tab))


def test_a_case_opens_on_its_most_suspicious_finding(tab, given, monkeypatch):
    found = (replace(lesion(p), marks=(mark("oval.png", x),)) for p, x in ((0.03, 50), (0.08, 150)))
    html = panel_of(tab, given, monkeypatch, *found)
    assert tab.afresh().current.selected.number == 2
    assert "BI-RADS 4a</span> <b>8% malignant" in html and "flagged" not in html


def test_an_unmarked_image_is_put_in_no_category(tab, given, monkeypatch):
    html = panel_of(tab, given, monkeypatch, replace(bare_spot(), pointed=False))
    assert "Nothing is marked" in html and 'class="verdict"' not in html
