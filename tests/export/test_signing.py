"""An examination's report: its words, its signature and its addenda."""

from dataclasses import replace

import pytest

from breastcad.errors import RefusedError
from breastcad.export.report import report_of
from breastcad.export.signing import as_text, issued, signature_for
from breastcad.imaging.scan import Side
from breastcad.reading.examination import edits
from breastcad.reading.examination.work import Corrected, Linked, Prior, Work, Written
from breastcad.reading.result.record import Classification, Finding, Probabilities
from tests.desk import Desk, desk
from tests.export.made_up import cesm, lesion, mark, ultrasound

LEFT = replace(ultrasound(lesion(0.6)), side=Side.LEFT)


def signed(worked, reader="Dr A"):
    *steps, last = worked.then(signature_for(worked.call, "", reader)).log.steps
    last = replace(last, reader=reader, time="2026-01-01T12:00:00+00:00")
    return Desk(worked.evidence, Work((*steps, last), worked.log.judgements), worked.opinions)


def test_each_breast_has_its_own_assessment_and_recommendation():
    right = replace(ultrasound(lesion(0.6), file="b.png"), side=Side.RIGHT)
    report = report_of(desk(LEFT, right).answer("2", 0).answer("4c", 1).call)
    assert [line for line in report.assessments if line[0] != " "] == [
        "Right breast: BI-RADS 2, benign (Dr A)",
        "Left breast: BI-RADS 4c, high suspicion for malignancy (Dr A)",
    ]
    assert report.sections["Recommendation"] == (
        "Right breast: Routine screening. This follows the reader's category; the model flags the "
        "breast.",
        "Left breast: Tissue diagnosis.",
    )


def test_a_possible_finding_is_counted_but_gets_no_picture_and_no_biopsy():
    report = report_of(desk(ultrasound(Finding((mark(),), 0.25, Probabilities(0.4, 0.07)))).call)
    assert "1 possible finding (if a lesion, up to 18% malignant)" in report.sections["Findings"][0]
    assert not report.key_images and "Tissue" not in str(report)


@pytest.mark.parametrize(
    ("cc", "mlo", "where"),
    [
        ((0.5, 0.3), (0.5, 0.5), "upper outer quadrant, middle third"),
        ((0.8, -0.3), (0.8, 0.0), "lower inner quadrant, posterior third"),
        ((0.1, 0.02), (0.1, 0.0), "retroareolar, anterior third"),
    ],
)
def test_quadrant_and_depth_come_from_the_two_views(cc, mlo, where):
    marks = replace(mark("CC"), from_nipple=cc), replace(mark("MLO"), from_nipple=mlo)
    report = report_of(desk(replace(cesm(marks), side=Side.RIGHT)).call)
    assert f"12 × 8 mm, {where}." in report.sections["Findings"][0]
    assert report.key_images[0].clock[0] == {"u": 10.5, "l": 4.5, "r": 12}[where[0]]


def test_orientation_comes_from_the_outline_until_the_reader_says_otherwise():
    tall = desk(LEFT).redraw(1, [(40, 20), (60, 20), (60, 90), (40, 90)])
    told = [
        x.lesion(1).terms("ultrasound").get("orientation")
        for x in (desk(LEFT), tall, tall.term(1, "orientation", ""))
    ]
    assert told == ["parallel", "not parallel", None]


def test_a_link_to_a_prior_gives_the_change_and_the_interval():
    (place,) = (worked := desk(LEFT)).lesion(1).places
    worked = worked.then(Linked((place,), Prior("x", place, "2024-03-01", 8)))
    sections = report_of(worked.call, "2025-03-04").sections
    assert sections["Comparison"] == ("An examination 12 months earlier.",)
    assert "8 mm 12 months earlier, and 12 mm now (+4 mm, +50%)" in sections["Findings"][0]
    typed = report_of(worked.term(1, "size", "1,6 x 1 cm").call, "2025-03-04")
    assert "16 mm now (+8 mm, +100%)" in typed.sections["Findings"][0]


def test_the_readers_text_follows_the_findings_and_replaces_the_advice():
    worked = desk(LEFT).then(
        Written("", "Findings", "Skin intact."), Written("", "Recommendation", "MRI.")
    )
    sections = report_of(worked.call).sections
    assert sections["Findings"][1:] == ("Skin intact.",) and sections["Recommendation"] == ("MRI.",)


def test_signing_needs_a_name_and_categories_that_agree():
    worked = desk(LEFT)
    contradicted = worked.answer("2").then(edits.categorise(worked.lesion(1), "4b"))
    for each, reader, cause in (
        (worked.answer("4c"), " ", "your name"),
        (worked, "Dr A", "record your category"),
        (contradicted, "Dr A", "finding 1 is BI-RADS 4b"),
    ):
        with pytest.raises(RefusedError, match=cause):
            signed(each, reader)


def test_signing_fixes_the_report_and_a_later_change_is_an_addendum():
    first = signed(desk(LEFT).term(1, "shape", "oval").answer("4a"))
    assert (whole := issued(first.call)).is_signed and "Signed by Dr A on 2026-01-0" in as_text(
        whole
    )
    changed = first.term(1, "shape", "irregular")
    later = issued(changed.call)
    assert later.report == whole.report and not later.is_signed
    (line,) = later.addenda[0].lines
    assert line.startswith("Findings, now: Left breast, finding 1:") and "shape: irregular" in line
    assert issued(changed.undo().call).is_signed and not issued(first.undo().call).is_signed
    again = issued(signed(changed, "Dr B").rule(1, "reject").call)
    assert again.report == whole.report and [x.signature[:14] for x in again.addenda] == [
        "Signed by Dr B",
        "",
    ]
    assert any("withdrawn: Left breast, finding 1" in line for line in again.addenda[1].lines)


def test_naming_another_patient_after_signing_is_an_addendum():
    worked = signed(desk(LEFT).answer("4c"))
    renamed = worked.then(Corrected(worked.breast.files, "patient", "Other Woman"))
    whole = issued(renamed.call)
    assert not whole.is_signed and "name was changed" in whole.addenda[0].lines[0]
    assert "Other Woman" not in as_text(whole) and issued(renamed.undo().call).is_signed


def test_a_papers_model_neither_withdraws_a_signed_finding_nor_can_be_signed():
    classes = {"normal": 0.05, "benign": 0.9, "malignant": 0.05}
    given = Classification(classes, {name: (p,) for name, p in classes.items()}, "benign", {})
    paper = replace(LEFT, candidates=(), rules=None, classification=given)
    worked = desk(LEFT).answer("4c")
    assert issued(signed(worked).read_as(paper).call) == issued(signed(worked).call)
    assert "no lesion" not in as_text(issued(worked.read_as(paper).call))
    with pytest.raises(RefusedError, match="for comparison"):
        signed(worked.read_as(paper))


def at_frame(frame, *findings):
    clip = replace(ultrasound(*findings), side=Side.LEFT)
    return replace(clip, images=(replace(clip.images[0], frame=frame, worst_frame=(7, 0.9)),))


def test_a_clip_that_is_left_on_normal_tissue_keeps_its_rank_and_names_the_frame():
    assert at_frame(7, lesion(0.9)).warnings == at_frame(6, lesion(0.8)).warnings == ()
    for reading in (at_frame(4), at_frame(4, lesion(0.01))):
        assert reading.defer and reading.suspicion == 0.9 and reading.category is None
        assert "Image 1 looks suspicious in frame 7" in as_text(issued(desk(reading).call))


def test_looking_through_a_clip_neither_drops_a_described_lesion_nor_withdraws_a_signed_one():
    worked = desk(at_frame(7, lesion(0.9))).answer("5")
    assert issued(signed(worked).read_as(at_frame(4)).call) == issued(signed(worked).call)
    described = worked.term(1, "shape", "oval")
    for each in (worked, described):
        with pytest.raises(RefusedError, match="Go back to frame 7"):
            signed(each.read_as(at_frame(4)))
    twice = worked.rule(1, "reject").read_as(at_frame(6, lesion(0.8))).rule(1, "reject")
    assert issued(signed(twice).call).is_signed
    other = issued(signed(described.read_as(at_frame(6, lesion(0.8)))).call)
    assert "also worked on frame 7" in as_text(other)


def test_joining_another_woman_after_signing_is_an_addendum():
    call = replace(signed(desk(LEFT).answer("4c")).call, conflict="their patient IDs differ")
    assert "although their patient IDs differ" in issued(call).addenda[0].lines[0]


def test_a_mass_that_does_not_enhance_is_only_counted_until_it_is_confirmed():
    reading = cesm((mark("CC"),), (mark("MLO", 120),))
    enhancing, mass = reading.candidates
    worked = desk(replace(reading, candidates=(enhancing, replace(mass, non_enhancing=True))))
    before, after = (report_of(each.call) for each in (worked, worked.rule(2, "confirm")))
    assert "1 finding without enhancement, unconfirmed" in before.sections["Findings"][1]
    assert "finding 2: Finding without enhancement" in after.sections["Findings"][1]
    assert (len(before.key_images), len(after.key_images)) == (1, 2)


def test_every_line_of_an_addendum_names_its_breast():
    right = replace(ultrasound(lesion(0.6), file="b.png"), side=Side.RIGHT)
    worked = signed(desk(LEFT, right).answer("4c", 0).answer("4c", 1))
    (addendum,) = issued(worked.rule(1, "reject").call).addenda
    assert any("Right breast, Ultrasound model: " in line for line in addendum.lines)
    assert all(": Right breast" in line for line in addendum.lines)


def test_a_change_in_size_agrees_with_the_sizes_that_are_printed():
    (place,) = (worked := desk(LEFT)).lesion(1).places
    worked = worked.then(Linked((place,), Prior("x", place, "2024-03-01", 16.4)))
    assert "12 mm now (-4 mm, -25%)" in report_of(worked.call, "2025-03-04").sections["Findings"][0]
