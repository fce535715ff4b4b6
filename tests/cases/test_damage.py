"""A damaged image or row is named, costs only itself, and is mended by adding its file again."""

import pytest

from breastcad.errors import RefusedError
from breastcad.ui import actions, downloads, list_actions, viewer
from breastcad.ui.panel import panel_html
from breastcad.ui.worklist import opinions_csv, table_html
from tests.lists import (  # noqa: F401
    answer,
    case_of,
    drawn,
    event,
    groups_read,
    service,
    settle,
    source,
    uploaded,
    worklist,
)

NAMES = ("irregular.png", "oval.png")


def stored_copy(tab):
    return tab.store.image(tab.files["irregular.png"].content)


def swap(tab):
    stored_copy(tab).write_bytes(source("oval").path.read_bytes())


def add_again(tab, tmp_path):
    list_actions.add_uploads(tab.afresh(), uploaded(tmp_path / "upload", "irregular.png"))
    settle(tab.service)
    return drawn(tab)


def run(tab, statement, *values):
    with tab.store.writing() as database:
        database.execute(statement, values)


@pytest.mark.parametrize("damage", [swap, lambda tab: stored_copy(tab).unlink()])
def test_a_changed_image_is_never_shown_with_the_old_score(damage, service, tmp_path):
    tab = worklist(service, *NAMES)
    answer(tab, "irregular.png", "5")
    actions.apply(tab.afresh(), event(case_of(tab, "irregular.png"), "reject", 1))
    damage(tab)
    actions.apply(tab.afresh(), event(case_of(tab, "irregular.png"), "open"))
    panel = panel_html(tab := drawn(tab))
    assert "irregular.png: its stored copy is missing or damaged" in panel and "%" not in panel
    assert "<image" not in viewer.images_html([tab.current])
    with pytest.raises(RefusedError, match="No opinion was recorded"):
        answer(tab, "irregular.png", "2", "final")
    assert "✕ damaged" in table_html(tab)
    reading = (tab := add_again(tab, tmp_path)).current.reading
    assert tab.stored.notes == "Mended in the store: irregular.png."
    assert reading.pictures and reading.first_opinion == "5"
    assert reading.call.findings[0].finding.rejected


def test_no_download_is_made_from_an_image_that_changed_on_the_screen(service):
    swap(tab := drawn(worklist(service, *NAMES)))
    with pytest.raises(RefusedError, match="stored copy is missing or damaged"):
        downloads.prepare(tab, event(tab.current, ""))


def test_another_readers_upload_is_read_from_its_own_bytes(service):
    swap(tab := worklist(service, "irregular.png"))
    other = drawn(worklist(service, "irregular.png", owner="other"))
    assert stored_copy(tab).read_bytes() == source("irregular").path.read_bytes()
    assert other.current.reading.pictures and drawn(tab).current.reading.pictures


def test_a_case_that_is_read_again_while_damaged_comes_back_with_its_opinion(service, tmp_path):
    answer(tab := worklist(service, *NAMES), "irregular.png", "5")
    swap(tab)
    place = {"list": tab.stored.id, "file": tab.files["irregular.png"].position}
    list_actions.apply(tab, {"verb": "correct", **place, "name": "patient", "value": "A"})
    settle(service)
    assert [case.reading.status for case in tab.afresh().cases] == ["refused", "read"]
    assert case_of(add_again(tab, tmp_path), "irregular.png").reading.first_opinion == "5"


@pytest.mark.parametrize(
    "reading",
    [
        "'{'",
        "x'ff00'",
        "CAST(x'ff' AS TEXT)",
        """replace(reading, '"balanced":', '"other":')""",
    ],
)
def test_a_damaged_reading_costs_one_row(reading, service, tmp_path):
    answer(tab := worklist(service, *NAMES), "irregular.png", "5")
    run(tab, f"UPDATE cases SET reading = {reading} WHERE id = ?", case_of(tab, NAMES[0]).id)
    table = table_html(tab := drawn(tab))
    assert table.count("✕ damaged") == 1 and all(name in table for name in NAMES)
    assert "irregular.png: its stored reading is damaged" in tab.cases[0].reading.message
    assert case_of(tab, "oval.png").reading.probabilities and ",first,5," in opinions_csv(tab)
    assert case_of(add_again(tab, tmp_path), "irregular.png").reading.first_opinion == "5"


def test_a_patient_with_a_damaged_breast_does_not_pass_for_her_other_one(service):
    tab = worklist(service, "irregular.png", "P1_L_CC.png", "P1_R_CC.png")
    answer(tab, "P1_L_CC.png", "4c")
    run(tab, "UPDATE cases SET reading = '' WHERE id = ?", case_of(tab, "P1_L_CC.png").id)
    first = (tab := drawn(tab)).patients[0]
    assert first.name == "P1" and first.first_to_open.is_damaged
    assert "2 read, 0 refused, 1 damaged." in (table := table_html(tab)) and "4c</td>" in table
    assert "<b>damaged</b>" in panel_html(tab)


@pytest.mark.parametrize("change", ["said = '{'", """said = '{"side": "up"}'""", "frame = 'x'"])
def test_a_damaged_file_row_costs_one_case_until_it_is_corrected(change, service):
    run(tab := worklist(service, *NAMES), f"UPDATE files SET {change} WHERE name = ?", NAMES[0])
    assert "irregular.png: the store&#x27;s record" in panel_html(tab := drawn(tab))
    assert table_html(tab).count("<tr data-case") == 2
    place = {"list": tab.stored.id, "file": tab.files["irregular.png"].position}
    list_actions.apply(tab, {"verb": "correct", **place, "name": "side", "value": "L"})
    settle(service)
    service.pictures.forget_failures()
    assert drawn(tab).current.reading.pictures


def test_a_result_of_an_earlier_model_says_so(service):
    run(
        tab := worklist(service, NAMES[0]),
        "UPDATE cases SET reading = replace(reading, ?, ?)",
        "made-up",
        "old",
    )
    assert "This result is from old, which is no longer" in panel_html(drawn(tab))
