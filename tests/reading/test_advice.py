"""The rules of the second edition, and that a reading stored with the first keeps its own."""

from dataclasses import replace

import pytest

from breastcad.calibration.decisions import BALANCED, Decisions, Rules, stretches
from breastcad.calibration.logistic import Logistic, logit
from breastcad.export.signing import questions
from breastcad.imaging.kinds import Kind, Modality
from breastcad.notes import Note, Why
from breastcad.reading.result.deciding import as_asked
from breastcad.reading.result.reading import Reading
from breastcad.reading.result.record import Finding, ImageFacts, Mark, Probabilities
from tests.desk import desk

WITH_READER = Logistic({"model": 0.8, "at least 3": 0.8, "at least 4": 1.7}, -2.0)
FIRST = Rules({BALANCED: 0.3}, 0.3, 0.03, WITH_READER)
RULES = replace(FIRST, further_from=0.15, edition=2)
DECISIONS = Decisions(None, None, RULES, benign_worth=0.5, benign_from=0.5)
MARK = Mark("a.png", 20, 20, (10, 10, 30, 30), 0.9, ((10, 10), (30, 10), (20, 30)))
CYST = {"special case": "simple cyst"}


def finding(lesion, malignant, **more):
    importance = DECISIONS.importance(lesion, malignant)
    return Finding((MARK,), importance, Probabilities(lesion, malignant), **more)


def read(*findings, rules=RULES, **more):
    images = (ImageFacts("a.png", Kind.ULTRASOUND),)
    return Reading(
        "a", Modality.ULTRASOUND, images=images, candidates=findings, rules=rules, **more
    )


@pytest.mark.parametrize(
    ("lesion", "malignant", "marked"), [(0.45, 0.001, 0), (0.1, 0.04, 1), (0.55, 0.001, 1)]
)
def test_a_faint_candidate_is_marked_only_for_its_risk_of_cancer(lesion, malignant, marked):
    call = read(finding(lesion, malignant)).call
    assert (len(call.standing), len(call.faint)) == (marked, 1 - marked)


def test_an_image_shows_its_worst_faint_candidate_and_others_only_at_a_high_risk():
    call = read(finding(0.4, 0.3), finding(0.3, 0.2), finding(0.3, 0.05)).call
    assert [listed.probability for listed in call.standing] == [0.3, 0.2]
    assert [listed.probability for listed in call.faint] == [0.05]


def test_a_place_that_is_only_asked_about_keeps_the_models_doubt():
    asked = as_asked(finding(0.02, 0.008), read(finding(0.1, 0.01)))
    assert (asked.lesion, asked.malignant_if_lesion, asked.stands) == (0.02, 0.4, False)


@pytest.mark.parametrize(
    ("about_it", "about_the_breast", "cause"),
    [
        ({"grew": True}, {}, "growth"),
        ({"reader_terms": {"shape": "round"}}, {}, "shape: round"),
        ({"terms": {"shape": "irregular"}}, {}, "shape: irregular"),
        ({"reader_terms": {"architectural distortion": "present"}}, {}, "distortion"),
        ({}, {"lymph nodes": "abnormal axillary"}, "abnormal axillary"),
        ({}, {"nipple": "retraction"}, "nipple"),
    ],
)
def test_category_3_is_withheld_for_a_cause_that_is_named(about_it, about_the_breast, cause):
    assert read(finding(0.99, 0.01)).call.category == "3"
    reading = read(finding(0.99, 0.01, **about_it), reader_fields=about_the_breast)
    assert reading.call.category is None and cause in reading.summary


@pytest.mark.parametrize(("malignant", "warned"), [(0.06, False), (0.3, True), (0.8, True)])
def test_a_simple_cyst_is_category_2_with_a_warning_if_the_model_would_flag_it(malignant, warned):
    cyst = finding(0.99, malignant, terms={"shape": "irregular"}, reader_terms=CYST)
    reading = read(cyst)
    assert (reading.call.category, reading.defer) == ("2", False)
    assert ("would flag finding 1" in reading.summary) == warned
    assert read(cyst, rules=FIRST).call.category.startswith("4")


def test_a_cyst_takes_nothing_from_a_mass_beside_it():
    cyst = finding(0.99, 0.8, reader_terms=CYST)
    assert read(cyst, finding(0.99, 0.06)).call.category == "4a"
    assert read(cyst, finding(0.99, 0.01)).call.category == "3"


def test_a_complicated_cyst_is_not_category_2():
    complicated = finding(0.99, 0.06, reader_terms={"special case": "complicated cyst"})
    assert read(complicated).call.category == "4a"


@pytest.mark.parametrize(("malignant", "challenged"), [(0.025, False), (0.15, True)])
def test_a_readers_3_is_challenged_only_over_a_combined_2_percent(malignant, challenged):
    opinion = read(finding(0.99, malignant), first_opinion="3").opinion
    assert (opinion.combined > 0.02, opinion.model_is == "higher") == (challenged, challenged)
    assert read(finding(0.99, malignant), first_opinion="3", rules=FIRST).opinion.agrees is False


def test_a_readers_3_is_still_challenged_for_a_lesion_that_grew():
    assert read(finding(0.99, 0.025, grew=True), first_opinion="3").opinion.model_is == "higher"


def test_a_deferred_case_is_borderline_and_has_a_range():
    reading = read(finding(0.99, 0.31))
    assert reading.defer and "borderline" in reading.summary
    assert reading.call.category_range == ("4b", "4c") and "BI-RADS" not in repr(reading)
    assert read(finding(0.99, 0.8)).call.category_range is None


def test_a_model_of_normal_or_tumorous_defers_on_the_number_that_it_shows():
    rules = replace(RULES, normal_or_tumorous=True)
    assert rules.defers(0.5, 0.01) and not rules.defers(0.99, 0.3)
    assert replace(rules, edition=1).defers(0.99, 0.3)


@pytest.mark.parametrize(
    ("risk", "shapes"), [(0.03, ["oval"]), (0.3, []), (0.8, ["round", "irregular"])]
)
def test_a_shape_is_suggested_only_where_the_score_bears_it_out(risk, shapes):
    every = ["oval", "round", "irregular"]
    assert [shape for shape in every if RULES.suggests("shape", shape, risk)] == shapes
    assert all(FIRST.suggests("shape", shape, risk) for shape in every)


def test_a_curve_rises_and_with_slopes_of_1_changes_nothing():
    risks = [0.001, 0.05, 0.1, 0.3, 0.5, 0.9]
    parts = stretches(risks)
    assert sum(parts.values()) == pytest.approx(logit(risks))
    bent = Logistic(dict(zip(parts, (1.2, 2, 0.8, 1), strict=True)), 0)(parts).tolist()
    assert bent == sorted(bent) and bent[1] < 0.05


def test_a_cancer_that_the_model_misses_gets_no_reassuring_combined_estimate():
    missed = read(finding(0.05, 0.004), first_opinion="4c")
    assert missed.call.unmarked and missed.opinion.combined is None


@pytest.mark.parametrize(("doppler", "has_range"), [("a.png", True), ("b.png", False)])
def test_only_a_fault_of_its_own_image_makes_a_flagged_lesion_uncertain(doppler, has_range):
    call = read(finding(0.99, 0.9), notes=(Note(Why.DOPPLER, files=(doppler,)),)).call
    assert call.defer and bool(call.category_range) == has_range


def test_a_simple_cyst_is_reported_as_one_and_advised_routine_screening():
    cyst = desk(read(finding(0.99, 0.06, terms={"shape": "irregular"})))
    cyst = cyst.term(1, "special case", "simple cyst")
    assert cyst.lesion(1).category == "2" and "irregular" not in cyst.text
    assert "BI-RADS 2, benign, as the reader describes it" in cyst.text
    assert cyst.breast.recommendation.startswith("Routine screening")
    assert cyst.answer("2").breast.recommendation == "Routine screening."


def test_a_term_that_withholds_a_low_category_names_its_finding():
    other = finding(0.99, 0.005, terms={"orientation": "not parallel"})
    assert "not parallel in finding 2" in read(finding(0.99, 0.01), other).summary


def test_a_combined_estimate_is_never_taken_for_the_final_opinions():
    text = desk(read(finding(0.99, 0.8))).answer("5").answer("3").text
    assert text.index("The first opinion and the model together") < text.index("Final opinion")


def test_the_model_never_agrees_that_what_it_flags_is_a_cyst():
    def called_a_cyst(malignant):
        worked = desk(read(finding(0.99, malignant)))
        return worked.term(1, "special case", "simple cyst").answer("2")

    flagged, quiet = called_a_cyst(0.94), called_a_cyst(0.06)
    assert flagged.call.results[0].opinion.model_is == "higher"
    assert any("which the report calls benign" in each for each in questions(flagged.call))
    assert "does not challenge that" in quiet.text and not list(questions(quiet.call))
    assert "agrees" not in flagged.text + quiet.text


def test_the_model_never_agrees_with_a_category_that_a_term_rules_out():
    def described(margin):
        worked = desk(read(finding(0.99, 0.01))).term(1, "orientation", "parallel")
        return worked.term(1, "margin", margin).answer("3").text

    assert "The model agrees" in described("circumscribed")
    text = described("spiculated")
    assert "agrees" not in text and "does not back that (margin: spiculated)" in text
