import numpy as np
import pytest
import torch

import breastcad
from breastcad.errors import RefusedError
from breastcad.explainability.evidence import token_shares
from breastcad.explainability.gradcam import grad_cam
from breastcad.explainability.regions import candidates, find_regions, region_inside
from breastcad.imaging.scan import View
from breastcad.models.close_up import Window
from breastcad.models.own_outlines import redrawn
from breastcad.reading.inference.loaded import load_model
from breastcad.reading.inference.pairing import Placed, pair_up
from breastcad.reading.inference.pointer import evidence_of
from breastcad.settings import Settings
from tests.desk import desk, ruled


def test_every_lesion_is_judged_and_the_case_takes_the_worst(two):
    irregular, oval = two.call.findings
    assert oval.finding.marks[0].x < 340 < irregular.finding.marks[0].x
    assert oval.probability < irregular.probability == two.probabilities["malignant"]


def test_a_rejected_finding_leaves_the_call_and_can_be_restored(two):
    rejected = ruled(two, 1)
    assert rejected.probabilities["malignant"] == two.call.findings[1].probability
    assert [number for number, _ in rejected.numbered_marks()] == [2]
    assert desk(two).rule(1, "reject").rule(1, "restore").reading.to_dict() == two.to_dict()


def test_the_readers_outline_and_terms_are_marked_as_theirs(two):
    square = [(100, 100), (200, 100), (200, 160), (100, 160)]
    edited = desk(two).redraw(2, square).term(2, "orientation", "not parallel").reading
    own = edited.to_dict()["findings"][1]
    assert own["by_reader"] == ["confirmed", "outline", "orientation"]
    assert own["marks"][0]["box"] == [100, 100, 200, 160] and own["terms"]["orientation"]
    assert edited.probabilities["malignant"] == two.probabilities["malignant"]
    with pytest.raises(RefusedError, match="encloses nothing"):
        desk(two).redraw(2, [(5, 5), (90, 90)])
    with pytest.raises(RefusedError, match="not a shape"):
        desk(two).term(1, "shape", "square")


def test_one_lesion_on_two_views_is_one_finding_that_can_be_split_and_joined(breast):
    (listed,) = breast.call.findings
    assert len(listed.finding.marks) == 2 and (listed.probability, listed.rank) == (None, 1)
    parted = desk(breast).split(1)
    assert sorted(number for number, _ in parted.reading.numbered_marks()) == [1, 2]
    assert parted.reading.probabilities == breast.probabilities
    assert parted.join(2, 1).reading.numbered_marks() == breast.numbered_marks()


def test_marks_pair_only_across_views_at_a_like_distance_and_size():
    cc = Placed(View.CC, 0.5, 0.2)
    assert pair_up([cc, Placed(View.MLO, 0.6, 0.25), Placed(View.MLO, 0.5, 0.2)]) == [[0, 1], [2]]
    for other in (cc, Placed(View.MLO, 1.0, 0.2), Placed(View.MLO, 0.5, 0.05)):
        assert pair_up([cc, other]) == [[0], [1]]


def test_a_mass_pairs_with_its_like_and_not_with_a_brighter_small_one():
    small, large = Placed(View.MLO, 0.35, 0.09), Placed(View.MLO, 0.52, 0.21)
    assert pair_up([Placed(View.CC, 0.5, 0.2), small, large]) == [[0, 2], [1]]


def test_the_views_strongest_marks_may_differ_more_than_others():
    cc, far = Placed(View.CC, 0.5, 0.2), Placed(View.MLO, 0.8, 0.2)
    assert pair_up([cc, far]) == [[0, 1]]
    assert pair_up([cc, Placed(View.MLO, 1.5, 0.2), far]) == [[0], [1], [2]]


def test_fragments_of_one_lesion_merge_and_another_lesion_stays_apart():
    logits = np.full((64, 64), -9, np.float32)
    logits[10:30, 8:18], logits[10:30, 21:30], logits[45:55, 45:55] = 5, 3, 4

    def outline(box):
        x0, y0, x1, y1 = (0.1, 0.1, 0.5, 0.5) if box[0] < 0.5 else box
        return region_inside([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], logits)

    assert len(found := candidates(logits)) == 3
    merged, apart = redrawn(found, outline, lambda *_: True).values()
    assert merged.area[20, 10] == merged.area[20, 28] == apart.area[50, 50] == 1
    assert not (merged.area * apart.area).any()
    assert list(redrawn(found, outline, lambda *_: True)) == [0, 1]
    assert redrawn(found, outline, lambda *_: False)[2] is found[2]


def test_a_heatmap_peaks_at_the_probability_of_a_lesion(two):
    lesion = max(listed.lesion for listed in two.call.findings)
    assert two.pictures[0].heat.max() == pytest.approx(lesion, abs=1e-3)


def test_a_speck_is_never_a_region():
    logits = np.full((64, 64), -9, np.float32)
    logits[10:20, 10:20], logits[50, 50] = 5, 3
    assert [(region.relief > 0).sum() for region in find_regions(logits)] == [100]


def test_an_image_that_is_not_joined_to_the_lesion_says_so(real):
    same = breastcad.read_ultrasound(real("case005"), real("case005"))
    assert "view_not_joined" not in same.to_dict()["warning_kinds"]
    alone = breastcad.read_ultrasound(real("case005"))
    beside = breastcad.read_ultrasound(real("case005"), real("normal (10)"))
    assert "view_not_joined" in beside.to_dict()["warning_kinds"]
    assert beside.probabilities == alone.probabilities and beside.marks


def test_images_of_one_lesion_that_disagree_say_so_and_defer(phantoms):
    joined = breastcad.read_ultrasound(phantoms["oval"], phantoms["irregular"])
    assert joined.defer and "images_disagree" in joined.to_dict()["warning_kinds"]


def test_the_signed_map_adds_up_to_the_judges_logit_and_tells_lesions_apart(two):
    ensemble, picture = (
        load_model("ultrasound", Settings.from_environment()).ensemble,
        two.pictures[0],
    )
    regions = candidates(picture.located.logits.numpy())[:2]
    one, other = ensemble.examine_lesions(picture.located, regions, picture.framing)
    heads, ends = ensemble.heads, np.cumsum(ensemble.architecture.channels[:1] * 3)
    for place in (one, other):
        terms = heads.slope(place.vector) * (place.vector - heads.standardise.mean)
        logits = heads.judge(heads.standardise(torch.stack([place.vector, heads.standardise.mean])))
        moved = (logits[0] - logits[1])[ensemble.architecture.main_judge]
        # The map leaves out the pool of the whole image, and the outline's shape.
        left_out = terms[ends[1] : ends[2]].sum() + terms[-len(place.shape) :].sum()
        total = sum(grid.sum() for grid in token_shares(heads, place))
        assert float(total + left_out) == pytest.approx(float(moved), abs=0.01)
    irregular, oval = (evidence_of(two, listed)["two.png"] for listed in two.call.findings)
    assert oval.min() < 0 < irregular.max() and abs(oval).max() == 1
    assert oval.sum() < irregular.sum()
    assert abs(oval[:, 84:]).sum() < abs(oval[:, :84]).sum() / 3


def test_grad_cam_is_the_librarys(two):
    from pytorch_grad_cam import GradCAM

    heads, located = two.pictures[0].model.ensemble.heads, two.pictures[0].located
    network = torch.nn.Sequential(torch.nn.Identity())
    network.unused = torch.nn.Parameter(torch.zeros(()))  # the library asks one for its device
    network.register_forward_hook(
        lambda _, __, maps: heads.lesion_logit(maps, located.picture, located.weights(None))
    )
    with GradCAM(network, [network[0]]) as library:
        (expected,) = library(located.features.clone().requires_grad_(), [torch.sum])
    assert expected.max() > 0.99 and np.allclose(grad_cam(heads, located), expected, atol=1e-4)


def test_a_window_is_cut_from_where_it_is_pasted():
    weights = np.zeros((64, 64), np.float32)
    weights[16:32, 8:40] = 1
    window = Window.around(weights)
    assert (window.x, window.y) == pytest.approx((24 / 64, 24 / 64))
    assert abs(window.paste(window.cut(weights, 126), 64) - weights).mean() < 0.01
