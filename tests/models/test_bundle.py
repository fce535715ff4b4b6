"""What a card says is what is used, and damaged weights are never read with."""

import json
import shutil

import pytest
from safetensors.torch import load_file, save_file

import breastcad
from breastcad.errors import ModelError
from breastcad.models.bundles import bundle
from breastcad.models.encoders.specs import CHECKPOINTS


@pytest.fixture
def own(weights):
    """A copy of the shipped ultrasound bundle, as the user's own."""
    return shutil.copytree(bundle.SHIPPED / "ultrasound", weights / "ultrasound")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda card: card["backbones"][0].update(revision="0" * 40), "revision 0000"),
        (lambda card: card["close_up"].update(repo="someone/else"), "repo someone/else"),
        (lambda card: card["backbones"][0].update(size="large"), "backbones.0.size"),
        (lambda card: card.update(preprocessing="breast-crop-1"), "preprocessing breast-crop-1"),
        (lambda card: card.pop("sha256"), "incomplete"),
        (lambda card: card["decisions"]["abnormal"].update(bias=float("nan")), "no number"),
    ],
)
def test_a_card_that_cannot_be_honoured_is_refused(change, cause, own, phantoms):
    change(card := json.loads((own / "card.json").read_text("utf-8")))
    (own / "card.json").write_text(json.dumps(card))
    with pytest.raises(ModelError, match=cause):
        breastcad.read_ultrasound(phantoms["oval"])


def test_one_changed_byte_in_the_weights_is_found(own, phantoms):
    stored = bytearray((own / bundle.WEIGHTS).read_bytes())
    stored[len(stored) // 2] ^= 1
    (own / bundle.WEIGHTS).write_bytes(stored)
    with pytest.raises(ModelError, match="damaged"):
        breastcad.read_ultrasound(phantoms["oval"])


def test_format_1_has_no_checksum_but_must_hold_numbers(weights, phantoms, request):
    own = shutil.copytree(
        request.config.rootpath / "tests/release/fixtures/tiny/ultrasound", weights / "ultrasound"
    )
    tensors = load_file(own / bundle.WEIGHTS)
    tensors["0.linear.bias"] = tensors["0.linear.bias"] * float("nan")
    save_file({name: value.clone() for name, value in tensors.items()}, own / bundle.WEIGHTS)
    with pytest.raises(ModelError, match="damaged"):
        breastcad.read_ultrasound(phantoms["oval"])


def test_one_changed_byte_in_a_backbone_is_found(tmp_path):
    checkpoint = CHECKPOINTS["dinov2-s"]
    stored = bytearray(checkpoint.fetch(None).read_bytes())
    stored[len(stored) // 2] ^= 1
    (path := tmp_path / checkpoint.repo / "model.safetensors").parent.mkdir(parents=True)
    path.write_bytes(stored)
    with pytest.raises(ModelError, match="is damaged at"):
        checkpoint.state_dict(tmp_path)
