"""A member gives the tokens that it was trained to, however it is run."""

import sys
import threading
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch

from breastcad.imaging.phantoms import ultrasound_phantom
from breastcad.models.bundles import bundle
from breastcad.models.bundles.weights import read_tensors
from breastcad.models.encoders import adapters, gpu_allowance, graphs, shared
from breastcad.models.encoders.adaptable import Adaptable
from breastcad.models.encoders.backbones import Backbone, pretrained
from breastcad.models.encoders.convnext import ConvNext
from breastcad.models.encoders.members import load_member
from breastcad.models.encoders.specs import (
    CHECKPOINTS,
    CONVNEXT,
    SHARED,
    BackboneSpec,
)
from breastcad.preprocessing.framing import resize
from breastcad.settings import Settings
from breastcad.training.fitting.tuning import TunedEncoder
from breastcad.training.recipe import Run, read_recipe

CPU, SQUARE = torch.device("cpu"), ultrasound_phantom()
CLOSE_UP = BackboneSpec(SHARED, 126, (3, 5, 7))


@pytest.fixture(scope="module")
def tuned():
    return adapters.among(read_tensors(bundle.open_bundle("ultrasound", ())), adapters.CLOSE_UP)


def served(spec, own):
    return load_member(spec, own, Settings.from_environment()).batch([SQUARE])


def test_training_torch_and_onnx_runtime_agree(tuned):
    settings = read_recipe("ultrasound", changes=["tuning.blocks=12"])
    run = Run("a", settings, Path(), Path(), False, Settings())
    with torch.no_grad():
        encoder = TunedEncoder(run, settings.tuning, CLOSE_UP, tuned).eval()
        expected = encoder(torch.from_numpy(resize(SQUARE, CLOSE_UP.size))[None])
    assert torch.allclose(Backbone(CLOSE_UP, tuned, None, CPU).batch([SQUARE]), expected, atol=2e-3)
    assert torch.allclose(served(CLOSE_UP, tuned), expected, atol=2e-3)
    assert not torch.allclose(served(CLOSE_UP, {}), expected, atol=0.1)


@pytest.mark.parametrize(
    "spec",
    [
        BackboneSpec(SHARED, 336, (1,)),
        BackboneSpec(SHARED, 126),
        BackboneSpec(SHARED, 126, (1,), True),
    ],
)
def test_the_shared_graph_serves_any_size_and_the_guard(spec):
    assert torch.allclose(
        served(spec, {}), Backbone(spec, {}, None, CPU).batch([SQUARE]), atol=2e-3
    )


def test_a_damaged_export_is_made_again_and_an_unwritable_cache_does_without(tmp_path):
    def exported(folder):
        return graphs._exported(folder, "a-", lambda: b"graph")

    (path := exported(tmp_path)).write_bytes(b"grape")
    assert exported(tmp_path).read_bytes() == b"graph" and path.parent == tmp_path
    assert exported(path) == b"graph"


def test_zero_gpu_runs_the_encoder_in_the_marked_function_and_goes_on_without_a_quota(
    tuned, monkeypatch
):
    marked = []
    spaces = mock.Mock(GPU=lambda duration: lambda function: marked.append(function) or function)
    monkeypatch.setitem(sys.modules, "spaces", spaces)
    monkeypatch.delitem(sys.modules, "breastcad.models.encoders.zero_gpu", raising=False)
    import breastcad.models.encoders.zero_gpu as zero_gpu

    network = Adaptable(CHECKPOINTS[SHARED], shared.PRETRAINED_SIZE, None)
    network.register_forward_hook(lambda *_: ran.set())
    monkeypatch.setattr(zero_gpu, "_networks", [network])
    ran, expected = threading.Event(), served(CLOSE_UP, tuned)
    member = load_member(
        CLOSE_UP, tuned, Settings.from_environment().model_copy(update={"zero_gpu": True})
    )
    monkeypatch.setattr(gpu_allowance, "_paused_until", 0.0)
    with gpu_allowance.one_request(True):
        assert torch.allclose(member.batch([SQUARE]), expected, atol=2e-3)
    assert marked == [zero_gpu.encode] and ran.is_set()
    monkeypatch.setattr(zero_gpu, "encode", mock.Mock(side_effect=RuntimeError("quota")))
    with gpu_allowance.one_request(True):
        assert torch.equal(member.batch([SQUARE]), expected)
    assert zero_gpu.encode.called


def test_the_default_bundles_need_two_small_backbones():
    cards = [bundle.open_bundle(name, ()).card for name in (*bundle.DEFAULTS, bundle.GUARD)]
    names = {each.name for x in cards for each in (*x.backbones, x.close_up, x.cnn) if each}
    assert names == {SHARED, CONVNEXT}
    sizes = [CHECKPOINTS[name].fetch(None).stat().st_size for name in names]
    assert max(sizes) < 250e6 and sum(sizes) < 270e6


def test_the_exported_convnext_gives_timms_stages(tmp_path):
    spec, checkpoint = BackboneSpec(CONVNEXT, 64, (2, 3)), CHECKPOINTS[CONVNEXT]
    square = np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)
    mean, std = torch.tensor([checkpoint.mean, checkpoint.std]).view(2, 3, 1, 1)
    network = pretrained(checkpoint, 64, None).eval()
    with torch.no_grad():
        image = (torch.from_numpy(square)[None, None] / 255 - mean) / std
        third = network.stages[:3](network.stem(image))
        stages = third, network.stages[3](third)
    ours = ConvNext(spec, None, tmp_path).batch([square])
    for found, stage in zip((ours[..., :384], ours[:, ::2, ::2, 384:]), stages, strict=True):
        expected = torch.nn.functional.layer_norm(stage.permute(0, 2, 3, 1), stage.shape[1:2])
        assert torch.allclose(found, expected, atol=1e-3)
