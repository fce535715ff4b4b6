from breastcad.evaluation.plain_card import plain_summary

DRAWN = "Mean size of the change"


def summary(changes):
    rows = {name: {"value": value, "low": None, "high": None} for name, value in changes.items()}
    return plain_summary({"intended_use": "", "known_failures": [], "metrics": {"Calipers": rows}})


def test_a_bundle_that_paints_calipers_out_gives_the_change_for_those_that_it_misses():
    text = summary({DRAWN: 0.01, f"{DRAWN}, when they are not painted out": 0.08})
    assert "Those that it misses move its probability by 8 points" in text


def test_a_bundle_that_reads_calipers_does_not_claim_to_paint_them_out():
    text = summary({DRAWN: 0.1})
    assert "Calipers move its probability by 10 points" in text and "paints" not in text
