"""The reader's work over the evidence: what survives, and where a score may go."""

import contextlib
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breastcad.errors import RefusedError
from breastcad.export.findings import readers_edits
from breastcad.export.report import report_of
from breastcad.export.signing import questions
from breastcad.imaging.scan import Lettering, Side
from breastcad.reading.examination import edits
from breastcad.reading.examination.lesions import lesion_score
from breastcad.reading.examination.work import Author, Corrected, SameLesion
from breastcad.reading.result.record import Finding, Probabilities
from tests.desk import desk
from tests.export.made_up import cesm, lesion, mark, ultrasound

SCORES = (0.88, 0.02, 0.54)
STRONGEST = mark("CC")
BREAST = cesm((STRONGEST, replace(mark("MLO"), score=0.8)), (replace(mark("MLO", 120), score=0.7),))
SCANS = [ultrasound(lesion(p), lesion(0.05, x=120), file=f"{n}.png") for n, p in enumerate(SCORES)]
EMPTY = (130, 110, 170, 140)
POINTED = 0.3  # what the ultrasound judge makes of that place


def pointed_at_tissue(worked, file):
    x0, y0, x1, y1 = EMPTY
    outline = ((x0, y0), (x1, y0), (x1, y1), (x0, y1))
    spot = replace(mark(file), x=150, y=125, box=EMPTY, outline=outline)
    probabilities = Probabilities(0.1, POINTED / 10) if file.endswith("png") else None
    return worked.point(file, EMPTY, Finding((spot,), 0.95, probabilities))


def test_a_lesion_has_one_score_from_all_its_images_and_says_that_they_disagree():
    worked = desk(*SCANS)
    grouped = worked.join(1, 3, 5)
    one = grouped.lesion(1)
    assert one.score == pytest.approx(lesion_score([p / 0.99 for p in SCORES]), abs=1e-4)
    assert one.disagreement == pytest.approx((0.02, 0.89), abs=0.01) and len(one.places) == 3
    (summary,) = grouped.breast.summaries
    assert summary.defer and summary.probabilities["malignant"] == one.score


def sided(reading, side=Side.LEFT):
    return replace(reading, side=side)


def one_lesion_on(*scores):
    return [ultrasound(lesion(p), file=f"{n}.png") for n, p in enumerate(scores)]


FAINT = replace(lesion(0.02), probabilities=Probabilities(0.3, 0.02), importance=0.3)


def test_one_click_joins_only_lesions_of_a_known_breast_that_are_alone_on_their_images():
    scans = [*one_lesion_on(0.9, 0.8, 0.05), ultrasound(FAINT, file="faint.png")]
    scans.append(ultrasound(lesion(0.7), lesion(0.6, x=120), file="two.png"))
    assert not edits.likely_one(desk(*scans).breast)  # which may be of both breasts
    worked = desk(*map(sided, scans))
    assert [each.score for each in edits.likely_one(worked.breast)] == [0.9, 0.8]
    assert not edits.likely_one(
        worked.term(1, "clock position", "2 o'clock").rule(3, "reject").breast
    )


def lettered(*captions):
    scans = map(sided, one_lesion_on(*[0.8] * len(captions)))
    pairs = zip(scans, captions, strict=True)
    return desk(*(replace(x, images=(replace(x.images[0], lettering=on),)) for x, on in pairs))


@pytest.mark.parametrize(
    ("here", "elsewhere"),
    [
        ({"clock": 2}, {"clock": 9}),
        ({"clock": 2, "distance": 3}, {"clock": 2, "distance": 8}),
        ({"quadrant": "upper outer quadrant"}, {"quadrant": "lower inner quadrant"}),
        ({}, {"axilla": True}),
    ],
)
def test_only_images_with_the_same_written_position_are_offered_as_one(here, elsewhere):
    planes = (Lettering(**here, plane=plane) for plane in ("radial", "antiradial"))
    worked = lettered(Lettering(**elsewhere), *planes)
    assert [each.number for each in edits.likely_one(worked.breast)] == [2, 3]


def test_a_written_quadrant_axilla_and_plane_reach_the_report_and_can_be_corrected():
    worked = lettered(Lettering(quadrant="upper outer quadrant", plane="radial"))
    assert "Left breast, upper outer quadrant, radial plane: " in worked.text
    assert "Left breast, retroareolar: " in (
        worked.term(1, "location", "retroareolar").term(1, "plane", "").text
    )
    assert "Left breast, axilla: " in lettered(Lettering(axilla=True)).text


def test_the_readers_position_is_never_reported_beside_a_written_one_that_contradicts_it():
    quadrant = lettered(Lettering(quadrant="lower inner quadrant"))
    assert "Left breast, 2 o'clock: " in quadrant.term(1, "clock position", "2 o'clock").text
    clock = lettered(Lettering(clock=2, distance=4)).term(1, "location", "lower inner quadrant")
    assert "Left breast, lower inner quadrant, 4 cm from the nipple: " in clock.text


def test_joining_images_that_name_different_places_is_questioned_until_the_reader_gives_one():
    joined = lettered(Lettering(clock=2), Lettering(clock=8)).join(1, 2).answer("4c")
    assert any("name different places" in each for each in questions(joined.call))
    assert not list(questions(joined.term(1, "clock position", "2 o'clock").call))


def test_the_advice_names_the_worst_of_the_lesions_that_earn_it():
    assert "for finding 2," in desk(*map(sided, one_lesion_on(0.6, 0.9))).breast.recommendation


def test_findings_of_two_breasts_are_never_joined_and_a_later_side_parts_them():
    left, right = one_lesion_on(0.9, 0.8)
    for other, cause in ((sided(right, Side.RIGHT), "different breasts"), (right, "their side")):
        with pytest.raises(RefusedError, match=cause):
            edits.group(*desk(sided(left), other).call.lesions)
    parted = desk(left, right).join(1, 2).then(Corrected(("0.png",), "side", "R"))
    assert [len(each.places) for each in parted.call.lesions] == [1, 1]


@pytest.mark.parametrize(
    ("view", "cause"),
    [
        ((FAINT,), "its mark is only possible"),
        ((), "nothing is marked on it"),
        ((lesion(0.7), lesion(0.1, x=120)), "it shows several lesions"),
    ],
)
def test_an_added_view_is_joined_only_where_there_is_no_doubt_and_says_so(view, cause):
    alone = desk(ultrasound(lesion(0.8), file="0.png"))
    added = alone.read_as(*alone.evidence, ultrasound(*view, file="1.png"))
    added = added.then(SameLesion(("1.png",), alone.lesion(1).places))
    assert len(added.lesion(1).places) == 1 and added.lesion(1).score == 0.8
    assert f"1.png was not joined to the lesion, as {cause}" in str(added.call.results[0].warnings)


def test_a_view_of_the_smaller_of_two_masses_is_not_joined_to_either_unasked():
    first = desk(ultrasound(lesion(0.9), lesion(0.3, x=120), file="0.png"))
    both = first.read_as(*first.evidence, ultrasound(lesion(0.8), file="1.png"))
    both = both.then(SameLesion(("1.png",), first.lesion(2).places))
    assert [len(each.places) for each in both.breast.lesions] == [1, 1, 1]
    assert "the first image shows several lesions" in str(both.call.results[0].warnings)


def test_a_number_that_is_typed_alone_gets_its_unit():
    worked = desk(SCANS[0]).term(1, "size", "15").term(1, "distance from the nipple", "4,5")
    assert "4,5 cm from the nipple: a mass with a parallel orientation, 15 mm" in worked.text


def test_a_box_after_a_redrawn_outline_outlines_the_finding_afresh():
    redrawn = desk(SCANS[0]).redraw(1, [(35, 45), (65, 45), (65, 65), (35, 65)])
    boxed = redrawn.point(
        "0.png", (25, 35, 75, 75), replace(lesion(0.5), marks=(mark("0.png", 52),))
    )
    assert len(boxed.breast.lesions) == 2 and boxed.lesion(1).places[0].mark.box[0] == 32


def test_a_rejected_finding_keeps_its_terms():
    worked = desk(SCANS[0]).term(1, "shape", "oval").rule(1, "reject").rule(1, "restore")
    assert worked.lesion(1).terms("ultrasound")["shape"] == "oval"


def test_across_modalities_the_higher_score_counts():
    one = desk(BREAST, SCANS[1]).join(1, 3).lesion(1)
    assert one.modalities == ["cesm", "ultrasound"] and one.disagreement
    assert one.score == pytest.approx(0.6 / 0.95, abs=1e-4)


def test_a_join_and_a_split_leave_the_readers_empty_spot_with_no_score():
    worked = (
        pointed_at_tissue(desk(cesm((STRONGEST,))), "MLO").join(1, 2).split(1).rule(1, "reject")
    )
    assert worked.reading.probabilities is None and worked.lesion(2).score is None
    assert "Tissue diagnosis" not in str(report_of(worked.call))


def test_a_rejection_survives_an_added_view_and_does_not_spread_to_it():
    alone = cesm((STRONGEST,))
    worked = desk(replace(alone, images=alone.images[:1])).rule(1, "reject")
    moved = replace(STRONGEST, outline=mark("CC", 54).outline)
    both = worked.read_as(cesm((moved, mark("MLO"))))
    assert [(x.places[0].mark.file, x.rejected) for x in both.breast.lesions] == [
        ("CC", True),
        ("MLO", False),
    ]


def test_what_the_reader_confirmed_stays_when_a_new_model_does_not_mark_it():
    worked = desk(SCANS[0]).rule(1, "confirm").term(1, "shape", "oval").rule(2, "reject")
    new = worked.read_as(replace(ultrasound(lesion(0.9, x=170), file="0.png"), model_name="new"))
    models, readers = new.breast.lesions
    assert not models.rejected and readers.places[0].mark == worked.lesion(1).places[0].mark
    assert readers.terms("ultrasound")["shape"] == "oval" and readers.score is None
    assert [place for _, place in new.call.unjudged] == list(worked.lesion(1).places)


def test_work_on_a_frame_waits_for_that_frame():
    def at(frame):
        return replace(SCANS[0], images=(replace(SCANS[0].images[0], frame=frame),))

    other = desk(at(3)).rule(1, "reject").read_as(at(5))
    assert not other.lesion(1).rejected and other.call.other_frames == (("0.png", 3),)
    assert other.read_as(at(3)).lesion(1).rejected


def test_a_slip_of_the_mouse_is_refused_and_a_click_never_lists_the_mass_twice():
    with pytest.raises(RefusedError, match="encloses nothing"):
        desk(SCANS[0]).redraw(1, [(50, 50), (60, 50), (60, 53), (50, 53)])
    small = desk(SCANS[0]).redraw(1, [(30, 40), (40, 40), (40, 50), (30, 50)])
    assert len(small.point("0.png", (65, 65, 65, 65), lesion(0.1)).breast.lesions) == 2
    assert small.rule(1, "reset").reading.to_dict() == SCANS[0].to_dict()


def test_an_opinion_is_kept_when_a_view_or_an_image_is_added_but_the_breast_asks_again():
    answered = desk(replace(BREAST, images=BREAST.images[:1], candidates=())).answer("1")
    assert not answered.breast.unanswered
    for evidence in ([BREAST], [BREAST, SCANS[0]], [*answered.evidence, SCANS[0]]):
        later = answered.read_as(*evidence)
        assert later.breast.category == "1" and later.breast.unanswered
        sections = report_of(later.call).sections
        assert sections["Impression"][0].endswith("Awaits the reader's assessment.")
        assert "Routine" not in sections["Recommendation"][0]
        again = later.answer("4c").breast
        assert not again.unanswered and again.category == "4c"
        assert again.summaries[0].first_opinion == "1"


def test_images_that_were_joined_are_never_said_to_be_split():
    joined = desk(*SCANS[:2]).join(1, 3)
    assert [readers_edits(x) for x in joined.call.readings] == [["finding 1: joined its views"]] * 2


def take(worked, verb, first, second):
    lesions, files = worked.breast.lesions, worked.breast.files
    one, other = (1 + each % len(lesions) for each in (first, second))
    if verb == "point":
        return pointed_at_tissue(worked, files[first % len(files)])
    if verb == "redraw":
        x = 20 + 10 * second
        return worked.redraw(one, [(x, 45), (x + 30, 45), (x + 30, 75), (x, 75)])
    if verb in ("undo", "redo"):
        return (
            getattr(worked, verb)()
            if getattr(worked.log, f"to_{verb}")(Author(), worked.files)
            else worked
        )
    if verb in ("join", "split"):
        return worked.join(one, other) if verb == "join" else worked.split(one)
    return worked.rule(one, verb)


def earned(place):
    """What the evidence for that one mark gives, were it a lesion."""
    file, (x0, y0, *_) = place.mark.file, place.mark.box
    return POINTED if y0 > 100 else (SCORES[int(file[0])] if x0 < 75 else 0.05) / 0.99


VERBS = ["point", "join", "split"] * 3
VERBS += ["redraw", "confirm", "unconfirm", "reject", "restore", "reset", "undo", "redo"]
ACTIONS = st.tuples(st.sampled_from(VERBS), st.integers(0, 11), st.integers(0, 11))


@settings(max_examples=150)
@given(st.lists(ACTIONS, max_size=10), st.sampled_from([(BREAST,), (BREAST, *SCANS[:2]), SCANS]))
def test_no_score_moves_to_a_mark_that_did_not_earn_it_and_undoing_gives_the_first(
    actions, evidence
):
    worked = desk(*evidence)
    for action in actions:
        with contextlib.suppress(RefusedError):
            worked = take(worked, *action)
        with_strongest = [x for x in worked.breast.lesions if STRONGEST in x.originals]
        for each in worked.breast.lesions:
            scores = {reading.modality: score for reading, score in each.scores}
            assert "cesm" not in scores or each in with_strongest
            if "ultrasound" in scores:
                own = lesion_score([earned(place) for place in each.places_in("ultrasound")])
                assert scores["ultrasound"] == pytest.approx(own, abs=0.011)
        if with_strongest and with_strongest[0].rejected:
            assert worked.reading.probabilities is None
    last = [reading.to_dict() for reading in worked.call.readings]
    steps = 0
    while worked.log.to_undo(Author(), worked.files):
        worked, steps = worked.undo(), steps + 1
    assert [x.to_dict() for x in worked.call.readings] == [
        x.to_dict() for x in desk(*evidence).call.readings
    ]
    for _ in range(steps):
        worked = worked.redo()
    assert [reading.to_dict() for reading in worked.call.readings] == last
