import re

import pytest

from breastcad.notes import Note, Why, sentences


@pytest.mark.parametrize("why", Why)
def test_every_kind_has_a_wording_fit_for_a_radiologist(why):
    assert not re.search(r"[`{}]|Error|^$", str(Note(why, ("one", "two", "three"), ("a.png",))))


def test_a_caveat_is_given_once_and_names_stay_text():
    notes = [Note(Why.DOPPLER).about("{0}.png"), Note(Why.SPLIT_SCREEN).about("b.png")] * 2
    assert sentences(notes) == [
        "{0}.png is a Doppler image. b.png is a split screen. "
        "The model wasn't trained on such images."
    ]
