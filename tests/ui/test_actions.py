"""Late and repeated events, which a browser can't be made to send on cue."""

import csv
import re
import time
from dataclasses import replace
from unittest import mock

import gradio as gr
import pytest
from gradio.state_holder import StateHolder

from breastcad import disk
from breastcad.calibration.decisions import SPECIFIC
from breastcad.cases.store.connection import Store
from breastcad.errors import MissingExtraError, ModelError, RefusedError
from breastcad.reading import pipeline
from breastcad.reading.failure import explain
from breastcad.reading.result.record import Classification, Finding, Probabilities
from breastcad.settings import Settings
from breastcad.ui.actions import comparing, downloads, on_lists
from breastcad.ui.launch import forget_sent_images
from breastcad.ui.server import scratch
from breastcad.ui.state import loading, open_list
from breastcad.ui.views import viewer
from breastcad.ui.views.panel import panel_html
from breastcad.ui.views.worklist import lines_of, table_html
from tests.export.made_up import cesm, lesion, mark, ultrasound
from tests.lists import (
    act,
    act_on,
    answer,
    case_of,
    cases_in,
    csv_of,
    drawn,
    event,
    report_of,
    visit,
    words_of,
    worklist,
)
from tests.pacs.peers import until

BOTH = ("P1_L_CC.png", "P1_L_MLO.png", "P1_R_CC.png", "P1_R_MLO.png")


def cells(tab):
    return [line[2:] for own in tab.afresh().examinations() for line in lines_of(own)]


def test_a_late_event_lands_on_its_own_case_or_nowhere(service):
    tab = drawn(worklist(service, "irregular.png", "oval.png"))
    first, second = cases_in(tab)
    late = event(first, "reject", 1)
    for action in (event(second, "open"), late, late):
        tab = act(tab, action)
    assert tab.current.id == second.id and tab.current.reading.call.standing
    assert case_of(tab, "irregular.png").reading.probabilities is None
    with pytest.raises(RefusedError, match="no longer open"):
        act(worklist(service, "irregular.png"), late)


def test_the_page_asks_again_until_it_has_the_pictures_of_a_case_that_was_just_read(service):
    tab = worklist(service, "irregular.png")
    assert not tab.totals.waiting and tab.current.needs_pictures and tab.awaits_more
    assert not drawn(tab).awaits_more


def test_an_event_follows_its_finding_when_a_join_renumbers_it(service, monkeypatch):
    four = cesm((mark("CC"),), (mark("MLO"),), (mark("MLO", 120),), (mark("CC", 120),))
    monkeypatch.setattr(pipeline, "read_group", lambda *_, **__: four)
    case = (tab := worklist(service, "CC", "MLO")).current
    join = event(case, "join", 1, value=event(case, "", 2)["finding"])
    reject_third = event(case, "reject", 3)
    act(tab, join)
    with pytest.raises(RefusedError, match="split or joined"):
        act(tab, join)
    listed = act(tab, reject_third).current.reading.call.findings
    assert [each.finding.rejected for each in listed] == [False, True, False]


def test_until_the_first_opinion_nothing_is_shown_or_edited(service):
    tab = drawn(worklist(service, "oval.png", "irregular.png", blind=True))
    with pytest.raises(RefusedError, match="own category first"):
        act(tab, reject := event(tab.current, "reject", 1))
    downloads.prepare(tab, reject)
    assert tab.current.reading.call.standing and tab.screen.downloads is None
    assert [each.title for each in tab.rows] == ["oval.png", "irregular.png"]
    sent = panel_html(tab) + table_html(tab) + str(viewer.overlays(cases_in(tab), tab.current))
    assert not any(word in sent for word in ("%", "data-finding", "lagged", "polygon"))
    for row in csv.DictReader(csv_of(tab).splitlines()):
        filled = {name for name, cell in row.items() if cell}
        assert filled == {"case", "modality", "status", "model", "notice", "schema", "examination"}


def test_what_the_reader_types_stays_text(service):
    tab = drawn(worklist(service, "<i> irregular", "<u> oval"))
    tab = act(tab, event(tab.current, "term", 1, name="size", value='"><img src=x>'))
    html = panel_html(tab) + table_html(tab)
    assert "&lt;img" in html and not any(tag in html for tag in ("<img", "<i> ", "<u>"))


def test_downloads_match_a_screen_that_changes_while_they_are_prepared(service, monkeypatch):
    tab, written = drawn(worklist(service, "irregular.png", "oval.png")), []
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(service.store.folder))

    def write_slowly(_, own, named, folder):
        if not written:
            act(tab, event(tab.current, "reject", 1))
        written.append(own.saved.call.results[0].probabilities)
        return (folder,)

    monkeypatch.setattr(downloads, "write_files", write_slowly)
    downloads.prepare(tab, event(tab.current, ""))
    assert [bool(each) for each in written] == [True, False] and downloads.prepared(tab.afresh())
    assert not downloads.prepared(act(tab, event(tab.current, "operating point", value=SPECIFIC)))


@pytest.mark.parametrize("ticked", [True, False])
def test_a_pdf_names_the_patient_as_the_tick_last_stood(ticked, service, monkeypatch):
    tab, named = drawn(worklist(service, "irregular.png")), []
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(service.store.folder))
    act(tab, event(tab.current, "name in pdf", value="on" if ticked else ""))

    def write_slowly(_, own, is_named, folder):
        act(tab, event(tab.current, "name in pdf", value="" if ticked else "on"))
        named.append(is_named)
        return (folder,)

    monkeypatch.setattr(downloads, "write_files", write_slowly)
    downloads.prepare(tab, event(tab.current, ""))
    assert named == [ticked, not ticked]


def test_the_table_shows_edits_and_the_operating_point(service):
    tab = drawn(worklist(service, "1 irregular", "2 irregular"))
    assert cells(tab)[0] == ("60%", "⚑ 4c", "")
    act(tab, event(cases_in(tab)[1], "operating point", value=SPECIFIC))
    tab = act(tab, event(cases_in(tab)[1], "reject", 1))
    assert cells(tab) == [("60%", "4c", ""), ("none", "–", "edited")]


def test_a_patient_has_one_row_one_hanging_and_one_report(service):
    tab = drawn(worklist(service, *BOTH, "P1 left oval.png", "irregular.png", blind=True))
    assert [len(each.cases) for each in tab.rows] == [3, 1]
    assert "<td>R<br>L<br>L</td><td>CESM<br>CESM<br>Ultrasound</td>" in table_html(tab)
    hanging = viewer.images_html(tab.hung)
    assert sorted(BOTH, key=hanging.index) == [BOTH[2], BOTH[0], BOTH[3], BOTH[1]]
    assert hanging.count('class="flipped"') == 2  # the phantom faces as a left breast does

    answer(tab, BOTH[2], "2")
    tab = drawn(tab)
    assert list(viewer.overlays(tab.hung, None)["layers"]) == [
        tab.examination.id_of(x) for x in BOTH[2:]
    ]
    assert '"report"' not in panel_html(tab) and tab.neighbour(1) == case_of(tab, BOTH[0]).id
    answer(tab, BOTH[0], "5")  # which answers for that breast's ultrasound too
    assert "1 left to answer" in panel_html(drawn(tab))
    report = report_of(tab, BOTH[0])
    assert report.count("RECOMMENDATION") == 1 and "Left breast: Tissue diagnosis." in report


def test_mammograms_keep_their_four_places_when_a_view_is_missing(service):
    hanging = viewer.images_html(drawn(worklist(service, *BOTH[:2], BOTH[3])).hung)
    places = ["No right CC", BOTH[0], BOTH[3], BOTH[1]]
    assert sorted(places, key=hanging.index) == places


def test_a_worklist_shows_its_table_alone_until_a_case_is_opened(service):
    tab = act_on(worklist(service, "oval.png"), "oval.png", "close")
    assert "overview" in table_html(tab) and not tab.hung and not drawn(visit(service)).hung
    assert "overview" not in table_html(act_on(tab, "oval.png", "open"))


@pytest.mark.parametrize("blind", [False, True])
def test_next_reaches_every_breast_wherever_the_ranking_has_put_the_reader(blind, service):
    tab = worklist(service, "oval.png", *BOTH, "irregular.png", blind=blind)
    tab, reached = act_on(tab, "oval.png", "open"), []
    while True:
        reached.append(tab.current.reading.case)
        answer(tab, tab.current.evidence.files[0], "2")
        if not (following := tab.afresh().neighbour(1)) or len(reached) == 4:
            break
        tab = act(tab, {"verb": "open", "case": following})
    assert sorted(reached) == ["P1_L", "P1_R", "irregular.png", "oval.png"]


@pytest.mark.parametrize("blind", [False, True])
def test_previous_retraces_next_even_with_a_reload_at_every_step(blind, service):
    tab = drawn(worklist(service, *BOTH, *(x.replace("P1", "P2") for x in BOTH), blind=blind))
    reached = [tab.current.id]
    for step in (1, 1, 1, -1, -1, -1):
        act(tab, {"verb": "open", "case": tab.neighbour(step)})
        reached.append((tab := drawn(visit(service, blind=blind))).current.id)
    assert len(set(reached)) == 4 and reached == reached[::-1]


def test_the_next_case_is_ready_before_it_is_asked_for(service):
    loading.load_open_and_next(tab := worklist(service, "irregular.png", "oval.png"))
    until(lambda: not case_of(tab, "oval.png").needs_pictures)


def test_a_long_list_is_shown_a_page_at_a_time_and_can_be_searched(service, monkeypatch):
    monkeypatch.setattr(open_list, "PAGE", 2)
    tab = drawn(worklist(service, *(f"{n} oval.png" for n in range(5))))
    assert [each.title for each in tab.rows] == ["0 oval.png", "1 oval.png"]
    assert act_on(tab, "4 oval.png", "open").page == 2
    on_lists.apply(tab.afresh(), {"verb": "search", "list": tab.stored.id, "value": "3 OVAL"})
    assert [each.title for each in tab.afresh().rows] == ["3 oval.png"]
    assert len(csv_of(tab).splitlines()) == 6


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


def test_remedies_and_exceptions_go_to_the_log_alone(caplog):
    assert explain(ModelError("There is no model.", "Run: python -m x")) == "There is no model."
    assert "pip" not in explain(MissingExtraError("highdicom", "pacs"))
    assert "Error" not in explain(KeyError("private name"))
    log = caplog.text
    assert "python -m x" in log and "pip" in log and "KeyError" in log and "private" not in log


def test_a_saved_case_still_opens_if_todays_guard_would_refuse_its_image(service, monkeypatch):
    def refuse(*_):
        raise RefusedError("It is too small to judge.")

    tab = worklist(service, "irregular.png")
    monkeypatch.setattr("breastcad.reading.pipeline.identify", refuse)
    case = drawn(tab).current
    assert len(case.reading.pictures) == 1 and case.reading.marks and not case.is_damaged


@pytest.fixture
def shown_with(service, monkeypatch):
    def show(*findings):
        read, made = pipeline.read_group, ultrasound(*findings, file="irregular.png").candidates
        monkeypatch.setattr(
            pipeline, "read_group", lambda *a, **k: replace(read(*a, **k), candidates=made)
        )
        return drawn(worklist(service, "irregular.png"))

    return show


def top_of(tab):
    """The panel's words, above the reader's category."""
    return words_of(panel_html(tab).split('<div class="yours"')[0])


def test_the_panel_gives_the_verdict_the_next_step_why_and_the_lesions_worst_first(shown_with):
    faint = [Finding((mark(x=x),), 0.25, Probabilities(0.3, 0.01)) for x in (30, 170)]
    tab = shown_with(*faint, lesion(0.13, 80), lesion(0.6, 125, shape="irregular"))
    parts = [
        "BI-RADS 4c 60% malignant",
        "Next step: Tissue diagnosis.",
        "Finding 4 is an irregular",
    ]
    parts += ["4 An irregular mass", "3 A mass", "2 faint marks", "Dismiss all"]
    assert sorted(parts, key=top_of(tab).index) == parts
    keys = re.search(r'"dismiss" value="(.*?)"', panel_html(tab))[1]
    tab = act(act(tab, event(tab.current, "confirm", 1)), event(tab.current, "dismiss", value=keys))
    assert [each.rejected for each in tab.current.breast.lesions] == [False, True, False, False]


def test_the_operating_point_is_among_the_tools(shown_with):
    above, tools = panel_html(shown_with(lesion(0.13))).split("<summary>More tools")
    assert "lagged" not in above and ">high sensitivity<" in tools and ">98%" not in tools


def test_the_panel_offers_to_confirm_a_possible_finding(shown_with):
    tab = shown_with(Finding((mark(),), 0.25, Probabilities(0.2, 0.16)))
    assert "Look here" in top_of(tab) and "80% if real Confirm" in top_of(tab)
    assert "BI-RADS" not in top_of(tab) and cells(tab)[0] == ("faint", "look here", "")
    tab = act(tab, event(tab.current, "confirm", 1))
    assert "BI-RADS 4c 80% malignant" in top_of(tab)
    assert cells(tab)[0] == ("80%", "⚑ 4c", "edited")
    assert cells(act(tab, event(tab.current, "unconfirm", 1)))[0][0] == "faint"


def test_a_deferred_case_has_no_bold_category(shown_with):
    tab = shown_with(lesion(0.31))
    assert "Borderline, 4b to 4c 31% malignant" in top_of(tab) and 'class="big"' not in panel_html(
        tab
    )


def test_with_nothing_marked_the_panel_shows_no_number_and_invites_pointing(shown_with):
    tab = shown_with()
    assert "Click or tap any place" in top_of(tab)
    assert not {"%", "±"} & set(top_of(tab)) and cells(tab)[0][0] == "no mark"


def test_a_click_asks_what_is_there_and_only_confirming_it_makes_a_lesion(shown_with, monkeypatch):
    fat = Finding((mark("irregular.png", 150),), 0.01, Probabilities(0.02, 0.004))
    monkeypatch.setattr("breastcad.reading.inference.judge_place", lambda *_: fat)
    tab = act(tab := shown_with(), event(tab.current, "ask", box=[150, 55, 150, 55]))
    assert "for normal tissue: the chance of a lesion there is 2%" in top_of(tab)
    assert not tab.examination.saved.work.steps and "BI-RADS" not in top_of(tab)
    tab = act(tab, event(tab.current, "point", value="150 55 150 55"))
    assert "20% malignant" in top_of(tab) and "marked by you" in top_of(tab)


def test_one_answer_serves_both_breasts_only_where_the_model_has_no_lesion(service):
    tab = drawn(worklist(service, BOTH[0], BOTH[2]))
    for name in (BOTH[0], BOTH[2]):
        assert "both breasts" not in panel_html(tab)
        tab = act_on(tab, name, "reject", 1)
    both = re.search(r'value="([^"]*)">Record for both breasts', panel_html(tab))[1]
    assert (
        act(
            tab, event(tab.current, "opinion", value="1", images=both)
        ).examination.saved.call.category
        == "1"
    )


def test_a_comparison_shows_both_models_and_touches_no_work(service, monkeypatch):
    tab = act_on(worklist(service, "oval.png"), "oval.png", "reject", 1)
    before, read = tab.examination.saved, pipeline.read_group
    classes = {"normal": 0.05, "benign": 0.9, "malignant": 0.05}
    given = Classification(classes, {name: (p,) for name, p in classes.items()}, "benign")
    paper = {"candidates": (), "rules": None, "classification": given}
    monkeypatch.setattr(pipeline, "read_group", lambda *a, **k: replace(read(*a, **k), **paper))
    for problem, told in (("Download it by hand.", "by hand"), ("", "Benign 90%")):
        comparing.compare(tab := act_on(tab, "oval.png", "compare", value="ultrasound"), problem)
        assert told in (words := words_of(panel_html(drawn(tab)))) and "10% malignant" in words
    assert act_on(tab, "oval.png", "compare").examination.saved is before
    with pytest.raises(RefusedError, match="own category first"):
        act_on(worklist(service, "oval.png", blind=True), "oval.png", "compare", value="ultrasound")


def test_a_frame_that_cannot_be_read_changes_nothing(service, monkeypatch):
    tab = act_on(worklist(service, "oval.png"), "oval.png", "reject", 1)
    monkeypatch.setattr(pipeline, "identify", mock.Mock(side_effect=RefusedError("It is blank.")))
    with pytest.raises(RefusedError, match="blank"):
        act_on(tab, "oval.png", "frame", value="2")
    with pytest.raises(RefusedError, match="nothing to redo"):
        act_on(tab, "oval.png", "redo")
    assert drawn(tab).current.selected.rejected
