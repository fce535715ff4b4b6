import os
import re
import socket
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import torch

from breastcad.errors import ModelError
from breastcad.imaging.phantoms import ultrasound_phantom
from breastcad.models.encoders.backbones import Backbone, pretrained
from breastcad.models.encoders.specs import CHECKPOINTS, BackboneSpec
from tests.release.record import IMAGES


@pytest.mark.parametrize("name", ["dinov2-s", "vit-b"])
def test_renamed_weights_give_the_publishers_own_output(name):
    from transformers import AutoModel

    checkpoint = CHECKPOINTS[name]
    original = AutoModel.from_pretrained(checkpoint.repo, revision=checkpoint.revision).eval()
    size = original.config.image_size
    image = torch.rand(1, 3, size, size, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        ours = pretrained(checkpoint, size, None).eval().forward_features(image)
        assert np.allclose(ours, original(image).last_hidden_state, atol=2e-3)


def test_an_offline_first_start_says_so_before_it_loads_torch(tmp_path):
    with socket.socket() as deaf:  # a port of our own, on which nothing listens
        deaf.bind(("127.0.0.1", 0))
        offline = {"HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}", "NO_PROXY": "*"}
        offline |= dict.fromkeys(("HF_HUB_CACHE", "BREASTCAD_CACHE"), str(tmp_path))
        code = "import sys; sys.modules['torch'] = None\n"
        code += "from breastcad.cli import main; sys.exit(main())"
        command = [sys.executable, "-c", code, "read", IMAGES / "oval.png"]
        done = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True)
    assert done.returncode == 1
    assert re.search(r"is offline.*co/facebook/dinov2-small/.*BREASTCAD_BACKBONES", done.stderr)


def test_a_folder_of_backbones_is_used(tmp_path):
    checkpoint = CHECKPOINTS["dinov2-s"]
    cached, path = checkpoint.fetch(None), tmp_path / checkpoint.repo / "model.safetensors"
    with pytest.raises(ModelError, match="is not at"):
        checkpoint.fetch(tmp_path)
    path.parent.mkdir(parents=True)
    path.write_bytes(cached.read_bytes())
    assert checkpoint.fetch(tmp_path) == path and "cls_token" in checkpoint.state_dict(tmp_path)


def test_folding_batch_norms_leaves_the_tokens_as_they_were():
    def tokens():
        spec = BackboneSpec("resnet18", 96, (3,))
        return Backbone(spec, {}, None, torch.device("cpu")).batch([ultrasound_phantom()])

    with mock.patch("breastcad.models.encoders.backbones._fold_batch_norms"):
        plain = tokens()
    assert torch.allclose(tokens(), plain, atol=1e-3)
