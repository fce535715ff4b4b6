import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from PIL import Image

import breastcad
from breastcad.errors import ModelError, RefusedError
from breastcad.imaging.load import load_scan
from breastcad.imaging.phantoms import save_phantom
from breastcad.imaging.scan import Kind
from breastcad.models import bundle
from breastcad.models.backbones import Backbone
from breastcad.reading.opinion import with_opinion
from breastcad.reading.pointer import point_at
from breastcad.reading.similar import similar_cases


def inside(mark, mask):
    return np.asarray(Image.open(mask).convert("L"))[mark.y, mark.x] > 0


def test_the_result_has_the_promised_fields(phantoms):
    reading = breastcad.read_ultrasound(phantoms["oval"])
    result = json.loads(json.dumps(reading.to_dict()))
    assert (result["schema"], result["status"], result["modality"]) == (1, "read", "ultrasound")
    assert 0 <= result["probabilities"]["malignant"] <= result["probabilities"]["abnormal"] <= 1
    assert result["uncertainty"].keys() == result["probabilities"].keys()
    assert result["uncertainty"]["malignant"] > 0
    assert "synthetic: shows the interface only" in result["warnings"]
    assert result["notice"] == "Research use only, not a medical device"
    mark = result["marks"][0]
    assert mark["file"] == "oval.png" and (mark["x"], mark["y"]) == pytest.approx(
        (290, 185), abs=30
    )
    assert mark["box"] == pytest.approx([195, 133, 385, 237], abs=15)
    heat = reading.heatmaps["oval.png"]
    assert heat.shape == (460, 580) and heat[185, 290] > 5 * heat[400, 60]


def test_real_lesions_are_found_and_ranked(real):
    benign, cancer = (breastcad.read_ultrasound(real(stem)) for stem in ("case001", "case005"))
    assert benign.probabilities["malignant"] < cancer.probabilities["malignant"]
    assert inside(benign.marks[0], real("case001_tumor")) and inside(
        cancer.marks[0], real("case005_tumor")
    )
    joined = breastcad.read_ultrasound(real("case001"), real("case005"))
    assert (
        benign.probabilities["malignant"]
        < joined.probabilities["malignant"]
        < cancer.probabilities["malignant"]
    )
    assert not breastcad.read_ultrasound(real("normal (10)")).suspicious
    assert len({case.path for case in similar_cases(cancer)}) == 4


def test_real_breasts_are_found_and_ranked(real, data):
    cancer, normal = (
        breastcad.read_cesm(real(f"{b}_CM_CC"), real(f"{b}_CM_MLO")) for b in ("P3_L", "P5_R")
    )
    assert cancer.suspicious and not normal.suspicious and (cancer.side, normal.side) == ("L", "R")
    mark = cancer.pictures[1].marks[0]  # only the MLO view has a mask
    assert inside(mark, data / "cdd-cesm" / "recombined_masks" / mark.file.replace("jpg", "png"))
    assert any("calcified DCIS" in warning for warning in normal.warnings)
    assert cancer.attention.shape == (5, 5) and np.allclose(cancer.attention.sum(1), 1)


def test_threads_get_the_same_result_as_one_at_a_time_and_need_no_network(phantoms):
    def read(name):
        return breastcad.read_ultrasound(phantoms[name]).to_dict()

    names = ["oval", "irregular"] * 2
    alone = [read(name) for name in names[:2]]
    with (
        mock.patch.object(socket.socket, "connect", side_effect=AssertionError),
        ThreadPoolExecutor(4) as pool,
    ):
        assert list(pool.map(read, names)) == alone * 2


def test_either_view_may_be_missing(phantoms):
    for views in ({"cc": phantoms["CM_CC"]}, {"mlo": phantoms["CM_MLO"]}):
        reading = breastcad.read_cesm(**views)
        assert reading.probabilities and any("Only the" in w for w in reading.warnings)
    assert breastcad.read_cesm().message == "No image was given."


def test_low_energy_alone_gives_a_mark_and_no_probability(phantoms):
    reading = breastcad.read_cesm(phantoms["DM_CC"], phantoms["DM_MLO"])
    assert reading.probabilities is None and len(reading.marks) == len(reading.heatmaps) == 2
    assert "most conspicuous region, not a detection" in reading.summary
    assert any("python -m training run cesm-low-energy " in warning for warning in reading.warnings)


def test_aligned_kinds_share_their_marks(phantoms):
    both = breastcad.read_cesm([phantoms["DM_CC"], phantoms["CM_CC"]])
    recombined, low_energy = both.pictures
    assert low_energy.marks == recombined.marks == both.marks != ()
    assert both.probabilities == breastcad.read_cesm(phantoms["CM_CC"]).probabilities


def install(weights, source, name, change=lambda card: None):
    shutil.copytree(bundle.SHIPPED / source, weights / name)
    card = json.loads((weights / name / "card.json").read_text("utf-8")) | {"name": name}
    change(card)
    (weights / name / "card.json").write_text(json.dumps(card))


def test_a_low_energy_bundle_is_used_when_present(phantoms, weights):
    install(weights, "cesm-recombined", "cesm-low-energy")
    reading = breastcad.read_cesm(phantoms["DM_CC"])
    assert reading.model.startswith("cesm-low-energy ") and reading.probabilities


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda card: card.update(quick=True), "--quick"),
        (lambda card: card["metrics"]["AUC per breast"]["abnormal"].update(low=0.49), "chance"),
        (lambda card: card.update(format=2), "format 2"),
        (lambda card: card.pop("metrics"), "incomplete"),
    ],
)
def test_an_unfit_bundle_gives_no_probability(change, cause, phantoms, weights):
    for name in ("cesm-low-energy", "cesm-recombined"):
        install(weights, "cesm-recombined", name, change)
    reading = breastcad.read_cesm(phantoms["DM_CC"])
    assert reading.probabilities is None and any(cause in warning for warning in reading.warnings)
    with pytest.raises(ModelError, match=cause):
        breastcad.read_cesm(phantoms["CM_CC"])


def test_pointing_reads_another_lesion_without_a_backbone(phantoms, tmp_path):
    halves = [load_scan(phantoms[name]).pixels[:, 120:460] for name in ("oval", "irregular")]
    reading = breastcad.read_ultrasound(
        save_phantom(np.hstack(halves), tmp_path / "two.png", Kind.ULTRASOUND)
    )
    with mock.patch.object(Backbone, "__call__", side_effect=AssertionError):
        oval = point_at(reading, "two.png", (170, 185, 170, 185))
        irregular = point_at(reading, "two.png", (420, 90, 600, 280))
        nothing = point_at(reading, "two.png", (60, 420, 60, 420))
    assert oval.marks[0].x < 340 < irregular.marks[0].x
    assert oval.probabilities["malignant"] < irregular.probabilities["malignant"]
    assert nothing.defer and any("no reassurance" in warning for warning in nothing.warnings)
    with pytest.raises(RefusedError, match="outside"):
        point_at(reading, "two.png", (-50, 0, -50, 0))


def test_the_readers_category_joins_the_estimate(phantoms):
    reading = breastcad.read_ultrasound(phantoms["oval"])
    combined = [
        with_opinion(reading, c).opinion.combined for c in ("2", "3", "4A", "4b", "4c", "BI-RADS 5")
    ]
    assert combined == sorted(combined) and combined[-1] > 5 * combined[0]
    assert "biopsy-enriched" in with_opinion(reading, "3").opinion.note
    high = with_opinion(reading, "5")
    assert "needs a biopsy" in high.opinion.note and "category" not in high.descriptors
    assert with_opinion(reading, "1").opinion.combined is None
    assert with_opinion(breastcad.read_cesm(phantoms["CM_CC"]), "4").opinion.combined is None
