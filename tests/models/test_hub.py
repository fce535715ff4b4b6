from unittest import mock

import numpy as np
import pytest
import torch

from breastcad.errors import ModelError
from breastcad.imaging.phantoms import ultrasound_phantom
from breastcad.models.backbones import CHECKPOINTS, Backbone, BackboneSpec, pretrained


@pytest.mark.parametrize("name", ["dinov2-s", "vit-b"])
def test_renamed_weights_give_the_publishers_own_output(name):
    from transformers import AutoModel

    checkpoint = CHECKPOINTS[name]
    original = AutoModel.from_pretrained(checkpoint.repo, revision=checkpoint.revision).eval()
    size = original.config.image_size
    image = torch.rand(1, 3, size, size, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        ours = pretrained(checkpoint, size).eval().forward_features(image)
        assert np.allclose(ours, original(image).last_hidden_state, atol=2e-3)


def test_without_a_network_the_message_says_what_to_put_where():
    with (
        mock.patch("huggingface_hub.try_to_load_from_cache", return_value=None),
        mock.patch("huggingface_hub.hf_hub_download", side_effect=ConnectionError),
        pytest.raises(
            ModelError, match=r"huggingface.co/facebook/dinov2-small/.*BREASTCAD_BACKBONES"
        ),
    ):
        CHECKPOINTS["dinov2-s"].fetch()


def test_a_folder_of_backbones_is_used(tmp_path, monkeypatch):
    checkpoint = CHECKPOINTS["dinov2-s"]
    cached, path = checkpoint.fetch(), tmp_path / checkpoint.repo / "model.safetensors"
    monkeypatch.setenv("BREASTCAD_BACKBONES", str(tmp_path))
    with pytest.raises(ModelError, match="is not at"):
        checkpoint.fetch()
    path.parent.mkdir(parents=True)
    path.write_bytes(cached.read_bytes())
    assert checkpoint.fetch() == path and "cls_token" in checkpoint.state_dict()


def test_folding_batch_norms_leaves_the_tokens_as_they_were():
    spec, square = BackboneSpec("resnet18", 96, (3,)), ultrasound_phantom()
    with mock.patch("breastcad.models.backbones._fold_batch_norms"):
        plain = Backbone(spec)(square)
    assert torch.allclose(Backbone(spec)(square), plain, atol=1e-3)
