"""An examination in the store: whose it is, what can be undone, and its priors."""

import csv
import re
from dataclasses import replace
from unittest import mock

import pytest

from breastcad.cases import backlog, intake, priors
from breastcad.cases.store import lists
from breastcad.errors import RefusedError
from breastcad.export.report import change_of
from breastcad.imaging.gather.collect import Source
from breastcad.imaging.load import load_scan
from breastcad.reading import pipeline
from breastcad.reading.examination.work import Linked, Prior
from breastcad.ui.views import viewer
from breastcad.ui.views.panel import panel_html
from breastcad.ui.views.strip import strip_html
from breastcad.ui.views.worklist import table_html
from tests.desk import desk
from tests.export.made_up import cesm, mark
from tests.forms import mammogram
from tests.lists import (
    act,
    act_on,
    answer,
    case_of,
    cases_in,
    correct,
    csv_of,
    drawn,
    event,
    settle,
    source,
    worklist,
)

BREAST = ("P1_L_CC.png", "P1_L_MLO.png")


def add(tab, *sources):
    intake.add(tab.store, tab.afresh().stored, sources)
    settle(tab.service)
    return tab.afresh()


def sorted_as(tab):
    return sorted(sorted(each.saved.files) for each in tab.afresh().examinations())


def results(tab):
    return sorted((case.reading.to_dict() for case in cases_in(tab)), key=lambda x: x["case"])


def signing(tab, name):
    """What the page's Sign button sends."""
    panel = panel_html(act_on(tab, name, "open"))
    return event(case_of(tab, name), "sign", value=re.search(r'"sign" value="(\w+)"', panel)[1])


def test_another_womans_files_of_the_same_names_are_another_examination(service):
    answer(tab := worklist(service, "RCC.png", "RMLO.png"), "RCC.png", "1")
    tab = add(tab, replace(source("MLO"), name="RCC.png"), replace(source("CC"), name="RMLO.png"))
    assert sorted_as(tab) == [["RCC.png", "RMLO.png"], ["RCC.png (2)", "RMLO.png (2)"]]
    assert case_of(tab, "RCC.png (2)").breast.unanswered
    assert "same names were added before" in panel_html(act_on(tab, "RCC.png (2)", "open"))


def test_naming_a_strays_patient_joins_her_row_and_reaches_the_export(service):
    tab = correct(worklist(service, "day/P101_L_CC.png", "oval.png"), "oval.png", "patient", "P101")
    rows = list(csv.DictReader(csv_of(tab).splitlines()))
    assert len(tab.rows) == 1 and {(x["patient"], x["examination"]) for x in rows} == {
        ("P101", tab.rows[0].saved.id)
    }
    assert len(act_on(tab, "oval.png", "undo").rows) == 2


def test_work_survives_an_added_view_a_correction_and_another_model(service, monkeypatch):
    def read_group(images, settings, heatmaps=True):
        return replace(made_up(images, settings), model_name=(*settings.model, "default")[0])

    made_up = pipeline.read_group
    monkeypatch.setattr(pipeline, "read_group", read_group)
    answer(tab := worklist(service, BREAST[0]), BREAST[0], "2")
    first = act_on(tab, BREAST[0], "reject", 1).current.evidence.id
    act_on(tab, BREAST[0], "field", name="density", value="C")
    act_on(add(tab, source(BREAST[1])), BREAST[0], "side", value="R")
    backlog.read_all_again(service.store, lists.change(service.store, tab.stored, model="new").id)
    (case,) = cases_in(drawn(tab))
    result = case.reading.to_dict()
    assert [result[key] for key in ("model", "side", "density")] == ["new", "R", "C"]
    assert result["opinion"]["first"] == "2" and result["findings"][0]["by_reader"] == ["rejected"]
    with service.store.reading() as database:  # only the reading behind the opinion is kept
        assert [row[0] for row in database.execute("SELECT id FROM evidence WHERE superseded")] == [
            first
        ]


def test_everything_can_be_undone_and_redone(service):
    tab = drawn(
        worklist(service, *BREAST, "P1 left oval.png", "P1 left irregular.png", "irregular.png")
    )
    states = [results(tab)]
    for file, verb, number, more in (
        ("P1 left oval.png", "join all", None, {}),
        ("P1 left oval.png", "category", 2, {"value": "4b"}),
        (BREAST[1], "remove", None, {}),
        (BREAST[0], "merge", None, {"value": case_of(tab, "irregular.png").id}),
        ("irregular.png", "correct", None, {"name": "side", "value": "R"}),
        ("P1 left oval.png", "part", None, {}),
    ):
        act_on(tab, file, verb, number, **more)
        settle(service)
        assert results(tab) not in states
        states.append(results(tab))
    for verb, expected in (("undo", states[-2::-1]), ("redo", states[1:])):
        for state in expected:
            act_on(tab, BREAST[0], verb)
            settle(service)
            assert results(tab) == state


def test_an_opinion_is_not_recorded_on_images_that_the_page_did_not_show(service):
    tab = drawn(worklist(service, "P1 left oval.png"))
    late = event(tab.current, "opinion", name="first", value="2")
    with pytest.raises(RefusedError, match="just changed"):
        act(add(tab, source("P1 left irregular.png")), late)


def test_a_report_is_signed_only_as_the_page_showed_it_with_any_text_just_typed(service):
    answer(tab := worklist(service, "oval.png"), "oval.png", "5")
    late = signing(tab, "oval.png")
    with pytest.raises(RefusedError, match="just changed"):
        act(act_on(tab, "oval.png", "reject", 1), late)
    act_on(tab, "oval.png", "undo")
    report = panel_html(
        act(act_on(tab, "oval.png", "write", name="Indication", value="Lump"), late)
    )
    assert "Signed by Dr A" in report and "Not signed" not in report


def test_a_view_that_comes_after_the_opinion_is_hidden_until_it_is_given_again(service):
    answer(tab := worklist(service, BREAST[0], blind=True), BREAST[0], "2")
    answer(tab, BREAST[0], "1", stage="final")
    assert not case_of(drawn(tab), BREAST[0]).hidden
    assert case_of(tab := add(tab, source(BREAST[1])), BREAST[0]).hidden
    assert "You gave BI-RADS 1 before images were added" in panel_html(drawn(tab))
    answer(tab, BREAST[0], "1")
    (breast,) = case_of(tab, BREAST[0]).examination.saved.call.breasts
    assert not breast.unanswered and breast.opinions[-1].model_seen
    assert breast.summaries[0].opinion.first == "2"


def test_joining_keeps_both_reports_text_and_never_two_signatures(service):
    tab = worklist(service, "oval.png", "irregular.png", "2 oval.png")
    for name in ("oval.png", "irregular.png", "2 oval.png"):
        answer(tab, name, "4a")
        act_on(tab, name, "write", name="Indication", value=f"Of {name[0]}.")
    for name in ("irregular.png", "2 oval.png"):
        act(tab, signing(tab, name))
    with pytest.raises(RefusedError, match="signed report"):
        act_on(tab, "2 oval.png", "merge", value=case_of(tab, "irregular.png").id)
    act_on(tab, "oval.png", "merge", value=case_of(tab, "irregular.png").id)
    report = panel_html(act_on(tab, "oval.png", "open"))
    assert "Signed by Dr A" in report and "Indication, now: Of o." in report


@pytest.fixture
def visit_on(phantoms, tmp_path):
    def made(date, who="Test^One"):
        tags = {
            "PatientID": "7",
            "PatientName": who,
            "StudyDate": date,
            "PatientBirthDate": "19700315",
        }
        pixels = load_scan(phantoms["CM_CC"]).pixels
        path = mammogram(
            pixels, tmp_path / f"{date}{who[0]}", "CC", "L", StudyInstanceUID=f"1.{date}", **tags
        )
        return Source(path, path.name)

    return made


def test_priors_are_listed_by_date_hang_beside_and_give_the_change(service, visit_on):
    add(worklist(service, "oval.png"), visit_on("20210301"), visit_on("20220301", "Other^Two"))
    tab = add(worklist(service, "oval.png"), visit_on("20240301"), visit_on("20250301"))
    tab = act_on(tab, "20250301T", "open")
    assert [each.date for each in tab.priors] == ["2024-03-01", "2021-03-01"]
    assert "ID 7 · 54 years · 2025-03-01" in panel_html(tab) and "Prior of 2021" in strip_html(tab)
    (earlier,) = (prior := tab.priors[0]).saved.call.lesions
    tab = act_on(tab, "20250301T", "prior", value=prior.cases[0].id)
    assert "Prior of 2024-03-01: Left CC" in viewer.images_html(tab.hung)
    act_on(tab, "20250301T", "link", 1, value=f"{prior.saved.id} {earlier.key}")
    act_on(tab, "20240301T", "term", 1, name="size", value="6 mm")
    assert "6 mm 12 months earlier, and 12 mm now (+6 mm, +100%)" in panel_html(drawn(tab))
    # The prior's lesion is in the left breast.
    assert "months earlier" not in panel_html(correct(tab, "20250301T", "side", "R"))


def test_two_women_who_are_joined_by_hand_are_warned_of_until_they_are_parted(service, visit_on):
    tab = add(worklist(service), visit_on("20250301"), visit_on("20250301", "Other^Two"))
    assert "Other Two 2025-03-01 (another patient)" in panel_html(act_on(tab, "20250301T", "open"))
    act_on(tab, "20250301T", "merge", value=case_of(tab, "20250301O").id)
    assert panel_html(drawn(tab)).count("although their patients&#39; names differ") == 2
    act_on(tab, "20250301T", "undo")
    assert "although" not in panel_html(drawn(tab))


def test_joining_all_at_once_says_so_if_one_is_another_womans(service, visit_on):
    days = visit_on("20250301"), visit_on("20240301"), visit_on("20250301", "Other^Two")
    tab = act_on(add(worklist(service), *days), "20250301T", "open")
    assert "All 2 others (another patient)" in panel_html(tab)


def test_a_mammograms_lesion_is_compared_in_the_views_that_show_it_both_times():
    cc, mlo = (replace(mark(view), size_mm=(mm, 5)) for view, mm in (("CC", 30), ("MLO", 20)))
    earlier = desk(cesm((cc, mlo)))
    before = mock.Mock(id="then", fact=lambda _: "")
    now = earlier.then(Linked(earlier.lesion(1).places, Prior("then", earlier.lesion(1).places[0])))
    kept, parted = now.split(1).breast.lesions
    assert kept.prior and not parted.prior
    linked = replace(kept, prior=priors.as_prior(before, earlier.lesion(1), kept))
    (view,) = kept.views
    assert change_of(linked, "").startswith(f"on {view}") and "unchanged" in change_of(linked, "")


def test_a_space_shows_no_patient(service, visit_on):
    service.settings = service.settings.model_copy(update={"space": "a/b"})
    tab = act_on(add(worklist(service, "oval.png"), visit_on("20250301")), "20250301T", "open")
    assert not any(
        word in panel_html(tab) + csv_of(tab) for word in ("Test One", "years", "2025-03")
    )


def test_no_value_from_a_header_reaches_a_table(service, visit_on):
    tab = add(worklist(service, "oval.png"), replace(visit_on("20250301"), name="scan"))
    answer(tab, "scan", "4a")
    for name in ("worklist.csv", "opinions.csv"):
        rows = list(csv.DictReader((text := csv_of(tab, name)).splitlines()))
        assert {row["patient"] for row in rows} == {""}
        assert not any(word in text for word in ("Test", "2025-03", "202503", "1970"))


def test_a_patients_name_stays_text(service):
    tab = drawn(correct(worklist(service, "oval.png"), "oval.png", "patient", "<Smith>"))
    assert tab.examination.title == "<Smith>"
    for html in (panel_html(tab), table_html(tab)):
        assert "<Smith>" not in html and "&lt;Smith&gt;" in html
