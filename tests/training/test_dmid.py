"""DMID names no patient, and has traps. Nor may a set of cancers alone teach the label."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from breastcad.preprocessing.prepare import level_breast
from breastcad.training import augment
from breastcad.training.datasets.cesm import breasts_of
from breastcad.training.datasets.dmid import load_dmid
from breastcad.training.features import HALVED, LESION_FREE, PLAIN, Item
from breastcad.training.fitting.fit_localiser import _facts


@pytest.fixture(scope="module")
def dmid(data):
    return {sample.name: sample for sample in load_dmid(data)}


def test_rows_are_read_past_the_legend_and_an_image_takes_its_worst_lesion(dmid):
    first = dmid["IMG001"]
    assert (first.label, first.facts["view"], first.facts["side"]) == ("malignant", "MLO", "L")
    assert (first.facts["birads"], first.facts["density"]) == ("5", "B") and first.masks
    assert dmid["IMG002"].label == "normal" and dmid["IMG008"].label == "benign"
    assert sum(not sample.classed for sample in dmid.values()) == 27


def test_grey_backgrounds_and_second_copies_are_left_out(dmid):
    assert not dmid.keys() & {"IMG019", "IMG318", "IMG319", "IMG172", "IMG450", "IMG484"}
    assert dmid.keys() >= {"IMG021", "IMG034"}


def test_a_pair_is_two_views_of_one_side_from_one_block(dmid):
    breasts = breasts_of(list(dmid.values()))
    assert Counter(len(breast.views) for breast in breasts) == {2: 161, 1: 65}
    assert sum(len(breast.views) for breast in breasts) == len(dmid)
    for breast in breasts:
        assert len({(s.facts["side"], s.group) for s in breast.views.values()}) == 1


def test_a_set_of_cancers_teaches_presence_only_by_its_mirrored_halves(dmid):
    sample, mask = replace(dmid["IMG001"], teaches_label=False), np.zeros((200, 200), np.uint8)
    counted = {
        version: tuple(_facts(Item(sample, version, mask, mask, None, ()))[3:])
        for version in (PLAIN, LESION_FREE, HALVED)
    }
    assert counted == {PLAIN: (0, 0), LESION_FREE: (1, 0), HALVED: (1, 0)}
    mask[130:160, 50:80] = 255
    clear, rest = (mask[rows] for rows in augment.breast_halves(mask))
    assert not clear.any() and rest.sum() == 2 * mask.sum() and np.array_equal(rest, rest[::-1])
    mask[40:60, 50:80] = 255
    assert augment.breast_halves(mask) is None


def test_levelling_forgets_brightness_and_keeps_the_air_black():
    square = np.random.default_rng(0).integers(20, 120, (64, 64), np.uint8)
    square[:, 40:] = 2
    brighter = np.where(square > 2, 2 * square, 0).astype(np.uint8)
    assert np.array_equal(level_breast(square), level_breast(brighter))
    assert not level_breast(square)[:, 40:].any()
