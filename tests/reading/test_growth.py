"""A lesion is compared with its prior like with like, or not at all."""

from dataclasses import replace

from breastcad.export.prose import growth_of
from breastcad.reading.examination.examination import Facts
from breastcad.reading.examination.work import Linked, Prior
from tests.desk import desk
from tests.export.made_up import cesm, lesion, mark, ultrasound


def scan(file, millimetres, malignant=0.6):
    return ultrasound(replace(lesion(malignant), marks=(mark(size=(millimetres, 5)),)), file=file)


def linked(now, earlier, date="2024-03-01"):
    earlier = replace(earlier, facts=Facts("then", date))
    now = replace(now, facts=Facts("now", "2025-03-04", priors={"then": earlier.call}))
    return now.then(Linked(now.lesion(1).places, Prior("then", earlier.lesion(1).places[0])))


def test_a_link_gives_the_interval_and_a_change_that_agrees_with_the_printed_sizes():
    worked = linked(desk(scan("a", 12)), desk(scan("b", 16.4)))
    assert worked.report.sections["Comparison"] == ("An examination 12 months earlier.",)
    assert "16 mm 12 months earlier, and 12 mm now (-4 mm, -25%)" in worked.text
    assert "24 mm now (+8 mm, +50%)" in worked.term(1, "size", "2,4 x 1 cm").text


def test_an_ultrasound_size_is_never_compared_with_a_mammograms():
    today = desk(cesm((mark("CC", size=(9, 5)),)), scan("a", 24)).join(1, 2)
    said = growth_of(linked(today, desk(scan("b", 15))).lesion(1))
    assert said == "On ultrasound it measured 15 mm 12 months earlier, and 24 mm now (+9 mm, +60%)."
    other = growth_of(linked(desk(cesm((mark("CC"),))), desk(scan("b", 15))).lesion(1))
    assert "can't be compared" in other and "mm" not in other


def test_the_same_planes_show_no_growth_however_they_are_joined():
    today, then = (desk(*(scan(f"{visit}{mm}", mm) for mm in (14, 16, 15))) for visit in "ab")
    assert "joined at one visit, and not at the other" in linked(today.join(1, 2, 3), then).text
    assert "16 mm now (unchanged)" in linked(today.join(1, 2, 3), then.join(1, 2, 3)).text


def test_a_mammograms_lesion_is_compared_in_the_views_that_show_it_both_times():
    earlier = desk(cesm((mark("CC", size=(30, 5)), mark("MLO", size=(20, 5)))))
    kept, parted = linked(earlier, earlier).split(1).breast.lesions
    assert not parted.comparison
    assert growth_of(kept).startswith(f"On {min(kept.views)}") and "unchanged" in growth_of(kept)


def test_growth_takes_category_3_away():
    categories = [
        linked(desk(scan("a", now, 0.01)), desk(scan("b", 9)), "2024-09-01")
        .call.results[0]
        .category
        for now in (9, 17)
    ]
    assert categories == ["3", None]


def test_growth_is_never_said_to_have_taken_a_time_that_it_did_not():
    worked = linked(desk(scan("a", 17, 0.01)), desk(scan("b", 9)), "2022-03-01")
    assert worked.call.results[0].call.withheld == ("growth of over 20% since the prior",)
